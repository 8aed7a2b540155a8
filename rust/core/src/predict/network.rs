//! Dense layers with a rectifier between them. A linear model is one layer.

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::simd::greatest;
use crate::{Result, ensure};

/// A tile of sums stays in registers: this many rows, of this many units.
const ROWS: usize = 16;
const UNITS: usize = 4;

pub struct Layer {
    /// A row for each input, and then one of biases.
    pub weights: Vec<f32>,
    pub n_units: usize,
}

pub struct Network {
    layers: Vec<Layer>,
}

impl Network {
    pub fn new(layers: Vec<Layer>) -> Result<Self> {
        let is_matrix = |layer: &Layer| !layer.weights.is_empty() && layer.weights.len().is_multiple_of(layer.n_units);
        ensure(!layers.is_empty() && layers.iter().all(is_matrix), "a network's layers must be matrices")?;
        ensure(layers.windows(2).all(|two| two[0].n_units == two[1].n_inputs()), "a network's layers do not fit")?;
        Ok(Self { layers })
    }

    pub(super) fn n_inputs(&self) -> usize {
        self.layers[0].n_inputs()
    }

    pub(super) fn n_outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].n_units
    }

    /// `inputs` is used up.
    #[inline(always)]
    pub(super) fn predict<S: Simd>(&self, simd: S, inputs: &mut Vec<f32>, height: usize, out: &mut Vec<f32>) {
        for (depth, layer) in self.layers.iter().enumerate() {
            if depth > 0 {
                std::mem::swap(inputs, out);
                inputs.iter_mut().for_each(|x| *x = greatest(*x, 0.0));
            }
            out.resize(layer.n_units * height, 0.0);
            if height == 1 {
                layer.apply_to_a_row(inputs, out)
            } else {
                layer.apply_to_a_block(simd, inputs, height, out)
            }
        }
    }
}

impl Layer {
    fn n_inputs(&self) -> usize {
        self.weights.len() / self.n_units - 1
    }

    fn split(&self) -> (&[f32], &[f32]) {
        self.weights.split_at(self.weights.len() - self.n_units)
    }

    #[inline(always)]
    fn apply_to_a_row(&self, inputs: &[f32], out: &mut [f32]) {
        let (weights, biases) = self.split();
        out.copy_from_slice(biases);
        for (weights, input) in weights.chunks_exact(self.n_units).zip(inputs) {
            out.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += input * weight);
        }
    }

    #[inline(always)]
    fn apply_to_a_block<S: Simd>(&self, simd: S, inputs: &[f32], height: usize, out: &mut [f32]) {
        let tiled = self.n_units - self.n_units % UNITS;
        for row in (0..height).step_by(ROWS) {
            for unit in (0..tiled).step_by(UNITS) {
                self.tile::<S, UNITS>(simd, inputs, height, row, unit, out);
            }
            for unit in tiled..self.n_units {
                self.tile::<S, 1>(simd, inputs, height, row, unit, out);
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const N: usize>(
        &self,
        simd: S,
        inputs: &[f32],
        height: usize,
        row: usize,
        unit: usize,
        out: &mut [f32],
    ) {
        let (weights, biases) = self.split();
        let mut sums = [f32x16::splat(simd, 0.0); N];
        for place in 0..N {
            sums[place] = f32x16::splat(simd, biases[unit + place]);
        }
        for (weights, column) in weights.chunks_exact(self.n_units).zip(inputs.chunks_exact(height)) {
            let (weights, column) = (&weights[unit..unit + N], f32x16::from_slice(simd, &column[row..row + ROWS]));
            for place in 0..N {
                sums[place] += column * weights[place];
            }
        }
        for (place, sums) in sums.iter().enumerate() {
            out[(unit + place) * height + row..][..ROWS].copy_from_slice(sums.as_slice());
        }
    }
}
