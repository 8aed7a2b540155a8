//! The loops that cannot be written as array operations.

use cirus_core::condense::condense;
use cirus_core::{Distance, ensure};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Positions, Vector};
use crate::runner::Runner;

#[pyfunction]
pub fn draw<'py>(
    sets: Positions<'py>,
    uniforms: PyReadonlyArray1<f64>,
    replacement: bool,
    runner: &Runner,
) -> PyResult<Vector<'py, u32>> {
    let (py, sets, (pairs, _)) = (sets.py(), sets.as_slice()?, uniforms.as_slice()?.as_chunks());
    Ok(runner.run(py, |job| cirus_core::draw::draw(sets, pairs, replacement, job))?.into_pyarray(py))
}

/// Hart's rule on the values from each candidate to the store's rows and then the candidates.
#[pyfunction]
pub fn condense_block<'py>(
    values: PyReadonlyArray2<f64>,
    sizes: Positions<'py>,
    labels: Positions,
    k: usize,
    runner: &Runner,
) -> PyResult<Vector<'py, u32>> {
    let (py, values, sizes, labels) = (sizes.py(), values.as_array(), sizes.as_slice()?, labels.as_slice()?);
    let added = runner.run(py, |job| {
        ensure(
            values.ncols() == labels.len() && values.nrows() + sizes.len() == labels.len(),
            "the block has the wrong shape",
        )?;
        condense(sizes, labels, k, |a, b| Distance::foreign(values[[a as usize - sizes.len(), b as usize]]), job)
    })?;
    Ok(added.into_pyarray(py))
}
