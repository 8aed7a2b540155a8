//! The choice of instruction set, made at run time, and small steps that suit vectors.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, Simd};

use crate::{Error, Result};

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

fn levels() -> impl Iterator<Item = (&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let named = [
        ("avx512", best.as_avx512().map(Simd::level)),
        ("avx2", best.as_avx2().map(Simd::level)),
        ("sse4.2", best.as_sse4_2().map(Simd::level)),
        ("sse2", best.as_sse2().map(Simd::level)),
    ];
    #[cfg(target_arch = "aarch64")]
    let named = [("neon", best.as_neon().map(Simd::level))];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let named = [("portable", Some(best))];
    named.into_iter().filter_map(|(name, level)| Some((name, level?)))
}

/// The instruction sets that this processor has, best first.
pub fn available() -> Vec<&'static str> {
    levels().map(|(name, _)| name).collect()
}

/// Use the named instruction set from now on. Results do not depend on it.
pub fn choose(name: &str) -> Result<()> {
    let place = levels().position(|(known, _)| known == name);
    let place = place.ok_or_else(|| Error::Invalid(format!("this processor has {:?}, not {name:?}", available())))?;
    CHOSEN.store(place, Relaxed);
    Ok(())
}

pub(crate) fn level() -> Level {
    levels().nth(CHOSEN.load(Relaxed)).map_or_else(Level::baseline, |(_, level)| level)
}

/// `b` if `a` is NaN. Unlike `f32::min`, this is one instruction.
#[inline(always)]
pub(crate) fn least<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn greatest<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Lower and raise a stored range to take in another, unless that is NaN.
#[inline(always)]
pub(crate) fn widen((low, high): (&mut f64, &mut f64), by: (f64, f64)) {
    // Without the added zero these compile to masked stores, which are slow on AMD processors.
    (*low, *high) = (least(by.0, *low) + 0.0, greatest(by.1, *high) + 0.0);
}

/// The places of a word's set bits.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize % 64);
        bits &= bits.wrapping_sub(1);
        place
    })
}
