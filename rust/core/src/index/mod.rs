//! An exact index of nearest rows.
//!
//! The `tree` holds a float32 `sketch` of each group. A `search` asks the `kernel` for lower bounds
//! and measures, in float64, only the groups that the bounds cannot rule out.

mod kernel;
mod probe;
mod search;
mod sketch;
mod tree;

use fearless_simd::{Simd, dispatch};

use self::search::Search;
use self::sketch::Sketch;
use self::tree::{Builder, Cell, LEAF};
use crate::split::{Item, Part, Splitter};
use crate::work::{Job, pieces};
use crate::{Form, Found, Groups, Metric, Nearest, Result, Row, Rows, ensure, simd};

/// Queries in one task: enough to reuse the cache, few enough to share out evenly.
const PIECE: usize = 256;

/// Does not own its rows: every call must be given the table that it was built from.
pub struct Index {
    pub metric: Metric,
    /// Numbered in the order of the tree, so a subtree is a run of groups.
    pub groups: Groups,
    sketch: Sketch,
    root: Cell,
}

/// What to search for.
pub struct Queries<'a> {
    /// Other rows and their groups. Without them, each of the index's rows looks among the rest.
    pub others: Option<(&'a Rows<'a>, &'a Groups)>,
    /// The groups to search for, if not all.
    pub only: Option<&'a [u32]>,
    pub k: usize,
    /// For each group or for all, a value beyond which no row is of interest.
    pub limits: &'a [f64],
}

impl<'a> Queries<'a> {
    pub(crate) fn groups(&self, index: &'a Index) -> &'a Groups {
        self.others.map_or(&index.groups, |(_, groups)| groups)
    }

    fn limit(&self, group: u32) -> f64 {
        self.limits[if self.limits.len() == 1 { 0 } else { group as usize }]
    }
}

/// Takes the results of a run of queries, on one thread.
pub(crate) trait Sink: Send {
    /// Whether to search for this query at all.
    fn wants(&mut self, _query: u32) -> bool {
        true
    }

    fn take(&mut self, query: u32, nearest: &Nearest);

    /// Called after the run's last query.
    fn finish(&mut self) {}
}

impl Groups {
    /// Group rows and number the groups so that similar ones are adjacent.
    pub fn arranged(
        rows: &Rows,
        metric: &Metric,
        positions: &[u32],
        labels: Option<&[u32]>,
        job: &Job,
    ) -> Result<Self> {
        Ok(arrange(rows, metric, positions, labels, job)?.0)
    }
}

fn arrange(
    rows: &Rows,
    metric: &Metric,
    positions: &[u32],
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<(Groups, Part)> {
    metric.check(rows)?;
    let groups = Groups::new(rows, positions, labels, job)?;
    let mut items: Vec<Item> = groups.first.iter().zip(0..).map(|(&position, group)| [position, group]).collect();

    let part = Splitter::new(rows, metric, LEAF, job).arrange(&mut items)?;
    Ok((groups.renumbered(&items), part))
}

impl Index {
    /// Index the rows at `positions`. Equal rows with different `labels` stay in different groups.
    pub fn new(rows: &Rows, metric: &Metric, positions: &[u32], labels: Option<&[u32]>, job: &Job) -> Result<Self> {
        let (groups, part) = arrange(rows, metric, positions, labels, job)?;
        let sketch = Sketch::new(rows, metric, &groups.first, job)?;
        let root = Builder { rows, metric, sketch: &sketch, first: &groups.first, job }.build(&part)?;
        Ok(Self { metric: metric.clone(), groups, sketch, root })
    }

    /// Search for each query, and hand the results to one sink for each run of queries.
    pub(crate) fn search<T: Sink>(
        &self,
        rows: &Rows,
        queries: &Queries,
        job: &Job,
        sink: impl Fn() -> T + Sync,
    ) -> Result<Vec<T>> {
        let groups = queries.groups(self);
        self.metric.check(queries.others.map_or(rows, |(others, _)| others))?;
        ensure(queries.k > 0, "k must be at least 1")?;
        ensure([1, groups.len()].contains(&queries.limits.len()), "give one limit, or one for each group")?;
        ensure(queries.only.unwrap_or(&[]).iter().all(|&group| (group as usize) < groups.len()), "no such group")?;
        let level = simd::level();
        job.map(pieces(queries.only.map_or(groups.len(), <[u32]>::len), PIECE), |piece| {
            let mut sink = sink();
            let piece = piece.map(|place| queries.only.map_or(place as u32, |only| only[place]));
            match self.metric.form {
                Form::Squares => {
                    dispatch!(level, simd => self.search_run::<_, false>(simd, rows, queries, piece, job, &mut sink))
                }
                Form::Mean => {
                    dispatch!(level, simd => self.search_run::<_, true>(simd, rows, queries, piece, job, &mut sink))
                }
            }?;
            Ok(sink)
        })
    }

    #[inline(always)]
    fn search_run<S: Simd, const MEAN: bool>(
        &self,
        simd: S,
        rows: &Rows,
        queries: &Queries,
        run: impl Iterator<Item = u32>,
        job: &Job,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (source, groups) = queries.others.unwrap_or((rows, &self.groups));
        let mut search = Search::<S, MEAN>::new(simd, self, rows, queries.k);
        let mut done = 0;
        for query in run {
            job.check()?;
            if sink.wants(query) {
                let own = queries.others.is_none().then_some(query);
                search.run(source.row(groups.first[query as usize]), own, queries.limit(query));
                sink.take(query, &search.nearest);
                done += groups.rows_in(query, query + 1) as usize;
            }
        }
        sink.finish();
        job.advance(done);
        Ok(())
    }

    /// The groups `start..end`, at the distance of the first of them from `row`.
    #[inline(always)]
    fn measure(&self, rows: &Rows, row: Row, start: u32, end: u32) -> Found {
        let distance = self.metric.between(row, rows.row(self.groups.first[start as usize]));
        Found { start, end, rows: self.groups.rows_in(start, end), distance }
    }

    /// Offer the other rows of a row's own group. With missing values they are not at distance 0.
    #[inline(always)]
    fn offer_duplicates(&self, row: Row, own: u32, nearest: &mut Nearest) {
        let others = self.groups.rows_in(own, own + 1) - 1;
        if others > 0 {
            nearest.offer(Found { start: own, end: own + 1, rows: others, distance: self.metric.between(row, row) });
        }
    }
}
