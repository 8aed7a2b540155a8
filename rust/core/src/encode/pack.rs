//! Transposes columns into rows, a block at a time so that the writes stay in the cache.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_schema::DataType;
use fearless_simd::dispatch;

use super::Column;
use crate::work::Job;
use crate::{Error, MISSING, Result, ensure, simd};

const BLOCK_BYTES: usize = 16 << 10;
const BLOCKS_IN_A_TASK: usize = 4;

fn block_rows<T>(width: usize) -> usize {
    (BLOCK_BYTES / (width * size_of::<T>())).max(256)
}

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
    for (place, &x) in chunk.values()[rows.clone()].iter().enumerate() {
        out[place * width] = convert(x);
    }
    if let Some(nulls) = chunk.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.slice(rows.start, rows.len()).inner()).set_indices().for_each(|place| out[place * width] = missing);
    }
}

/// A type that columns are packed as.
trait Cell: Copy + Default + Send {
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

/// The columns row by row. Each finished block is passed to `inspect`, with its task's state.
fn pack<T: Cell, S: Send + Sync + Clone>(
    columns: &[Column],
    n_rows: usize,
    state: &S,
    inspect: impl Fn(&mut S, &mut [T]) + Sync,
    job: &Job,
) -> Result<(Vec<T>, Vec<S>)> {
    let width = columns.len();
    let end = |end: &mut usize, chunk: &arrow_array::ArrayRef| {
        *end += chunk.len();
        Some(*end)
    };
    let ends: Vec<Vec<usize>> = columns.iter().map(|chunks| chunks.iter().scan(0, end).collect()).collect();
    ensure(ends.iter().all(|ends| *ends.last().unwrap_or(&0) == n_rows), "the columns differ in length")?;
    let (len, mut out) = (n_rows * width, Vec::new());
    if len == 0 {
        return Ok((out, Vec::new()));
    }
    out.try_reserve_exact(len).map_err(|_| Error::OutOfMemory)?;
    let block_rows = block_rows::<T>(width);
    let tasks = out.spare_capacity_mut()[..len].chunks_mut(block_rows * BLOCKS_IN_A_TASK * width);
    let states = job.map(tasks.enumerate(), |(task, out)| {
        let (mut state, mut scratch) = (state.clone(), vec![T::default(); out.len().min(block_rows * width)]);
        for (number, out) in out.chunks_mut(block_rows * width).enumerate() {
            let (block, start) = (&mut scratch[..out.len()], (task * BLOCKS_IN_A_TASK + number) * block_rows);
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
            out.iter_mut().zip(block).for_each(|(out, cell)| _ = out.write(*cell));
        }
        Ok(state)
    })?;
    // SAFETY: the tasks cover the first `len` cells, and each has written all of its own. Zeroing
    // them first would take one thread as long as the packing takes them all.
    unsafe { out.set_len(len) };
    Ok((out, states))
}

/// Each column's least value, and each one's greatest.
pub type Ranges = (Vec<f64>, Vec<f64>);

/// Pack numeric columns, with NaN for null.
pub fn pack_numbers(columns: &[Column], n_rows: usize, job: &Job) -> Result<(Vec<f64>, Ranges)> {
    let (rows, found) = pack(columns, n_rows, &empty_ranges(columns.len()), tidy, job)?;
    Ok((rows, widest(columns.len(), &found)))
}

/// Make numbers that already lie row by row what [`pack_numbers`] would have given.
pub fn tidy_numbers(rows: &mut [f64], width: usize, job: &Job) -> Result<Ranges> {
    ensure(width > 0 && rows.len().is_multiple_of(width), "the rows must be whole")?;
    let found = job.map(rows.chunks_mut(block_rows::<f64>(width) * BLOCKS_IN_A_TASK * width), |block| {
        let mut ranges = empty_ranges(width);
        tidy(&mut ranges, block);
        Ok(ranges)
    })?;
    Ok(widest(width, &found))
}

/// The ranges of numbers that lie row by row, without changing or copying them.
pub fn ranges<T: Copy + Sync + Into<f64>>(rows: &[T], width: usize, job: &Job) -> Result<Ranges> {
    ensure(width > 0 && rows.len().is_multiple_of(width), "the rows must be whole")?;
    let found = job.map(rows.chunks(width * (1 + (1 << 17) / width)), |block| {
        let mut ranges = empty_ranges(width);
        widen_by_block((&mut ranges.0, &mut ranges.1), width, block);
        Ok(ranges)
    })?;
    Ok(widest(width, &found))
}

#[inline(always)]
fn widen_by_rows<T: Copy + Into<f64>>(lows: &mut [f64], highs: &mut [f64], rows: &[T]) {
    for row in rows.chunks(lows.len()) {
        for ((&x, low), high) in row.iter().zip(lows.iter_mut()).zip(highs.iter_mut()) {
            let x: f64 = x.into();
            simd::widen((low, high), (x, x));
        }
    }
}

/// Leave one NaN and one zero in a block, so that equal rows have equal bits, and widen the ranges to it.
fn tidy((lows, highs): &mut Ranges, block: &mut [f64]) {
    let width = lows.len();
    dispatch!(simd::level(), _ => for x in block.iter_mut() {
        *x = if x.is_nan() { f64::NAN } else { *x + 0.0 };
    });
    widen_by_block((lows, highs), width, block);
}

fn widen_by_block<T: Copy + Into<f64>>((lows, highs): (&mut [f64], &mut [f64]), width: usize, block: &[T]) {
    // Several rows at a time, so that even a narrow table fills the vectors.
    let (mut least, mut greatest) = empty_ranges(width * (64 / width).max(1));
    dispatch!(simd::level(), _ => widen_by_rows(&mut least, &mut greatest, block));
    least.chunks(width).zip(greatest.chunks(width)).for_each(|found| widen((lows, highs), found));
}

fn empty_ranges(width: usize) -> Ranges {
    (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width])
}

fn widest(width: usize, found: &[Ranges]) -> Ranges {
    let mut ranges = empty_ranges(width);
    found.iter().for_each(|(lows, highs)| widen((&mut ranges.0, &mut ranges.1), (lows, highs)));
    ranges
}

fn widen(ranges: (&mut [f64], &mut [f64]), by: (&[f64], &[f64])) {
    ranges.0.iter_mut().zip(by.0).for_each(|(all, &low)| *all = all.min(low));
    ranges.1.iter_mut().zip(by.1).for_each(|(all, &high)| *all = all.max(high));
}

/// Pack columns of integer codes, with [`MISSING`] for null.
pub fn pack_codes(columns: &[Column], n_rows: usize, job: &Job) -> Result<Vec<i32>> {
    Ok(pack(columns, n_rows, &(), |(), _| (), job)?.0)
}
