//! A query that meets a crowd leaves its batch, and goes through the tree again by the bounds of `crowds`.

use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::{Simd, prelude::*};

use super::{Batch, List, Query};
use crate::Result;
use crate::index::crowds::Bounded;
use crate::index::kernel::{lanes, node_bounds, node_counts};
use crate::index::tree::{Content, FAN, Node, STRIP};
use crate::nearest::WIDEST_TIE;

/// A query is crowded once it has measured this many groups in vain, in leaves of which the filter let most through.
const MOST_IN_VAIN: usize = 24;

impl<S: Simd, const MEAN: bool> Batch<'_, S, MEAN> {
    #[cold]
    pub(super) fn leave_if_crowded(&mut self, place: usize, in_vain: usize) {
        self.in_vain[place] += in_vain;
        let alone = self.crowded.0 >> place & 1 == 1;
        // Until it has k rows, a query measures everything.
        if self.in_vain[place] > MOST_IN_VAIN + self.k && !alone {
            self.crowded.push_if(place, true);
            self.open.0 &= !(1 << place);
        }
    }

    pub(super) fn search_crowded(&mut self) -> Result<()> {
        for place in self.crowded.iter() {
            self.search_alone(place)?;
        }
        self.crowded = List::EMPTY;
        Ok(())
    }

    /// Start a query again, and take the cells in the order of their float64 bounds.
    fn search_alone(&mut self, place: usize) -> Result<()> {
        let Query { row, own, limit, .. } = self.queries[place];
        self.start(place, row, own, limit);
        self.homes[place] = u32::MAX;
        let listed = &mut self.queries[place].listed;
        if let Some(own) = own
            && let Err(at) = listed.binary_search(&own)
        {
            listed.insert(at, own);
        }
        let mut cells = BinaryHeap::from([Bounded { least: 0.0, most: f64::INFINITY, cell: self.root }]);
        let mut reach = None;
        while let Some(Bounded { least, most, cell }) = cells.pop() {
            self.job.check()?;
            let nearest = &mut self.queries[place].nearest;
            if least > nearest.kth() && reach.is_none() {
                reach = nearest.last_reach();
            }
            if least > reach.unwrap_or(nearest.kth() * WIDEST_TIE) {
                break;
            }
            let all_tie = reach.is_some_and(|reach| most <= reach.min(limit));
            if least == most || (all_tie && !self.exact_values) {
                self.offer_whole(place, cell.groups.clone());
            } else if let Content::Node(node) = &cell.content {
                let lanes = self.simd.vectorize(
                    #[inline(always)]
                    || self.children_within(node, place),
                );
                let bounded = |lane| self.bounder.child(self.index, self.rows, node, lane, row);
                cells.extend(List(lanes).iter().map(bounded));
            } else {
                self.visit(cell, 0, List(1 << place))?;
            }
        }
        Ok(())
    }

    /// A bit for each of a node's children that the filter lets through for one query.
    #[inline(always)]
    fn children_within(&self, node: &Node, place: usize) -> u64 {
        let probe = &self.queries[place].probe;
        let (counts, mut within) = (node_counts(self.simd, node, probe), 0);
        for strip in 0..FAN / STRIP {
            let bounds = node_bounds::<S, MEAN>(self.simd, node, strip, counts.as_slice(), probe);
            within |= bounds.simd_le(self.limits[place]).to_bitmask() << (strip * STRIP);
        }
        within & lanes(node.children.len())
    }

    /// Offer some groups that all tie, in runs between those that were offered already.
    fn offer_whole(&mut self, place: usize, groups: Range<u32>) {
        let Query { row, nearest, listed, .. } = &mut self.queries[place];
        let offered = listed[listed.partition_point(|&group| group < groups.start)..].iter().copied();
        let mut start = groups.start;
        for end in offered.take_while(|&group| group < groups.end).chain([groups.end]) {
            if start < end {
                nearest.offer(self.index.measure(self.rows, *row, start..end));
            }
            start = end + 1;
        }
        self.tighten(place);
    }
}
