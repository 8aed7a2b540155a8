//! A fitted model's arrays, walked: encoded rows → [`Variables`] → [`Feature`]s → trees or a network → logits.
//!
//! Rows are taken a block at a time, and a block is stored column by column, so that one vector instruction covers
//! many rows. Every row's sums are taken in one order, so its result does not depend on the rest of its block.

mod features;
mod network;
mod small_trees;
mod trees;
mod variables;

use fearless_simd::{Simd, dispatch};

pub use features::Feature;
pub use network::{Layer, Network};
pub use trees::{Node, Trees};
pub use variables::{CalendarPart, Operation, Variable, Variables};

use crate::work::Job;
use crate::{Result, Rows, ensure, simd};
use variables::Block;

/// The rows in a block.
const BLOCK: usize = 128;
/// Up to this many rows are quicker one by one than as a whole block.
const FEW_ROWS: usize = 12;
const BLOCKS_IN_A_TASK: usize = 8;

pub enum Predictor {
    Trees(Trees),
    Network(Network),
}

/// One predictor, with the features that it reads.
pub struct Member {
    features: Vec<Feature>,
    predictor: Predictor,
    /// The class to whose logit each of its outputs is added.
    classes: Vec<usize>,
    weight: f64,
}

impl Member {
    pub fn new(features: Vec<Feature>, mut predictor: Predictor, classes: Vec<usize>, weight: f64) -> Result<Self> {
        let (n_inputs, n_outputs) = match &predictor {
            Predictor::Trees(trees) => (trees.n_inputs(), trees.n_outputs()),
            Predictor::Network(network) => (network.n_inputs(), network.n_outputs()),
        };
        ensure(n_inputs <= features.len(), "a predictor reads a feature that there is not")?;
        ensure(n_outputs == classes.len(), "a predictor must have a class for each output")?;
        if let Predictor::Trees(trees) = &mut predictor
            && features.iter().all(Feature::fits_a_byte)
        {
            trees.prepare_for_bytes();
        }
        Ok(Self { features, predictor, classes, weight })
    }
}

/// The weighted sum of some members' logits.
pub struct Blend {
    variables: Variables,
    members: Vec<Member>,
    n_classes: usize,
}

/// Memory that one thread uses again for each block.
#[derive(Default)]
struct Scratch {
    block: Block,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
    bytes: Vec<[i8; BLOCK]>,
}

impl Blend {
    pub fn new(variables: Variables, members: Vec<Member>, n_classes: usize) -> Result<Self> {
        ensure(n_classes > 0, "a model needs a class")?;
        for member in &members {
            member.features.iter().try_for_each(|feature| feature.check(&variables))?;
            ensure(member.classes.iter().all(|&class| class < n_classes), "a member names a class that there is not")?;
        }
        Ok(Self { variables, members, n_classes })
    }

    /// How many members take a whole block through their trees with vector instructions.
    pub fn n_vectorised(&self) -> usize {
        let is_vectorised = |member: &&Member| matches!(&member.predictor, Predictor::Trees(t) if t.takes_bytes());
        self.members.iter().filter(is_vectorised).count()
    }

    /// Add the logits to `out`, which has a row for each row and a column for each class.
    pub fn add_logits(&self, rows: Rows, out: &mut [f64], job: &Job) -> Result<()> {
        for_each_block(&self.variables, rows, out, self.n_classes, job, |scratch, out| {
            dispatch!(simd::level(), simd => self.add_block(simd, scratch, out));
        })
    }

    #[inline(always)]
    fn add_block<S: Simd>(&self, simd: S, scratch: &mut Scratch, out: &mut [f64]) {
        let Scratch { block, inputs, outputs, bytes } = scratch;
        for member in &self.members {
            features::fill(&member.features, block, inputs);
            match &member.predictor {
                Predictor::Trees(trees) => trees.predict(simd, inputs, block.height, bytes, outputs),
                Predictor::Network(network) => network.predict(simd, inputs, block.height, outputs),
            }
            for (&class, column) in member.classes.iter().zip(outputs.chunks_exact(block.height)) {
                for (logits, &output) in out.chunks_exact_mut(self.n_classes).zip(column) {
                    logits[class] += member.weight * f64::from(output);
                }
            }
        }
    }
}

/// Write each row's features to `out`, row by row.
pub fn matrix(variables: &Variables, features: &[Feature], rows: Rows, out: &mut [f32], job: &Job) -> Result<()> {
    features.iter().try_for_each(|feature| feature.check(variables))?;
    for_each_block(variables, rows, out, features.len(), job, |scratch, out| {
        features::fill(features, &scratch.block, &mut scratch.inputs);
        transpose(&scratch.inputs, scratch.block.height, out, features.len());
    })
}

/// Write each row's slot in each variable to `out`, row by row.
pub fn slots(variables: &Variables, rows: Rows, out: &mut [u32], job: &Job) -> Result<()> {
    for_each_block(variables, rows, out, variables.count(), job, |scratch, out| {
        transpose(&scratch.block.slots, scratch.block.height, out, variables.count());
    })
}

fn transpose<T: Copy>(columns: &[T], height: usize, out: &mut [T], width: usize) {
    for (row, cells) in out.chunks_exact_mut(width).enumerate() {
        for (cell, column) in cells.iter_mut().zip(columns.chunks_exact(height)) {
            *cell = column[row];
        }
    }
}

/// Read the variables of each block of rows, and give `task` that block's part of `out`.
fn for_each_block<T: Send>(
    variables: &Variables,
    rows: Rows,
    out: &mut [T],
    width: usize,
    job: &Job,
    task: impl Fn(&mut Scratch, &mut [T]) + Sync,
) -> Result<()> {
    variables.check(&rows)?;
    ensure(out.len() == rows.len() * width, "the result must have a row for each row")?;
    if out.is_empty() {
        return Ok(());
    }
    let step = BLOCK * BLOCKS_IN_A_TASK;
    job.map(out.chunks_mut(step * width).enumerate(), |(number, out)| {
        let mut scratch = Scratch::default();
        let size = if out.len() <= FEW_ROWS * width { 1 } else { BLOCK };
        for (place, out) in out.chunks_mut(size * width).enumerate() {
            let start = number * step + place * size;
            variables.read(&rows, start..start + out.len() / width, size, &mut scratch.block);
            task(&mut scratch, out);
        }
        job.advance(out.len() / width);
        Ok(())
    })?;
    Ok(())
}
