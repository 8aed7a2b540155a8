//! An encoded table, stored row by row.

use std::ops::Range;

use crate::groups::{Hasher, Table};
use crate::{Result, ensure};

/// The code of a missing category.
pub const MISSING: i32 = -1;
/// The code of a category that is present but equals no other, not even another `UNMATCHED`.
pub const UNMATCHED: i32 = -2;

/// One row: its numbers (NaN where missing) and the codes of its levels.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub numbers: &'a [f64],
    pub codes: &'a [i32],
}

impl Row<'_> {
    /// A row without any value would tie with everything, so it is nobody's neighbour.
    pub fn is_empty(self) -> bool {
        self.codes.iter().all(|&code| code == MISSING) && self.numbers.iter().all(|x| x.is_nan())
    }
}

/// A borrowed table of encoded rows.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    numbers: &'a [f64],
    codes: &'a [i32],
    len: usize,
    pub n_numeric: usize,
    pub n_categorical: usize,
}

impl<'a> Rows<'a> {
    /// Positions are `u32`, with the top bit left free for marks.
    pub const MAX_LEN: usize = i32::MAX as usize;

    pub fn new(len: usize, numbers: &'a [f64], codes: &'a [i32], widths: [usize; 2]) -> Result<Self> {
        let [n_numeric, n_categorical] = widths;
        ensure(len <= Self::MAX_LEN, "a table can have at most 2,147,483,647 rows")?;
        ensure(
            numbers.len() == len * n_numeric && codes.len() == len * n_categorical,
            "numbers and codes must have an entry for each row and column",
        )?;
        Ok(Self { numbers, codes, len, n_numeric, n_categorical })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn row(&self, position: u32) -> Row<'a> {
        let at = position as usize;
        Row {
            numbers: &self.numbers[at * self.n_numeric..][..self.n_numeric],
            codes: &self.codes[at * self.n_categorical..][..self.n_categorical],
        }
    }

    /// Some adjacent rows, end to end.
    #[inline(always)]
    pub(crate) fn joined(&self, Range { start, end }: Range<usize>) -> Row<'a> {
        Row {
            numbers: &self.numbers[start * self.n_numeric..end * self.n_numeric],
            codes: &self.codes[start * self.n_categorical..end * self.n_categorical],
        }
    }

    /// Load some scattered rows into the cache. Their misses overlap here, which they cannot in a search.
    pub(crate) fn warm(&self, positions: impl Iterator<Item = u32>) {
        let touch = |row: Row| {
            let numbers = row.numbers.iter().step_by(8).chain(row.numbers.last()).fold(0, |bits, x| bits ^ x.to_bits());
            numbers ^ row.codes.first().zip(row.codes.last()).map_or(0, |(a, b)| (a ^ b) as u64)
        };
        std::hint::black_box(positions.fold(0, |bits, position| bits ^ touch(self.row(position))));
    }

    /// One numeric column, as a function of the position that is quick in a tight loop.
    #[inline(always)]
    pub(crate) fn numbers_of(&self, column: usize) -> impl Fn(u32) -> f64 + 'a {
        let (values, width) = (self.numbers.get(column..).unwrap_or(&[]), self.n_numeric);
        move |position| values[position as usize * width]
    }

    #[inline(always)]
    pub(crate) fn codes_of(&self, column: usize) -> impl Fn(u32) -> i32 + 'a {
        let (codes, width) = (self.codes.get(column..).unwrap_or(&[]), self.n_categorical);
        move |position| codes[position as usize * width]
    }

    #[inline(always)]
    pub(crate) fn number(&self, position: u32, column: usize) -> f64 {
        self.numbers[position as usize * self.n_numeric + column]
    }

    #[inline(always)]
    pub(crate) fn code(&self, position: u32, column: usize) -> i32 {
        self.codes[position as usize * self.n_categorical + column]
    }
}

impl Table for Rows<'_> {
    fn n_rows(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn has_values(&self, position: u32) -> bool {
        !self.row(position).is_empty()
    }

    #[inline(always)]
    fn hash(&self, position: u32, hasher: &mut Hasher) {
        let row = self.row(position);
        row.numbers.iter().for_each(|x| hasher.add(x.to_bits()));
        let (pairs, last) = row.codes.as_chunks::<2>();
        pairs.iter().for_each(|&[a, b]| hasher.add(u64::from(a as u32) << 32 | u64::from(b as u32)));
        last.iter().for_each(|&a| hasher.add(u64::from(a as u32)));
    }

    #[inline(always)]
    fn equal(&self, a: u32, b: u32) -> bool {
        let (a, b) = (self.row(a), self.row(b));
        let differing_bits = a.numbers.iter().zip(b.numbers).fold(0, |bits, (x, y)| bits | x.to_bits() ^ y.to_bits());
        differing_bits == 0 && a.codes == b.codes
    }
}
