//! The one threshold that parts weighted classes best, by Gini's impurity.
//!
//! Boosting asks this in every round. Only the values that are not zero are sorted, with a sort that suits ties.

use std::hint::select_unpredictable;

use crate::simd::ones;
use crate::{Result, ensure};

/// scikit-learn's trees put no threshold between values that are this close.
const LEAST_GAP: f32 = 1e-7;
/// Stands for all the rows whose value is zero.
const ZEROS: u32 = u32::MAX;
/// Columns that are read together, because a dense row has that many in a cache line.
const AT_ONCE: usize = 16;

pub enum Matrix<'a> {
    /// Row by row.
    Dense { values: &'a [f32], width: usize },
    /// Column by column.
    Sparse { values: &'a [f32], rows: &'a [u32], starts: &'a [i64] },
}

impl Matrix<'_> {
    fn width(&self) -> usize {
        match *self {
            Self::Dense { width, .. } => width,
            Self::Sparse { starts, .. } => starts.len() - 1,
        }
    }

    fn fits(&self, n_rows: usize) -> bool {
        match *self {
            Self::Dense { values, width } => values.len() == n_rows * width,
            Self::Sparse { values, rows, starts } => {
                let spans = starts.first() == Some(&0) && starts.last() == Some(&(values.len() as i64));
                spans
                    && starts.is_sorted()
                    && rows.len() == values.len()
                    && rows.iter().all(|&row| (row as usize) < n_rows)
            }
        }
    }

    /// Replace each of `columns`, from the `first`, with its values that are not zero and their rows.
    fn read(&self, first: usize, columns: &mut [Vec<(Ordered, u32)>]) {
        columns.iter_mut().for_each(Vec::clear);
        match *self {
            Self::Dense { values, width } => {
                for (values, row) in values.chunks(width).zip(0..) {
                    let values = &values[first..width.min(first + AT_ONCE)];
                    // One branch for each value that is kept, rather than one for each that is not.
                    let kept = (0..).zip(values).fold(0u32, |bits, (at, &value)| bits | u32::from(value != 0.0) << at);
                    ones(kept.into()).for_each(|at| columns[at].push((Ordered::new(values[at]), row)));
                }
            }
            Self::Sparse { values, rows, starts } => {
                for (cells, span) in columns.iter_mut().zip(starts[first..].windows(2)) {
                    let stored = (span[0] as usize..span[1] as usize).map(|at| (values[at], rows[at]));
                    cells.extend(stored.filter(|cell| cell.0 != 0.0).map(|(value, row)| (Ordered::new(value), row)));
                }
            }
        }
    }
}

/// A threshold between two neighbouring values of a column.
#[derive(Clone, Copy)]
pub struct Split {
    pub column: usize,
    pub below: f32,
    pub above: f32,
}

/// The first of the best splits, or nothing if no column has two values or any value is missing.
pub fn best_split(matrix: &Matrix, labels: &[u32], weights: &[f64]) -> Result<Option<Split>> {
    ensure(labels.len() == weights.len() && matrix.fits(labels.len()), "give a label and a weight for each row")?;
    let mut totals = vec![0.0; labels.iter().max().map_or(0, |&label| label as usize + 1)];
    labels.iter().zip(weights).for_each(|(&label, weight)| totals[label as usize] += weight);
    let (mut best, mut best_purity) = (None, f64::NEG_INFINITY);
    let (mut columns, mut zeros, mut left) = (vec![Vec::new(); AT_ONCE], totals.clone(), totals.clone());
    for column in 0..matrix.width() {
        if column % AT_ONCE == 0 {
            matrix.read(column, &mut columns);
        }
        let cells = &mut columns[column % AT_ONCE];
        if cells.len() < labels.len() {
            zeros.copy_from_slice(&totals);
            cells.iter().for_each(|&(_, row)| zeros[labels[row as usize] as usize] -= weights[row as usize]);
            cells.push((Ordered::new(0.0), ZEROS));
        }
        cells.sort_unstable_by_key(|cell| cell.0);
        if cells.last().is_some_and(|cell| cell.0.value().is_nan()) {
            return Ok(None);
        }
        left.fill(0.0);
        for (&(below, row), &(above, _)) in cells.iter().zip(cells.iter().skip(1)) {
            match row {
                ZEROS => left.iter_mut().zip(&zeros).for_each(|(left, zeros)| *left += zeros.max(0.0)),
                row => left[labels[row as usize] as usize] += weights[row as usize],
            }
            let (below, above) = (below.value(), above.value());
            if above > below + LEAST_GAP {
                let right = totals.iter().zip(&left).map(|(total, left)| (total - left).max(0.0));
                let both = purity(left.iter().copied()) + purity(right);
                if both > best_purity {
                    (best, best_purity) = (Some(Split { column, below, above }), both);
                }
            }
        }
    }
    Ok(best)
}

/// An integer that sorts as a value does, and far sooner. NaN comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ordered(u32);

impl Ordered {
    const SIGN: u32 = 1 << 31;

    fn new(value: f32) -> Self {
        Self(select_unpredictable(value < 0.0, !value.to_bits(), value.to_bits() | Self::SIGN))
    }

    fn value(self) -> f32 {
        f32::from_bits(select_unpredictable(self.0 < Self::SIGN, !self.0, self.0 ^ Self::SIGN))
    }
}

/// One side's weight, less its weighted impurity.
fn purity(classes: impl Iterator<Item = f64>) -> f64 {
    let (sum, squares) = classes.fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    squares / sum.max(f64::MIN_POSITIVE)
}
