//! The traversal. A batch of similar queries goes through the tree together, from their own leaf
//! outwards and the most promising child first.
//!
//! At each cell, one short loop after another whittles down the list of queries that it concerns.
//! The loops do not branch on a query's result, so the processor works on several queries at once,
//! and each cell is fetched from memory once for them all.

mod alone;
mod list;

use fearless_simd::{Simd, f32x16, prelude::*, u8x32, u32x16};

use self::list::List;
use super::TreeIndex;
use super::crowds::Bounder;
use super::kernel::{
    LANE_BITS, NEVER, any_within, is_within, keys, lanes, leaf_bounds, leaf_counts, next_key, node_bounds, node_counts,
    to_floats,
};
use super::query::{Query, Sketched};
use super::tree::{Cell, Content, FAN, LEAF, Lanes, Leaf, Node, NodeBytes, STRIP};
use crate::work::Job;
use crate::{Nearest, Request, Result, Row, Rows};

/// The most queries in a batch.
pub const BATCH: usize = LEAF;

/// What a node's children are known to cost each query of a batch.
struct NodeBounds {
    counts: [NodeBytes; BATCH],
    sums: [[Lanes; FAN / STRIP]; BATCH],
}

impl NodeBounds {
    #[cold]
    fn boxed() -> Box<Self> {
        Box::new(Self { counts: [NodeBytes([0; FAN]); BATCH], sums: [[Lanes([0.0; STRIP]); FAN / STRIP]; BATCH] })
    }
}

/// One thread's search state, reused from batch to batch.
pub struct Batch<'a, S: Simd, const MEAN: bool> {
    simd: S,
    index: &'a Sketched,
    root: &'a Cell,
    rows: &'a Rows<'a>,
    job: &'a Job,
    k: usize,
    exact_values: bool,
    queries: Vec<Query<'a>>,
    /// For each query: its filter limit, and the most category steps that are within it.
    limits: [f32; BATCH],
    steps: [u8; BATCH],
    /// The first group of the leaf that it started in, and its own lane there, if it has one.
    homes: [u32; BATCH],
    own_lanes: [u64; BATCH],
    /// The queries for which the tree may still hold something.
    open: List,
    /// The queries that have left the batch, to be searched for alone.
    crowded: List,
    /// How many groups each query has measured to no effect.
    in_vain: [usize; BATCH],
    bounder: Bounder,
    counts: [[u8; LEAF]; BATCH],
    keys: [[u32x16<S>; LEAF / STRIP]; BATCH],
    /// The two lowest keys of each query.
    firsts: [[u32; 2]; BATCH],
    spare_bounds: Vec<Box<NodeBounds>>,
    /// The cells from the root to the last batch's leaf, each with its lane in its parent.
    path: Vec<(&'a Cell, usize)>,
    /// How many times a query has looked into a leaf.
    pub leaves: usize,
}

impl<'a, S: Simd, const MEAN: bool> Batch<'a, S, MEAN> {
    pub fn new(simd: S, tree: &'a TreeIndex, rows: &'a Rows<'a>, request: &Request, job: &'a Job) -> Self {
        Self {
            simd,
            index: &tree.sketched,
            root: &tree.root,
            rows,
            job,
            k: request.k,
            exact_values: request.exact_values,
            queries: Vec::with_capacity(BATCH),
            limits: [0.0; BATCH],
            steps: [0; BATCH],
            homes: [0; BATCH],
            own_lanes: [0; BATCH],
            open: List::EMPTY,
            crowded: List::EMPTY,
            in_vain: [0; BATCH],
            bounder: Bounder::default(),
            counts: [[0; LEAF]; BATCH],
            keys: [[u32x16::splat(simd, NEVER); LEAF / STRIP]; BATCH],
            firsts: [[NEVER; 2]; BATCH],
            spare_bounds: Vec::new(),
            path: vec![(&tree.root, 0)],
            leaves: 0,
        }
    }

    /// What the last batch found for the query at a place in it.
    pub fn nearest(&mut self, place: usize) -> &Nearest {
        self.queries[place].nearest.finish();
        &self.queries[place].nearest
    }

    /// How many of the index's own `groups`, from the first, share a leaf and can go in one batch.
    pub fn enter_leaf(&mut self, groups: &[u32]) -> usize {
        while self.path.len() > 1 && !self.path[self.path.len() - 1].0.groups.contains(&groups[0]) {
            self.path.pop();
        }
        while let Content::Node(node) = &self.path[self.path.len() - 1].0.content {
            let lane = node.children.partition_point(|child| child.groups.end <= groups[0]);
            self.path.push((&node.children[lane], lane));
        }
        let leaf = &self.path[self.path.len() - 1].0.groups;
        groups.iter().take(BATCH).take_while(|group| leaf.contains(group)).count()
    }

    /// Search for some of the index's own groups, each with its limit, which `enter_leaf` has just counted.
    pub fn search_own(&mut self, groups: impl Iterator<Item = (u32, f64)>) -> Result<()> {
        let (mut list, home) = (List::EMPTY, self.path[self.path.len() - 1].0);
        for (place, (group, limit)) in groups.enumerate() {
            self.start(place, self.rows.row(self.index.groups.first[group as usize]), Some(group), limit);
            (self.homes[place], self.own_lanes[place]) = (u32::MAX, 1 << (group - home.groups.start));
            list.push_if(place, true);
        }
        self.visit(home, 0, list)?;
        self.own_lanes = [0; BATCH];
        for step in (1..self.path.len()).rev() {
            let ((cell, lane), mut open) = (self.path[step], List::EMPTY);
            for place in list.iter() {
                let Query { row, nearest, .. } = &self.queries[place];
                // A tie is within a factor that is far smaller than this one.
                open.push_if(
                    place,
                    nearest.kth() * (1.0 + 1e-9) >= cell.boundary.distance_from(*row, &self.index.metric),
                );
            }
            self.visit(self.path[step - 1].0, 1 << lane, open)?;
        }
        self.search_crowded()
    }

    /// Search for up to `BATCH` other rows, each with its limit.
    pub fn search_others(&mut self, rows: impl Iterator<Item = (Row<'a>, f64)>) -> Result<()> {
        let mut list = List::EMPTY;
        for (place, (row, limit)) in rows.enumerate() {
            self.start(place, row, None, limit);
            self.homes[place] = u32::MAX;
            // Without a limit nothing could be ruled out, so one is taken from a likely leaf.
            if limit == f64::INFINITY {
                let home = self.simd.vectorize(
                    #[inline(always)]
                    || self.descend(place),
                );
                self.visit(home, 0, List(1 << place))?;
                self.homes[place] = home.groups.start;
            }
            list.push_if(place, true);
        }
        self.visit(self.root, 0, list)?;
        self.search_crowded()
    }

    fn start(&mut self, place: usize, row: Row<'a>, own: Option<u32>, limit: f64) {
        if place == self.queries.len() {
            self.queries.push(Query::new(self.index, self.k));
        }
        self.queries[place].start::<MEAN>(self.index, self.rows, row, own, limit);
        self.in_vain[place] = 0;
        self.tighten(place);
        self.open.0 &= !(1 << place);
        self.open.push_if(place, self.limits[place] >= 0.0);
    }

    #[inline(always)]
    fn tighten(&mut self, place: usize) {
        let query = &self.queries[place];
        self.limits[place] = query.filter_limit::<MEAN>();
        self.steps[place] = query.probe.steps_within(self.limits[place]);
    }

    /// The leaf that a query reaches by always taking the most promising child.
    #[inline(always)]
    fn descend(&self, place: usize) -> &'a Cell {
        let (simd, probe, mut cell) = (self.simd, &self.queries[place].probe, self.root);
        while let Content::Node(node) = &cell.content {
            let (counts, mut bounds) = (node_counts(simd, node, probe), [f32x16::splat(simd, 0.0); FAN / STRIP]);
            for (strip, bounds) in bounds.iter_mut().enumerate() {
                *bounds = node_bounds::<S, MEAN>(simd, node, strip, counts.as_slice(), probe);
            }
            cell = &node.children[(next_key(&keys(simd, bounds, lanes(node.children.len())), 0) & LANE_BITS) as usize];
        }
        cell
    }

    /// Search `cell` for the listed queries, apart from its children in `done`.
    #[inline(never)]
    fn visit(&mut self, cell: &'a Cell, done: u64, list: List) -> Result<()> {
        let (simd, list) = (self.simd, List(list.0 & self.open.0));
        match &cell.content {
            _ if list.0 == 0 || cell.groups.is_empty() => {}
            Content::Node(node) => {
                return simd.vectorize(
                    #[inline(always)]
                    || self.node(node, lanes(node.children.len()) & !done, list),
                );
            }
            Content::Leaf(leaf) => match leaf.strips {
                1 => simd.vectorize(
                    #[inline(always)]
                    || self.leaf::<1>(cell, leaf, list),
                ),
                2 => simd.vectorize(
                    #[inline(always)]
                    || self.leaf::<2>(cell, leaf, list),
                ),
                3 => simd.vectorize(
                    #[inline(always)]
                    || self.leaf::<3>(cell, leaf, list),
                ),
                _ => simd.vectorize(
                    #[inline(always)]
                    || self.leaf::<4>(cell, leaf, list),
                ),
            },
        }
        Ok(())
    }

    #[inline(always)]
    fn node(&mut self, node: &'a Node, wanted: u64, list: List) -> Result<()> {
        self.job.check()?;
        let simd = self.simd;
        let mut bounds = self.spare_bounds.pop().unwrap_or_else(NodeBounds::boxed);
        // For each query, the children that are within its limit.
        let (mut children, mut fewest, mut open) = ([0u32; BATCH], u8x32::splat(simd, u8::MAX), 0);
        for place in list.iter() {
            let counts = node_counts(simd, node, &self.queries[place].probe);
            counts.store_array(&mut bounds.counts[place].0);
            let within = counts.simd_le(self.steps[place]).to_bitmask() & wanted;
            (children[place], fewest, open) = (within as u32, fewest.min(counts), open | within);
        }
        let mut least = to_floats(simd, fewest.as_slice(), 1.0);
        if node.by_numbers && open != 0 {
            (least, open) = ([f32x16::splat(simd, f32::MAX); FAN / STRIP], 0);
            for (strip, least) in least.iter_mut().enumerate() {
                let own = 0xffff << (strip * STRIP);
                for place in List::with_any(simd, &children, own).iter() {
                    let sum =
                        node_bounds::<S, MEAN>(simd, node, strip, &bounds.counts[place].0, &self.queries[place].probe);
                    sum.store_array(&mut bounds.sums[place][strip].0);
                    *least = least.min(sum);
                    children[place] &= !((sum.simd_gt(self.limits[place]).to_bitmask() as u32) << (strip * STRIP));
                    open |= u64::from(children[place] & own);
                }
            }
        }
        let (order, mut floor) = (keys(simd, least, open), 0);
        for _ in 0..open.count_ones() {
            floor = next_key(&order, floor) + 1;
            let lane = ((floor - 1) & LANE_BITS) as usize % FAN;
            let mut next = List::with_any(simd, &children, 1 << lane);
            // Limits may have fallen since.
            if node.by_numbers {
                next = next.filter(|place| bounds.sums[place][lane / STRIP].0[lane % STRIP] <= self.limits[place]);
            } else {
                next = next.filter(|place| bounds.counts[place].0[lane] <= self.steps[place]);
            }
            self.visit(&node.children[lane], 0, next)?;
        }
        self.spare_bounds.push(bounds);
        Ok(())
    }

    #[inline(always)]
    fn leaf<const STRIPS: usize>(&mut self, cell: &Cell, leaf: &Leaf, list: List) {
        let (simd, start, used) = (self.simd, cell.groups.start, lanes(cell.groups.len()));
        let (mut counted, mut bounded) = (List::EMPTY, List::EMPTY);
        self.leaves += list.0.count_ones() as usize;
        if self.index.sketch.categories.is_empty() {
            counted = list.filter(|place| self.homes[place] != start);
        } else {
            for place in list.iter() {
                let counts = leaf_counts::<S, MEAN>(simd, leaf, &self.queries[place].probe);
                counts.store_array(&mut self.counts[place]);
                let within = counts.simd_le(self.steps[place]).to_bitmask() & used & !self.own_lanes[place];
                counted.push_if(place, (within != 0) & (self.homes[place] != start));
            }
        }
        for place in counted.iter() {
            let sums = leaf_bounds::<S, MEAN, STRIPS>(
                simd,
                leaf,
                &self.counts[place],
                &self.queries[place].probe,
                self.limits[place],
            );
            self.keys[place].iter_mut().zip(sums).for_each(|(stored, sum)| *stored = sum.bitcast());
            bounded.push_if(place, any_within(&sums, self.limits[place]));
        }
        for place in bounded.iter() {
            let keys = keys::<S, STRIPS>(
                simd,
                std::array::from_fn(|strip| self.keys[place][strip].bitcast()),
                used & !self.own_lanes[place],
            );
            self.keys[place][..STRIPS].copy_from_slice(&keys);
            let first = next_key(&keys, 0);
            self.firsts[place] = [first, next_key(&keys, first + 1)];
        }
        for place in bounded.iter() {
            self.measure(place, start, self.firsts[place][0]);
        }
        let mut more = List::EMPTY;
        for place in bounded.iter() {
            self.tighten(place);
            more.push_if(place, is_within(self.firsts[place][1], self.limits[place]));
        }
        for place in more.iter() {
            let (mut key, keys) =
                (self.firsts[place][1], std::array::from_fn::<_, STRIPS, _>(|strip| self.keys[place][strip]));
            let mut in_vain = 0;
            while is_within(key, self.limits[place]) {
                if self.measure(place, start, key) {
                    self.tighten(place);
                } else {
                    in_vain += 1;
                }
                key = next_key(&keys, key + 1);
            }
            if 2 * in_vain > cell.groups.len() {
                self.leave_if_crowded(place, in_vain);
            }
        }
    }

    /// Measure the group that a key stands for. Returns whether the query's k-th value fell.
    #[inline(always)]
    fn measure(&mut self, place: usize, start: u32, key: u32) -> bool {
        is_within(key, self.limits[place])
            && self.queries[place].offer(self.index, self.rows, start + (key & LANE_BITS))
    }
}
