//! Sparse matrices, which are never made dense.
//!
//! A column that neither row stores adds nothing to their distance. So the sum of terms is what each row would
//! have against a row of zeros, less an *overlap* for each column that both store. The `postings` find those
//! columns, and the `index` measures only the rows that such sums cannot rule out.

mod index;
mod metric;
mod postings;

pub(crate) use index::InvertedIndex;
pub use metric::{Kind, SparseMetric};
pub(crate) use postings::Postings;

use crate::groups::{Hasher, Table};
use crate::simd;
use crate::{Result, Rows, ensure};

/// The stored values of one row, by rising column. NaN is a missing value.
#[derive(Clone, Copy)]
pub struct SparseRow<'a> {
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

impl<'a> SparseRow<'a> {
    pub(crate) const ZEROS: SparseRow<'static> = SparseRow { columns: &[], values: &[] };

    pub(crate) fn entries(self) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.columns.iter().zip(self.values).map(|(&column, &value)| (column as usize, value))
    }
}

/// A borrowed matrix in compressed sparse rows.
#[derive(Clone, Copy)]
pub struct SparseRows<'a> {
    starts: &'a [i64],
    columns: &'a [u32],
    values: &'a [f64],
    /// How many values a row that has none is missing.
    width: usize,
    /// The columns from this one on only restate earlier ones.
    first_coordinate: usize,
}

impl<'a> SparseRows<'a> {
    /// Call [`SparseRows::check`] once on any arrays that are given here.
    pub fn new(starts: &'a [i64], columns: &'a [u32], values: &'a [f64], metric: &SparseMetric) -> Self {
        Self { starts, columns, values, width: metric.width, first_coordinate: metric.first_coordinate }
    }

    pub fn check(&self, metric: &SparseMetric) -> Result<()> {
        let ends = (self.starts.first().copied(), self.starts.last().copied());
        ensure(ends == (Some(0), Some(self.values.len() as i64)) && self.starts.is_sorted(), "the rows are damaged")?;
        ensure(self.len() <= Rows::MAX_LEN, "a table can have at most 2,147,483,647 rows")?;
        ensure(self.columns.len() == self.values.len(), "give a column for each value")?;
        let last = self.columns.iter().max().map(|&column| column as usize);
        ensure(last.is_none_or(|last| last < metric.n_columns()), "the rows do not have the metric's columns")
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn row(&self, position: u32) -> SparseRow<'a> {
        let stored = self.starts[position as usize] as usize..self.starts[position as usize + 1] as usize;
        SparseRow { columns: &self.columns[stored.clone()], values: &self.values[stored] }
    }
}

impl Table for SparseRows<'_> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn has_values(&self, position: u32) -> bool {
        let row = self.row(position);
        let values = &row.values[..row.columns.partition_point(|&column| (column as usize) < self.first_coordinate)];
        values.len() < self.width || values.iter().any(|x| !x.is_nan())
    }

    fn hash(&self, position: u32, hasher: &mut Hasher) {
        for (column, value) in self.row(position).entries() {
            hasher.add(value.to_bits() ^ column as u64);
        }
    }

    fn equal(&self, a: u32, b: u32) -> bool {
        let (a, b) = (self.row(a), self.row(b));
        a.columns == b.columns && a.values.iter().zip(b.values).all(|(x, y)| x.to_bits() == y.to_bits())
    }
}

/// Each column's least and greatest value, with the zeros that are not stored. NaN is left out.
pub fn column_ranges<T: Copy + Into<f64>>(
    n_rows: usize,
    n_columns: usize,
    columns: &[u32],
    values: &[T],
) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut found = vec![(f64::INFINITY, f64::NEG_INFINITY, 0); n_columns];
    for (&column, &value) in columns.iter().zip(values) {
        ensure((column as usize) < n_columns, "a value is past the last column")?;
        let ((low, high, count), x) = (&mut found[column as usize], value.into());
        simd::widen((low, high), (x, x));
        *count += 1;
    }
    let with_zeros = |(low, high, count): (f64, f64, usize)| {
        if count < n_rows { (low.min(0.0), high.max(0.0)) } else { (low, high) }
    };
    Ok(found.into_iter().map(with_zeros).unzip())
}
