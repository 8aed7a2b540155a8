//! The nearest group within a run of one pattern, for sixteen queries at once.
//!
//! Where float32 leaves no doubt that it is the only nearest of the whole table, nothing has to be measured.

use fearless_simd::{Simd, f32x16, prelude::*, u32x16};

use super::blocks::Blocks;
use crate::index::query::Sketched;
use crate::index::sketch::{FAR, Sketch};
use crate::index::tree::{Lanes, STRIP};

/// Candidates that share each load of the queries.
const AT_ONCE: usize = 4;

pub struct Runs {
    /// For each group, the first of its run. Padded to whole strips with a run that no group has.
    starts: Vec<u32>,
    /// What any mismatch or missing value adds at the least, as a length. Below it the filter caps no term.
    ceiling: f32,
    /// A length well above what rounding to float32 and the tie rule can move two others by, as no term is above 1.
    room: f32,
}

impl Runs {
    pub fn new(mut starts: Vec<u32>, sketch: &Sketch) -> Self {
        starts.resize(starts.len().next_multiple_of(STRIP), u32::MAX);
        let missing = sketch.numbers[sketch.n_complete..].iter().map(|number| number.missing_root);
        let ceiling = missing.fold(sketch.step.sqrt(), f32::min);
        Self { starts, ceiling, room: 1e-5 * ((sketch.numbers.len() + sketch.categories.len()) as f32).sqrt() }
    }

    /// The groups of a strip whose one nearest is certain, and that nearest for each.
    #[inline(always)]
    pub fn settle<S: Simd>(
        &self,
        simd: S,
        blocks: &Blocks,
        index: &Sketched,
        strip: usize,
        budget: &mut isize,
    ) -> (u16, [u32; STRIP]) {
        let complete = blocks.complete(strip);
        if complete == 0 || *budget < 0 {
            return (0, [0; STRIP]);
        }
        let starts = &self.starts[strip * STRIP..][..STRIP];
        let (low, high) = (starts[complete.trailing_zeros() as usize], starts[complete.ilog2() as usize]);
        let end = low as usize + self.starts[low as usize..].iter().take_while(|&&start| start <= high).count();
        *budget -= (end - low as usize) as isize;

        // A group of several rows is its own neighbour.
        let mut own = [u32::MAX; STRIP];
        for (own, group) in own.iter_mut().zip((strip * STRIP) as u32..index.groups.len() as u32) {
            *own = if index.groups.size(group) == 1 { group } else { u32::MAX };
        }
        let own = u32x16::load_array(simd, own);
        let runs = u32x16::from_slice(simd, starts);
        let (queries, far) = (blocks.numbers(strip), f32x16::splat(simd, FAR));
        let (mut first, mut second, mut nearest) = (far, far, own);
        for group in (low as usize / AT_ONCE * AT_ONCE..end).step_by(AT_ONCE) {
            let sums = sums(simd, &index.sketch, queries, blocks.numbers(group / STRIP), group % STRIP / AT_ONCE);
            for ((sum, &run), group) in sums.into_iter().zip(&self.starts[group..][..AT_ONCE]).zip(group as u32..) {
                let sum = (runs.simd_eq(run) & !own.simd_eq(group)).select(sum, far);
                nearest = sum.simd_lt(first).select(u32x16::splat(simd, group), nearest);
                (first, second) = (first.min(sum), second.min(first.max(sum)));
            }
        }
        let certain = (first.sqrt() + self.room).simd_lt(second.sqrt().min(self.ceiling)).to_bitmask();
        (certain as u16 & complete, *nearest.as_array())
    }
}

/// The numeric part from each of some queries to each of the `part`-th few of some candidates.
#[inline(always)]
fn sums<S: Simd>(
    simd: S,
    sketch: &Sketch,
    queries: &[Lanes],
    candidates: &[Lanes],
    part: usize,
) -> [f32x16<S>; AT_ONCE] {
    let zero = f32x16::splat(simd, 0.0);
    let (mut sums, cut) = ([zero; AT_ONCE], sketch.n_complete);
    for (queries, candidates) in queries[..cut].iter().zip(&candidates[..cut]) {
        let queries = f32x16::load_array_ref(simd, &queries.0);
        for (sum, &value) in sums.iter_mut().zip(&candidates.0.as_chunks::<AT_ONCE>().0[part]) {
            let delta = queries - value;
            *sum = delta.mul_add(delta, *sum);
        }
    }
    for ((queries, candidates), number) in queries[cut..].iter().zip(&candidates[cut..]).zip(&sketch.numbers[cut..]) {
        let queries = f32x16::load_array_ref(simd, &queries.0);
        // A query's own missing value costs the same to every candidate, so it is left out.
        let present = queries.simd_lt(FAR);
        let caps = present.select(f32x16::splat(simd, number.missing_root), zero);
        let queries = present.select(queries, f32x16::splat(simd, -FAR));
        for (sum, &value) in sums.iter_mut().zip(&candidates.0.as_chunks::<AT_ONCE>().0[part]) {
            let delta = (f32x16::splat(simd, value) - queries).min(caps);
            *sum = delta.mul_add(delta, *sum);
        }
    }
    sums
}
