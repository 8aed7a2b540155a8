//! How values are shrunk for the filter: numbers to float32, levels to a byte and a bit.
//!
//! Shrinking may make two different values look equal, never two equal values different, so what
//! the filter adds up is a lower bound.

use std::ops::Range;

use foldhash::HashMap;

use crate::work::{Job, pieces};
use crate::{Form, MISSING, Metric, Result, Rows};

/// The leaf byte of a missing level.
pub const ABSENT: u8 = 255;
/// The leaf byte of a level that no query looks for in the tree.
pub const STRAY: u8 = 0;
/// A query byte that no leaf holds.
pub const UNLIKE_ALL: u8 = 254;
/// The most bits in a node's set of one column's levels.
const MAX_BITS: usize = 2048;
/// In a column with many levels, those with this few groups are looked up instead of searched for.
const RARE: u32 = 8;
const MANY_LEVELS: usize = 64;
/// Far enough out to be beyond every row, near enough that sums of squares stay finite.
pub const FAR: f32 = 1e15;

pub struct Number {
    pub column: usize,
    centre: f64,
    factor: f64,
    /// What a missing value adds to the filter's sum.
    pub missing: f32,
    pub incomplete: bool,
}

impl Number {
    #[inline(always)]
    pub fn scaled(&self, value: f64) -> f64 {
        (value - self.centre) * self.factor
    }
}

#[derive(Clone, Copy, Default)]
pub struct Level {
    pub byte: u8,
    /// Its place in a node's set. Bit 0 belongs to no level.
    pub bit: u16,
    /// For a rare level, where its groups are in `Category::listed`.
    listed: [u32; 2],
}

pub struct Category {
    /// By code, unless the codes are too scattered.
    dense: Vec<Level>,
    scattered: HashMap<i32, Level>,
    listed: Vec<u32>,
    /// Which of a node's bytes hold this column's set.
    pub planes: Range<usize>,
    /// The weight in steps of `Sketch::step`, rounded down.
    pub steps: u8,
}

impl Category {
    fn new(rows: &Rows, first: &[u32], column: usize, mut counts: Vec<(i32, u32)>) -> Self {
        counts.sort_unstable_by_key(|&(code, count)| (std::cmp::Reverse(count), code));
        let common =
            if counts.len() > MANY_LEVELS { counts.partition_point(|level| level.1 > RARE) } else { counts.len() };
        let highest = counts.iter().map(|level| level.0 as usize + 1).max().unwrap_or(0);
        let mut category = Self {
            dense: vec![Level::default(); highest.min(dense_limit(first))],
            scattered: HashMap::default(),
            listed: Vec::new(),
            planes: 0..(common + 1).min(MAX_BITS).div_ceil(8),
            steps: 1,
        };
        let mut listed = 0;
        for (rank, &(code, count)) in counts.iter().enumerate() {
            let level = category.level_mut(code);
            if rank < common {
                // The commonest levels get a byte of their own; the others share.
                level.byte = 1 + if rank < 128 { rank } else { 128 + (rank - 128) % 125 } as u8;
                level.bit = 1 + (rank % (MAX_BITS - 1)) as u16;
            } else {
                level.listed = [listed, listed];
                listed += count;
            }
        }
        if listed > 0 {
            category.listed = vec![0; listed as usize];
            for (group, &position) in first.iter().enumerate() {
                let code = rows.code(position, column);
                if code >= 0 && category.level(code).byte == STRAY {
                    let end = &mut category.level_mut(code).listed[1];
                    *end += 1;
                    let place = *end as usize - 1;
                    category.listed[place] = group as u32;
                }
            }
        }
        category
    }

    fn level_mut(&mut self, code: i32) -> &mut Level {
        match self.dense.get_mut(code as usize) {
            Some(level) => level,
            None => self.scattered.entry(code).or_default(),
        }
    }

    #[inline(always)]
    pub fn level(&self, code: i32) -> Level {
        match self.dense.get(code as usize) {
            Some(level) => *level,
            None if code == MISSING => Level { byte: ABSENT, ..Level::default() },
            None => self.scattered.get(&code).copied().unwrap_or_default(),
        }
    }

    /// The groups that have a rare level.
    #[inline(always)]
    pub fn groups_with(&self, level: Level) -> &[u32] {
        &self.listed[level.listed[0] as usize..level.listed[1] as usize]
    }
}

/// A small class must not pay for the levels of a large table.
fn dense_limit(first: &[u32]) -> usize {
    first.len() * 4 + 1024
}

pub struct Sketch {
    /// Complete columns first. Those that cannot add anything are left out.
    pub numbers: Vec<Number>,
    pub categories: Vec<Category>,
    pub n_planes: usize,
    /// The largest weight. The filter works in these units, so float32 holds any weights.
    pub unit: f64,
    /// What one step of a category count is worth.
    pub step: f32,
}

impl Sketch {
    /// Fit to the groups whose first rows are at `first`.
    pub fn new(rows: &Rows, metric: &Metric, first: &[u32], job: &Job) -> Result<Self> {
        let weights = metric.numeric.iter().map(|column| column.weight).chain(metric.categorical.iter().copied());
        let unit = weights.fold(f64::MIN_POSITIVE, f64::max);
        let size = first.len().div_ceil(16).max(8192);
        let surveys =
            job.map(pieces(first.len(), size), |piece| Survey::new(rows, &first[piece], dense_limit(first), job))?;
        let mut numbers = numbers(rows, metric, first, &surveys, unit);
        numbers.sort_by_key(|number| number.incomplete);
        let mut categories = job.map(0..rows.n_categorical, |column| {
            Ok(Category::new(rows, first, column, Survey::levels(&surveys, column)))
        })?;
        let total: f64 = metric.categorical.iter().sum();
        let step = metric.shared_weight.unwrap_or(total / 255.0);
        let mut n_planes = 0;
        for (category, weight) in categories.iter_mut().zip(&metric.categorical) {
            category.planes = n_planes..n_planes + category.planes.len();
            category.steps = (weight / step) as u8;
            n_planes = category.planes.end;
        }
        Ok(Self { numbers, categories, n_planes, unit, step: (step / unit) as f32 })
    }
}

fn numbers(rows: &Rows, metric: &Metric, first: &[u32], surveys: &[Survey], unit: f64) -> Vec<Number> {
    let sketch = |column: usize| {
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
            Form::Squares => ((constants.weight / unit).sqrt(), constants.missing / unit),
            Form::Mean => (constants.weight / unit, 0.0),
        };
        let incomplete = surveys.iter().any(|survey| survey.incomplete[column]);
        Number { column, centre, factor: factor * constants.scale, missing: missing as f32, incomplete }
    };
    (0..rows.n_numeric).map(sketch).filter(|number| number.factor > 0.0 || number.incomplete).collect()
}

/// What one pass over some of the rows found.
struct Survey {
    incomplete: Vec<bool>,
    /// For each categorical column, the count of each small code, and every occurrence of the others.
    counts: Vec<(Vec<u32>, Vec<i32>)>,
}

impl Survey {
    fn new(rows: &Rows, positions: &[u32], dense_limit: usize, job: &Job) -> Result<Self> {
        let mut incomplete = vec![false; rows.n_numeric];
        let mut counts = vec![(Vec::new(), Vec::new()); rows.n_categorical];
        for &position in positions {
            job.check()?;
            let row = rows.row(position);
            for (incomplete, x) in incomplete.iter_mut().zip(row.numbers) {
                *incomplete |= x.is_nan();
            }
            for ((small, large), &code) in counts.iter_mut().zip(row.codes) {
                if let Some(count) = small.get_mut(code as usize) {
                    *count += 1;
                } else if (code as usize) < dense_limit.min(1 << 16) {
                    small.resize(code as usize + 1, 0);
                    small[code as usize] = 1;
                } else if code >= 0 {
                    large.push(code);
                }
            }
        }
        Ok(Self { incomplete, counts })
    }

    /// Each level of a column that occurs, with its count.
    fn levels(surveys: &[Self], column: usize) -> Vec<(i32, u32)> {
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for (counts, codes) in surveys.iter().map(|survey| &survey.counts[column]) {
            small.resize(small.len().max(counts.len()), 0);
            small.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            large.extend_from_slice(codes);
        }
        large.sort_unstable();
        let large = large.chunk_by(i32::eq).map(|run| (run[0], run.len() as u32));
        (0..).zip(small).filter(|level| level.1 > 0).chain(large).collect()
    }
}
