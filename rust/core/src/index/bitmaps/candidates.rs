//! The groups that lack none of a query's levels, then those that lack one, and so on.
//!
//! A block is counted only once its summary allows the number that is asked for.

use fearless_simd::{Simd, prelude::*, u16x16, u64x4};

use super::blocks::{BLOCK, Blocks, STRIPS};
use super::counts::{Counts, Levels};
use crate::index::tree::STRIP;
use crate::simd::ones;

/// Some groups of a strip.
#[derive(Clone, Copy)]
pub struct Strip {
    pub number: usize,
    pub lanes: u16,
}

/// Serves counts below 2 to the power of `DIGITS`.
pub struct Candidates<'a, S: Simd, const DIGITS: usize> {
    simd: S,
    blocks: &'a Blocks,
    /// Where the summaries are among the blocks, and their counts.
    summaries: Vec<usize>,
    summary_counts: Vec<Counts<S, DIGITS>>,
    /// The blocks that have been counted, and their counts.
    opened: Vec<usize>,
    counts: Vec<Counts<S, DIGITS>>,
    /// Room for the places among those of the blocks that have a count.
    found: Vec<usize>,
}

impl<'a, S: Simd, const DIGITS: usize> Candidates<'a, S, DIGITS> {
    pub fn new(simd: S, blocks: &'a Blocks) -> Self {
        let summaries = blocks.summaries().collect();
        Self {
            simd,
            blocks,
            summaries,
            summary_counts: Vec::new(),
            opened: Vec::new(),
            counts: Vec::new(),
            found: Vec::new(),
        }
    }

    /// Take up a query. Its counts are then to be asked for in order, from 0.
    #[inline(always)]
    pub fn start(&mut self, levels: &Levels) {
        self.opened.clear();
        count_blocks(self.simd, self.blocks, &self.summaries, 0, levels, &mut self.summary_counts);
    }

    /// Count the blocks in which `count` is the fewest mismatches that a group could have.
    #[inline(always)]
    pub fn open(&mut self, levels: &Levels, count: usize) {
        let before = self.opened.len();
        for (number, summary) in self.summary_counts[..self.summaries.len()].iter().enumerate() {
            let words = summary.equal_to(self.simd, count).bitcast::<u64x4<S>>();
            for word in ones(!words.simd_eq(0).to_bitmask() & 0b1111) {
                for bit in ones(words.as_slice()[word % 4]) {
                    self.opened.push(number * BLOCK + word * 64 + bit);
                }
            }
        }
        count_blocks(self.simd, self.blocks, &self.opened, before, levels, &mut self.counts);
    }

    /// Replace `strips` with the groups that have `count` mismatches, apart from the query's `own`.
    #[inline(always)]
    pub fn list(&mut self, count: usize, own: usize, strips: &mut Vec<Strip>) {
        if self.found.len() < self.opened.len() {
            self.found.resize(self.opened.len(), 0);
        }
        let (simd, found, mut kept) = (self.simd, self.found.as_mut_slice(), 0);
        for (place, counts) in self.counts[..self.opened.len()].iter().enumerate() {
            // Keeping it by moving on avoids a branch that cannot be predicted.
            found[kept] = place;
            kept += usize::from(!counts.equal_to(simd, count).simd_eq(0).all_true());
        }
        strips.clear();
        let own_word = u16x16::from_fn(simd, |word| word as u16).simd_eq((own % BLOCK / STRIP) as u16);
        for &place in &found[..kept] {
            let (block, groups) = (self.opened[place], self.counts[place].equal_to(simd, count));
            let own_bit = u16x16::splat(simd, u16::from(block == own / BLOCK) << (own % STRIP));
            let groups = own_word.select(groups & !own_bit, groups);
            for word in ones(!groups.simd_eq(0).to_bitmask() & 0xffff) {
                strips.push(Strip { number: block * STRIPS + word, lanes: groups.as_slice()[word % STRIPS] });
            }
        }
    }
}

/// Write the counts of the `chosen` blocks, from the `first` of them, to the same places in `counts`.
/// Not inlined, because among calls the counters would not stay in registers.
#[inline(never)]
fn count_blocks<S: Simd, const DIGITS: usize>(
    simd: S,
    blocks: &Blocks,
    chosen: &[usize],
    first: usize,
    levels: &Levels,
    counts: &mut Vec<Counts<S, DIGITS>>,
) {
    if counts.len() <= chosen.len() {
        counts.resize(2 * chosen.len() + 1, Counts::zero(simd));
    }
    simd.vectorize(
        #[inline(always)]
        || {
            for (pair, counts) in chosen[first..].chunks(2).zip(counts[first..].as_chunks_mut().0) {
                *counts = Counts::of(simd, [pair[0], pair[pair.len() - 1]], blocks.unused(), levels);
            }
        },
    );
}
