//! Exact nearest rows and compact sets of mixed, incomplete tables.
//!
//! Data flows one way. [`encode`] turns Arrow columns into [`Rows`], and a [`Metric`] defines the
//! distance between two of them, in float64; [`sparse`] has both for sparse matrices. Either kind is a
//! [`Space`], whose [`Index`] merges equal rows into [`Groups`] and finds each one's nearest in a
//! [`Search`]. [`Nearest`] holds the tie rule. [`sets`], [`arcs`], [`neighbours`] and [`links`] reduce
//! what a search finds, and [`scan`] serves the jobs that need every pair. [`predict`] scores
//! encoded rows with a fitted model.

pub mod arcs;
pub mod draw;
pub mod encode;
mod groups;
mod index;
pub mod links;
mod metric;
mod nearest;
pub mod neighbours;
pub mod predict;
pub mod route;
mod rows;
pub mod scan;
mod search;
pub mod sets;
pub mod simd;
mod space;
pub mod sparse;
mod split;
pub mod synthesis;
#[cfg(test)]
mod testing;
mod ties;
pub mod votes;
mod wavelet;
pub mod work;

pub use groups::{Groups, Merge, NO_GROUP};
pub use metric::{Distance, Form, Metric};
pub use nearest::{Found, Nearest};
pub use rows::{MISSING, Row, Rows, UNMATCHED};
pub use search::{Request, Search};
pub use space::{Index, Space};

/// Why a computation gave no result.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// The arguments do not fit together.
    Invalid(String),
    /// The caller asked the job to stop.
    Stopped,
    OutOfMemory,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Fail with `message` unless `condition` holds.
pub fn ensure(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Invalid(message.to_owned())) }
}
