//! From Arrow columns to rows of numbers and codes.

mod pack;
mod text;

pub use pack::{pack_codes, pack_numbers, ranges, tidy_numbers};
pub use text::{Factors, factorize, texts_at};

/// The chunks of one column.
pub type Column = Vec<arrow_array::ArrayRef>;
