//! Equal rows, merged. Searches run on one row of each group, so duplicates cost nothing.

use std::sync::OnceLock;

use crate::ties::Classes;
use crate::wavelet::Wavelet;
use crate::work::Job;
use crate::{Result, ensure};

/// The group of a row that has no value at all.
pub const NO_GROUP: u32 = u32::MAX;

const PIECE: usize = 2048;
const SHARD: usize = 2048;

/// Rows that can be told apart.
pub(crate) trait Table: Sync {
    fn n_rows(&self) -> usize;
    fn has_values(&self, position: u32) -> bool;
    fn hash(&self, position: u32, hasher: &mut Hasher);
    fn equal(&self, a: u32, b: u32) -> bool;
}

/// Which equal rows become one group.
#[derive(Clone, Copy)]
pub enum Merge<'a> {
    All,
    /// Those that have the same label too. There is one for each row of the table.
    WithinLabels(&'a [u32]),
    /// All, or none if so few are equal that finding them would take longer than searching for them.
    IfMany,
}

/// What only some questions about groups need, built when the first is asked.
#[derive(Default)]
pub(crate) struct Lookups {
    members: OnceLock<Vec<u32>>,
    pub positions: OnceLock<Wavelet>,
    pub classes: OnceLock<Classes>,
}

/// A partition of some rows into groups with equal values and, if labels were given, equal labels.
pub struct Groups {
    /// The group of each of the chosen rows.
    pub of_row: Vec<u32>,
    /// The position in the table of each group's first row.
    pub first: Vec<u32>,
    /// The number of rows in all earlier groups, with the total at the end.
    pub before: Vec<u32>,
    /// Empty if there are no labels.
    labels: Vec<u32>,
    pub(crate) lookups: Lookups,
}

impl Groups {
    /// Group the rows at `positions`, numbering the groups in order of appearance.
    pub(crate) fn new(rows: &impl Table, positions: &[u32], merge: Merge, job: &Job) -> Result<Self> {
        let labels = if let Merge::WithinLabels(labels) = merge { Some(labels) } else { None };
        ensure(
            positions.iter().copied().max().is_none_or(|last| (last as usize) < rows.n_rows()),
            "a position is past the last row",
        )?;
        ensure(labels.is_none_or(|labels| labels.len() == rows.n_rows()), "there must be a label for each row")?;
        let mut of_row = if matches!(merge, Merge::IfMany) && !has_many_duplicates(rows, positions) {
            let filled =
                job.map(positions.chunks(2 * PIECE), |piece| Ok(piece.iter().all(|&at| rows.has_values(at))))?;
            if filled.into_iter().all(|filled| filled) {
                return Ok(Self::counted((0..positions.len() as u32).collect(), positions.to_vec(), Vec::new()));
            }
            (0..).zip(positions).map(|(place, &at)| if rows.has_values(at) { place } else { NO_GROUP }).collect()
        } else {
            leaders(rows, positions, labels, job)?
        };
        let mut first = Vec::with_capacity(positions.len());
        for (place, &position) in positions.iter().enumerate() {
            let leader = of_row[place] as usize;
            if leader == place {
                of_row[place] = first.len() as u32;
                first.push(position);
            } else if leader < place {
                of_row[place] = of_row[leader];
            }
        }
        let labels = labels.map_or_else(Vec::new, |labels| first.iter().map(|&at| labels[at as usize]).collect());
        Ok(Self::counted(of_row, first, labels))
    }

    fn counted(of_row: Vec<u32>, first: Vec<u32>, labels: Vec<u32>) -> Self {
        let all_single = of_row.len() == first.len();
        let before =
            if all_single { (0..=first.len() as u32).collect() } else { Self::running_counts(&of_row, first.len()) };
        Self { of_row, first, before, labels, lookups: Lookups::default() }
    }

    pub(crate) fn running_counts(of_row: &[u32], groups: usize) -> Vec<u32> {
        let mut before = vec![0; groups + 1];
        for &group in of_row.iter().filter(|&&group| group != NO_GROUP) {
            before[group as usize + 1] += 1;
        }
        for group in 0..groups {
            before[group + 1] += before[group];
        }
        before
    }

    /// The same groups, numbered so that `order[i]` becomes group `i`.
    pub(crate) fn renumbered(mut self, order: &[[u32; 2]]) -> Self {
        let mut numbers = vec![0; order.len()];
        for (new, &[position, old]) in order.iter().enumerate() {
            numbers[old as usize] = new as u32;
            self.first[new] = position;
        }
        for group in &mut self.of_row {
            *group = numbers.get(*group as usize).copied().unwrap_or(NO_GROUP);
        }
        let labels = order.iter().map_while(|&[_, old]| self.labels.get(old as usize).copied()).collect();
        Self::counted(self.of_row, self.first, labels)
    }

    pub fn len(&self) -> usize {
        self.first.len()
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// The number of rows in the groups `start..end`.
    #[inline(always)]
    pub fn rows_in(&self, start: u32, end: u32) -> u32 {
        self.before[end as usize] - self.before[start as usize]
    }

    #[inline(always)]
    pub fn size(&self, group: u32) -> u32 {
        self.rows_in(group, group + 1)
    }

    /// 0 if there are no labels.
    #[inline(always)]
    pub(crate) fn label(&self, group: u32) -> u32 {
        self.labels.get(group as usize).copied().unwrap_or(0)
    }

    /// The rows of every group, group after group, each in rising order. `before` gives the starts.
    pub(crate) fn members(&self) -> &[u32] {
        self.lookups.members.get_or_init(|| Self::sorted_rows(&self.of_row, &self.before))
    }

    #[inline]
    pub(crate) fn members_of(&self, group: u32) -> &[u32] {
        &self.members()[self.before[group as usize] as usize..self.before[group as usize + 1] as usize]
    }

    pub(crate) fn sorted_rows(of_row: &[u32], before: &[u32]) -> Vec<u32> {
        let mut next = before.to_vec();
        let mut members = vec![0; before[before.len() - 1] as usize];
        for (row, &group) in of_row.iter().enumerate().filter(|(_, group)| **group != NO_GROUP) {
            members[next[group as usize] as usize] = row as u32;
            next[group as usize] += 1;
        }
        members
    }
}

/// Whether a row has about a quarter of a duplicate or more on average, judged by the equal pairs in a sample.
fn has_many_duplicates(rows: &impl Table, positions: &[u32]) -> bool {
    const PAIRS_FOR_A_DUPLICATE: usize = 16;
    let size = (2 * PAIRS_FOR_A_DUPLICATE * positions.len()).isqrt();
    if 4 * size > positions.len() {
        return true;
    }
    // In twos, because equal rows are often adjacent, and from anywhere in a stretch, because some tables repeat.
    let stretch = positions.len() / size;
    let mut hashes: Vec<(u64, usize)> = (0..size)
        .map(|number| {
            number / 2 * 2 * stretch + folded_product(number as u64 + 1, Hasher::ODD) as usize % (2 * stretch)
        })
        .filter(|&place| place < positions.len())
        .map(|place| {
            let mut hasher = Hasher::new(0);
            rows.hash(positions[place], &mut hasher);
            (hasher.finish(), place)
        })
        .collect();
    hashes.sort_unstable();
    let equal_pairs = hashes.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1).count();
    equal_pairs >= PAIRS_FOR_A_DUPLICATE / 4
}

/// One piece of the rows: 32 bits of each one's hash and its place, sorted by shard.
struct Hashed {
    entries: Vec<[u32; 2]>,
    starts: Vec<u32>,
}

/// For each row, an earlier row of its group, or itself if there is none. Rows are dealt to shards by hash, so
/// that each hash table fits in the cache and belongs to one thread.
fn leaders(rows: &impl Table, positions: &[u32], labels: Option<&[u32]>, job: &Job) -> Result<Vec<u32>> {
    let label = |position: u32| labels.map_or(0, |labels| labels[position as usize]);
    let same = |a: u32, b: u32| {
        let (a, b) = (positions[a as usize], positions[b as usize]);
        label(a) == label(b) && rows.equal(a, b)
    };
    let n_shards = (positions.len() / SHARD).next_power_of_two().min(1024);
    let size = PIECE.max(16 * n_shards);
    let mut leaders = vec![NO_GROUP; positions.len()];
    let pieces =
        job.map(leaders.chunks_mut(size).zip(positions.chunks(size)).zip(0..), |((leaders, positions), piece)| {
            let (mut shards, mut entries) = (Vec::with_capacity(size), Vec::with_capacity(size));
            // Frequent rows are recognised here, while they are still in the cache.
            let mut recent = [[0, NO_GROUP]; 256];
            for ((leader, &position), place) in leaders.iter_mut().zip(positions).zip(piece * size as u32..) {
                let mut hasher = Hasher::new(label(position));
                rows.hash(position, &mut hasher);
                let hash = hasher.finish();
                let (entry, recent) = ([hash as u32, place], &mut recent[(hash >> 56) as usize]);
                if recent[0] == entry[0] && recent[1] != NO_GROUP && same(recent[1], place) {
                    *leader = recent[1];
                } else if rows.has_values(position) {
                    (*leader, *recent) = (place, entry);
                    shards.push((hash >> 32) as u32 & (n_shards as u32 - 1));
                    entries.push(entry);
                }
            }
            let starts = Groups::running_counts(&shards, n_shards);
            Ok(Hashed {
                entries: Groups::sorted_rows(&shards, &starts).iter().map(|&at| entries[at as usize]).collect(),
                starts,
            })
        })?;
    let repeats = job.map(0..n_shards, |shard| {
        let runs =
            pieces.iter().map(|piece| &piece.entries[piece.starts[shard] as usize..piece.starts[shard + 1] as usize]);
        let mask = (4 * runs.clone().map(<[_]>::len).sum::<usize>()).next_power_of_two() - 1;
        let (mut slots, mut repeats) = (vec![[0, NO_GROUP]; mask + 1], Vec::new());
        for &[hash, place] in runs.flatten() {
            let mut at = hash as usize & mask;
            while slots[at][1] != NO_GROUP && !(slots[at][0] == hash && same(slots[at][1], place)) {
                at = (at + 1) & mask;
            }
            match slots[at][1] {
                NO_GROUP => slots[at] = [hash, place],
                leader => repeats.push([place, leader]),
            }
        }
        Ok(repeats)
    })?;
    repeats.iter().flatten().for_each(|&[place, leader]| leaders[place as usize] = leader);
    Ok(leaders)
}

/// A sum of independent products, because a general hasher's chain of them is four times slower.
pub(crate) struct Hasher {
    sum: u64,
    salt: u64,
}

impl Hasher {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

    fn new(label: u32) -> Self {
        Self { sum: u64::from(label), salt: Self::ODD }
    }

    #[inline(always)]
    pub fn add(&mut self, word: u64) {
        self.salt = self.salt.wrapping_add(0xd1b5_4a32_d192_ed03);
        self.sum = self.sum.wrapping_add(folded_product(word ^ self.salt, self.salt.rotate_left(29) | 1));
    }

    fn finish(self) -> u64 {
        folded_product(self.sum, Self::ODD)
    }
}

#[inline(always)]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}
