//! Sets of a batch's queries.

use fearless_simd::{Simd, prelude::*, u32x16};

use super::BATCH;
use crate::index::tree::STRIP;
use crate::simd::ones;

/// Some of a batch's queries, with a bit for each place in it.
#[derive(Clone, Copy)]
pub struct List(pub u64);

impl List {
    pub const EMPTY: Self = Self(0);

    /// The places whose mask has any of some bits.
    #[inline(always)]
    pub fn with_any<S: Simd>(simd: S, masks: &[u32; BATCH], bits: u32) -> Self {
        let mut without = 0;
        for (strip, masks) in masks.as_chunks::<STRIP>().0.iter().enumerate() {
            without |= (u32x16::load_array_ref(simd, masks) & bits).simd_eq(0).to_bitmask() << (strip * STRIP);
        }
        Self(!without)
    }

    #[inline(always)]
    pub fn filter(self, wanted: impl Fn(usize) -> bool) -> Self {
        Self(self.iter().fold(0, |kept, place| kept | u64::from(wanted(place)) << place))
    }

    #[inline(always)]
    pub fn push_if(&mut self, place: usize, wanted: bool) {
        self.0 |= u64::from(wanted) << place;
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        ones(self.0)
    }
}
