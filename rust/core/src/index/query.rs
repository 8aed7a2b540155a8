//! The groups as every dense index holds them, and one query's progress among them.

use std::ops::Range;

use super::probe::Probe;
use super::sketch::Sketch;
use crate::{Found, Groups, Metric, Nearest, Row, Rows};

pub struct Sketched {
    pub metric: Metric,
    /// Numbered in the order of the index.
    pub groups: Groups,
    pub sketch: Sketch,
}

impl Sketched {
    /// A run of groups, at the distance of the first of them from `row`.
    #[inline(always)]
    pub fn measure(&self, rows: &Rows, row: Row, Range { start, end }: Range<u32>) -> Found {
        let distance = self.metric.between(row, rows.row(self.groups.first[start as usize]));
        Found { start, end, rows: self.groups.rows_in(start, end), distance }
    }

    /// Offer the other rows of a row's own group. With missing values they are not at distance 0.
    #[inline(always)]
    pub fn offer_duplicates(&self, row: Row, own: u32, nearest: &mut Nearest) {
        let others = self.groups.size(own) - 1;
        if others > 0 {
            nearest.offer(Found::one(own, others, self.metric.between(row, row)));
        }
    }
}

/// Reused from row to row.
pub struct Query<'a> {
    pub row: Row<'a>,
    pub probe: Probe<'a>,
    pub nearest: Nearest,
    /// The groups that share a rare level with it. They are offered first, and the index passes over them.
    pub listed: Vec<u32>,
    /// Its own group, if it is one of the index's.
    pub own: Option<u32>,
    pub limit: f64,
}

impl<'a> Query<'a> {
    pub fn new(index: &'a Sketched, k: usize) -> Self {
        Self {
            row: Row { numbers: &[], codes: &[] },
            probe: Probe::new(&index.sketch, &index.metric),
            nearest: Nearest::new(k),
            listed: Vec::new(),
            own: None,
            limit: f64::INFINITY,
        }
    }

    /// Take up another row, and offer it the groups that need no search.
    #[inline(always)]
    pub fn start<const MEAN: bool>(
        &mut self,
        index: &Sketched,
        rows: &Rows,
        row: Row<'a>,
        own: Option<u32>,
        limit: f64,
    ) {
        (self.row, self.own, self.limit) = (row, own, limit);
        self.nearest.reset(limit);
        self.probe.set_row::<MEAN>(row);
        self.listed.clear();
        if let Some(own) = own {
            index.offer_duplicates(row, own, &mut self.nearest);
        }
        if self.probe.has_listed {
            for (category, &code) in index.sketch.categories.iter().zip(row.codes) {
                self.listed.extend(category.groups_with(category.level(code)));
            }
            self.listed.sort_unstable();
            self.listed.dedup();
            for &group in self.listed.iter().filter(|&&group| Some(group) != own) {
                self.nearest.offer(index.measure(rows, row, group..group + 1));
            }
        }
    }

    /// Measure a group that the filter let through. Returns whether the k-th value fell.
    #[inline(always)]
    pub fn offer(&mut self, index: &Sketched, rows: &Rows, group: u32) -> bool {
        self.listed.binary_search(&group).is_err()
            && self.nearest.offer(index.measure(rows, self.row, group..group + 1))
    }

    /// The largest filter value that is still of interest.
    #[inline(always)]
    pub fn filter_limit<const MEAN: bool>(&self) -> f32 {
        self.probe.limit::<MEAN>(self.nearest.kth())
    }
}
