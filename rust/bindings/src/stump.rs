//! The best split for a decision stump.

use cirus_core::stump::{self, Matrix};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::Positions;
use crate::runner::to_exception;

/// A dense matrix in C order, or a sparse one's values, rows and starts by column.
#[derive(FromPyObject)]
pub enum Cells<'py> {
    Dense(PyReadonlyArray2<'py, f32>),
    Sparse(PyReadonlyArray1<'py, f32>, Positions<'py>, PyReadonlyArray1<'py, i64>),
}

#[pyfunction]
pub fn best_split(
    py: Python,
    cells: Cells,
    labels: Positions,
    weights: PyReadonlyArray1<f64>,
) -> PyResult<Option<(usize, f32, f32)>> {
    let matrix = match &cells {
        Cells::Dense(values) => Matrix::Dense { values: values.as_slice()?, width: values.shape()[1] },
        Cells::Sparse(values, rows, starts) => {
            Matrix::Sparse { values: values.as_slice()?, rows: rows.as_slice()?, starts: starts.as_slice()? }
        }
    };
    let (labels, weights) = (labels.as_slice()?, weights.as_slice()?);
    let split = py.detach(|| stump::best_split(&matrix, labels, weights)).map_err(to_exception)?;
    Ok(split.map(|split| (split.column, split.below, split.above)))
}
