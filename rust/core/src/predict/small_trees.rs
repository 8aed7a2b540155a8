//! Small trees on inputs that fit a byte. Every split is put to a whole block at once, and no row takes a branch.
//!
//! A tree's leaves are numbered from the left. Each row holds the first leaf of the subtree that it has reached.
//! Splits come parents first, so a row is at a split just when it holds that split's first leaf, and to go right is
//! to skip the leaves on the left.

use fearless_simd::{Simd, i8x64, prelude::*};

use super::BLOCK;
use super::features::LARGEST_BYTE;
use super::trees::Trees;

/// With more leaves, asking every split is slower than walking.
const MOST_LEAVES: usize = 128;
const LANES: usize = 64;

struct Split {
    /// Each input has two columns of bytes. A missing value is the least in the first, and the greatest in the second.
    column: u32,
    threshold: i8,
    first_leaf: i8,
    leaves_on_the_left: i8,
}

#[derive(Default)]
struct Tree {
    splits: Vec<Split>,
    leaves: Vec<f32>,
}

pub(super) struct SmallTrees {
    trees: Vec<Tree>,
    n_outputs: usize,
}

impl SmallTrees {
    /// Nothing, if a tree is too large or a leaf has several values.
    pub fn new(all: &Trees) -> Option<Self> {
        if all.leaf_width > 1 {
            return None;
        }
        let tree = |&root: &i32| {
            let mut tree = Tree::default();
            tree.append(all, root).map(|()| tree)
        };
        Some(Self { trees: all.roots.iter().map(tree).collect::<Option<_>>()?, n_outputs: all.n_outputs })
    }

    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, inputs: &[f32], bytes: &mut Vec<[i8; BLOCK]>, out: &mut [f32]) {
        bytes.resize(2 * inputs.len() / BLOCK, [0; BLOCK]);
        for (inputs, [missing_low, missing_high]) in inputs.as_chunks::<BLOCK>().0.iter().zip(bytes.as_chunks_mut().0) {
            for row in 0..BLOCK {
                // Adding 2²³ leaves a small whole number in the lowest bits.
                let byte = if inputs[row].is_nan() { u8::MAX } else { (inputs[row] + 8_388_608.0).to_bits() as u8 };
                (missing_low[row], missing_high[row]) = (signed(byte.wrapping_add(1)), signed(byte));
            }
        }
        let (out, _) = out.as_chunks_mut::<BLOCK>();
        let mut values = [0.0; 256];
        for (number, tree) in self.trees.iter().enumerate() {
            let zero = i8x64::splat(simd, 0);
            let mut reached = [zero; BLOCK / LANES];
            for split in &tree.splits {
                let (first_leaf, threshold) =
                    (i8x64::splat(simd, split.first_leaf), i8x64::splat(simd, split.threshold));
                let skipped = i8x64::splat(simd, split.leaves_on_the_left);
                for (leaves, cells) in reached.iter_mut().zip(bytes[split.column as usize].as_chunks::<LANES>().0) {
                    let goes_right = leaves.simd_eq(first_leaf) & i8x64::from_slice(simd, cells).simd_gt(threshold);
                    *leaves += goes_right.select(skipped, zero);
                }
            }
            // In a table of this size, no byte is out of bounds.
            values[..tree.leaves.len()].copy_from_slice(&tree.leaves);
            for (sums, leaves) in out[number % self.n_outputs].as_chunks_mut::<LANES>().0.iter_mut().zip(reached) {
                for (sum, &leaf) in sums.iter_mut().zip(leaves.as_slice()) {
                    *sum += values[usize::from(leaf as u8)];
                }
            }
        }
    }
}

impl Tree {
    fn append(&mut self, all: &Trees, place: i32) -> Option<()> {
        let Ok(place) = usize::try_from(place) else {
            self.leaves.push(all.leaves[!place as usize]);
            return Some(());
        };
        let (node, number, first_leaf) = (all.nodes[place], self.splits.len(), self.leaves.len());
        if number + 1 >= MOST_LEAVES || node.threshold.is_nan() || node.threshold < 0.0 {
            return None;
        }
        let threshold = node.threshold.min(LARGEST_BYTE) as u8 + u8::from(!node.missing_goes_right);
        self.splits.push(Split {
            column: 2 * node.feature + u32::from(node.missing_goes_right),
            threshold: signed(threshold),
            first_leaf: first_leaf as i8,
            leaves_on_the_left: 0,
        });
        self.append(all, node.children[0])?;
        self.splits[number].leaves_on_the_left = (self.leaves.len() - first_leaf) as i8;
        self.append(all, node.children[1])
    }
}

/// In the same order. Processors compare signed bytes in one step.
#[inline(always)]
fn signed(byte: u8) -> i8 {
    (byte ^ 0x80) as i8
}
