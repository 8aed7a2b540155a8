//! The `cirus._core` extension: arrays in and out, errors, interrupts and progress. No algorithm.

mod arcs;
mod arrays;
mod encode;
mod predict;
mod route;
mod runner;
mod search;
mod sets;
mod space;
mod synthesis;

use pyo3::prelude::*;

/// A search makes and frees many small blocks on several threads. The system's allocator hands them
/// back after each call, and faulting them in again costs more than a small table's whole search.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arcs::{arcs_in_block, condense_block, nearest_among, winners};
    #[pymodule_export]
    use crate::encode::{
        dense_ranges, factorize_objects, factorize_text, pack_codes, pack_numbers, texts_at, tidy_numbers,
    };
    #[pymodule_export]
    use crate::predict::{Blend, fill_features, fill_slots};
    #[pymodule_export]
    use crate::route::Router;
    #[pymodule_export]
    use crate::runner::Runner;
    #[pymodule_export]
    use crate::search::{Groups, Index, Search};
    #[pymodule_export]
    use crate::sets::{Components, draw};
    #[pymodule_export]
    use crate::space::{Space, SparseMetric, sparse_ranges};
    #[pymodule_export]
    use crate::synthesis::{interpolate_dense, interpolate_sparse, rules_of_columns, rules_of_dense};

    /// The cores that this process may use, within a cgroup's CPU quota.
    #[pyfunction]
    fn available_cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// The instruction sets that this processor has, best first.
    #[pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        cirus_core::simd::available()
    }

    #[pyfunction]
    fn use_instruction_set(name: &str) -> PyResult<()> {
        cirus_core::simd::choose(name).map_err(crate::runner::to_exception)
    }
}
