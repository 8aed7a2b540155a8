//! How one column's levels are shrunk for the filter: to a byte in a leaf, and a bit in a node.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::tree::NodeBytes;
use crate::{Form, MISSING, Rows, UNMATCHED};

/// The leaf byte of a missing level.
pub const ABSENT: u8 = 255;
/// A query byte that no leaf holds.
const UNLIKE_ALL: u8 = 254;
/// The leaf byte of a level that no query looks for in the tree.
pub const STRAY: u8 = 0;
/// The most bits in a node's set of one column's levels.
const MAX_BITS: usize = 2048;
/// Codes below this serve as they are, without being counted.
const FEW_LEVELS: i32 = 63;
/// In a column with more, levels with this few groups are looked up instead of searched for.
const RARE: u32 = 8;
/// About this many levels of one column are worth searching the tree for.
const WELL_TOLD_APART: usize = 512;
const SAMPLE: usize = 256;

/// What a query with some level does about that column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Use {
    /// No group that the tree is searched for has the level, so it is a mismatch with them all.
    #[default]
    Stray,
    Missing,
    Compare,
    /// Nearly every group has the level, so comparing would cost more than it rules out.
    Skip,
}

#[derive(Clone, Copy, Default)]
pub struct Level {
    pub byte: u8,
    pub usage: Use,
    /// Its place in a node's set. Bit 0 belongs to no level.
    pub bit: u16,
    /// For a rare level, where its groups are in `Category::listed`.
    listed: [u32; 2],
}

impl Level {
    fn common(rank: usize) -> Self {
        // The commonest levels get a byte of their own; the others share.
        let byte = 1 + if rank < 128 { rank } else { 128 + (rank - 128) % 125 } as u8;
        Self { byte, usage: Use::Compare, bit: 1 + (rank % (MAX_BITS - 1)) as u16, listed: [0; 2] }
    }
}

/// Repeats a byte four times, so that spreading it across a vector is a plain load.
pub const FOUR_TIMES: u32 = 0x0101_0101;

/// What the kernel compares for one of a query's levels.
#[derive(Clone, Copy, Default)]
pub struct LevelTerm {
    pub column: u32,
    pub plane: u32,
    pub bit: u32,
    pub byte: u32,
}

/// Everything that a level adds to a query.
#[derive(Clone, Copy)]
pub struct QueryLevel {
    pub term: LevelTerm,
    /// Whether the term is to be used.
    pub compared: bool,
    /// Whether some groups have the level although the tree is not searched for them.
    pub listed: bool,
    /// 1 if the column is a mismatch with every group that the tree is searched for.
    pub certain: f64,
}

pub struct Category {
    /// By code, from `UNMATCHED` up. A small class must not pay for the levels of a large table, so
    /// codes beyond this are in `scattered`.
    dense: Vec<Level>,
    scattered: HashMap<i32, Level>,
    listed: Vec<u32>,
    /// Whether levels are numbered by their counts, rather than by their codes.
    ranked: bool,
    /// The levels that have a bit.
    pub n_common: usize,
    /// How many bytes of a node hold this column's set, and which is the first.
    pub n_planes: usize,
    pub first_plane: usize,
    /// The terms of the lowest codes, from `UNMATCHED` up, ready for any query.
    ready: Box<[QueryLevel]>,
}

impl Category {
    /// Fit to the groups whose first rows are at `first`, among which no code is above `highest`.
    pub fn new(rows: &Rows, first: &[u32], column: usize, highest: i32) -> Self {
        let dense = vec![Level::default(); ((highest - UNMATCHED) as usize + 1).clamp(2, first.len() * 4 + 1024)];
        let mut category = Self {
            dense,
            scattered: HashMap::default(),
            listed: Vec::new(),
            ranked: highest >= FEW_LEVELS,
            n_common: 0,
            n_planes: 0,
            first_plane: 0,
            ready: Box::default(),
        };
        category.dense[1] = Level { byte: ABSENT, usage: Use::Missing, ..Level::default() };
        category.n_common = if !category.ranked {
            (0..=highest).map(|code| *category.level_mut(code) = Level::common(code as usize)).count()
        } else {
            category.rank(&first.iter().map(|&position| rows.code(position, column)).collect::<Vec<_>>())
        };
        category.n_planes = (category.n_common + 1).min(MAX_BITS).div_ceil(8);
        let sample: Vec<i32> =
            first.iter().step_by(first.len() / SAMPLE + 1).map(|&at| rows.code(at, column)).collect();
        if let Some(&usual) = sample.get(sample.len() / 2).filter(|&&code| code >= 0 && sample.len() > SAMPLE / 2)
            && sample.iter().filter(|&&code| code != usual).count() * 20 < sample.len()
        {
            category.level_mut(usual).usage = Use::Skip;
        }
        category
    }

    /// Number the common levels by falling count, and list the groups of the rare ones. Returns how many are common.
    fn rank(&mut self, codes: &[i32]) -> usize {
        let mut present = Vec::new();
        for &code in codes.iter().filter(|&&code| code >= 0) {
            let count = &mut self.level_mut(code).listed[1];
            present.extend((*count == 0).then_some(code));
            *count += 1;
        }
        let count = |code: i32| self.level(code).listed[1];
        let (mut common, mut rare): (Vec<_>, Vec<_>) = present.into_iter().partition(|&code| count(code) > RARE);
        common.sort_unstable_by_key(|&code| (Reverse(count(code)), code));
        // The tree cannot tell very many levels apart, so the lesser ones are listed while their lists are short.
        let longest = codes.len().isqrt() as u32 / 2;
        let n_common = common.partition_point(|&code| count(code) > longest).max(WELL_TOLD_APART);
        rare.extend(common.drain(n_common.min(common.len())..));
        common.iter().enumerate().for_each(|(rank, &code)| *self.level_mut(code) = Level::common(rank));
        let mut listed = 0;
        for code in rare {
            let level = self.level_mut(code);
            (level.listed, listed) = ([listed, listed], listed + level.listed[1]);
        }
        self.listed = vec![0; listed as usize];
        for (group, &code) in codes.iter().enumerate().filter(|(_, code)| listed > 0 && **code >= 0) {
            let level = self.level_mut(code);
            if level.byte == STRAY {
                let place = level.listed[1] as usize;
                level.listed[1] += 1;
                self.listed[place] = group as u32;
            }
        }
        common.len()
    }

    fn level_mut(&mut self, code: i32) -> &mut Level {
        match self.dense.get_mut(code.wrapping_sub(UNMATCHED) as usize) {
            Some(level) => level,
            None => self.scattered.entry(code).or_default(),
        }
    }

    #[inline(always)]
    pub fn level(&self, code: i32) -> &Level {
        self.dense.get(code.wrapping_sub(UNMATCHED) as usize).unwrap_or_else(|| self.scattered_level(code))
    }

    #[cold]
    fn scattered_level(&self, code: i32) -> &Level {
        self.scattered.get(&code).unwrap_or(&self.dense[0])
    }

    /// Take a place among the planes of a node, and work out the terms that most queries will need.
    pub fn prepare(&mut self, column: usize, first_plane: usize, form: Form) {
        self.first_plane = first_plane;
        self.ready =
            (UNMATCHED..).take(self.dense.len().min(4096)).map(|code| self.work_out(code, column, form)).collect();
    }

    /// Like `work_out`, for the codes that are ready.
    #[inline(always)]
    pub fn ready(&self, code: i32) -> Option<&QueryLevel> {
        self.ready.get(code.wrapping_sub(UNMATCHED) as usize)
    }

    #[cold]
    pub fn work_out(&self, code: i32, column: usize, form: Form) -> QueryLevel {
        let level = self.level(code);
        // Under a mean, a stray level is a mismatch only with the rows that have a level at all.
        let stray = form == Form::Mean && level.usage == Use::Stray;
        let term = LevelTerm {
            column: column as u32,
            plane: self.first_plane as u32 + u32::from(level.bit / 8),
            bit: FOUR_TIMES << (level.bit % 8),
            byte: FOUR_TIMES * u32::from(if stray { UNLIKE_ALL } else { level.byte }),
        };
        let certain = f64::from(u8::from(matches!(level.usage, Use::Stray | Use::Missing)));
        QueryLevel {
            term,
            compared: level.usage == Use::Compare || stray,
            listed: !self.groups_with(level).is_empty(),
            certain,
        }
    }

    /// The bytes of the levels, `STRAY` among them, are below this.
    pub fn n_bytes(&self) -> usize {
        (self.n_common + 1).min(UNLIKE_ALL.into())
    }

    /// Write the bytes of the rows at `positions`.
    #[inline(always)]
    pub fn write_bytes(&self, positions: &[u32], code_at: impl Fn(u32) -> i32, bytes: &mut [u8]) {
        if self.ranked {
            bytes.iter_mut().zip(positions).for_each(|(byte, &at)| *byte = self.level(code_at(at)).byte);
            return;
        }
        // What `level` would give, in a second pass that works in vectors.
        bytes.iter_mut().zip(positions).for_each(|(byte, &at)| *byte = code_at(at) as u8);
        for byte in &mut bytes[..positions.len()] {
            let code = *byte as i8;
            *byte = if code == MISSING as i8 { ABSENT } else { (code + 1).max(0) as u8 };
        }
    }

    /// Write a leaf's bytes, and set its levels' bits.
    #[inline(always)]
    pub fn shrink(&self, positions: &[u32], code_at: impl Fn(u32) -> i32, bytes: &mut [u8], planes: &mut [u8]) {
        self.write_bytes(positions, &code_at, bytes);
        if self.ranked {
            for bit in positions.iter().map(|&at| self.level(code_at(at)).bit) {
                planes[usize::from(bit / 8)] |= 1 << (bit % 8);
            }
        } else {
            // A byte is then its level's bit, and `ABSENT` is shifted out.
            let bit = |&byte: &u8| 1u64.unbounded_shl(byte.into());
            let bits = bytes[..positions.len()].iter().map(bit).fold(0, |bits, bit| bits | bit);
            planes.iter_mut().zip(bits.to_le_bytes()).for_each(|(plane, bits)| *plane = bits);
        }
        planes[0] &= !1;
    }

    /// Whether a node's child may have a level in a group that is not listed for it.
    pub fn may_hold(&self, planes: &[NodeBytes], lane: usize, code: i32) -> bool {
        let bit = self.level(code).bit;
        planes[self.first_plane + usize::from(bit / 8)].0[lane] >> (bit % 8) & 1 == 1
    }

    /// Whether enough groups are listed to be worth loading ahead.
    pub fn lists_many(&self) -> bool {
        self.listed.len() > 1 << 14
    }

    /// The groups that have a rare level.
    pub fn groups_with(&self, level: &Level) -> &[u32] {
        &self.listed[level.listed[0] as usize..level.listed[1] as usize]
    }
}
