//! A sum of decision trees.

use fearless_simd::Simd;

use super::BLOCK;
use super::small_trees::SmallTrees;
use crate::{Result, ensure};

/// This many walks are under way at once, so that one's wait for memory overlaps the others'.
const WALKS: usize = 8;

/// A child that is negative is a leaf, and `!child` is its number.
#[derive(Clone, Copy)]
pub struct Node {
    pub feature: u32,
    /// Greater values go right.
    pub threshold: f32,
    pub missing_goes_right: bool,
    pub children: [i32; 2],
}

pub struct Trees {
    pub(super) nodes: Vec<Node>,
    /// Each tree's first node, or its only leaf.
    pub(super) roots: Vec<i32>,
    /// `leaf_width` values for each leaf.
    pub(super) leaves: Vec<f32>,
    pub(super) leaf_width: usize,
    /// With one value in a leaf, the trees take the outputs in turn.
    pub(super) n_outputs: usize,
    /// If there are any, the outputs are the logarithms of the sums plus these.
    floors: Vec<f32>,
    small: Option<SmallTrees>,
}

impl Trees {
    pub fn new(
        nodes: Vec<Node>,
        roots: Vec<i32>,
        (leaves, leaf_width): (Vec<f32>, usize),
        n_outputs: usize,
        floors: Vec<f32>,
    ) -> Result<Self> {
        ensure(n_outputs > 0 && [1, n_outputs].contains(&leaf_width), "a leaf must have one value, or every output's")?;
        ensure([0, n_outputs].contains(&floors.len()), "trees must have a floor for every output, or none")?;
        // Children follow their parents, so every walk ends.
        let exists = |child: i32, first: usize| match usize::try_from(child) {
            Ok(node) => (first..nodes.len()).contains(&node),
            Err(_) => (!child as usize) < leaves.len() / leaf_width,
        };
        let mut children = nodes.iter().enumerate().flat_map(|(at, node)| node.children.map(|child| (child, at + 1)));
        let is_whole = children.all(|(child, first)| exists(child, first)) && roots.iter().all(|&root| exists(root, 0));
        ensure(is_whole, "a tree points outside itself")?;
        Ok(Self { nodes, roots, leaves, leaf_width, n_outputs, floors, small: None })
    }

    pub(super) fn n_inputs(&self) -> usize {
        self.nodes.iter().map(|node| node.feature as usize + 1).max().unwrap_or(0)
    }

    pub(super) fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    /// To be called if every input is missing, or a whole number from 0 to 254.
    pub(super) fn prepare_for_bytes(&mut self) {
        self.small = SmallTrees::new(self);
    }

    pub(super) fn takes_bytes(&self) -> bool {
        self.small.is_some()
    }

    #[inline(always)]
    pub(super) fn predict<S: Simd>(
        &self,
        simd: S,
        inputs: &[f32],
        height: usize,
        bytes: &mut Vec<[i8; BLOCK]>,
        out: &mut Vec<f32>,
    ) {
        out.clear();
        out.resize(self.n_outputs * height, 0.0);
        match &self.small {
            Some(small) if height == BLOCK => small.add(simd, inputs, bytes, out),
            _ => self.walk(inputs, height, out),
        }
        for (column, floor) in out.chunks_exact_mut(height).zip(&self.floors) {
            column.iter_mut().for_each(|sum| *sum = (*sum + floor).ln());
        }
    }

    /// Take every row through every tree, tree by tree.
    #[inline(always)]
    fn walk(&self, inputs: &[f32], height: usize, out: &mut [f32]) {
        // A block's rows share a tree. A single row goes through several trees instead.
        if height == 1 {
            for (number, roots) in self.roots.chunks(WALKS).enumerate() {
                let ends = self.descend(std::array::from_fn(|lane| roots[lane % roots.len()]), inputs, 1, 0);
                for (lane, &end) in ends[..roots.len()].iter().enumerate() {
                    self.add_leaf(number * WALKS + lane, end, out, 1);
                }
            }
            return;
        }
        for (tree, &root) in self.roots.iter().enumerate() {
            for row in (0..height).step_by(WALKS) {
                for (lane, end) in self.descend([root; WALKS], &inputs[row..], height, 1).into_iter().enumerate() {
                    self.add_leaf(tree, end, &mut out[row + lane..], height);
                }
            }
        }
    }

    /// The leaves that some walks end in. Each reads the row that is `row_step` after the one before.
    #[inline(always)]
    fn descend(&self, mut places: [i32; WALKS], inputs: &[f32], height: usize, row_step: usize) -> [i32; WALKS] {
        while places.iter().any(|&place| place >= 0) {
            for (lane, place) in places.iter_mut().enumerate() {
                // A walk that has ended looks at node 0 and stays put, which is cheaper than a branch.
                let node = &self.nodes[(*place).max(0) as usize];
                let value = inputs[node.feature as usize * height + lane * row_step];
                let goes_right = (value > node.threshold) | (value.is_nan() & node.missing_goes_right);
                *place = std::hint::select_unpredictable(*place < 0, *place, node.children[usize::from(goes_right)]);
            }
        }
        places
    }

    #[inline(always)]
    fn add_leaf(&self, tree: usize, leaf: i32, out: &mut [f32], height: usize) {
        let first = if self.leaf_width == self.n_outputs { 0 } else { tree % self.n_outputs };
        let values = &self.leaves[!leaf as usize * self.leaf_width..][..self.leaf_width];
        for (output, value) in values.iter().enumerate() {
            out[(first + output) * height] += value;
        }
    }
}
