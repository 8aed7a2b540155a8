//! The filter: lower bounds on the distance from one query to a leaf's groups or a node's children.
//!
//! It is written once, over the instruction set. Levels are counted first, in bytes, since they rule
//! most cells out; numbers are then added in float32.

use fearless_simd::{Simd, f32x16, mask32x16, prelude::*, u8x32, u8x64, u32x8, u32x16};

use super::levels::{ABSENT, LevelTerm};
use super::probe::{NumberTerm, Probe};
use super::sketch::FAR;
use super::tree::{LEAF, Lanes, Leaf, Node, STRIP};

pub const LANE_BITS: u32 = LEAF as u32 - 1;
/// Above every limit.
pub const NEVER: u32 = 0x7fff_ffff;
/// How many numeric columns are added between looks at whether a leaf can be given up.
const STRETCH: usize = 16;

/// A bit for each of the first `len` lanes, of which there is at least one.
#[inline(always)]
pub fn lanes(len: usize) -> u64 {
    u64::MAX >> (64 - len)
}

/// Bounds as keys: their float32 bits, which sort as integers, with the lane in the lowest bits,
/// which only rounds a bound down. Lanes that are not `wanted` get `NEVER`.
#[inline(always)]
pub fn keys<S: Simd, const N: usize>(simd: S, bounds: [f32x16<S>; N], wanted: u64) -> [u32x16<S>; N] {
    let mut keys = [u32x16::splat(simd, NEVER); N];
    for (strip, (keys, bounds)) in keys.iter_mut().zip(bounds).enumerate() {
        let own =
            bounds.bitcast::<u32x16<S>>() & !LANE_BITS | u32x16::from_fn(simd, |lane| (strip * STRIP + lane) as u32);
        *keys = mask32x16::from_bitmask(simd, wanted >> (strip * STRIP) & 0xffff).select(own, *keys);
    }
    keys
}

/// The smallest key from `floor` up, or `NEVER`. Keys below the floor wrap round to the top.
#[inline(always)]
pub fn next_key<S: Simd, const N: usize>(keys: &[u32x16<S>; N], floor: u32) -> u32 {
    let mut least = keys[0] - floor;
    for &strip in &keys[1..] {
        least = least.min(strip - floor);
    }
    least.reduce_min().saturating_add(floor).min(NEVER)
}

/// A negative limit has its sign bit set, so it is below every key.
#[inline(always)]
pub fn is_within(key: u32, limit: f32) -> bool {
    key as i32 <= (limit.to_bits() | LANE_BITS) as i32
}

#[inline(always)]
pub fn any_within<S: Simd, const N: usize>(sums: &[f32x16<S>; N], limit: f32) -> bool {
    let mut least = sums[0];
    for &sum in &sums[1..] {
        least = least.min(sum);
    }
    least.simd_le(limit).any_true()
}

#[inline(always)]
fn add_term<S: Simd, const MEAN: bool>(sum: f32x16<S>, delta: f32x16<S>) -> f32x16<S> {
    if MEAN { sum + delta.abs() } else { delta.mul_add(delta, sum) }
}

#[inline(always)]
pub fn to_floats<S: Simd, const N: usize>(simd: S, counts: &[u8], step: f32) -> [f32x16<S>; N] {
    let mut sums = [f32x16::splat(simd, 0.0); N];
    for (sum, counts) in sums.iter_mut().zip(counts.as_chunks::<STRIP>().0) {
        let mut floats = [0.0; STRIP];
        for (float, &count) in floats.iter_mut().zip(counts) {
            *float = f32::from(count);
        }
        *sum = f32x16::load_array(simd, floats) * step;
    }
    sums
}

/// What a query's levels add. `counts` is not read if it has none to compare.
#[inline(always)]
fn level_sums<S: Simd, const N: usize>(simd: S, counts: &[u8], probe: &Probe) -> [f32x16<S>; N] {
    if probe.levels().is_empty() { [f32x16::splat(simd, 0.0); N] } else { to_floats(simd, counts, probe.step) }
}

/// For each child of a node, the steps of the query's levels that it lacks.
#[inline(always)]
pub fn node_counts<S: Simd>(simd: S, node: &Node, probe: &Probe) -> u8x32<S> {
    let spread = |bytes: u32| u32x8::splat(simd, bytes).bitcast::<u8x32<S>>();
    let zero = u8x32::splat(simd, 0);
    let lacking = |term: &LevelTerm| {
        let held = u8x32::load_array_ref(simd, &node.planes[term.plane as usize].0) & spread(term.bit);
        held.simd_eq(zero).to_vector().bitcast::<u8x32<S>>()
    };
    let mut counts = zero;
    match probe.steps {
        None => {
            for term in probe.levels() {
                counts -= lacking(term);
            }
        }
        Some(steps) => {
            for term in probe.levels() {
                counts = counts.saturating_add(lacking(term) & spread(steps[term.column as usize]));
            }
        }
    }
    counts
}

/// The bounds of one strip of a node's children.
#[inline(always)]
pub fn node_bounds<S: Simd, const MEAN: bool>(
    simd: S,
    node: &Node,
    strip: usize,
    counts: &[u8],
    probe: &Probe,
) -> f32x16<S> {
    let [mut sum] = level_sums(simd, &counts[strip * STRIP..], probe);
    let (extents, (complete, incomplete)) = (&node.extents[strip], probe.numbers());
    let gap = |term: &NumberTerm| {
        let extent = &extents[term.place as usize];
        let (low, high) = (f32x16::load_array_ref(simd, &extent.low.0), f32x16::load_array_ref(simd, &extent.high.0));
        high.min(term.value).max(low) - term.value
    };
    for term in complete {
        sum = add_term::<S, MEAN>(sum, gap(term));
    }
    for term in incomplete {
        sum = add_term::<S, MEAN>(sum, if MEAN { gap(term) } else { gap(term).abs().min(term.missing_root) });
    }
    sum
}

/// For each group of a leaf, the steps of the levels in which it differs from the query.
#[inline(always)]
pub fn leaf_counts<S: Simd, const MEAN: bool>(simd: S, leaf: &Leaf, probe: &Probe) -> u8x64<S> {
    let spread = |bytes: u32| u32x16::splat(simd, bytes).bitcast::<u8x64<S>>();
    // All ones where a group's level cannot be a mismatch.
    let free = |term: &LevelTerm| {
        let bytes = u8x64::load_array_ref(simd, &leaf.bytes[term.column as usize].0);
        let equal = bytes.simd_eq(spread(term.byte));
        if MEAN { equal | bytes.simd_eq(ABSENT) } else { equal }.to_vector().bitcast::<u8x64<S>>()
    };
    let mut counts = u8x64::splat(simd, 0);
    match probe.steps {
        None => {
            counts += probe.levels().len() as u8;
            for term in probe.levels() {
                counts += free(term);
            }
        }
        Some(steps) => {
            for term in probe.levels() {
                counts = counts.saturating_add(!free(term) & spread(steps[term.column as usize]));
            }
        }
    }
    counts
}

/// Stops early, with bounds that are all above `limit`, once it is clear that they will be.
#[inline(always)]
pub fn leaf_bounds<S: Simd, const MEAN: bool, const STRIPS: usize>(
    simd: S,
    leaf: &Leaf,
    counts: &[u8],
    probe: &Probe,
    limit: f32,
) -> [f32x16<S>; STRIPS] {
    let columns = leaf.numbers.as_chunks::<STRIPS>().0;
    add_numbers::<S, MEAN, STRIPS>(
        simd,
        |place| columns[place].each_ref(),
        level_sums(simd, counts, probe),
        probe,
        limit,
    )
}

/// Add a query's numbers to the sums of some strips, which may stop once they are all above `limit`.
#[inline(always)]
pub fn add_numbers<'a, S: Simd, const MEAN: bool, const STRIPS: usize>(
    simd: S,
    column: impl Fn(usize) -> [&'a Lanes; STRIPS],
    mut sums: [f32x16<S>; STRIPS],
    probe: &Probe,
    limit: f32,
) -> [f32x16<S>; STRIPS] {
    let (complete, incomplete) = probe.numbers();
    for (stretch, terms) in complete.chunks(STRETCH).enumerate() {
        if stretch > 0 && !any_within(&sums, limit) {
            return sums;
        }
        for term in terms {
            for (sum, strip) in sums.iter_mut().zip(column(term.place as usize)) {
                *sum = add_term::<S, MEAN>(*sum, f32x16::load_array_ref(simd, &strip.0) - term.value);
            }
        }
    }
    for term in incomplete {
        for (sum, strip) in sums.iter_mut().zip(column(term.place as usize)) {
            let values = f32x16::load_array_ref(simd, &strip.0);
            *sum = if MEAN {
                values.simd_lt(FAR).select(add_term::<S, MEAN>(*sum, values - term.value), *sum)
            } else {
                // The cap turns a missing value into its cost, and can only lower the term of another.
                add_term::<S, MEAN>(*sum, (values - term.value).min(term.missing_root))
            };
        }
    }
    sums
}
