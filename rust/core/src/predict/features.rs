//! A predictor's inputs, each of which comes from one variable.

use super::variables::{Block, Variables};
use crate::{Result, ensure};

/// Beyond this many spreads from its centre, a squashed value grows only as a logarithm.
const LINEAR_SPREADS: f64 = 3.0;
const MOST_EXCESS: f64 = 1e6;
/// Sums of scaled values must stay finite in single precision.
const LARGEST: f64 = 1e30;
pub(super) const LARGEST_BYTE: f32 = 254.0;

pub enum Feature {
    /// A number for each slot.
    Lookup { variable: usize, table: Vec<f32> },
    /// 1 for one slot, and 0 for the others.
    Indicator { variable: usize, slot: u32 },
    /// (value − centre) / spread, or `fill` if the value is missing.
    Scaled { variable: usize, centre: f64, spread: f64, fill: f32, squashed: bool },
}

impl Feature {
    pub(super) fn check(&self, variables: &Variables) -> Result<()> {
        let fits = match self {
            Self::Lookup { variable, table } => variables.n_slots(*variable) == Some(table.len()),
            Self::Indicator { variable, .. } | Self::Scaled { variable, .. } => *variable < variables.count(),
        };
        ensure(fits, "a feature does not fit its variable")
    }

    /// Whether it is always missing, or a whole number from 0 to 254.
    pub(super) fn fits_a_byte(&self) -> bool {
        let is_byte = |x: &f32| x.is_nan() || (x.fract() == 0.0 && (0.0..=LARGEST_BYTE).contains(x));
        match self {
            Self::Lookup { table, .. } => table.iter().all(is_byte),
            Self::Indicator { .. } => true,
            Self::Scaled { .. } => false,
        }
    }
}

/// Make `out` a column for each feature.
#[inline(always)]
pub(super) fn fill(features: &[Feature], block: &Block, out: &mut Vec<f32>) {
    let height = block.height;
    out.resize(features.len() * height, 0.0);
    for (feature, column) in features.iter().zip(out.chunks_exact_mut(height)) {
        match *feature {
            Feature::Lookup { variable, ref table } => {
                for (cell, &slot) in column.iter_mut().zip(&block.slots[variable * height..]) {
                    *cell = table[slot as usize];
                }
            }
            Feature::Indicator { variable, slot: marked } => {
                for (cell, &slot) in column.iter_mut().zip(&block.slots[variable * height..]) {
                    *cell = f32::from(slot == marked);
                }
            }
            Feature::Scaled { variable, centre, spread, fill, squashed } => {
                for (cell, &value) in column.iter_mut().zip(&block.values[variable * height..]) {
                    let scaled = ((value - centre) / spread).clamp(-LARGEST, LARGEST);
                    *cell = if value.is_nan() { fill } else { scaled as f32 };
                }
                if squashed {
                    column.iter_mut().filter(|x| x.abs() > LINEAR_SPREADS as f32).for_each(|x| *x = squash(*x));
                }
            }
        }
    }
}

fn squash(x: f32) -> f32 {
    let excess = (f64::from(x.abs()) - LINEAR_SPREADS).min(MOST_EXCESS);
    ((LINEAR_SPREADS + excess.ln_1p() / 2.0) as f32).copysign(x)
}
