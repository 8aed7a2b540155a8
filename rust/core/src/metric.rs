//! The distance between two rows, in float64. Every result is decided by these terms.
//!
//! Nothing here may fuse a multiplication with an addition: that would give different bits on
//! different instruction sets.

use crate::{MISSING, Result, Row, Rows, ensure};

/// How the columns' terms combine.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    /// A sum of squares, in which a missing value has a fixed cost: HEOM and HVDM.
    Squares,
    /// A mean of absolute values over the columns that both rows have: Gower.
    Mean,
}

impl Form {
    /// The distance as users see it.
    #[inline(always)]
    pub(crate) fn finish(self, value: f64) -> f64 {
        if self == Self::Squares { value.sqrt() } else { value }
    }
}

/// A distance before its square root, if the form has one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distance {
    pub value: f64,
    /// The part of `value` that comes from differences between numbers, and so carries rounding.
    pub numeric: f64,
}

/// The constants of one numeric column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numeric {
    pub scale: f64,
    pub weight: f64,
    /// What a missing value adds under [`Form::Squares`].
    pub missing: f64,
}

impl Numeric {
    /// The term of two values, NaN if either is missing. Subtracting first keeps ties.
    #[inline(always)]
    pub fn term(&self, form: Form, a: f64, b: f64) -> f64 {
        let delta = (a - b) * self.scale;
        self.weight * if form == Form::Squares { delta * delta } else { delta.abs() }
    }
}

/// Whether two codes differ. A missing or unmatched level differs from everything.
#[inline(always)]
pub(crate) fn differ(a: i32, b: i32) -> bool {
    (a != b) | (a < 0)
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub(crate) form: Form,
    pub(crate) numeric: Vec<Numeric>,
    /// The weight of each categorical column.
    pub(crate) categorical: Vec<f64>,
    /// How many numeric columns are real numbers. The rest are coordinates that stand for levels.
    measured: usize,
    /// The weight that all categorical columns share, if they do.
    pub(crate) shared_weight: Option<f64>,
}

impl Metric {
    /// `numeric` gives each numeric column's scale, weight and cost of a missing value.
    pub fn new(form: Form, numeric: &[[f64; 3]], categorical: &[f64], measured: usize) -> Result<Self> {
        let mut constants = numeric.iter().flatten().chain(categorical);
        ensure(constants.all(|x| x.is_finite() && *x >= 0.0), "scales and weights must be finite and not negative")?;
        ensure(measured <= numeric.len(), "more measured columns than numeric ones")?;
        let first = categorical.first().copied().unwrap_or(1.0);
        Ok(Self {
            form,
            numeric: numeric.iter().map(|&[scale, weight, missing]| Numeric { scale, weight, missing }).collect(),
            categorical: categorical.to_vec(),
            measured,
            shared_weight: categorical.iter().all(|&weight| weight == first).then_some(first),
        })
    }

    pub(crate) fn check(&self, rows: &Rows) -> Result<()> {
        ensure(
            rows.n_numeric == self.numeric.len() && rows.n_categorical == self.categorical.len(),
            "the rows do not have the metric's columns",
        )
    }

    /// What a row's own missing and unmatched values add to every sum of squares, and the weight of
    /// the columns that it has, which no mean can divide by more than.
    pub(crate) fn absent_and_present(&self, row: Row) -> (f64, f64) {
        let (mut absent, mut present) = (0.0, 0.0);
        for (column, x) in self.numeric.iter().zip(row.numbers) {
            if x.is_nan() { absent += column.missing } else { present += column.weight }
        }
        for (weight, &code) in self.categorical.iter().zip(row.codes) {
            absent += if code < 0 { *weight } else { 0.0 };
            present += if code == MISSING { 0.0 } else { *weight };
        }
        (absent, present)
    }

    /// A value so far above underflow that no term's loss to it could show beside this.
    pub(crate) fn least_precise_value(&self) -> f64 {
        1e-250 * self.numeric.iter().map(|column| column.weight).fold(1.0, f64::max)
    }

    #[inline(always)]
    pub fn between(&self, a: Row, b: Row) -> Distance {
        match self.form {
            Form::Squares => self.sum_of_squares(a, b),
            Form::Mean => self.mean(a, b),
        }
    }

    #[inline(always)]
    fn sum_of_squares(&self, a: Row, b: Row) -> Distance {
        let sum = |columns: &[Numeric], xs: &[f64], ys: &[f64]| {
            let (mut present, mut absent) = (0.0, 0.0);
            for ((column, &x), &y) in columns.iter().zip(xs).zip(ys) {
                let term = column.term(Form::Squares, x, y);
                // Adding zero changes nothing, and spares a branch that could not be predicted.
                let is_missing = u64::from(term.is_nan()).wrapping_neg();
                absent += f64::from_bits(column.missing.to_bits() & is_missing);
                present += f64::from_bits(term.to_bits() & !is_missing);
            }
            (present, absent)
        };
        let cut = self.measured;
        let (numeric, mut rest) = sum(&self.numeric[..cut], a.numbers, b.numbers);
        if cut < self.numeric.len() {
            let (present, absent) = sum(&self.numeric[cut..], &a.numbers[cut..], &b.numbers[cut..]);
            rest += present + absent;
        }
        let mismatches = a.codes.iter().zip(b.codes).map(|(&x, &y)| u32::from(differ(x, y)));
        rest += match self.shared_weight {
            Some(weight) => weight * f64::from(mismatches.sum::<u32>()),
            None => mismatches.zip(&self.categorical).map(|(m, weight)| f64::from(m) * weight).sum(),
        };
        Distance { value: numeric + rest, numeric }
    }

    #[inline(always)]
    fn mean(&self, a: Row, b: Row) -> Distance {
        let (mut numeric, mut rest, mut shared) = (0.0, 0.0, 0.0);
        for ((column, &x), &y) in self.numeric.iter().zip(a.numbers).zip(b.numbers) {
            let term = column.term(Form::Mean, x, y);
            if !term.is_nan() {
                numeric += term;
                shared += column.weight;
            }
        }
        for ((&weight, &x), &y) in self.categorical.iter().zip(a.codes).zip(b.codes) {
            let weight = if x == MISSING || y == MISSING { 0.0 } else { weight };
            rest += f64::from(u8::from(differ(x, y))) * weight;
            shared += weight;
        }
        if shared == 0.0 {
            return Distance { value: 1.0, numeric: 0.0 };
        }
        Distance { value: (numeric + rest) / shared, numeric: numeric / shared }
    }
}
