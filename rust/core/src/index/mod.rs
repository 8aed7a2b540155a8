//! An exact index of dense rows.
//!
//! The `tree` holds a float32 `sketch` of each group. A `batch` of queries asks the `kernel` for lower
//! bounds and measures, in float64, only the groups that the bounds cannot rule out. `crowds` bounds
//! subtrees where float32 cannot. Where a trial shows that the tree rules out too little, a `sweep`
//! over all pairs takes its place. Compact sets first try `bitmaps`, which share the sketch and the `query`.

mod batch;
mod bitmaps;
mod crowds;
mod kernel;
mod lattice;
mod levels;
mod probe;
mod query;
mod sketch;
mod sweep;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::OnceLock;

use fearless_simd::{Simd, dispatch};

use self::batch::{BATCH, Batch};
pub(crate) use self::bitmaps::{BitmapIndex, Patterns};
use self::lattice::{LaidOut, Lattice};
use self::query::Sketched;
use self::sketch::{Extremes, Sketch};
use self::tree::{Builder, Cell, LEAF};
use crate::search::{Method, OneRun, Worker};
use crate::split::{Item, Part, Splitter};
use crate::work::{Job, join};
use crate::{Form, Groups, Merge, Metric, Nearest, Request, Result, Row, Rows, Search, simd};

/// The fewest and the most queries that are searched for to see how well the tree prunes.
const TRIAL: (usize, usize) = (6, 48);

pub(crate) struct TreeIndex {
    /// Numbered in the order of the tree, so a subtree is a run of groups.
    sketched: Sketched,
    root: Cell,
    /// Made by the first sweep.
    laid_out: OnceLock<LaidOut>,
}

impl Groups {
    /// Group rows and number the groups so that similar ones are adjacent.
    pub(crate) fn arranged(rows: &Rows, metric: &Metric, positions: &[u32], merge: Merge, job: &Job) -> Result<Self> {
        let groups = Self::new(rows, positions, merge, job)?;
        let (order, _) = arrange(rows, metric, &groups, job)?;
        Ok(groups.renumbered(&order))
    }
}

fn arrange(rows: &Rows, metric: &Metric, groups: &Groups, job: &Job) -> Result<(Vec<Item>, Part)> {
    metric.check(rows)?;
    let mut items: Vec<Item> = groups.first.iter().zip(0..).map(|(&position, group)| [position, group]).collect();
    let part = Splitter::new(rows, metric, LEAF, job).arrange(&mut items)?;
    Ok((items, part))
}

impl TreeIndex {
    pub fn new(rows: &Rows, metric: &Metric, groups: Groups, job: &Job) -> Result<Self> {
        // The first splits cannot be shared out, so the extremes are found beside them.
        let (arranged, extremes) =
            join(groups.len(), || arrange(rows, metric, &groups, job), || Extremes::new(rows, &groups.first, job));
        let ((order, part), extremes) = (arranged?, extremes?);
        let build = || {
            let first: Vec<u32> = order.iter().map(|item| item[0]).collect();
            let sketch = Sketch::new(rows, metric, &first, &extremes, job)?;
            let root =
                Builder { rows, metric, sketch: &sketch, first: &first, level: simd::level(), job }.build(&part)?;
            Ok((sketch, root))
        };
        let (built, groups) = join(order.len(), build, || groups.renumbered(&order));
        let (sketch, root) = built?;
        Ok(Self { sketched: Sketched { metric: metric.clone(), groups, sketch }, root, laid_out: OnceLock::new() })
    }

    pub fn groups(&self) -> &Groups {
        &self.sketched.groups
    }

    /// `rows` must be those that the index was built from, and `queries` groups of the rows `source`.
    pub fn search<'a>(&'a self, rows: Rows<'a>, source: Rows<'a>, queries: &'a Groups) -> Result<Search<'a>> {
        self.sketched.metric.check(&source)?;
        let method = TreeSearch { tree: self, index: &self.sketched, rows, source, queries };
        Ok(Search { indexed: self.groups(), queries, method: Box::new(method) })
    }
}

struct TreeSearch<'a> {
    tree: &'a TreeIndex,
    index: &'a Sketched,
    rows: Rows<'a>,
    /// The rows of the queries.
    source: Rows<'a>,
    queries: &'a Groups,
}

impl Method for TreeSearch<'_> {
    /// A sweep, if a trial shows it to be quicker than the tree.
    fn search_together(&self, request: &Request, asked: &[u32], job: &Job) -> Result<Vec<Option<Nearest>>> {
        let (index, width) = (self.index, self.index.sketch.numbers.len());
        let n_trials = (1024 / width.max(1)).clamp(TRIAL.0, TRIAL.1);
        let Some(lattice) = Lattice::new(index).filter(|_| asked.len() >= 12 * n_trials) else { return Ok(Vec::new()) };
        let mut kths = Vec::new();
        let trial: Vec<u32> = asked.iter().step_by(asked.len() / n_trials).copied().collect();
        let mut note = |_, nearest: &Nearest| kths.push(nearest.kth());
        let leaves = self.search_tree(request, job, &mut OneRun::new(&trial, &mut note))?;
        kths.sort_unstable_by(f64::total_cmp);

        // In nanoseconds a query, as measured. The sweep also has to lay out its points and measure more pairs.
        let (n_indexed, width) = (index.groups.len() as f64, width as f64);
        let tree = leaves as f64 / trial.len() as f64 * (50.0 + 1.7 * width);
        let pairs = if self.is_mutual(asked) { n_indexed / 2.0 } else { n_indexed };
        let laying_out = if self.tree.laid_out.get().is_some() { 0.0 } else { 3.0 * n_indexed / asked.len() as f64 };
        if tree < pairs * lattice.cost(index) + width * (15.0 + laying_out) {
            return Ok(Vec::new());
        }
        // Not `get_or_init`: its closure waits for other threads, which may themselves be waiting here.
        let laid_out = match self.tree.laid_out.get() {
            Some(laid_out) => laid_out,
            None => {
                let laid_out = lattice.lay_out(index, &self.rows, job)?;
                self.tree.laid_out.get_or_init(|| laid_out)
            }
        };
        if !laid_out.lattice.resolves(index, kths[kths.len() / 4]) {
            return Ok(Vec::new());
        }
        sweep::sweep(self, laid_out, request, asked, job)
    }

    fn search_runs(&self, request: &Request, job: &Job, worker: &mut dyn Worker) -> Result<()> {
        self.search_tree(request, job, worker).map(drop)
    }
}

impl<'a> TreeSearch<'a> {
    fn is_within(&self) -> bool {
        std::ptr::eq(self.queries, &self.index.groups)
    }

    /// Whether the queries are all of the index's groups, so that each pair serves two of them.
    fn is_mutual(&self, asked: &[u32]) -> bool {
        self.is_within() && asked.iter().copied().eq(0..self.queries.len() as u32)
    }

    #[inline(always)]
    fn query_row(&self, query: u32) -> Row<'a> {
        self.source.row(self.queries.first[query as usize])
    }

    /// Load the groups that share a rare level with some queries. Each is several cache misses away, and these
    /// overlap only if all the queries take each step together.
    fn warm_listed(&self, queries: &[u32]) {
        let (groups, mut listed) = (&self.index.groups, Vec::new());
        for (column, category) in self.index.sketch.categories.iter().enumerate().filter(|(_, own)| own.lists_many()) {
            let list = |&query: &u32| category.groups_with(category.level(self.query_row(query).codes[column]));
            let lists: Vec<&[u32]> = queries.iter().map(list).collect();
            listed.extend(lists.into_iter().flatten().copied());
        }
        std::hint::black_box(listed.iter().fold(0, |bits, &group| bits ^ groups.size(group)));
        listed.iter_mut().for_each(|group| *group = groups.first[*group as usize]);
        self.rows.warm(listed.into_iter());
    }

    /// Search the tree for a worker's queries. Returns how many leaves that took.
    fn search_tree(&self, request: &Request, job: &Job, worker: &mut dyn Worker) -> Result<usize> {
        match self.index.metric.form {
            Form::Squares => {
                dispatch!(simd::level(), simd => self.in_batches::<_, false>(simd, request, job, worker))
            }
            Form::Mean => dispatch!(simd::level(), simd => self.in_batches::<_, true>(simd, request, job, worker)),
        }
    }

    #[inline(always)]
    fn in_batches<S: Simd, const MEAN: bool>(
        &self,
        simd: S,
        request: &Request,
        job: &Job,
        worker: &mut dyn Worker,
    ) -> Result<usize> {
        let mut batch = Batch::<S, MEAN>::new(simd, self.tree, &self.rows, request, job);
        let mut run = Vec::new();
        while worker.next_run(&mut run) {
            let mut rest = run.as_slice();
            while !rest.is_empty() {
                let len = if self.is_within() { batch.enter_leaf(rest) } else { rest.len().min(BATCH) };
                let queries;
                (queries, rest) = rest.split_at(len);
                if !worker.wants(queries) {
                    continue;
                }
                self.source.warm(queries.iter().map(|&query| self.queries.first[query as usize]));
                self.warm_listed(queries);
                if self.is_within() {
                    batch.search_own(queries.iter().map(|&query| (query, request.limit(query))))?;
                } else {
                    batch.search_others(queries.iter().map(|&query| (self.query_row(query), request.limit(query))))?;
                }
                for (place, &query) in queries.iter().enumerate() {
                    worker.take(query, batch.nearest(place));
                }
            }
        }
        Ok(batch.leaves)
    }
}
