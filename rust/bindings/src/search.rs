//! The index, its groups of equal rows, and the arcs that a search gives.

use cirus_core::neighbours::{self, Arcs};
use cirus_core::{NO_GROUP, Queries, Rows, ensure, sets};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Positions, Vector, optional};
use crate::runner::{Runner, to_exception};
use crate::space::Space;

/// Each row's group, each group's first row, and the running count of rows.
type Described<'py> = (Vector<'py, u32>, Vector<'py, u32>, Vector<'py, u32>);

fn describe<'py>(py: Python<'py>, groups: &cirus_core::Groups) -> Described<'py> {
    (groups.of_row.to_pyarray(py), groups.first.to_pyarray(py), groups.before.to_pyarray(py))
}

pub fn to_tuple(py: Python, arcs: Arcs) -> PyResult<Bound<PyTuple>> {
    let [query, neighbour, rows] = [arcs.query, arcs.neighbour, arcs.rows].map(|column| column.into_pyarray(py));
    let [share, value, numeric] = [arcs.share, arcs.value, arcs.numeric].map(|column| column.into_pyarray(py));
    (query, neighbour, rows, share, value, numeric).into_pyobject(py)
}

fn every(rows: &Rows) -> Vec<u32> {
    (0..rows.len() as u32).collect()
}

/// A space's rows, merged and ordered for use as queries.
#[pyclass(frozen, module = "cirus._core")]
pub struct Groups {
    space: Py<Space>,
    groups: cirus_core::Groups,
}

#[pymethods]
impl Groups {
    #[new]
    fn new(py: Python, space: Py<Space>, labels: Option<Positions>, arranged: bool, runner: &Runner) -> PyResult<Self> {
        let (metric, labels) = (&space.get().metric, optional(&labels)?);
        let groups = space.get().with_rows(py, |rows| {
            runner.run(py, |job| match arranged {
                true => cirus_core::Groups::arranged(rows, metric, &every(rows), labels, job),
                false => cirus_core::Groups::new(rows, &every(rows), labels, job),
            })
        })?;
        Ok(Self { space, groups })
    }

    fn describe<'py>(&self, py: Python<'py>) -> Described<'py> {
        describe(py, &self.groups)
    }
}

#[pyclass(frozen, module = "cirus._core")]
pub struct Index {
    space: Py<Space>,
    index: cirus_core::Index,
}

impl Index {
    fn with_queries<T>(
        &self,
        py: Python,
        others: Option<&Groups>,
        template: Queries,
        task: impl FnOnce(&Rows, &Queries) -> PyResult<T>,
    ) -> PyResult<T> {
        self.space.get().with_rows(py, |rows| match others {
            None => task(rows, &template),
            Some(others) => others.space.get().with_rows(py, |other_rows| {
                task(rows, &Queries { others: Some((other_rows, &others.groups)), ..template })
            }),
        })
    }
}

#[pymethods]
impl Index {
    #[new]
    fn new(py: Python, space: Py<Space>, labels: Option<Positions>, runner: &Runner) -> PyResult<Self> {
        let (metric, labels) = (&space.get().metric, optional(&labels)?);
        let index = space.get().with_rows(py, |rows| {
            runner.run(py, |job| cirus_core::Index::new(rows, metric, &every(rows), labels, job))
        })?;
        Ok(Self { space, index })
    }

    fn describe<'py>(&self, py: Python<'py>) -> Described<'py> {
        describe(py, &self.index.groups)
    }

    /// The arcs of some of the groups `only`, and the groups that did not fit in the budget.
    fn arcs<'py>(
        &self,
        others: Option<&Groups>,
        only: Positions<'py>,
        k: usize,
        limits: PyReadonlyArray1<f64>,
        budget: usize,
        runner: &Runner,
    ) -> PyResult<(Bound<'py, PyTuple>, Vector<'py, u32>)> {
        let py = only.py();
        let template = Queries { others: None, only: Some(only.as_slice()?), k, limits: limits.as_slice()? };
        let (arcs, left) = self.with_queries(py, others, template, |rows, queries| {
            runner.run(py, |job| neighbours::arcs(&self.index, rows, queries, budget, job))
        })?;
        Ok((to_tuple(py, arcs)?, left.into_pyarray(py)))
    }

    fn list(
        &self,
        py: Python,
        others: Option<&Groups>,
        mut values: PyReadwriteArray2<f64>,
        mut positions: PyReadwriteArray2<i64>,
        runner: &Runner,
    ) -> PyResult<()> {
        let template = Queries { others: None, only: None, k: values.shape()[1], limits: &[f64::INFINITY] };
        let (values, positions) = (values.as_slice_mut()?, positions.as_slice_mut()?);
        self.with_queries(py, others, template, |rows, queries| {
            runner.run(py, |job| neighbours::list(&self.index, rows, queries, values, positions, job))
        })
    }
}

#[pyfunction]
pub fn arcs_in_block<'py>(
    py: Python<'py>,
    values: PyReadonlyArray2<f64>,
    k: usize,
    limit: f64,
    runner: &Runner,
) -> PyResult<Bound<'py, PyTuple>> {
    ensure(values.is_c_contiguous(), "a block must be C-contiguous").map_err(to_exception)?;
    let (width, values) = (values.shape()[1], values.as_slice()?);
    to_tuple(py, runner.run(py, |job| neighbours::arcs_in_block(values, width, k, limit, job))?)
}

/// Connected components, for arcs that were found outside one index.
#[pyclass(frozen, module = "cirus._core")]
pub struct Components(sets::Components);

impl Components {
    fn check(&self, mut members: impl Iterator<Item = u32>) -> PyResult<()> {
        ensure(members.all(|member| (member as usize) < self.0.len()), "no such member").map_err(to_exception)
    }
}

#[pymethods]
impl Components {
    #[new]
    fn new(size: u32) -> Self {
        Self(sets::Components::new(size as usize))
    }

    fn join(&self, py: Python, a: Positions, b: Positions) -> PyResult<()> {
        let (a, b) = (a.as_slice()?, b.as_slice()?);
        self.check(a.iter().chain(b).copied())?;
        py.detach(|| a.iter().zip(b).for_each(|(&a, &b)| self.0.join(a, b)));
        Ok(())
    }

    fn number<'py>(&self, py: Python<'py>, members: Positions) -> PyResult<Vector<'py, u32>> {
        let members = members.as_slice()?;
        self.check(members.iter().copied().filter(|&member| member != NO_GROUP))?;
        Ok(py.detach(|| self.0.number(members.iter().copied())).into_pyarray(py))
    }
}
