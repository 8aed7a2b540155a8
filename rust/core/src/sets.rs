//! Compact sets: the connected components of the arcs from each row to its nearest rows.
//!
//! Arcs go straight into a union-find, because a million equal rows have 10¹² of them.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::index::Sink;
use crate::work::Job;
use crate::{Index, Metric, NO_GROUP, Nearest, Queries, Result, Rows};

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

/// The arcs between groups, as they are found.
struct Graph {
    components: Components,
    /// For each group, the end of the longest run of groups from it that some row has arcs to.
    runs: Vec<AtomicU32>,
    /// Whether a group has an arc at all. Under a limit, even duplicates may not.
    linked: Vec<AtomicBool>,
}

impl Sink for &Graph {
    fn take(&mut self, query: u32, nearest: &Nearest) {
        for found in nearest.places().flat_map(|(tied, _)| tied) {
            self.components.join(query, found.start);
            self.linked[query as usize].store(true, Relaxed);
            self.linked[found.start as usize].store(true, Relaxed);
            if found.end > found.start + 1 {
                self.runs[found.start as usize].fetch_max(found.end, Relaxed);
            }
        }
    }
}

/// The compact set of each row at `positions`, leaving out arcs whose value is above `limit`.
pub fn compact_sets(rows: &Rows, metric: &Metric, positions: &[u32], limit: f64, job: &Job) -> Result<Vec<u32>> {
    let index = Index::new(rows, metric, positions, None, job)?;
    let len = index.groups.len();
    let mut graph = Graph {
        components: Components::new(len),
        runs: (0..len).map(|_| AtomicU32::new(0)).collect(),
        linked: (0..len).map(|_| AtomicBool::new(false)).collect(),
    };
    index.search(rows, &Queries { others: None, only: None, k: 1, limits: &[limit] }, job, || &graph)?;
    let mut end = 0;
    for group in 0..len {
        if (group as u32) < end {
            graph.components.join(group as u32 - 1, group as u32);
            *graph.linked[group].get_mut() = true;
        }
        end = end.max(*graph.runs[group].get_mut());
    }
    job.check()?;
    let linked = |group: u32| graph.linked.get(group as usize).is_some_and(|linked| linked.load(Relaxed));
    Ok(graph.components.number(index.groups.of_row.iter().map(|&group| if linked(group) { group } else { NO_GROUP })))
}

/// [`compact_sets`] within each of several parts of a table, such as its classes.
pub fn compact_sets_within(
    rows: &Rows,
    metric: &Metric,
    parts: &[&[u32]],
    limit: f64,
    job: &Job,
) -> Result<Vec<Vec<u32>>> {
    job.map(parts, |positions| compact_sets(rows, metric, positions, limit, job))
}
