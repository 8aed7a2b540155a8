//! Orders rows so that similar ones are adjacent, by splitting them in two again and again.
//!
//! The splits only affect speed: every bound is later taken from the rows themselves.

use crate::work::{Job, join};
use crate::{Form, Metric, Result, Row, Rows};

/// A row to be ordered: its position in the table, and a tag that travels with it.
pub(crate) type Item = [u32; 2];

/// Levels are told apart modulo this when a split is chosen.
const BUCKETS: usize = 256;
/// Past this depth the data is pathological, and plain halving bounds the recursion.
const MAX_DEPTH: usize = 200;
/// What splits are worth beside one on a number, whose score is its variance. A split on levels
/// leaves a whole mismatch between its sides. Both were tuned on real tables, and the optimum is flat.
const LEVEL_SPLIT_WORTH: f64 = 20.0;
const MISSING_SPLIT_WORTH: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// Numbers below the threshold go left; missing ones go right.
    Below { column: usize, threshold: f64 },
    /// Levels whose bucket is in the set go left.
    Among { column: usize, buckets: [u64; BUCKETS / 64] },
}

#[inline(always)]
pub(crate) fn bucket(code: i32) -> usize {
    code.max(-1) as usize % BUCKETS
}

#[inline(always)]
fn holds(buckets: &[u64; BUCKETS / 64], code: i32) -> bool {
    buckets[bucket(code) / 64] >> (bucket(code) % 64) & 1 == 1
}

impl Rule {
    pub fn goes_left(&self, row: Row) -> bool {
        match *self {
            Self::Below { column, threshold } => row.numbers[column] < threshold,
            Self::Among { column, .. } => self.takes_left(row.codes[column]),
        }
    }

    pub fn takes_left(&self, code: i32) -> bool {
        matches!(self, Self::Among { buckets, .. } if holds(buckets, code))
    }

    /// Move the items that go left to the front, keeping their order, and count them.
    fn partition(&self, rows: &Rows, items: &mut [Item], spare: &mut [Item]) -> usize {
        match *self {
            Self::Below { column, threshold } => {
                let column = rows.numbers_of(column);
                partition(items, spare, |at| column(at) < threshold)
            }
            Self::Among { column, buckets } => {
                let column = rows.codes_of(column);
                partition(items, spare, |at| holds(&buckets, column(at)))
            }
        }
    }
}

#[inline(always)]
fn partition(items: &mut [Item], spare: &mut [Item], goes_left: impl Fn(u32) -> bool) -> usize {
    let mut left = 0;
    for at in 0..items.len() {
        // Writing to both sides avoids a branch that cannot be predicted.
        let item = items[at];
        items[left] = item;
        spare[at - left] = item;
        left += usize::from(goes_left(item[0]));
    }
    let right = items.len() - left;
    items[left..].copy_from_slice(&spare[..right]);
    left
}

/// A run of the ordered items, and how it was split.
pub(crate) struct Part {
    pub len: usize,
    /// The rule is absent where the rows could not be told apart and were simply halved.
    pub split: Option<Box<(Option<Rule>, Part, Part)>>,
}

pub(crate) struct Splitter<'a> {
    pub rows: &'a Rows<'a>,
    pub metric: &'a Metric,
    /// The most items that a part may keep.
    pub capacity: usize,
    pub job: &'a Job,
}

impl<'a> Splitter<'a> {
    pub fn new(rows: &'a Rows<'a>, metric: &'a Metric, capacity: usize, job: &'a Job) -> Self {
        Self { rows, metric, capacity, job }
    }

    pub fn arrange(&self, items: &mut [Item]) -> Result<Part> {
        self.split(items, &mut vec![[0; 2]; items.len()], 0)
    }

    fn split(&self, items: &mut [Item], spare: &mut [Item], depth: usize) -> Result<Part> {
        let len = items.len();
        if len <= self.capacity {
            return Ok(Part { len, split: None });
        }
        self.job.check()?;
        let sample = match len {
            ..=256 => 16,
            257..=2048 => 36,
            _ => 96,
        };
        let mut rule = None;
        if depth < MAX_DEPTH {
            rule = self.choose(items, sample).or_else(|| self.choose(items, 1024));
        }
        let mut cut = rule.map_or(0, |rule| rule.partition(self.rows, items, spare));
        if cut == 0 || cut == len {
            (rule, cut) = (None, len / 2);
        }
        let ((left, right), (left_spare, right_spare)) = (items.split_at_mut(cut), spare.split_at_mut(cut));
        let (left, right) =
            join(len, || self.split(left, left_spare, depth + 1), || self.split(right, right_spare, depth + 1));
        Ok(Part { len, split: Some(Box::new((rule, left?, right?))) })
    }

    /// The rule that separates a sample of the items best, if any does.
    fn choose(&self, items: &[Item], size: usize) -> Option<Rule> {
        let size = size.min(items.len());
        let stride = (items.len() << 16) / size;
        let sample: Vec<Row> = (0..size).map(|i| self.rows.row(items[(i * stride) >> 16][0])).collect();
        let (score, rule) = self.best_number(&sample);
        self.better_category(&sample, score).or(rule).or_else(|| self.widest_number(&sample))
    }

    /// For differences so small beside an outlier that their squares vanish. A mean still tells them apart.
    fn widest_number(&self, sample: &[Row]) -> Option<Rule> {
        let mut best = (0.0, None);
        for (column, constants) in self.metric.numeric.iter().enumerate() {
            let values = sample.iter().map(|row| row.numbers[column]);
            let (low, high) = (values.clone().fold(f64::NAN, f64::min), values.fold(f64::NAN, f64::max));
            let width = constants.term(self.metric.form, low, high);
            if width > best.0 {
                best = (width, Some(Rule::Below { column, threshold: low.midpoint(high) }));
            }
        }
        best.1
    }

    fn best_number(&self, sample: &[Row]) -> (f64, Option<Rule>) {
        const STEP: usize = 4;
        let mut best = (0.0, None);
        let width = self.rows.n_numeric;
        for start in (0..width).step_by(STEP) {
            let start = start.min(width.saturating_sub(STEP));
            let load = |row: &Row| -> [f64; STEP] {
                match row.numbers[start..].first_chunk() {
                    Some(chunk) => *chunk,
                    None => std::array::from_fn(|j| row.numbers.get(j).copied().unwrap_or(0.0)),
                }
            };
            // Sums are taken about one of the values, or a timestamp's variance would cancel away.
            let mut origins = load(&sample[0]);
            for (j, origin) in origins.iter_mut().enumerate().filter(|(_, origin)| origin.is_nan()) {
                *origin = sample.iter().map(|row| row.numbers[start + j]).find(|x| !x.is_nan()).unwrap_or(0.0);
            }
            let [mut counts, mut sums, mut squares] = [[0.0; STEP]; 3];
            for row in sample {
                let values = load(row);
                for j in 0..STEP {
                    let x = values[j] - origins[j];
                    let (x, one) = if x.is_nan() { (0.0, 0.0) } else { (x, 1.0) };
                    counts[j] += one;
                    sums[j] += x;
                    squares[j] += x * x;
                }
            }
            for (j, constants) in self.metric.numeric[start..].iter().take(STEP).enumerate() {
                let (column, present) = (start + j, counts[j] / sample.len() as f64);
                let mean = sums[j] / counts[j];
                let variance = (squares[j] / counts[j] - mean * mean) * constants.scale * constants.scale;
                let (spread, missing) = match self.metric.form {
                    Form::Squares => (variance, constants.missing),
                    Form::Mean => (variance.sqrt() * 0.5, constants.weight),
                };
                let options = [
                    (spread * constants.weight * present, origins[j] + mean),
                    (present * (1.0 - present) * missing * MISSING_SPLIT_WORTH, f64::INFINITY),
                ];
                for (score, threshold) in options {
                    if score > best.0 {
                        best = (score, Some(Rule::Below { column, threshold }));
                    }
                }
            }
        }
        best
    }

    fn better_category(&self, sample: &[Row], mut best_score: f64) -> Option<Rule> {
        let mut best = None;
        let mut counts = [0u16; BUCKETS];
        let pairs = (sample.len() * (sample.len() - 1)) as f64;
        for (column, &weight) in self.metric.categorical.iter().enumerate() {
            let first = sample[0].codes[column];
            if sample.iter().all(|row| row.codes[column] == first) {
                continue;
            }
            let mut equal_pairs = 0;
            for row in sample {
                let count = &mut counts[bucket(row.codes[column])];
                equal_pairs += 2 * u32::from(*count);
                *count += 1;
            }
            let absent = f64::from(counts[bucket(-1)]);
            counts = [0; BUCKETS];
            let alike = f64::from(equal_pairs) / pairs;
            // A column with many levels differs most, but one split does little to make it pure.
            let matched = (f64::from(equal_pairs) - absent * (absent - 1.0) * 0.5) / pairs;
            let score = weight * LEVEL_SPLIT_WORTH * (1.0 - alike) * matched;
            if score > best_score {
                (best_score, best) = (score, Some(column));
            }
        }
        best.map(|column| Rule::Among { column, buckets: halve(sample, column) })
    }
}

/// A set of levels that holds about half of the sample.
fn halve(sample: &[Row], column: usize) -> [u64; BUCKETS / 64] {
    let mut counts = [0u16; BUCKETS];
    let mut seen = Vec::with_capacity(16);
    for row in sample {
        let bucket = bucket(row.codes[column]);
        if counts[bucket] == 0 {
            seen.push(bucket);
        }
        counts[bucket] += 1;
    }
    seen.sort_unstable_by_key(|&bucket| std::cmp::Reverse(counts[bucket]));
    let (mut buckets, mut lead) = ([0; BUCKETS / 64], 0i32);
    for bucket in seen {
        if lead <= 0 {
            buckets[bucket / 64] |= 1 << (bucket % 64);
            lead += i32::from(counts[bucket]);
        } else {
            lead -= i32::from(counts[bucket]);
        }
    }
    buckets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_whose_squares_vanish_still_order_the_rows() {
        let numbers: Vec<f64> = (0..500).map(|row| f64::from(row * 7 % 500) * 1e-300).collect();
        let (rows, job) = (Rows::new(500, &numbers, &[], [1, 0]).unwrap(), Job::default());
        let metric = Metric::new(Form::Mean, &[[1.0; 3]], &[], 1).unwrap();
        let mut items: Vec<Item> = (0..500).map(|row| [row, row]).collect();
        Splitter::new(&rows, &metric, 1, &job).arrange(&mut items).unwrap();
        assert!(items.is_sorted_by_key(|item| numbers[item[0] as usize]));
    }
}
