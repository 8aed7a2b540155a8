//! Columns in; codes and packed rows out.

use cirus_core::{encode, ensure};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arrays::{self, Positions, Vector};
use crate::runner::{Runner, to_exception};
use crate::space::Values;

type Columns<'py> = Vec<Vec<Bound<'py, PyAny>>>;
type Factors<'py> = (Vector<'py, i32>, Vector<'py, u32>);

/// Each text column's codes, and the row in which each of its levels first appears.
#[pyfunction]
pub fn factorize_text<'py>(py: Python<'py>, columns: Columns, runner: &Runner) -> PyResult<Vec<Factors<'py>>> {
    let columns = arrays::columns(columns)?;
    let factors = runner.run(py, |job| encode::factorize(&columns, job))?;
    Ok(factors.into_iter().map(|factors| (factors.codes.into_pyarray(py), factors.first.into_pyarray(py))).collect())
}

/// The text of some rows of a column, in rising order.
#[pyfunction]
pub fn texts_at<'py>(py: Python<'py>, chunks: Vec<Bound<PyAny>>, rows: Positions) -> PyResult<Bound<'py, PyList>> {
    let columns = arrays::columns(vec![chunks])?;
    PyList::new(py, encode::texts_at(&columns[0], rows.as_slice()?).map_err(to_exception)?)
}

/// As `factorize_text`, for an array of hashable Python objects, by Python's own equality.
#[pyfunction]
pub fn factorize_objects<'py>(py: Python<'py>, objects: PyReadonlyArray1<Py<PyAny>>) -> PyResult<Factors<'py>> {
    let objects = objects.as_array();
    let known = PyDict::new(py);
    // Cells mostly share a few objects, so the address answers without calling into Python.
    let mut recent = vec![(0, 0); 1024];
    let (mut codes, mut first) = (Vec::with_capacity(objects.len()), Vec::new());
    for (row, object) in objects.iter().enumerate() {
        let address = object.as_ptr() as u64;
        let recent = &mut recent[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize];
        if recent.0 != address {
            let code = match known.get_item(object)? {
                Some(code) => code.extract()?,
                None => {
                    known.set_item(object, first.len())?;
                    first.push(row as u32);
                    first.len() as i32 - 1
                }
            };
            *recent = (address, code);
        }
        codes.push(recent.1);
        if row % 65_536 == 0 {
            py.check_signals()?;
        }
    }
    Ok((codes.into_pyarray(py), first.into_pyarray(py)))
}

type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

/// The rows, and each column's least and greatest value.
#[pyfunction]
pub fn pack_numbers<'py>(
    py: Python<'py>,
    columns: Columns,
    n_rows: usize,
    runner: &Runner,
) -> PyResult<(Matrix<'py, f64>, Vec<f64>, Vec<f64>)> {
    let columns = arrays::columns(columns)?;
    let (rows, (lows, highs)) = runner.run(py, |job| encode::pack_numbers(&columns, n_rows, job))?;
    Ok((rows.into_pyarray(py).reshape([n_rows, columns.len()])?, lows, highs))
}

/// The same in place, for numbers that already lie row by row.
#[pyfunction]
pub fn tidy_numbers(py: Python, mut rows: PyReadwriteArray2<f64>, runner: &Runner) -> PyResult<(Vec<f64>, Vec<f64>)> {
    ensure(rows.is_c_contiguous(), "the rows must be C-contiguous").map_err(to_exception)?;
    let (width, rows) = (rows.shape()[1], rows.as_slice_mut()?);
    runner.run(py, |job| encode::tidy_numbers(rows, width, job))
}

/// The least and greatest value in each column of a matrix that is given flat, row by row.
#[pyfunction]
pub fn dense_ranges(py: Python, values: Values, width: usize, runner: &Runner) -> PyResult<(Vec<f64>, Vec<f64>)> {
    match values {
        Values::Single(values) => {
            values.as_slice().map(|rows| runner.run(py, |job| encode::ranges(rows, width, job)))?
        }
        Values::Double(values) => {
            values.as_slice().map(|rows| runner.run(py, |job| encode::ranges(rows, width, job)))?
        }
    }
}

#[pyfunction]
pub fn pack_codes<'py>(
    py: Python<'py>,
    columns: Columns,
    n_rows: usize,
    runner: &Runner,
) -> PyResult<Matrix<'py, i32>> {
    let columns = arrays::columns(columns)?;
    runner.run(py, |job| encode::pack_codes(&columns, n_rows, job))?.into_pyarray(py).reshape([n_rows, columns.len()])
}
