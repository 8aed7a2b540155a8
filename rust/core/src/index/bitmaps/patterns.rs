//! A row's pattern is its levels. This judges whether patterns tell rows apart, and sorts the groups by them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::split::Item;
use crate::work::{Job, sort};
use crate::{Form, Metric, Result, Rows, UNMATCHED};

/// Every query reads every summary, so beyond this the tree grows more slowly.
const MOST_GROUPS: usize = 1 << 22;
const MOST_NUMBERS: usize = 64;
const MOST_BITMAPS: usize = 1024;
const FEW_LEVELS: usize = 64;
/// Between two rows at random. With more, even the nearest have too many for a short count.
const MOST_MISMATCHES: f64 = 22.0;
/// The most work that an average group's pattern may hold, counted in numbers. The tree would prune more by them.
const MOST_RUN_CELLS: usize = 2500;

pub struct Patterns {
    /// Those first by which the summaries rule out most blocks.
    pub(super) columns: Vec<usize>,
}

impl Patterns {
    /// Nothing, unless a sample of the groups whose first rows are at `first` shows that bitmaps suit them.
    pub fn new(rows: &Rows, metric: &Metric, first: &[u32]) -> Option<Self> {
        let counts_levels = metric.form == Form::Squares && metric.shared_weight.is_some_and(|weight| weight > 0.0);
        let fits = (1..=255).contains(&rows.n_categorical) && rows.n_numeric <= MOST_NUMBERS;
        if !counts_levels || !fits || !(2..=MOST_GROUPS).contains(&first.len()) {
            return None;
        }
        let size = (first.len().isqrt() + 32).min(first.len());
        let sample: Vec<u32> = (0..size).map(|place| first[place * first.len() / size]).collect();
        let (mut merits, mut n_bitmaps, mut mismatches, mut hashes) = (Vec::new(), 0, 0.0, vec![0; size]);
        for column in 0..rows.n_categorical {
            let codes: Vec<i32> = sample.iter().map(|&position| rows.code(position, column)).collect();
            hashes
                .iter_mut()
                .zip(&codes)
                .for_each(|(hash, code)| *hash = FixedState::default().hash_one((*hash, code)));
            let shares: Vec<_> =
                counts(codes).iter().map(|&(code, count)| (code, count as f64 / size as f64)).collect();
            // Levels that hardly repeat are in few blocks, but would have to share their bitmaps.
            if shares.len() > (size / 2).max(FEW_LEVELS) {
                return None;
            }
            merits.push(merit(&shares));
            mismatches += mismatch_chance(&shares);
            n_bitmaps += shares.len();
        }
        let equal_pairs: usize = counts(hashes).iter().map(|(_, count)| count * (count - 1)).sum();
        let mean_run = first.len() as f64 * equal_pairs as f64 / (size * (size - 1)) as f64;
        let mut columns: Vec<usize> = (0..rows.n_categorical).collect();
        columns.sort_by(|&a, &b| merits[b].total_cmp(&merits[a]));
        let suits = mean_run * (rows.n_numeric + 5) as f64 <= MOST_RUN_CELLS as f64
            && n_bitmaps <= MOST_BITMAPS
            && mismatches <= MOST_MISMATCHES;
        suits.then_some(Self { columns })
    }

    /// The groups in order. If whole patterns fitted in the keys, also the first place with each place's pattern.
    pub fn sort(
        &self,
        rows: &Rows,
        first: &[u32],
        highest: &[i32],
        job: &Job,
    ) -> Result<(Vec<Item>, Option<Vec<u32>>)> {
        let group_bits = first.len().next_power_of_two().ilog2();
        // A key has a digit for each column that fits, and then the group.
        let (mut worths, mut room) = (vec![0; rows.n_categorical], u64::MAX >> group_bits);
        for &column in &self.columns {
            room /= (highest[column].abs_diff(UNMATCHED) + 1) as u64;
            worths[column] = room;
        }
        let mut keys = vec![0; first.len()];
        job.map(keys.chunks_mut(4096).zip(first.chunks(4096)).zip(0u64..), |((keys, positions), piece)| {
            for ((key, &position), group) in keys.iter_mut().zip(positions).zip(piece * 4096..) {
                let digits = rows.row(position).codes.iter().map(|code| u64::from(code.abs_diff(UNMATCHED)));
                *key = digits.zip(&worths).map(|(digit, worth)| digit * worth).sum::<u64>() << group_bits | group;
            }
            Ok(())
        })?;
        sort(&mut keys);
        let groups = keys.iter().map(|key| (key & ((1 << group_bits) - 1)) as u32);
        let order = groups.map(|group| [first[group as usize], group]).collect();
        Ok((order, (room > 0).then(|| run_starts(&keys, group_bits))))
    }
}

/// Each value, and how often it occurs.
fn counts<T: Ord + Copy>(mut values: Vec<T>) -> Vec<(T, usize)> {
    values.sort_unstable();
    values.chunk_by(T::eq).map(|equal| (equal[0], equal.len())).collect()
}

/// The chance that one row has a level of a column and another lacks it, given each code's share.
fn mismatch_chance(shares: &[(i32, f64)]) -> f64 {
    shares.iter().filter(|(code, _)| *code >= 0).map(|(_, share)| share * (1.0 - share)).sum()
}

/// What a column rules out for its entropy, which is how much of the order it uses up.
fn merit(shares: &[(i32, f64)]) -> f64 {
    // Few queries compare a column that is nearly constant.
    if shares.iter().any(|&(_, share)| share > 0.9) {
        return 0.0;
    }
    mismatch_chance(shares) / shares.iter().map(|(_, share)| -share * share.ln()).sum::<f64>()
}

fn run_starts(keys: &[u64], group_bits: u32) -> Vec<u32> {
    let (mut start, mut last) = (0, keys[0]);
    let start_of = |(place, &key): (usize, &u64)| {
        start = std::hint::select_unpredictable((key ^ last) >> group_bits == 0, start, place as u32);
        last = key;
        start
    };
    keys.iter().enumerate().map(start_of).collect()
}
