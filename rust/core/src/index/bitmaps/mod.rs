//! Each row's nearest by bitmaps, for tables whose levels tell most rows apart.
//!
//! Groups are sorted by their `patterns` of levels and laid out in `blocks`. Most have their nearest in their own
//! pattern, where `runs` settles them. For the others, the `searcher` takes the `candidates` that differ in no level,
//! then in one, and so on. A vector holds 256 groups where the tree's holds 32, and no tree has to be built.
//!
//! Bitmaps cannot prune by numbers or take a crowd whole. Where that matters they give up, and the tree takes over.

mod blocks;
mod candidates;
mod counts;
mod patterns;
mod runs;
mod searcher;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use fearless_simd::{Simd, dispatch};

use self::blocks::{BLOCK, Blocks};
pub use self::patterns::Patterns;
use self::runs::Runs;
use self::searcher::{Counters, Searcher};
use super::kernel::lanes;
use super::query::Sketched;
use super::sketch::{Extremes, Sketch};
use super::tree::STRIP;
use crate::simd::ones;
use crate::work::{Job, join, pieces};
use crate::{Groups, Metric, Result, Rows, simd};

/// The groups in a task.
const TASK: usize = 2 * BLOCK;
/// The work that an average query may take, counted in strips of numbers.
const ALLOWANCE: isize = 120;
/// What each adds at the start to a reserve for the few that take far more.
const RESERVE: isize = 30;

pub(crate) struct BitmapIndex {
    sketched: Sketched,
    blocks: Blocks,
    /// Absent if the groups of one pattern may not be adjacent.
    runs: Option<Runs>,
}

impl BitmapIndex {
    pub fn new(rows: &Rows, metric: &Metric, groups: Groups, patterns: &Patterns, job: &Job) -> Result<Self> {
        let extremes = Extremes::new(rows, &groups.first, job)?;
        let (order, run_starts) = patterns.sort(rows, &groups.first, &extremes.highest_codes, job)?;
        let lay_out = || {
            let first: Vec<u32> = order.iter().map(|item| item[0]).collect();
            let sketch = Sketch::new(rows, metric, &first, &extremes, job)?;
            Ok((Blocks::new(rows, &sketch, &first, job)?, sketch))
        };
        let (laid_out, groups) = join(order.len(), lay_out, || groups.renumbered(&order));
        let (blocks, sketch) = laid_out?;
        let runs = run_starts.map(|starts| Runs::new(starts, &sketch));
        Ok(Self { sketched: Sketched { metric: metric.clone(), groups, sketch }, blocks, runs })
    }

    pub fn into_groups(self) -> Groups {
        self.sketched.groups
    }

    /// Call `arc` with each group and each of its nearest. False if that was given up as too slow.
    pub fn each_arc(&self, rows: &Rows, job: &Job, arc: impl Fn(u32, u32) + Sync) -> Result<bool> {
        let (groups, level) = (&self.sketched.groups, simd::level());
        let reserve = AtomicIsize::new(RESERVE * groups.len() as isize);
        let finished = job.map(pieces(groups.len(), TASK), |piece| {
            let before = reserve.load(Relaxed);
            if before < 0 {
                return Ok(false);
            }
            let budget = before + ALLOWANCE * piece.len() as isize;
            let left = dispatch!(level, simd => self.search(simd, rows, piece.clone(), budget, job, &arc))?;
            reserve.fetch_add(left - before, Relaxed);
            job.advance(groups.rows_in(piece.start as u32, piece.end as u32) as usize);
            Ok(left >= 0)
        })?;
        Ok(finished.into_iter().all(|finished| finished))
    }

    /// Search for some groups, and return what is left of the budget. They are all done unless that is negative.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        rows: &Rows,
        piece: Range<usize>,
        mut budget: isize,
        job: &Job,
        arc: &impl Fn(u32, u32),
    ) -> Result<isize> {
        let (groups, mut unsettled) = (&self.sketched.groups, Vec::with_capacity(piece.len()));
        for start in piece.clone().step_by(STRIP) {
            job.check()?;
            let (settled, nearest) = match &self.runs {
                Some(runs) => runs.settle(simd, &self.blocks, &self.sketched, start / STRIP, &mut budget),
                None => (0, [0; STRIP]),
            };
            let (start, end) = (start as u32, piece.end.min(start + STRIP) as u32);
            ones(settled.into()).for_each(|lane| arc(start + lane as u32, nearest[lane]));
            unsettled.extend(ones(u64::from(!settled) & lanes((end - start) as usize)).map(|lane| start + lane as u32));
        }
        rows.warm(unsettled.iter().map(|&group| groups.first[group as usize]));
        let mut searcher = Searcher::new(simd, &self.sketched, &self.blocks, rows, budget);
        let mut counters = Counters::new(simd, &self.blocks);
        for group in unsettled {
            job.check()?;
            let Some(nearest) = searcher.search(group, &mut counters) else { break };
            nearest.places().flat_map(|(tied, _)| tied).for_each(|found| arc(group, found.start));
        }
        Ok(searcher.budget)
    }
}
