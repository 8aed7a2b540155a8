//! A query as the filter sees it, and the margin that makes the filter safe.

use super::sketch::{ABSENT, FAR, STRAY, Sketch, UNLIKE_ALL};
use crate::nearest::{NUMERIC_TOLERANCE, TOLERANCE};
use crate::{Metric, Row};

/// The relative error of one rounding to float32.
const EPSILON: f64 = f32::EPSILON as f64 / 2.0;

#[derive(Clone, Copy, Default)]
pub struct NumberTerm {
    /// The column's place in the sketch.
    pub place: u32,
    pub value: f32,
    pub missing: f32,
}

/// Bytes are stored four times over, so that spreading one across a vector is a plain load.
#[derive(Clone, Copy, Default)]
pub struct LevelTerm {
    pub column: u32,
    pub plane: u32,
    pub bit: u32,
    pub byte: u32,
    pub steps: u32,
}

#[derive(Default)]
pub struct Probe {
    /// The numbers that the query has. The first `complete` are in columns with nothing missing.
    pub numbers: Vec<NumberTerm>,
    pub complete: usize,
    pub levels: Vec<LevelTerm>,
    /// The columns in which the query has a rare level. The filter counts them as mismatches.
    pub rare: Vec<u32>,
    pub step: f32,
    per_step: f32,
    /// The numbers before rounding to float32.
    unrounded: Vec<f64>,
    /// What is added to the distance to every row that the tree is searched for.
    constant: f64,
    /// Turns a distance, less the constant, into the filter's units.
    factor: f64,
    /// How far rounding can move the numeric part: a length for squares, a sum for a mean.
    slack: f64,
    /// The allowance for rounding in the filter's own arithmetic.
    margin: f64,
}

impl Probe {
    #[inline(always)]
    pub fn aim<const MEAN: bool>(&mut self, row: Row, sketch: &Sketch, metric: &Metric) {
        // The weight of the columns that the query has, for a mean; the cost of the others, for squares.
        let (mut present, mut constant, mut size) = (0.0, 0.0, 0.0);
        self.numbers.clear();
        self.unrounded.clear();
        self.complete = 0;
        for (place, number) in sketch.numbers.iter().enumerate() {
            let x = number.scaled(row.numbers[number.column]);
            if x.is_nan() {
                continue;
            }
            let x = x.clamp(-f64::from(FAR), f64::from(FAR));
            size += if MEAN { x.abs() } else { x * x };
            self.complete += usize::from(!number.incomplete);
            self.unrounded.push(x);
            self.numbers.push(NumberTerm { place: place as u32, value: x as f32, missing: number.missing });
        }
        if MEAN || self.numbers.len() < row.numbers.len() {
            for (column, x) in metric.numeric.iter().zip(row.numbers) {
                if x.is_nan() { constant += column.missing } else { present += column.weight }
            }
        }
        self.levels.clear();
        self.rare.clear();
        for (column, (category, &code)) in sketch.categories.iter().zip(row.codes).enumerate() {
            let mut level = category.level(code);
            if level.byte == ABSENT || level.byte == STRAY {
                if !category.groups_with(level).is_empty() {
                    self.rare.push(column as u32);
                }
                if !MEAN || level.byte == ABSENT {
                    constant += metric.categorical[column];
                    continue;
                }
                level.byte = UNLIKE_ALL;
            }
            present += metric.categorical[column];
            self.levels.push(LevelTerm {
                column: column as u32,
                plane: category.planes.start as u32 + u32::from(level.bit / 8),
                bit: 0x0101_0101 << (level.bit % 8),
                byte: 0x0101_0101 * u32::from(level.byte),
                steps: 0x0101_0101 * u32::from(category.steps),
            });
        }
        // No row shares more columns with the query than the query has, so that bounds a mean.
        (self.constant, self.factor) = if MEAN { (0.0, present / sketch.unit) } else { (constant, 1.0 / sketch.unit) };
        self.slack = Self::slack::<MEAN>(size);
        self.margin = 1.0 + (2 * sketch.numbers.len() + 32) as f64 * EPSILON;
        (self.step, self.per_step) = (sketch.step, 1.0 / sketch.step);
    }

    /// Rounding q and x moves q − x by at most ε(|q| + |x|) ≤ ε(2|q| + |q − x|). This is the first
    /// part, with room to spare; the second is relative, and within the margin.
    #[inline(always)]
    fn slack<const MEAN: bool>(size: f64) -> f64 {
        3.0 * EPSILON * if MEAN { size } else { size.sqrt() }
    }

    /// The largest filter value that a row can have if it beats or ties the distance `kth`.
    /// Negative if no row of the tree can.
    #[inline(always)]
    pub fn limit<const MEAN: bool>(&self, kth: f64) -> f32 {
        let free = kth - self.constant;
        let free = (free + NUMERIC_TOLERANCE * free.max(0.0) + 4.0 * TOLERANCE * kth) * self.factor;
        if free < 0.0 {
            return -1.0;
        }
        let radius = if MEAN { free } else { free.sqrt() };
        let slack = if self.slack * 8.0 > radius { self.slack_within::<MEAN>(radius) } else { self.slack };
        let limit = if MEAN { radius + slack } else { (radius + slack) * (radius + slack) };
        // The last term covers underflow, and `min` turns the NaN of ∞ × 0 into no limit.
        ((limit * self.margin) as f32 + f32::MIN_POSITIVE).min(f32::MAX)
    }

    /// The largest category count that is within a limit.
    #[inline(always)]
    pub fn steps_within(&self, limit: f32) -> u8 {
        (limit * self.per_step) as u8
    }

    /// The slack for a radius so small that, in some columns, all values within it round as the
    /// query's does. Those add no error, which keeps a column squashed by an outlier searchable.
    fn slack_within<const MEAN: bool>(&self, radius: f64) -> f64 {
        let moves = |x: &&f64| {
            let radius = 2.0 * radius + x.abs() * 4.0 * f64::EPSILON;
            (**x - radius) as f32 != (**x + radius) as f32
        };
        Self::slack::<MEAN>(self.unrounded.iter().filter(moves).map(|x| if MEAN { x.abs() } else { x * x }).sum())
    }
}
