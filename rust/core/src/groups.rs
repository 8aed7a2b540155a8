//! Equal rows, merged. Searches run on one row of each group, so duplicates cost nothing.

use crate::work::Job;
use crate::{Result, Row, Rows, ensure};

/// The group of a row that has no value at all.
pub const NO_GROUP: u32 = u32::MAX;

const PIECE: usize = 2048;
const SHARD: usize = 2048;

/// A partition of some rows into groups with equal values and, if labels were given, equal labels.
pub struct Groups {
    /// The group of each of the chosen rows.
    pub of_row: Vec<u32>,
    /// The position in the table of each group's first row.
    pub first: Vec<u32>,
    /// The number of rows in all earlier groups, with the total at the end.
    pub before: Vec<u32>,
}

impl Groups {
    /// Group the rows at `positions`, numbering the groups in order of appearance.
    pub fn new(rows: &Rows, positions: &[u32], labels: Option<&[u32]>, job: &Job) -> Result<Self> {
        ensure(positions.iter().all(|&at| (at as usize) < rows.len()), "a position is past the last row")?;
        ensure(labels.is_none_or(|labels| labels.len() == rows.len()), "there must be a label for each row")?;
        let mut of_row = leaders(rows, positions, labels, job)?;
        let mut first = Vec::with_capacity(positions.len());
        for (place, &position) in positions.iter().enumerate() {
            let leader = of_row[place] as usize;
            if leader == place {
                of_row[place] = first.len() as u32;
                first.push(position);
            } else if leader < place {
                of_row[place] = of_row[leader];
            }
        }
        Ok(Self::counted(of_row, first))
    }

    fn counted(of_row: Vec<u32>, first: Vec<u32>) -> Self {
        let before = Self::running_counts(&of_row, first.len());
        Self { of_row, first, before }
    }

    pub(crate) fn running_counts(of_row: &[u32], groups: usize) -> Vec<u32> {
        let mut before = vec![0; groups + 1];
        for &group in of_row.iter().filter(|&&group| group != NO_GROUP) {
            before[group as usize + 1] += 1;
        }
        for group in 0..groups {
            before[group + 1] += before[group];
        }
        before
    }

    /// The same groups, numbered so that `order[i]` becomes group `i`.
    pub(crate) fn renumbered(mut self, order: &[[u32; 2]]) -> Self {
        let mut numbers = vec![0; order.len()];
        for (new, &[position, old]) in order.iter().enumerate() {
            numbers[old as usize] = new as u32;
            self.first[new] = position;
        }
        for group in &mut self.of_row {
            *group = numbers.get(*group as usize).copied().unwrap_or(NO_GROUP);
        }
        Self::counted(self.of_row, self.first)
    }

    pub fn len(&self) -> usize {
        self.first.len()
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// The number of rows in the groups `start..end`.
    #[inline(always)]
    pub fn rows_in(&self, start: u32, end: u32) -> u32 {
        self.before[end as usize] - self.before[start as usize]
    }

    /// The rows of every group, group after group, each in rising order. `before` gives the starts.
    pub fn members(&self) -> Vec<u32> {
        Self::sorted_rows(&self.of_row, &self.before)
    }

    pub(crate) fn sorted_rows(of_row: &[u32], before: &[u32]) -> Vec<u32> {
        let mut next = before.to_vec();
        let mut members = vec![0; before[before.len() - 1] as usize];
        for (row, &group) in of_row.iter().enumerate().filter(|(_, group)| **group != NO_GROUP) {
            members[next[group as usize] as usize] = row as u32;
            next[group as usize] += 1;
        }
        members
    }
}

/// One piece of the rows: 32 bits of each one's hash and its place, sorted by shard.
struct Hashed {
    entries: Vec<[u32; 2]>,
    starts: Vec<u32>,
}

/// For each row, an earlier row of its group, or itself if there is none. Rows are dealt to shards by hash, so that each hash
/// table fits in the cache and belongs to one thread.
fn leaders(rows: &Rows, positions: &[u32], labels: Option<&[u32]>, job: &Job) -> Result<Vec<u32>> {
    let label = |position: u32| labels.map_or(0, |labels| labels[position as usize]);
    let same = |a: u32, b: u32| {
        let (a, b) = (positions[a as usize], positions[b as usize]);
        label(a) == label(b) && equal(rows.row(a), rows.row(b))
    };
    let n_shards = (positions.len() / SHARD).next_power_of_two().min(1024);
    let size = PIECE.max(16 * n_shards);
    let mut leaders = vec![NO_GROUP; positions.len()];
    let pieces =
        job.map(leaders.chunks_mut(size).zip(positions.chunks(size)).zip(0..), |((leaders, positions), piece)| {
            let (mut shards, mut entries) = (Vec::with_capacity(size), Vec::with_capacity(size));
            // Frequent rows are recognised here, while they are still in the cache.
            let mut recent = [[0, NO_GROUP]; 256];
            for ((leader, &position), place) in leaders.iter_mut().zip(positions).zip(piece * size as u32..) {
                let row = rows.row(position);
                let hash = hash(row, label(position));
                let (entry, recent) = ([hash as u32, place], &mut recent[(hash >> 56) as usize]);
                if recent[0] == entry[0] && recent[1] != NO_GROUP && same(recent[1], place) {
                    *leader = recent[1];
                } else if !row.is_empty() {
                    (*leader, *recent) = (place, entry);
                    shards.push((hash >> 32) as u32 & (n_shards as u32 - 1));
                    entries.push(entry);
                }
            }
            let starts = Groups::running_counts(&shards, n_shards);
            Ok(Hashed {
                entries: Groups::sorted_rows(&shards, &starts).iter().map(|&at| entries[at as usize]).collect(),
                starts,
            })
        })?;
    let repeats = job.map(0..n_shards, |shard| {
        let runs =
            pieces.iter().map(|piece| &piece.entries[piece.starts[shard] as usize..piece.starts[shard + 1] as usize]);
        let mask = (4 * runs.clone().map(<[_]>::len).sum::<usize>()).next_power_of_two() - 1;
        let (mut slots, mut repeats) = (vec![[0, NO_GROUP]; mask + 1], Vec::new());
        for &[hash, place] in runs.flatten() {
            let mut at = hash as usize & mask;
            while slots[at][1] != NO_GROUP && !(slots[at][0] == hash && same(slots[at][1], place)) {
                at = (at + 1) & mask;
            }
            match slots[at][1] {
                NO_GROUP => slots[at] = [hash, place],
                leader => repeats.push([place, leader]),
            }
        }
        Ok(repeats)
    })?;
    repeats.iter().flatten().for_each(|&[place, leader]| leaders[place as usize] = leader);
    Ok(leaders)
}

#[inline(always)]
fn equal(a: Row, b: Row) -> bool {
    a.numbers.iter().zip(b.numbers).fold(0, |bits, (x, y)| bits | x.to_bits() ^ y.to_bits()) == 0 && a.codes == b.codes
}

/// A sum of independent products, because a general hasher's chain of them is four times slower.
#[inline(always)]
fn hash(row: Row, label: u32) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    let (mut sum, mut salt) = (u64::from(label), ODD);
    let mut add = |word: u64| {
        salt = salt.wrapping_add(0xd1b5_4a32_d192_ed03);
        sum = sum.wrapping_add(fold(word ^ salt, salt.rotate_left(29) | 1));
    };
    row.numbers.iter().for_each(|x| add(x.to_bits()));
    let (pairs, last) = row.codes.as_chunks::<2>();
    pairs.iter().for_each(|&[a, b]| add(u64::from(a as u32) << 32 | u64::from(b as u32)));
    last.iter().for_each(|&a| add(u64::from(a as u32)));
    fold(sum, ODD)
}
