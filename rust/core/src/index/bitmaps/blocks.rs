//! Groups in blocks of 256: for each level a bitmap of the groups that lack it, and the numbers in strips.

use fearless_simd::{Simd, dispatch, prelude::*, u8x64};

use crate::index::levels::{ABSENT, LevelTerm, STRAY};
use crate::index::sketch::{FAR, Sketch};
use crate::index::tree::{Lanes, STRIP};
use crate::simd::least;
use crate::work::{Job, pieces};
use crate::{Result, Rows, simd};

/// The groups in a block, and the blocks in a summary.
pub const BLOCK: usize = 256;
pub const STRIPS: usize = BLOCK / STRIP;

/// A word for each strip.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(32))]
pub struct Bitmap(pub [u16; STRIPS]);

impl Bitmap {
    const FULL: Self = Self([u16::MAX; STRIPS]);

    /// The places that do not hold a byte.
    #[inline(always)]
    fn without<S: Simd>(simd: S, bytes: &[u8; BLOCK], byte: u8) -> Self {
        let mut bitmap = Self::FULL;
        for (words, bytes) in bitmap.0.as_chunks_mut::<4>().0.iter_mut().zip(bytes.as_chunks().0) {
            let bits = !u8x64::load_array_ref(simd, bytes).simd_eq(byte).to_bitmask();
            *words = [bits as u16, (bits >> 16) as u16, (bits >> 32) as u16, (bits >> 48) as u16];
        }
        bitmap
    }
}

struct Block {
    /// The groups that have a level in every column, and so match the others of their pattern.
    complete: Bitmap,
    /// For each strip, every number of the sketch. A missing one, and an unused lane, is `FAR`.
    numbers: Vec<Lanes>,
}

pub struct Blocks {
    blocks: Vec<Block>,
    /// For each level, its bitmap in each block, and then its summaries: of each 256 blocks, those that lack it.
    /// The first is of no level, and marks the places beyond the last group or block.
    levels: Vec<Vec<Bitmap>>,
    /// Where each column's bytes begin among those, and at the end their number.
    firsts: Vec<usize>,
    n_numbers: usize,
}

impl Blocks {
    /// Lay out the groups whose first rows are at `first`.
    pub fn new(rows: &Rows, sketch: &Sketch, first: &[u32], job: &Job) -> Result<Self> {
        let mut firsts = vec![1];
        for (column, category) in sketch.categories.iter().enumerate() {
            firsts.push(firsts[column] + category.n_bytes());
        }
        let instructions = simd::level();
        let laid_out = job.map(first.chunks(BLOCK), |positions| {
            rows.warm(positions.iter().copied());
            Ok(dispatch!(instructions, simd => {
                let (bitmaps, complete) = bitmaps(simd, rows, sketch, &firsts, positions);
                (Block { complete, numbers: numbers(rows, sketch, positions) }, bitmaps)
            }))
        })?;
        let (blocks, by_block): (Vec<_>, Vec<_>) = laid_out.into_iter().unzip();
        let levels = job.map(pieces(firsts[firsts.len() - 1], 16), |piece| {
            Ok(piece.map(|level| summarised(by_block.iter().map(|bitmaps| bitmaps[level]))).collect::<Vec<_>>())
        })?;
        Ok(Self { blocks, levels: levels.into_iter().flatten().collect(), firsts, n_numbers: sketch.numbers.len() })
    }

    /// Where the summaries are among a level's bitmaps.
    pub fn summaries(&self) -> std::ops::Range<usize> {
        self.blocks.len()..self.unused().len()
    }

    #[inline(always)]
    pub fn unused(&self) -> &[Bitmap] {
        &self.levels[0]
    }

    #[inline(always)]
    pub fn lacking(&self, term: &LevelTerm) -> &[Bitmap] {
        &self.levels[self.firsts[term.column as usize] + usize::from(term.byte as u8)]
    }

    #[inline(always)]
    pub fn numbers(&self, strip: usize) -> &[Lanes] {
        &self.blocks[strip / STRIPS].numbers[strip % STRIPS * self.n_numbers..][..self.n_numbers]
    }

    #[inline(always)]
    pub fn complete(&self, strip: usize) -> u16 {
        self.blocks[strip / STRIPS].complete.0[strip % STRIPS]
    }
}

/// One block's bitmap for each level, and its complete groups.
#[inline(always)]
fn bitmaps<S: Simd>(
    simd: S,
    rows: &Rows,
    sketch: &Sketch,
    firsts: &[usize],
    positions: &[u32],
) -> (Vec<Bitmap>, Bitmap) {
    let (mut bitmaps, mut bytes) = (Vec::with_capacity(firsts[firsts.len() - 1]), [0; BLOCK]);
    bytes[..positions.len()].fill(1);
    bitmaps.push(Bitmap::without(simd, &bytes, 1));
    let mut complete = Bitmap::FULL;
    for (column, category) in sketch.categories.iter().enumerate() {
        category.write_bytes(positions, rows.codes_of(column), &mut bytes);
        bytes.iter_mut().for_each(|byte| *byte = if *byte == ABSENT { STRAY } else { *byte });
        for byte in 0..firsts[column + 1] - firsts[column] {
            bitmaps.push(Bitmap::without(simd, &bytes, byte as u8));
        }
        complete.0.iter_mut().zip(bitmaps[firsts[column]].0).for_each(|(word, compared)| *word &= compared);
    }
    (bitmaps, complete)
}

#[inline(always)]
fn numbers(rows: &Rows, sketch: &Sketch, positions: &[u32]) -> Vec<Lanes> {
    let width = sketch.numbers.len();
    let mut numbers = vec![Lanes([FAR; STRIP]); positions.len().div_ceil(STRIP) * width];
    let mut values = [f64::NAN; BLOCK];
    for (place, number) in sketch.numbers.iter().enumerate() {
        let column = rows.numbers_of(number.column);
        values.iter_mut().zip(positions).for_each(|(value, &position)| *value = column(position));
        for (strip, values) in numbers.chunks_mut(width).zip(values.as_chunks::<STRIP>().0) {
            for (lane, &value) in strip[place].0.iter_mut().zip(values) {
                *lane = least(number.scaled(value) as f32, FAR);
            }
        }
    }
    numbers
}

/// One level's bitmaps, followed by their summaries.
fn summarised(blocks: impl ExactSizeIterator<Item = Bitmap>) -> Vec<Bitmap> {
    let mut summaries = vec![Bitmap::FULL; blocks.len().div_ceil(BLOCK)];
    let mut bitmaps = Vec::with_capacity(blocks.len() + summaries.len());
    for (block, bitmap) in blocks.enumerate() {
        summaries[block / BLOCK].0[block % BLOCK / STRIP] ^= u16::from(bitmap != Bitmap::FULL) << (block % STRIP);
        bitmaps.push(bitmap);
    }
    bitmaps.append(&mut summaries);
    bitmaps
}
