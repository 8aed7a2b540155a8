//! How values are shrunk for the filter: numbers to float32 here, and levels in `levels`.
//!
//! Shrinking may make two different values look equal, never two equal values different, so what
//! the filter adds up is a lower bound.

use fearless_simd::dispatch;

use super::levels::{Category, FOUR_TIMES};
use crate::work::{Job, pieces};
use crate::{Form, MISSING, Metric, Result, Row, Rows, simd};

/// Far enough out to be beyond every row, near enough that sums of squares stay finite.
pub const FAR: f32 = 1e15;

pub struct Number {
    pub column: usize,
    centre: f64,
    factor: f64,
    /// The share of a sample that is away from the centre.
    pub density: f32,
    /// The difference that would add as much to the filter's sum as a missing value does.
    pub missing_root: f32,
    pub incomplete: bool,
}

impl Number {
    fn new(rows: &Rows, metric: &Metric, first: &[u32], column: usize, unit: f64, incomplete: bool) -> Self {
        let constants = metric.numeric[column];
        // About the median, float32 is most precise where most rows are, whatever the outliers.
        let sample = first.iter().step_by(first.len() / 31 + 1).map(|&position| rows.number(position, column));
        let mut sample: Vec<f64> = sample.filter(|x| !x.is_nan()).collect();
        if sample.is_empty() {
            sample.push(first.iter().map(|&at| rows.number(at, column)).find(|x| !x.is_nan()).unwrap_or(0.0));
        }
        let middle = sample.len() / 2;
        let centre = *sample.select_nth_unstable_by(middle, f64::total_cmp).1;
        let (factor, missing) = match metric.form {
            Form::Squares => (constants.weight.sqrt() / unit.sqrt(), constants.missing / unit),
            Form::Mean => (constants.weight / unit, 0.0),
        };
        let factor = (factor * constants.scale).min(f64::MAX);
        let density = sample.iter().filter(|&&x| x != centre).count() as f32 / sample.len() as f32;
        Self { column, centre, factor, density, missing_root: missing.sqrt() as f32, incomplete }
    }

    #[inline(always)]
    pub fn scaled(&self, value: f64) -> f64 {
        (value - self.centre) * self.factor
    }

    /// A query's value, scaled. Moving it in from beyond `FAR` only lowers its bounds.
    #[inline(always)]
    pub fn within_reach(&self, value: f64) -> f64 {
        self.scaled(value).clamp(-f64::from(FAR), f64::from(FAR))
    }
}

pub struct Sketch {
    /// Complete columns first, and among them the densest. Those that cannot add anything are left out.
    pub numbers: Vec<Number>,
    pub n_complete: usize,
    pub categories: Vec<Category>,
    pub n_planes: usize,
    /// The most that one column can add. The filter works in these units, so float32 holds any weights and scales.
    pub unit: f64,
    /// Each category's weight in steps, rounded down, unless every mismatch is one step and no count can overflow.
    pub steps: Option<Box<[u32]>>,
    /// What one step of a category count is worth.
    pub step: f32,
}

impl Sketch {
    /// Fit to the groups whose first rows are at `first`, and whose `extremes` are known.
    pub fn new(rows: &Rows, metric: &Metric, first: &[u32], extremes: &Extremes, job: &Job) -> Result<Self> {
        let unit = extremes.largest_term(metric).max(metric.least_precise_value());
        let numbers = (0..rows.n_numeric)
            .map(|column| Number::new(rows, metric, first, column, unit, extremes.sums[column].is_nan()));
        let mut numbers: Vec<_> = numbers.filter(|number| number.factor > 0.0 || number.incomplete).collect();
        numbers.sort_by(|a, b| a.incomplete.cmp(&b.incomplete).then(b.density.total_cmp(&a.density)));
        let n_complete = numbers.partition_point(|number| !number.incomplete);
        let columns = extremes.highest_codes.iter().enumerate();
        let mut categories = job.map(columns, |(column, &highest)| Ok(Category::new(rows, first, column, highest)))?;
        let step = metric.shared_weight.unwrap_or(metric.categorical.iter().sum::<f64>() / 255.0);
        let mut n_planes = 0;
        for (column, category) in categories.iter_mut().enumerate() {
            category.prepare(column, n_planes, metric.form);
            n_planes += category.n_planes;
        }
        let even = metric.shared_weight.is_some() && categories.len() <= 255;
        let steps = (!even)
            .then(|| metric.categorical.iter().map(|weight| FOUR_TIMES * u32::from((weight / step) as u8)).collect());
        Ok(Self { numbers, n_complete, categories, n_planes, unit, steps, step: (step / unit).min(1.0) as f32 })
    }
}

/// Bounds on each column's values, from one pass over the rows.
pub struct Extremes {
    lows: Vec<f64>,
    highs: Vec<f64>,
    /// NaN for a column with a missing value.
    sums: Vec<f64>,
    pub highest_codes: Vec<i32>,
}

impl Extremes {
    /// Room for `n_rows` rows side by side.
    fn empty(rows: &Rows, n_rows: usize) -> Self {
        Self {
            lows: vec![f64::INFINITY; n_rows * rows.n_numeric],
            highs: vec![f64::NEG_INFINITY; n_rows * rows.n_numeric],
            sums: vec![0.0; n_rows * rows.n_numeric],
            highest_codes: vec![MISSING; n_rows * rows.n_categorical],
        }
    }

    pub fn new(rows: &Rows, positions: &[u32], job: &Job) -> Result<Self> {
        // Narrow rows fill the vectors only several at a time, so it can be quicker to take in the whole table.
        let side_by_side = (128 / (rows.n_numeric + rows.n_categorical + 1)).max(1);
        let takes_all = side_by_side > 1 && 3 * positions.len() > rows.len();
        let parts = job.map(pieces(if takes_all { rows.len() } else { positions.len() }, 4096), |piece| {
            let mut part = Self::empty(rows, side_by_side);
            dispatch!(simd::level(), _ => if takes_all {
                for start in piece.clone().step_by(side_by_side) {
                    part.add(rows.joined(start..piece.end.min(start + side_by_side)));
                }
            } else {
                for &position in &positions[piece] {
                    part.add(rows.row(position));
                }
            });
            Ok(part)
        })?;
        let mut all = Self::empty(rows, 1);
        for part in &parts {
            for row in 0..side_by_side {
                let (number, code) = (row * rows.n_numeric, row * rows.n_categorical);
                all.widen(
                    &part.lows[number..],
                    &part.highs[number..],
                    &part.sums[number..],
                    &part.highest_codes[code..],
                );
            }
        }
        Ok(all)
    }

    #[inline(always)]
    fn add(&mut self, row: Row) {
        self.widen(row.numbers, row.numbers, row.numbers, row.codes);
    }

    #[inline(always)]
    fn widen(&mut self, lows: &[f64], highs: &[f64], sums: &[f64], codes: &[i32]) {
        for (range, (&low, &high)) in self.lows.iter_mut().zip(&mut self.highs).zip(lows.iter().zip(highs)) {
            simd::widen(range, (low, high));
        }
        self.sums.iter_mut().zip(sums).for_each(|(sum, x)| *sum += x);
        self.highest_codes.iter_mut().zip(codes).for_each(|(highest, &code)| *highest = code.max(*highest));
    }

    /// The most that one column adds to the distance between two of the rows.
    fn largest_term(&self, metric: &Metric) -> f64 {
        let numbers = metric.numeric.iter().enumerate().map(|(column, constants)| {
            let (low, high) = (self.lows[column], self.highs[column]);
            let across = if low < high { constants.term(metric.form, low, high) } else { 0.0 };
            if self.sums[column].is_nan() { across.max(constants.missing) } else { across }
        });
        numbers.chain(metric.categorical.iter().copied()).fold(0.0, f64::max)
    }
}
