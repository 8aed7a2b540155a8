//! The filter: lower bounds on the distance from one query to a leaf's groups or a node's children.
//!
//! It is written once, over the instruction set. A bound comes out as a key: its float32 bits,
//! which sort as integers, with the lane in the lowest bits, which only rounds the bound down.

use fearless_simd::{Simd, f32x16, prelude::*, u8x16, u8x64, u32x4, u32x16};

use super::probe::Probe;
use super::sketch::ABSENT;
use super::tree::{FAN, LEAF, Leaf, Node, STRIPS};

pub const LANE_BITS: u32 = LEAF as u32 - 1;
/// Above every limit.
const NEVER: u32 = 0x7fff_ffff;
/// How many numeric columns are added between looks at whether a leaf can be given up.
const STRETCH: usize = 16;

/// The largest key that is within a limit, which is negative if none is.
#[inline(always)]
pub fn key_limit(limit: f32) -> i32 {
    (limit.to_bits() | LANE_BITS) as i32
}

#[inline(always)]
fn keys<S: Simd>(simd: S, bounds: f32x16<S>, start: usize, len: usize) -> u32x16<S> {
    let lanes = u32x16::from_fn(simd, |lane| (start + lane) as u32);
    let keys = bounds.bitcast::<u32x16<S>>() & !LANE_BITS | lanes;
    let used = lanes.cast_signed().simd_lt(len as i32);
    used.select(keys, u32x16::splat(simd, NEVER))
}

/// The smallest key from `floor` to `limit`. Keys below the floor wrap round to the top.
#[inline(always)]
pub fn next_key<S: Simd, const N: usize>(keys: &[u32x16<S>; N], floor: u32, limit: i32) -> Option<u32> {
    let mut least = keys[0] - floor;
    for &strip in &keys[1..] {
        least = least.min(strip - floor);
    }
    let key = u64::from(least.reduce_min()) + u64::from(floor);
    (key as i64 <= i64::from(limit)).then_some(key as u32)
}

#[inline(always)]
fn add_term<S: Simd, const MEAN: bool>(sum: f32x16<S>, delta: f32x16<S>) -> f32x16<S> {
    if MEAN { sum + delta.abs() } else { delta.mul_add(delta, sum) }
}

#[inline(always)]
fn to_floats<S: Simd>(simd: S, counts: &[u8], step: f32) -> f32x16<S> {
    let mut floats = [0.0; FAN];
    for (float, &count) in floats.iter_mut().zip(counts) {
        *float = f32::from(count);
    }
    f32x16::load_array(simd, floats) * step
}

#[inline(always)]
pub fn node_keys<S: Simd, const MEAN: bool>(simd: S, node: &Node, probe: &Probe) -> u32x16<S> {
    let spread = |bytes: u32| u32x4::splat(simd, bytes).bitcast::<u8x16<S>>();
    let zero = u8x16::splat(simd, 0);
    let mut counts = zero;
    for term in &probe.levels {
        let held = u8x16::load_array_ref(simd, &node.planes[term.plane as usize]) & spread(term.bit);
        counts = counts.saturating_add(held.simd_eq(zero).to_vector().bitcast::<u8x16<S>>() & spread(term.steps));
    }
    let mut sum = to_floats(simd, counts.as_slice(), probe.step);
    let (complete, incomplete) = probe.numbers.split_at(probe.complete);
    for term in complete {
        let extent = &node.extents[term.place as usize];
        let (low, high) = (f32x16::load_array_ref(simd, &extent.low.0), f32x16::load_array_ref(simd, &extent.high.0));
        sum = add_term::<S, MEAN>(sum, high.min(term.value).max(low) - term.value);
    }
    for term in incomplete {
        let extent = &node.extents[term.place as usize];
        let (low, high) = (f32x16::load_array_ref(simd, &extent.low.0), f32x16::load_array_ref(simd, &extent.high.0));
        let gap = high.min(term.value).max(low) - term.value;
        sum += if MEAN { gap.abs() } else { gap * gap }.min(f32x16::load_array_ref(simd, &extent.cap.0));
    }
    keys(simd, sum, 0, node.children.len())
}

/// The keys of a leaf's `len` groups, or nothing if it is clear early that none is within `limit`.
#[inline(always)]
pub fn leaf_keys<S: Simd, const MEAN: bool>(
    simd: S,
    leaf: &Leaf,
    len: usize,
    probe: &Probe,
    limit: f32,
) -> Option<[u32x16<S>; STRIPS]> {
    let mut sums = [f32x16::splat(simd, 0.0); STRIPS];
    let used = u64::MAX >> (64 - len);
    if !probe.levels.is_empty() {
        let spread = |bytes: u32| u32x16::splat(simd, bytes).bitcast::<u8x64<S>>();
        let mut counts = u8x64::splat(simd, 0);
        for term in &probe.levels {
            let bytes = u8x64::load_array_ref(simd, &leaf.bytes[term.column as usize].0);
            let mut free = bytes.simd_eq(spread(term.byte));
            if MEAN {
                free |= bytes.simd_eq(ABSENT);
            }
            counts = counts.saturating_add(!free.to_vector().bitcast::<u8x64<S>>() & spread(term.steps));
        }
        if counts.simd_le(probe.steps_within(limit)).to_bitmask() & used == 0 {
            return None;
        }
        for (sum, counts) in sums.iter_mut().zip(counts.as_slice().chunks_exact(FAN)) {
            *sum = to_floats(simd, counts, probe.step);
        }
    }
    let (complete, incomplete) = probe.numbers.split_at(probe.complete);
    for (stretch, terms) in complete.chunks(STRETCH).enumerate() {
        if stretch > 0 && !any_within(&sums, limit) {
            return None;
        }
        for term in terms {
            for (sum, strip) in sums.iter_mut().zip(&leaf.numbers[term.place as usize]) {
                *sum = add_term::<S, MEAN>(*sum, f32x16::load_array_ref(simd, &strip.0) - term.value);
            }
        }
    }
    for term in incomplete {
        for (sum, strip) in sums.iter_mut().zip(&leaf.numbers[term.place as usize]) {
            let delta = f32x16::load_array_ref(simd, &strip.0) - term.value;
            *sum = delta.is_nan().select(*sum + term.missing, add_term::<S, MEAN>(*sum, delta));
        }
    }
    if !any_within(&sums, limit) {
        return None;
    }
    let mut all = [u32x16::splat(simd, NEVER); STRIPS];
    for (strip, sum) in sums.into_iter().enumerate() {
        all[strip] = keys(simd, sum, strip * FAN, len);
    }
    Some(all)
}

#[inline(always)]
fn any_within<S: Simd>(sums: &[f32x16<S>; STRIPS], limit: f32) -> bool {
    let mut least = sums[0];
    for &sum in &sums[1..] {
        least = least.min(sum);
    }
    least.simd_le(limit).any_true()
}
