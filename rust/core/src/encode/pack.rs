//! Transposes columns into rows, a block at a time so that the writes stay in the cache.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_schema::DataType;

use super::Column;
use crate::work::Job;
use crate::{Error, MISSING, Result, ensure};

const BLOCK_BYTES: usize = 24 << 10;
const BLOCKS_IN_A_TASK: usize = 8;

/// Copy some rows of a chunk to every `width`-th cell of `out`.
#[inline(always)]
fn copy<P: ArrowPrimitiveType, T: Copy>(
    chunk: &dyn Array,
    rows: Range<usize>,
    out: &mut [T],
    width: usize,
    missing: T,
    convert: impl Fn(P::Native) -> T,
) {
    let chunk = chunk.as_primitive::<P>();
    let cells = out.chunks_mut(width).zip(&chunk.values()[rows.clone()]);
    match chunk.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => cells.for_each(|(cell, &x)| cell[0] = convert(x)),
        Some(nulls) => cells.zip(rows).for_each(|((cell, &x), row)| {
            cell[0] = std::hint::select_unpredictable(nulls.is_valid(row), convert(x), missing)
        }),
    }
}

/// A type that columns are packed as.
trait Cell: Copy + Send {
    fn copy(chunk: &dyn Array, rows: Range<usize>, out: &mut [Self], width: usize) -> Result<()>;
}

macro_rules! cell {
    ($cell:ty, $missing:expr, $($name:ident => $arrow:ty),*) => {
        impl Cell for $cell {
            fn copy(chunk: &dyn Array, rows: Range<usize>, out: &mut [Self], width: usize) -> Result<()> {
                match chunk.data_type() {
                    $(DataType::$name => copy::<$arrow, _>(chunk, rows, out, width, $missing, |x| x as $cell),)*
                    DataType::Int8 => copy::<Int8Type, _>(chunk, rows, out, width, $missing, Self::from),
                    DataType::Int16 => copy::<Int16Type, _>(chunk, rows, out, width, $missing, Self::from),
                    DataType::Int32 => copy::<Int32Type, _>(chunk, rows, out, width, $missing, Self::from),
                    DataType::UInt8 => copy::<UInt8Type, _>(chunk, rows, out, width, $missing, Self::from),
                    DataType::UInt16 => copy::<UInt16Type, _>(chunk, rows, out, width, $missing, Self::from),
                    DataType::Int64 => copy::<Int64Type, _>(chunk, rows, out, width, $missing, |x| x as $cell),
                    DataType::UInt32 => copy::<UInt32Type, _>(chunk, rows, out, width, $missing, |x| x as $cell),
                    DataType::UInt64 => copy::<UInt64Type, _>(chunk, rows, out, width, $missing, |x| x as $cell),
                    other => return Err(Error::Invalid(format!("cannot encode a column of {other}"))),
                }
                Ok(())
            }
        }
    };
}

cell!(f64, f64::NAN, Float32 => Float32Type, Float64 => Float64Type);
cell!(i32, MISSING,);

/// Fill `out` row by row, passing each finished block to `inspect` with its task's state.
fn pack<T: Cell, S: Send + Sync + Clone>(
    columns: &[Column],
    out: &mut [T],
    state: &S,
    inspect: impl Fn(&mut S, &mut [T]) + Sync,
    job: &Job,
) -> Result<Vec<S>> {
    let width = columns.len();
    let end = |end: &mut usize, chunk: &arrow_array::ArrayRef| {
        *end += chunk.len();
        Some(*end)
    };
    let ends: Vec<Vec<usize>> = columns.iter().map(|chunks| chunks.iter().scan(0, end).collect()).collect();
    ensure(ends.iter().all(|ends| ends.last().unwrap_or(&0) * width == out.len()), "the columns must fill the output")?;
    if out.is_empty() {
        return Ok(Vec::new());
    }
    let block_rows = (BLOCK_BYTES / (width * size_of::<T>())).max(128);
    job.map(out.chunks_mut(block_rows * BLOCKS_IN_A_TASK * width).enumerate(), |(task, out)| {
        let mut state = state.clone();
        for (number, block) in out.chunks_mut(block_rows * width).enumerate() {
            let start = (task * BLOCKS_IN_A_TASK + number) * block_rows;
            let stop = start + block.len() / width;
            for (column, (chunks, ends)) in columns.iter().zip(&ends).enumerate() {
                let mut row = start;
                while row < stop {
                    let chunk = ends.partition_point(|&end| end <= row);
                    let (offset, end) = (ends[chunk] - chunks[chunk].len(), ends[chunk].min(stop));
                    T::copy(
                        &chunks[chunk],
                        row - offset..end - offset,
                        &mut block[(row - start) * width + column..],
                        width,
                    )?;
                    row = end;
                }
            }
            inspect(&mut state, block);
        }
        Ok(state)
    })
}

/// Pack numeric columns, with NaN for null. Returns each column's least and greatest value.
pub fn pack_numbers(columns: &[Column], out: &mut [f64], job: &Job) -> Result<(Vec<f64>, Vec<f64>)> {
    let width = columns.len();
    let mut range = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
    let inspect = |(lows, highs): &mut (Vec<f64>, Vec<f64>), block: &mut [f64]| {
        for row in block.chunks_mut(width) {
            for ((x, low), high) in row.iter_mut().zip(lows.iter_mut()).zip(highs.iter_mut()) {
                // One NaN and one zero, so that equal rows have equal bits.
                *x = if x.is_nan() { f64::NAN } else { *x + 0.0 };
                *low = if *x < *low { *x } else { *low };
                *high = if *x > *high { *x } else { *high };
            }
        }
    };
    for (lows, highs) in pack(columns, out, &range, inspect, job)? {
        range.0.iter_mut().zip(lows).for_each(|(all, low)| *all = all.min(low));
        range.1.iter_mut().zip(highs).for_each(|(all, high)| *all = all.max(high));
    }
    Ok(range)
}

/// Pack columns of integer codes, with [`MISSING`] for null.
pub fn pack_codes(columns: &[Column], out: &mut [i32], job: &Job) -> Result<()> {
    pack(columns, out, &(), |(), _| (), job).map(drop)
}
