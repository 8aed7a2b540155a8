//! Numbers the distinct values of text columns. On most tables this is most of the encoding.

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use foldhash::HashMap;

use super::Column;
use crate::work::{Job, pieces};
use crate::{Error, MISSING, Result};

/// The bytes of a value that are compared as one integer.
const HEAD: usize = 16;
const RECENT_BITS: u32 = 10;
/// Values between looks at whether to stop.
const PIECE: usize = 1 << 16;

/// A column's codes, and the row in which each level first appears.
#[derive(Default)]
pub struct Factors {
    pub codes: Vec<i32>,
    pub first: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Recent<'a> {
    head: u128,
    value: &'a [u8],
    code: i32,
}

struct Dictionary<'a> {
    /// A direct-mapped cache that answers most values without hashing or comparing them in full.
    recent: Vec<Recent<'a>>,
    all: HashMap<&'a [u8], i32>,
    factors: Factors,
}

impl<'a> Dictionary<'a> {
    /// Add the value of `len` bytes with which `rest` begins.
    #[inline(always)]
    fn push(&mut self, rest: &'a [u8], len: usize) {
        const MASKS: [u128; HEAD + 1] = {
            let (mut masks, mut len) = ([0; HEAD + 1], 1);
            while len <= HEAD {
                masks[len] = u128::MAX >> (8 * (HEAD - len));
                len += 1;
            }
            masks
        };
        let value = &rest[..len];
        let head = match rest.first_chunk() {
            Some(bytes) => u128::from_le_bytes(*bytes) & MASKS[len.min(HEAD)],
            None => value.iter().rev().fold(0, |head, &byte| head << 8 | u128::from(byte)),
        };
        let mixed =
            (head as u64 ^ ((head >> 64) as u64).rotate_left(21) ^ len as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let recent = &mut self.recent[(mixed >> (64 - RECENT_BITS)) as usize];
        if recent.head != head || recent.value.len() != len || (len > HEAD && recent.value != value) {
            let code = *self.all.entry(value).or_insert_with(|| {
                self.factors.first.push(self.factors.codes.len() as u32);
                self.factors.first.len() as i32 - 1
            });
            *recent = Recent { head, value, code };
        }
        self.factors.codes.push(recent.code);
    }

    #[inline(always)]
    fn extend(&mut self, chunk: &dyn Array, job: &Job, value: impl Fn(usize) -> (&'a [u8], usize)) -> Result<()> {
        let nulls = chunk.nulls().filter(|nulls| nulls.null_count() > 0);
        for piece in pieces(chunk.len(), PIECE) {
            job.check()?;
            for row in piece {
                if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                    self.factors.codes.push(MISSING);
                } else {
                    let (rest, len) = value(row);
                    self.push(rest, len);
                }
            }
        }
        Ok(())
    }

    fn strings<O: OffsetSizeTrait>(&mut self, chunk: &'a GenericStringArray<O>, job: &Job) -> Result<()> {
        let (offsets, data) = (chunk.value_offsets(), chunk.value_data());
        self.extend(chunk, job, |row| (&data[offsets[row].as_usize()..], (offsets[row + 1] - offsets[row]).as_usize()))
    }

    fn views(&mut self, chunk: &'a StringViewArray, job: &Job) -> Result<()> {
        let (views, inline) = (chunk.views(), chunk.views().inner().as_slice());
        self.extend(chunk, job, |row| {
            let (view, len) = (views[row], views[row] as u32 as usize);
            // Up to twelve bytes sit in the view itself, after the length.
            if len <= 12 {
                (&inline[16 * row + 4..], len)
            } else {
                (&chunk.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..], len)
            }
        })
    }
}

/// Number each column's levels in order of appearance.
pub fn factorize(columns: &[Column], job: &Job) -> Result<Vec<Factors>> {
    job.map(columns, |chunks| {
        let codes = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
        // No empty value has a head of 1, so these entries match nothing.
        let recent = vec![Recent { head: 1, value: &[], code: MISSING }; 1 << RECENT_BITS];
        let mut dictionary =
            Dictionary { recent, all: HashMap::default(), factors: Factors { codes, first: Vec::new() } };
        for chunk in chunks {
            match chunk.data_type() {
                DataType::Utf8 => dictionary.strings(chunk.as_string::<i32>(), job),
                DataType::LargeUtf8 => dictionary.strings(chunk.as_string::<i64>(), job),
                DataType::Utf8View => dictionary.views(chunk.as_string_view(), job),
                other => Err(Error::Invalid(format!("{other} is not a text type"))),
            }?;
        }
        Ok(dictionary.factors)
    })
}
