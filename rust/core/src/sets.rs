//! Compact sets: the connected components of the arcs from each row to its nearest rows.
//!
//! Arcs go straight into a union-find, because a million equal rows have 10¹² of them.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::index::{BitmapIndex, Patterns, TreeIndex};
use crate::work::Job;
use crate::{Groups, Merge, NO_GROUP, Nearest, Request, Result, Search, Space};

/// A union-find that threads share. A parent is never larger than its child, so there is no cycle.
pub struct Components {
    parents: Vec<AtomicU32>,
}

impl Components {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).map(AtomicU32::new).collect() }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    /// The smallest member of a member's component.
    #[inline]
    pub fn root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.parents[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    #[inline]
    pub fn join(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.root(a), self.root(b));
            if a == b || self.parents[a.max(b) as usize].compare_exchange(a.max(b), a.min(b), Relaxed, Relaxed).is_ok()
            {
                return;
            }
        }
    }

    /// Point every member at its root, which is quicker than finding each when all are to be numbered.
    /// A parent comes before its child, so one pass does it.
    fn flattened(mut self) -> Self {
        for member in 0..self.len() {
            let parent = *self.parents[member].get_mut() as usize;
            *self.parents[member].get_mut() = *self.parents[parent].get_mut();
        }
        self
    }

    /// Number the components in the order of their first row. A row is given as the member that
    /// stands for it, or as `NO_GROUP` if it is a component of its own.
    pub fn number(&self, rows: impl Iterator<Item = u32>) -> Vec<u32> {
        // Numbers are stored plus one: zeroed memory costs nothing until it is touched.
        let mut numbers = vec![0; self.len() + 1];
        let mut count = 0;
        let number = |member| {
            let alone = member == NO_GROUP;
            let number = &mut numbers[if alone { self.len() } else { self.root(member) as usize }];
            let fresh = alone || *number == 0;
            count += u32::from(fresh);
            *number = if fresh { count } else { *number };
            *number - 1
        };
        rows.map(number).collect()
    }
}

/// Runs of groups that threads note, each in one step however long it is.
pub(crate) struct Runs {
    /// For each group, the end of the longest run from it.
    ends: Vec<AtomicU32>,
}

impl Runs {
    pub fn new(len: usize) -> Self {
        Self { ends: (0..len).map(|_| AtomicU32::new(0)).collect() }
    }

    #[inline]
    pub fn add(&self, run: Range<u32>) {
        // A crowd's run is noted by many queries, and reading does not take its cache line from other threads.
        if !run.is_empty() && self.ends[run.start as usize].load(Relaxed) < run.end {
            self.ends[run.start as usize].fetch_max(run.end, Relaxed);
        }
    }

    /// The groups that are in any run.
    pub fn covered(&self) -> impl Iterator<Item = u32> {
        let mut end = 0;
        (0..self.ends.len() as u32).filter(move |&group| {
            end = end.max(self.ends[group as usize].load(Relaxed));
            group < end
        })
    }
}

/// The compact set of each row at `positions`, leaving out arcs whose value is above `limit`.
pub fn compact_sets(space: Space, positions: &[u32], limit: f64, job: &Job) -> Result<Vec<u32>> {
    let Space::Dense(rows, metric) = space else {
        return sets_by_search(&space.index(positions, Merge::IfMany, job)?.search(space, None)?, limit, job);
    };
    metric.check(&rows)?;
    let mut groups = Groups::new(&rows, positions, Merge::IfMany, job)?;
    if limit == f64::INFINITY
        && let Some(patterns) = Patterns::new(&rows, metric, &groups.first)
    {
        let components = Components::new(groups.len());
        let index = BitmapIndex::new(&rows, metric, groups, &patterns, job)?;
        let finished = index.each_arc(&rows, job, |group, nearest| components.join(group, nearest))?;
        groups = index.into_groups();
        if finished {
            return Ok(components.flattened().number(groups.of_row.iter().copied()));
        }
    }
    let index = TreeIndex::new(&rows, metric, groups, job)?;
    sets_by_search(&index.search(rows, rows, index.groups())?, limit, job)
}

fn sets_by_search(search: &Search, limit: f64, job: &Job) -> Result<Vec<u32>> {
    let groups = search.indexed;
    let components = Components::new(groups.len());
    // The groups that are to be joined with the one before them.
    let followers = Runs::new(groups.len());
    // Whether a group has an arc at all. Under a limit, even duplicates may not.
    let linked: Vec<_> = (0..groups.len()).map(|_| AtomicBool::new(limit == f64::INFINITY)).collect();
    let mark = |group: u32| {
        if limit < f64::INFINITY {
            linked[group as usize].store(true, Relaxed);
        }
    };
    let join = |query: u32, nearest: &Nearest| {
        for found in nearest.places().flat_map(|(tied, _)| tied) {
            components.join(query, found.start);
            mark(query);
            mark(found.start);
            followers.add(found.start + 1..found.end);
        }
    };
    search.run(&Request { limits: &[limit], ..Request::nearest(1) }, job, || join)?;
    for group in followers.covered() {
        components.join(group - 1, group);
        mark(group);
    }
    job.check()?;
    let is_linked = |group: u32| linked.get(group as usize).is_some_and(|linked| linked.load(Relaxed));
    Ok(components
        .flattened()
        .number(groups.of_row.iter().map(|&group| if is_linked(group) { group } else { NO_GROUP })))
}

/// [`compact_sets`] within each of several parts of a table, such as its classes.
pub fn compact_sets_within(space: Space, parts: &[&[u32]], limit: f64, job: &Job) -> Result<Vec<Vec<u32>>> {
    job.map(parts, |positions| compact_sets(space, positions, limit, job))
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::testing::Random;

    /// Each member's smallest companion, by passing labels along the arcs until none changes.
    fn by_propagation(len: u32, arcs: &[[u32; 2]]) -> Vec<u32> {
        let (mut labels, mut changed) = ((0..len).collect::<Vec<_>>(), true);
        while std::mem::take(&mut changed) {
            for &[a, b] in arcs {
                let (a, b) = (a as usize, b as usize);
                changed |= labels[a] != labels[b];
                (labels[a], labels[b]) = (labels[a].min(labels[b]), labels[a].min(labels[b]));
            }
        }
        labels
    }

    #[test]
    fn threads_that_join_at_once_lose_no_arc() {
        const THREADS: usize = 4;
        const LEN: u32 = 100_000;
        let mut random = Random(0);
        let scattered: Vec<_> = (0..LEN / 2).map(|_| [random.below(LEN), random.below(LEN)]).collect();
        // Every one of these arcs changes the same root, so threads contend for it all the time.
        let star: Vec<_> = (0..LEN - 1).rev().map(|member| [member, LEN - 1]).collect();
        for arcs in [&scattered, &star, &star, &star] {
            let (components, start) = (&Components::new(LEN as usize), &Barrier::new(THREADS));
            std::thread::scope(|scope| {
                for thread in 0..THREADS {
                    scope.spawn(move || {
                        start.wait();
                        arcs.iter().skip(thread).step_by(THREADS).for_each(|&[a, b]| components.join(a, b));
                    });
                }
            });
            assert!((0..LEN).map(|member| components.root(member)).eq(by_propagation(LEN, arcs)));
        }
    }

    #[test]
    fn components_are_numbered_by_their_first_rows() {
        let components = Components::new(4);
        components.join(3, 0);
        assert_eq!(components.number([3, NO_GROUP, 1, 0, NO_GROUP].into_iter()), [0, 1, 2, 0, 3]);
    }
}
