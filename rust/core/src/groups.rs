//! Equal rows, merged. Searches run on one row of each group, so duplicates cost nothing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::work::Job;
use crate::{Result, Row, Rows, ensure};

/// The group of a row that has no value at all.
pub const NO_GROUP: u32 = u32::MAX;

const PIECE: usize = 2048;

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
        let mut numbers = vec![NO_GROUP; positions.len()];
        for (group, &position) in of_row.iter_mut().zip(positions) {
            if let Some(number) = numbers.get_mut(*group as usize) {
                if *number == NO_GROUP {
                    *number = first.len() as u32;
                    first.push(position);
                }
                *group = *number;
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

/// For each row, some one row of its group. Threads race for the slots of one open hash table.
fn leaders(rows: &Rows, positions: &[u32], labels: Option<&[u32]>, job: &Job) -> Result<Vec<u32>> {
    let mask = (positions.len() * 3 / 2 + 1).next_power_of_two() - 1;
    // A slot holds the top half of a hash and a row plus one, so that zero means free.
    let slots: Vec<AtomicU64> = (0..=mask).map(|_| AtomicU64::new(0)).collect();
    let label = |position: u32| labels.map_or(0, |labels| labels[position as usize]);
    let lead = |place: usize, hash: u64| {
        let position = positions[place];
        let entry = hash >> 32 << 32 | (place as u64 + 1);
        let mut at = hash as usize;
        loop {
            let slot = &slots[at & mask];
            let mut held = slot.load(Relaxed);
            if held == 0 {
                match slot.compare_exchange(0, entry, Relaxed, Relaxed) {
                    Ok(_) => return place as u32,
                    Err(winner) => held = winner,
                }
            }
            if held >> 32 == hash >> 32 {
                let leader = held as u32 - 1;
                let other = positions[leader as usize];
                if label(other) == label(position) && equal(rows.row(other), rows.row(position)) {
                    return leader;
                }
            }
            at = at.wrapping_add(1);
        }
    };
    let mut leaders = vec![NO_GROUP; positions.len()];
    job.map(leaders.chunks_mut(PIECE).enumerate(), |(piece, leaders)| {
        // Hashing a few rows ahead lets their cache misses overlap.
        const AHEAD: usize = 32;
        for (step, leaders) in leaders.chunks_mut(AHEAD).enumerate() {
            let start = piece * PIECE + step * AHEAD;
            let mut hashes = [0; AHEAD];
            for (hashed, &position) in hashes.iter_mut().zip(&positions[start..]) {
                *hashed = hash(rows.row(position), label(position));
                std::hint::black_box(slots[*hashed as usize & mask].load(Relaxed));
            }
            for (offset, leader) in leaders.iter_mut().enumerate() {
                if !rows.row(positions[start + offset]).is_empty() {
                    *leader = lead(start + offset, hashes[offset]);
                }
            }
        }
        Ok(())
    })?;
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
