//! Encoded rows under a metric, and what needs no lasting index.

use cirus_core::condense::condense;
use cirus_core::{Form, Metric, Rows, ensure, scan, sets};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Positions, Vector};
use crate::runner::{Runner, to_exception};

#[pyclass(frozen, module = "cirus._core")]
pub struct Space {
    numbers: Py<PyArray2<f64>>,
    codes: Py<PyArray2<i32>>,
    pub metric: Metric,
}

impl Space {
    /// Borrow the rows for the length of `task`.
    pub fn with_rows<T>(&self, py: Python, task: impl FnOnce(&Rows) -> PyResult<T>) -> PyResult<T> {
        let (numbers, codes) = (self.numbers.bind(py).try_readonly()?, self.codes.bind(py).try_readonly()?);
        if !(numbers.is_c_contiguous() && codes.is_c_contiguous()) {
            return Err(PyValueError::new_err("encoded rows must be C-contiguous"));
        }
        let widths = [numbers.shape()[1], codes.shape()[1]];
        task(&Rows::new(numbers.shape()[0], numbers.as_slice()?, codes.as_slice()?, widths).map_err(to_exception)?)
    }

    fn with_both<T>(&self, py: Python, queries: &Self, task: impl FnOnce(&Rows, &Rows) -> PyResult<T>) -> PyResult<T> {
        self.with_rows(py, |rows| queries.with_rows(py, |queries| task(rows, queries)))
    }
}

#[pymethods]
impl Space {
    #[new]
    fn new(
        numbers: Py<PyArray2<f64>>,
        codes: Py<PyArray2<i32>>,
        mean: bool,
        numeric: Vec<[f64; 3]>,
        categorical: Vec<f64>,
        measured: usize,
    ) -> PyResult<Self> {
        let form = if mean { Form::Mean } else { Form::Squares };
        Ok(Self { numbers, codes, metric: Metric::new(form, &numeric, &categorical, measured).map_err(to_exception)? })
    }

    fn compact_sets<'py>(
        &self,
        py: Python<'py>,
        parts: Vec<Positions>,
        limit: f64,
        runner: &Runner,
    ) -> PyResult<Vec<Vector<'py, u32>>> {
        let parts = parts.iter().map(|part| part.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let sets = self.with_rows(py, |rows| {
            runner.run(py, |job| sets::compact_sets_within(rows, &self.metric, &parts, limit, job))
        })?;
        Ok(sets.into_iter().map(|sets| sets.into_pyarray(py)).collect())
    }

    fn matrix(
        &self,
        py: Python,
        queries: &Self,
        finished: bool,
        mut out: PyReadwriteArray2<f64>,
        runner: &Runner,
    ) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        self.with_both(py, queries, |rows, queries| {
            runner.run(py, |job| scan::matrix(&self.metric, rows, queries, finished, out, job))
        })
    }

    fn similarities(
        &self,
        py: Python,
        classes: Vec<(Positions, PyReadonlyArray1<f64>)>,
        queries: &Self,
        mut out: PyReadwriteArray2<f64>,
        runner: &Runner,
    ) -> PyResult<()> {
        let classes = classes.iter().map(|(positions, counts)| Ok((positions.as_slice()?, counts.as_slice()?)));
        let (classes, out) = (classes.collect::<PyResult<Vec<_>>>()?, out.as_slice_mut()?);
        self.with_both(py, queries, |rows, queries| {
            runner.run(py, |job| scan::similarities(&self.metric, rows, &classes, queries, out, job))
        })
    }

    /// Hart's rule on a store of the first rows, and the rest as candidates.
    fn condense<'py>(
        &self,
        sizes: Positions<'py>,
        labels: Positions,
        k: usize,
        runner: &Runner,
    ) -> PyResult<Vector<'py, u32>> {
        let (py, sizes, labels) = (sizes.py(), sizes.as_slice()?, labels.as_slice()?);
        let added = self.with_rows(py, |rows| {
            runner.run(py, |job| {
                ensure(labels.len() == rows.len(), "there must be a label for each row")?;
                condense(sizes, labels, k, |a, b| self.metric.between(rows.row(a), rows.row(b)), job)
            })
        })?;
        Ok(added.into_pyarray(py))
    }

    fn farthest(
        &self,
        py: Python,
        positions: Positions,
        queries: &Self,
        mut out: PyReadwriteArray2<f64>,
        runner: &Runner,
    ) -> PyResult<()> {
        let (positions, out) = (positions.as_slice()?, out.as_slice_mut()?);
        self.with_both(py, queries, |rows, queries| {
            runner.run(py, |job| scan::farthest(&self.metric, rows, positions, queries, out, job))
        })
    }
}
