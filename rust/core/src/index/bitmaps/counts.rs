//! How many of a query's levels each of 256 groups lacks, as a bitmap for each binary digit.

use fearless_simd::{Simd, prelude::*, u16x16};

use super::blocks::Bitmap;

/// The bitmaps of a query's levels, two by two.
pub type Levels<'a> = [[&'a [Bitmap]; 2]];

#[derive(Clone, Copy)]
pub struct Counts<S: Simd, const DIGITS: usize> {
    /// The lowest first.
    digits: [u16x16<S>; DIGITS],
    /// The places whose count is too large for the digits, or that are unused.
    overflow: u16x16<S>,
}

impl<S: Simd, const DIGITS: usize> Counts<S, DIGITS> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = u16x16::splat(simd, 0);
        Self { digits: [zero; DIGITS], overflow: zero }
    }

    /// Count in several blocks at once, which share the work of the loop.
    #[inline(always)]
    pub fn of<const N: usize>(simd: S, blocks: [usize; N], unused: &[Bitmap], levels: &Levels) -> [Self; N] {
        let mut all = [Self::zero(simd); N];
        for place in 0..N {
            all[place].overflow = u16x16::load_array_ref(simd, &unused[blocks[place]].0);
        }
        for &[a, b] in levels {
            for place in 0..N {
                let (a, b) = (&a[blocks[place]].0, &b[blocks[place]].0);
                all[place].add(u16x16::load_array_ref(simd, a), u16x16::load_array_ref(simd, b));
            }
        }
        all
    }

    /// A full adder for the lowest digit, and half adders for the others.
    #[inline(always)]
    fn add(&mut self, a: u16x16<S>, b: u16x16<S>) {
        let either = a ^ b;
        let mut carry = a & b | either & self.digits[0];
        self.digits[0] ^= either;
        for digit in &mut self.digits[1..] {
            (*digit, carry) = (*digit ^ carry, *digit & carry);
        }
        self.overflow |= carry;
    }

    /// The places with exactly this count.
    #[inline(always)]
    pub fn equal_to(&self, simd: S, count: usize) -> u16x16<S> {
        let mut others = self.overflow;
        for (place, &digit) in self.digits.iter().enumerate() {
            others |= digit ^ u16x16::splat(simd, (count as u16 >> place & 1).wrapping_neg());
        }
        !others
    }
}
