//! The traversal: from a query's own leaf outwards, the most promising child first.

use fearless_simd::{Simd, u32x16};

use super::Index;
use super::kernel::{LANE_BITS, key_limit, leaf_keys, next_key, node_keys};
use super::probe::Probe;
use super::tree::{Cell, Content, Node};
use crate::{Found, MISSING, Nearest, Row, Rows};

/// A node whose children are being visited in the order of their keys.
struct Frame<'a, S: Simd> {
    keys: [u32x16<S>; 1],
    node: &'a Node,
    /// Children with smaller keys are done.
    floor: u32,
}

/// One thread's search state, reused from query to query.
pub struct Search<'a, S: Simd, const MEAN: bool> {
    simd: S,
    index: &'a Index,
    rows: &'a Rows<'a>,
    pub nearest: Nearest,
    probe: Probe,
    limit: f32,
    stack: Vec<Frame<'a, S>>,
    /// The cells from the root to the last query's leaf.
    path: Vec<&'a Cell>,
    listed: Vec<u32>,
}

impl<'a, S: Simd, const MEAN: bool> Search<'a, S, MEAN> {
    pub fn new(simd: S, index: &'a Index, rows: &'a Rows<'a>, k: usize) -> Self {
        let (nearest, probe, path) = (Nearest::new(k), Probe::default(), vec![&index.root]);
        Self { simd, index, rows, nearest, probe, limit: 0.0, stack: Vec::new(), path, listed: Vec::new() }
    }

    /// Find the rows nearest to `row`, which is the first of the index's group `own` if one is given.
    #[inline(always)]
    pub fn run(&mut self, row: Row, own: Option<u32>, limit: f64) {
        let index = self.index;
        self.nearest.reset(limit);
        if index.groups.is_empty() {
            return;
        }
        self.probe.aim::<MEAN>(row, &index.sketch, &index.metric);
        if let Some(own) = own {
            index.offer_duplicates(row, own, &mut self.nearest);
        }
        self.offer_rare(row, own);
        self.limit = self.probe.limit::<MEAN>(self.nearest.kth());
        let depth = own.map_or(1, |own| self.walk_to(own));
        let mut done: Option<&Cell> = None;
        for step in (0..depth).rev() {
            // A tie is within a factor that is far smaller than this one.
            if done.is_some_and(|done| self.nearest.kth() * (1.0 + 1e-9) < done.moat) {
                break;
            }
            let cell = self.path[step];
            self.explore(cell, done, row, own);
            done = Some(cell);
        }
    }

    /// Point the path at a group's leaf, and give its length.
    #[inline(always)]
    fn walk_to(&mut self, group: u32) -> usize {
        while self.path.len() > 1 && !self.path[self.path.len() - 1].groups.contains(&group) {
            self.path.pop();
        }
        while let Content::Node(node) = &self.path[self.path.len() - 1].content {
            self.path.push(&node.children[node.children.partition_point(|child| child.groups.end <= group)]);
        }
        self.path.len()
    }

    /// Offer the groups that share a rare level with the query. The tree then passes over them.
    #[inline(always)]
    fn offer_rare(&mut self, row: Row, own: Option<u32>) {
        self.listed.clear();
        if self.probe.rare.is_empty() {
            return;
        }
        for &column in &self.probe.rare {
            let category = &self.index.sketch.categories[column as usize];
            self.listed.extend(category.groups_with(category.level(row.codes[column as usize])));
        }
        self.listed.sort_unstable();
        self.listed.dedup();
        for &group in self.listed.iter().filter(|&&group| Some(group) != own) {
            self.nearest.offer(self.index.measure(self.rows, row, group, group + 1));
        }
    }

    #[inline(always)]
    fn offer(&mut self, found: Found) {
        if self.nearest.offer(found) {
            self.limit = self.probe.limit::<MEAN>(self.nearest.kth());
        }
    }

    /// Search `cell`, apart from its child `done`.
    #[inline(always)]
    fn explore(&mut self, mut cell: &'a Cell, done: Option<&Cell>, row: Row, own: Option<u32>) {
        loop {
            match &cell.content {
                Content::Node(node) => {
                    let keys = [node_keys::<S, MEAN>(self.simd, node, &self.probe)];
                    self.stack.push(Frame { keys, node, floor: 0 });
                }
                Content::Leaf(leaf) => {
                    if let Some(keys) =
                        leaf_keys::<S, MEAN>(self.simd, leaf, cell.groups.len(), &self.probe, self.limit)
                    {
                        let mut floor = 0;
                        while let Some(key) = next_key(&keys, floor, key_limit(self.limit)) {
                            floor = key + 1;
                            let group = cell.groups.start + (key & LANE_BITS);
                            if Some(group) != own && !self.listed.contains(&group) {
                                self.offer(self.index.measure(self.rows, row, group, group + 1));
                            }
                        }
                    }
                }
            }
            cell = loop {
                let Some(frame) = self.stack.last_mut() else { return };
                let Some(key) = next_key(&frame.keys, frame.floor, key_limit(self.limit)) else {
                    self.stack.pop();
                    continue;
                };
                frame.floor = key + 1;
                let (node, lane) = (frame.node, (key & LANE_BITS) as usize);
                let child = &node.children[lane];
                if done.is_some_and(|done| std::ptr::eq(done, child)) {
                    continue;
                }
                if !(self.nearest.is_crowded() && self.all_tie(node, lane, row)) {
                    break child;
                }
                self.offer(self.index.measure(self.rows, row, child.groups.start, child.groups.end));
            };
        }
    }

    /// Whether every group under a child is at one distance from the query, so that a crowd of
    /// ties can be taken whole instead of row by row.
    fn all_tie(&self, node: &Node, lane: usize, row: Row) -> bool {
        let child = &node.children[lane];
        if self.listed.iter().any(|group| child.groups.contains(group)) {
            return false;
        }
        let first = &self.index.groups.first[child.groups.start as usize..child.groups.end as usize];
        child.varying.get_or_init(|| varying(self.rows, first)).iter().all(|&column| {
            let Some(column) = (column as usize).checked_sub(row.numbers.len()) else {
                return row.numbers[column as usize].is_nan();
            };
            // Under a mean, a child with a missing level holds every bit.
            let term = self.probe.levels.iter().find(|term| term.column as usize == column);
            row.codes[column] == MISSING
                || term.is_none_or(|term| node.planes[term.plane as usize][lane] & term.bit as u8 == 0)
        })
    }
}

/// The columns in which the rows at `positions` are not all the same.
fn varying(rows: &Rows, positions: &[u32]) -> Box<[u32]> {
    let model = rows.row(positions[0]);
    let numbers = model
        .numbers
        .iter()
        .enumerate()
        .map(|(j, x)| positions.iter().any(|&at| rows.number(at, j).to_bits() != x.to_bits()));
    let codes = model.codes.iter().enumerate().map(|(j, &code)| positions.iter().any(|&at| rows.code(at, j) != code));
    (0..).zip(numbers.chain(codes)).filter_map(|(column, varies)| varies.then_some(column)).collect()
}
