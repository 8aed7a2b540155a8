//! One query's search: its candidates by rising number of mismatches, until none can be nearer.

use fearless_simd::{Simd, f32x16, mask32x16, prelude::*, u32x16};

use super::blocks::{Bitmap, Blocks};
use super::candidates::{Candidates, Strip};
use crate::index::kernel::add_numbers;
use crate::index::query::{Query, Sketched};
use crate::index::tree::STRIP;
use crate::simd::ones;
use crate::{Nearest, Rows};

/// Measuring a group takes about as long as bounding this many strips.
const MEASURE: isize = 5;
/// Strips that share each load of a query's number.
const AT_ONCE: usize = 2;
/// A query that starts again loses about what this many others save.
const RESTART: isize = 6;

pub struct Searcher<'a, S: Simd> {
    simd: S,
    index: &'a Sketched,
    blocks: &'a Blocks,
    rows: &'a Rows<'a>,
    query: Query<'a>,
    /// The largest filter value that is still of interest.
    limit: f32,
    /// The bitmaps of each level that the query compares, and one that adds nothing, which may complete a pair.
    levels: Vec<&'a [Bitmap]>,
    strips: Vec<Strip>,
    pub budget: isize,
}

/// What a searcher counts in. Fewer binary digits are quicker, but a query that outgrows them starts again.
pub struct Counters<'a, S: Simd> {
    two: Candidates<'a, S, 2>,
    three: Candidates<'a, S, 3>,
    eight: Candidates<'a, S, 8>,
    /// What starting with two digits would have saved so far, in units of one query's saving.
    saving: isize,
}

impl<'a, S: Simd> Counters<'a, S> {
    pub fn new(simd: S, blocks: &'a Blocks) -> Self {
        let (two, three) = (Candidates::new(simd, blocks), Candidates::new(simd, blocks));
        Self { two, three, eight: Candidates::new(simd, blocks), saving: 0 }
    }
}

impl<'a, S: Simd> Searcher<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, index: &'a Sketched, blocks: &'a Blocks, rows: &'a Rows<'a>, budget: isize) -> Self {
        let query = Query::new(index, 1);
        Self { simd, index, blocks, rows, query, limit: 0.0, levels: Vec::new(), strips: Vec::new(), budget }
    }

    /// A group's nearest, unless the budget runs out.
    #[inline(always)]
    pub fn search(&mut self, own: u32, counters: &mut Counters<S>) -> Option<&Nearest> {
        let row = self.rows.row(self.index.groups.first[own as usize]);
        self.query.start::<false>(self.index, self.rows, row, Some(own), f64::INFINITY);
        self.limit = self.query.filter_limit::<false>();
        self.levels.clear();
        for term in self.query.probe.levels() {
            self.levels.push(self.blocks.lacking(term));
        }
        self.levels.push(self.blocks.unused());
        let mut count = 0;
        if counters.saving >= 0 {
            count = self.deepen(&mut counters.two, count, own);
        }
        count = self.deepen(&mut counters.three, count, own);
        count = self.deepen(&mut counters.eight, count, own);
        counters.saving += if count <= 4 { 1 } else { -RESTART };
        self.query.nearest.finish();
        (self.budget >= 0).then_some(&self.query.nearest)
    }

    /// What some mismatches add to the filter's sum.
    #[inline(always)]
    fn floor(&self, count: usize) -> f32 {
        count as f32 * self.query.probe.step
    }

    #[inline(always)]
    fn wants(&self, count: usize) -> bool {
        self.floor(count) <= self.limit && count < self.levels.len() && self.budget >= 0
    }

    /// Search among the groups with `fewest` mismatches or more, as far as the digits reach. Returns the next count.
    #[inline(always)]
    fn deepen<const DIGITS: usize>(
        &mut self,
        candidates: &mut Candidates<S, DIGITS>,
        fewest: usize,
        own: u32,
    ) -> usize {
        if !self.wants(fewest) {
            return fewest;
        }
        candidates.start(self.levels.as_chunks().0);
        for count in 0..1 << DIGITS {
            if !self.wants(count) {
                return count;
            }
            candidates.open(self.levels.as_chunks().0, count);
            if count >= fewest {
                candidates.list(count, own as usize, &mut self.strips);
                if !self.strips.is_empty() {
                    self.measure_strips(self.floor(count));
                }
            }
        }
        1 << DIGITS
    }

    /// Lower bounds for the chosen lanes of some strips, and infinity for their others.
    #[inline(always)]
    fn bounds<const N: usize>(&self, strips: [Strip; N], floor: f32) -> [f32x16<S>; N] {
        let (simd, mut numbers) = (self.simd, [&[][..]; N]);
        let mut sums = [f32x16::splat(simd, f32::INFINITY); N];
        for ((sum, numbers), strip) in sums.iter_mut().zip(&mut numbers).zip(strips) {
            *sum = mask32x16::from_bitmask(simd, strip.lanes.into()).select(f32x16::splat(simd, floor), *sum);
            *numbers = self.blocks.numbers(strip.number);
        }
        let column = |place: usize| std::array::from_fn(|strip| &numbers[strip][place]);
        add_numbers::<S, false, N>(simd, column, sums, &self.query.probe, f32::INFINITY)
    }

    /// Measure the listed groups that the filter lets through, the most promising first.
    #[inline(always)]
    fn measure_strips(&mut self, floor: f32) {
        self.budget -= self.strips.len() as isize;
        let infinity = f32x16::splat(self.simd, f32::INFINITY);
        // For each lane, its two lowest bounds, and the strip of the lowest.
        let (mut first, mut second, mut numbers) = (infinity, infinity, u32x16::splat(self.simd, 0));
        self.strips.extend([Strip { lanes: 0, ..self.strips[0] }; AT_ONCE - 1]);
        for &few in self.strips.as_chunks::<AT_ONCE>().0 {
            for (bounds, strip) in self.bounds(few, floor).into_iter().zip(few) {
                numbers = bounds.simd_lt(first).select(u32x16::splat(self.simd, strip.number as u32), numbers);
                (first, second) = (first.min(bounds), second.min(first.max(bounds)));
            }
        }
        let least = first.reduce_min();
        if least > self.limit {
            return;
        }
        let lane = first.simd_eq(least).to_bitmask().trailing_zeros() as usize % STRIP;
        let best = numbers.as_slice()[lane] as usize * STRIP + lane;
        self.measure(best);
        let others = first.simd_le(self.limit).to_bitmask() & !(1 << lane) | second.simd_le(self.limit).to_bitmask();
        if others == 0 {
            return;
        }
        for place in 0..self.strips.len() {
            let strip = self.strips[place];
            let [bounds] = self.bounds([strip], floor);
            for lane in ones(bounds.simd_le(self.limit).to_bitmask()) {
                let group = strip.number * STRIP + lane;
                if group != best && self.budget >= 0 {
                    self.measure(group);
                }
            }
        }
    }

    #[inline(always)]
    fn measure(&mut self, group: usize) {
        self.budget -= MEASURE;
        if self.query.offer(self.index, self.rows, group as u32) {
            self.limit = self.query.filter_limit::<false>();
        }
    }
}
