//! Numbers the distinct values of text columns. On most tables this is most of the encoding.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use foldhash::HashMap;

use super::Column;
use crate::work::{Job, pieces};
use crate::{Error, MISSING, Result, ensure};

/// Values between looks at whether to stop.
const PIECE: usize = 1 << 12;
/// Values by which a column's usual length is judged.
const SAMPLE: usize = 64;
/// The most values in the cache.
const MOST_RECENT: usize = 4096;

/// A column's codes, and the row in which each level first appears.
#[derive(Default)]
pub struct Factors {
    pub codes: Vec<i32>,
    pub first: Vec<u32>,
}

/// A chunk of text.
trait Texts<'a>: Copy {
    /// The bytes from the start of a value to the end of their buffer, and its length.
    fn at(self, row: usize) -> (&'a [u8], usize);
}

impl<'a, O: OffsetSizeTrait> Texts<'a> for (&'a [O], &'a [u8]) {
    #[inline(always)]
    fn at(self, row: usize) -> (&'a [u8], usize) {
        let (offsets, data) = self;
        (&data[offsets[row].as_usize()..], (offsets[row + 1] - offsets[row]).as_usize())
    }
}

impl<'a> Texts<'a> for &'a StringViewArray {
    #[inline(always)]
    fn at(self, row: usize) -> (&'a [u8], usize) {
        // The view of a null may hold anything.
        let view = if self.is_null(row) { 0 } else { self.views()[row] };
        let len = view as u32 as usize;
        // Up to twelve bytes sit in the view itself, after the length.
        if len <= 12 {
            (&self.views().inner().as_slice()[16 * row + 4..], len)
        } else {
            (&self.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..], len)
        }
    }
}

/// A value shorter than `8 × WORDS` bytes, padded with zeros, and its length in the last byte.
#[derive(Clone, Copy)]
struct Key<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Key<WORDS> {
    /// No value has this length.
    const NULL: Self = Self([u64::MAX; WORDS]);

    /// Nothing if the value is too long, or too near the end of its buffer to be read in whole words.
    #[inline(always)]
    fn new((rest, len): (&[u8], usize), is_valid: bool) -> Option<Self> {
        const ONES_THEN_ZEROS: [[u8; 32]; 2] = [[u8::MAX; 32], [0; 32]];
        let bytes = rest.get(..8 * WORDS).filter(|_| len < 8 * WORDS)?.as_chunks::<8>().0;
        let masks = ONES_THEN_ZEROS.as_flattened()[32 - len..].as_chunks::<8>().0;
        let mut words: [u64; WORDS] =
            std::array::from_fn(|word| u64::from_le_bytes(bytes[word]) & u64::from_le_bytes(masks[word]));
        words[WORDS - 1] |= (len as u64) << 56;
        Some(Self(words.map(|word| word | u64::from(is_valid).wrapping_sub(1))))
    }

    /// Its place in a cache whose length is a power of two.
    #[inline(always)]
    fn slot(self, len: usize) -> usize {
        let mixed = self.0.iter().fold(0u64, |mixed, word| mixed.rotate_left(21).wrapping_add(*word));
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - MOST_RECENT.ilog2())) as usize & (len - 1)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |bits, (a, b)| bits | a ^ b) == 0
    }
}

struct Dictionary<'a, const WORDS: usize> {
    /// A direct-mapped cache that answers most values without the map. Its length is a power of two.
    recent: Vec<(Key<WORDS>, i32)>,
    all: HashMap<&'a [u8], i32>,
    first: Vec<u32>,
}

impl<'a, const WORDS: usize> Dictionary<'a, WORDS> {
    fn look_up(&mut self, value: Option<&'a [u8]>, row: usize) -> i32 {
        let Some(value) = value else { return MISSING };
        *self.all.entry(value).or_insert_with(|| {
            self.first.push(row as u32);
            self.first.len() as i32 - 1
        })
    }

    /// Write the codes of the rows from `start`, as far as the cache knows them. Returns how many it did.
    /// Not inlined, because a loop without calls keeps everything in registers.
    #[inline(never)]
    fn recognise(
        &self,
        codes: &mut [i32],
        texts: impl Texts<'a>,
        start: usize,
        is_valid: impl Fn(usize) -> bool,
    ) -> usize {
        let recent = self.recent.as_slice();
        for (row, code) in (start..).zip(codes.iter_mut()) {
            // Nulls go through the cache too, since a branch on them could not be predicted.
            let Some(key) = Key::new(texts.at(row), is_valid(row)) else { return row - start };
            let (known, known_code) = recent[key.slot(recent.len())];
            if !known.equals(key) {
                return row - start;
            }
            *code = known_code;
        }
        codes.len()
    }

    fn extend(
        &mut self,
        codes: &mut Vec<i32>,
        texts: impl Texts<'a>,
        len: usize,
        is_valid: impl Fn(usize) -> bool + Copy,
        job: &Job,
    ) -> Result<()> {
        let offset = codes.len();
        for piece in pieces(len, PIECE) {
            job.check()?;
            codes.resize(offset + piece.end, MISSING);
            let mut row = piece.start;
            while row < piece.end {
                row += self.recognise(&mut codes[offset + row..], texts, row, is_valid);
                if row < piece.end {
                    let (rest, len) = texts.at(row);
                    let code = self.look_up(is_valid(row).then(|| &rest[..len]), offset + row);
                    if let Some(key) = Key::new((rest, len), is_valid(row)) {
                        let slot = key.slot(self.recent.len());
                        self.recent[slot] = (key, code);
                    }
                    codes[offset + row] = code;
                    row += 1;
                }
            }
        }
        Ok(())
    }

    fn chunk(&mut self, codes: &mut Vec<i32>, chunk: &dyn Array, texts: impl Texts<'a>, job: &Job) -> Result<()> {
        match chunk.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => self.extend(codes, texts, chunk.len(), |_| true, job),
            Some(nulls) => self.extend(codes, texts, chunk.len(), |row| nulls.is_valid(row), job),
        }
    }

    fn factorize(chunks: &'a Column, job: &Job) -> Result<Factors> {
        let n_rows: usize = chunks.iter().map(|chunk| chunk.len()).sum();
        let recent = vec![(Key::NULL, MISSING); (n_rows / 16).clamp(64, MOST_RECENT).next_power_of_two()];
        let (mut dictionary, mut codes) =
            (Self { recent, all: HashMap::default(), first: Vec::new() }, Vec::with_capacity(n_rows));
        for chunk in chunks {
            match chunk.data_type() {
                DataType::Utf8 => dictionary.chunk(&mut codes, chunk, buffers::<i32>(chunk.as_string()), job),
                DataType::LargeUtf8 => dictionary.chunk(&mut codes, chunk, buffers::<i64>(chunk.as_string()), job),
                DataType::Utf8View => dictionary.chunk(&mut codes, chunk, chunk.as_string_view(), job),
                other => Err(Error::Invalid(format!("{other} is not a text type"))),
            }?;
        }
        Ok(Factors { codes, first: dictionary.first })
    }
}

fn buffers<O: OffsetSizeTrait>(chunk: &GenericStringArray<O>) -> (&[O], &[u8]) {
    (chunk.value_offsets(), chunk.value_data())
}

/// The bytes of a value. Nothing if the chunk is not text.
fn value(chunk: &ArrayRef, row: usize) -> Option<&[u8]> {
    let (rest, len) = match chunk.data_type() {
        DataType::Utf8 => buffers::<i32>(chunk.as_string()).at(row),
        DataType::LargeUtf8 => buffers::<i64>(chunk.as_string()).at(row),
        DataType::Utf8View => chunk.as_string_view().at(row),
        _ => return None,
    };
    Some(&rest[..len])
}

/// The length of the longest of a few values.
fn sampled_length(chunk: &ArrayRef) -> usize {
    let sample = (0..chunk.len()).step_by(chunk.len() / SAMPLE + 1);
    sample.filter_map(|row| value(chunk, row)).map(<[u8]>::len).max().unwrap_or(0)
}

/// The text of some rows, which must be in rising order.
pub fn texts_at<'a>(chunks: &'a Column, rows: &[u32]) -> Result<Vec<&'a str>> {
    ensure(rows.is_sorted(), "the rows must be in order")?;
    let (mut texts, mut start) = (Vec::with_capacity(rows.len()), 0);
    for chunk in chunks {
        for &row in rows[texts.len()..].iter().take_while(|&&row| (row as usize) < start + chunk.len()) {
            let text = value(chunk, row as usize - start).and_then(|bytes| str::from_utf8(bytes).ok());
            texts.push(text.ok_or_else(|| Error::Invalid(format!("row {row} is not UTF-8 text")))?);
        }
        start += chunk.len();
    }
    ensure(texts.len() == rows.len(), "a position is past the last row")?;
    Ok(texts)
}

/// Number each column's levels in order of appearance.
pub fn factorize(columns: &[Column], job: &Job) -> Result<Vec<Factors>> {
    job.map(columns, |chunks| match chunks.iter().max_by_key(|chunk| chunk.len()).map_or(0, sampled_length) {
        0..8 => Dictionary::<1>::factorize(chunks, job),
        8..16 => Dictionary::<2>::factorize(chunks, job),
        _ => Dictionary::<4>::factorize(chunks, job),
    })
}
