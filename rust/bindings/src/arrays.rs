//! Arrays across the boundary, without copies.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{ArrayRef, make_array};
use cirus_core::encode::Column;
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Positions<'py> = PyReadonlyArray1<'py, u32>;

pub fn optional<'a, T: Element>(array: &'a Option<PyReadonlyArray1<T>>) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

/// Columns, each given as a list of Arrow chunks.
pub fn columns(columns: Vec<Vec<Bound<PyAny>>>) -> PyResult<Vec<Column>> {
    columns.iter().map(|chunks| chunks.iter().map(chunk).collect()).collect()
}

fn chunk(chunk: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
        chunk.call_method0(intern!(chunk.py(), "__arrow_c_array__"))?.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    // SAFETY: by the Arrow PyCapsule protocol, capsules of these names hold these structs, and both
    // outlive this call. `from_raw` moves the array out and leaves a released one behind.
    let data = unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) };
    Ok(make_array(data.map_err(|error| PyValueError::new_err(error.to_string()))?))
}
