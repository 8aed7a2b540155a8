//! Dense rows laid out for a scan, and a query as the steps that measure it against them.
//!
//! Numbers are added in float64. Levels and missing values are counted in bytes, and a count is multiplied by
//! its weight only once. Each lane is added up in one order, so every instruction set gives the same bits.

use fearless_simd::{Simd, f64x8, prelude::*, u8x32};

use crate::{Form, MISSING, Metric, Row, Rows, UNMATCHED};

/// Rows that are measured at once. Their sums stay in registers.
pub const LANES: usize = 32;
const VECTORS: usize = LANES / 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct FloatLanes([[f64; 8]; VECTORS]);

#[derive(Clone, Copy)]
#[repr(align(32))]
struct ByteLanes([u8; LANES]);

/// Where one column is in every block.
#[derive(Clone, Copy, Default)]
struct Slots {
    /// A number's values, and then its factors if any is missing; or the lowest byte of a level's code.
    first: usize,
    /// The bytes of a level's code.
    n_bytes: usize,
    /// The bytes that are 1 where a row has a value, unless all have.
    present: Option<usize>,
}

pub struct Layout<'a> {
    metric: &'a Metric,
    numbers: Vec<Slots>,
    levels: Vec<Slots>,
    n_floats: usize,
    n_bytes: usize,
}

/// Some blocks of `LANES` rows, each column by column.
pub struct Tile {
    pub len: usize,
    floats: Vec<FloatLanes>,
    bytes: Vec<ByteLanes>,
}

/// Counts the rows in which some adjacent bytes spell a value.
#[derive(Clone, Copy)]
struct Test {
    first: usize,
    n_bytes: usize,
    value: u32,
}

/// Up to 255 columns of one weight, of which a row has `always + passed − failed`.
#[derive(Default)]
struct Count {
    weight: f64,
    n_columns: u8,
    always: u8,
    added: Vec<Test>,
    subtracted: Vec<Test>,
}

impl Count {
    /// The count that one more column of this weight goes to.
    fn of(counts: &mut Vec<Self>, weight: f64) -> &mut Self {
        let open = counts.iter().rposition(|count| count.weight == weight && count.n_columns < u8::MAX);
        let place = open.unwrap_or_else(|| {
            counts.push(Self { weight, ..Self::default() });
            counts.len() - 1
        });
        counts[place].n_columns += 1;
        &mut counts[place]
    }

    fn add_if_present(&mut self, slots: Slots) {
        match slots.present {
            Some(first) => self.added.push(Test { first, n_bytes: 1, value: 1 }),
            None => self.always += 1,
        }
    }
}

struct Difference {
    slot: usize,
    value: f64,
    factor: f64,
}

#[derive(Default)]
pub struct Query {
    constant: f64,
    complete: Vec<Difference>,
    /// These take their factors from the block, where a missing value's is 0.
    incomplete: Vec<Difference>,
    mismatches: Vec<Count>,
    /// The columns that a mean divides by.
    shared: Vec<Count>,
}

/// A code as bytes hold it. `UNMATCHED` becomes 0.
fn unsigned(code: i32) -> u32 {
    code.wrapping_sub(UNMATCHED) as u32
}

impl<'a> Layout<'a> {
    pub fn new(rows: &Rows, metric: &'a Metric) -> Self {
        let (mut no_number, mut no_level) = (vec![false; rows.n_numeric], vec![false; rows.n_categorical]);
        let mut all_bits = vec![1; rows.n_categorical];
        for row in (0..rows.len() as u32).map(|position| rows.row(position)) {
            no_number.iter_mut().zip(row.numbers).for_each(|(missing, x)| *missing |= x.is_nan());
            no_level.iter_mut().zip(row.codes).for_each(|(missing, &code)| *missing |= code == MISSING);
            all_bits.iter_mut().zip(row.codes).for_each(|(bits, &code)| *bits |= unsigned(code));
        }
        let mut layout = Self { metric, numbers: Vec::new(), levels: Vec::new(), n_floats: 0, n_bytes: 0 };
        for incomplete in no_number {
            let present = incomplete.then(|| layout.take_bytes(1));
            layout.numbers.push(Slots { first: layout.n_floats, n_bytes: 0, present });
            layout.n_floats += if incomplete { 2 } else { 1 };
        }
        for (incomplete, bits) in no_level.into_iter().zip(all_bits) {
            let n_bytes = bits.ilog2() as usize / 8 + 1;
            let first = layout.take_bytes(n_bytes);
            let present = (incomplete && metric.form == Form::Mean).then(|| layout.take_bytes(1));
            layout.levels.push(Slots { first, n_bytes, present });
        }
        layout
    }

    fn take_bytes(&mut self, count: usize) -> usize {
        self.n_bytes += count;
        self.n_bytes - count
    }

    /// What a numeric column's differences are multiplied by, before they are squared.
    fn factor(&self, column: usize) -> f64 {
        let constants = self.metric.numeric[column];
        (constants.scale * self.metric.form.finish(constants.weight)).min(f64::MAX)
    }

    pub fn tile(&self, rows: &Rows, positions: &[u32]) -> Tile {
        let n_blocks = positions.len().div_ceil(LANES);
        let mut floats = vec![FloatLanes([[0.0; 8]; VECTORS]); n_blocks * self.n_floats];
        let mut bytes = vec![ByteLanes([0; LANES]); n_blocks * self.n_bytes];
        let factors: Vec<f64> = (0..self.numbers.len()).map(|column| self.factor(column)).collect();
        for (place, &position) in positions.iter().enumerate() {
            let (row, block, lane) = (rows.row(position), place / LANES, place % LANES);
            let (floats, bytes) = (&mut floats[block * self.n_floats..], &mut bytes[block * self.n_bytes..]);
            for ((slots, &x), &factor) in self.numbers.iter().zip(row.numbers).zip(&factors) {
                if x.is_nan() {
                    continue;
                }
                floats[slots.first].0.as_flattened_mut()[lane] = x;
                if let Some(present) = slots.present {
                    floats[slots.first + 1].0.as_flattened_mut()[lane] = factor;
                    bytes[present].0[lane] = 1;
                }
            }
            for (slots, &code) in self.levels.iter().zip(row.codes) {
                for (bytes, byte) in bytes[slots.first..][..slots.n_bytes].iter_mut().zip(unsigned(code).to_le_bytes())
                {
                    bytes.0[lane] = byte;
                }
                if let Some(present) = slots.present {
                    bytes[present].0[lane] = u8::from(code != MISSING);
                }
            }
        }
        Tile { len: positions.len(), floats, bytes }
    }

    pub fn query(&self, row: Row) -> Query {
        let (mut query, squares) = (Query::default(), self.metric.form == Form::Squares);
        for (column, (&slots, &value)) in self.numbers.iter().zip(row.numbers).enumerate() {
            let constants = self.metric.numeric[column];
            if value.is_nan() {
                query.constant += if squares { constants.missing } else { 0.0 };
                continue;
            }
            let differences = if slots.present.is_some() { &mut query.incomplete } else { &mut query.complete };
            differences.push(Difference { slot: slots.first, value, factor: self.factor(column) });
            if !squares {
                Count::of(&mut query.shared, constants.weight).add_if_present(slots);
            } else if let Some(first) = slots.present {
                Count::of(&mut query.mismatches, constants.missing).added.push(Test { first, n_bytes: 1, value: 0 });
            }
        }
        for ((&slots, &code), &weight) in self.levels.iter().zip(row.codes).zip(&self.metric.categorical) {
            if !squares && code == MISSING {
                continue;
            }
            let mismatches = Count::of(&mut query.mismatches, weight);
            mismatches.add_if_present(slots);
            let could_match = code >= 0 && u64::from(unsigned(code)) >> (8 * slots.n_bytes) == 0;
            if could_match {
                mismatches.subtracted.push(Test { first: slots.first, n_bytes: slots.n_bytes, value: unsigned(code) });
            }
            if !squares {
                Count::of(&mut query.shared, weight).add_if_present(slots);
            }
        }
        query
    }

    /// Write the value from a query to each row of a tile, and something to the rest of its last block.
    #[inline(always)]
    pub fn measure<S: Simd, const MEAN: bool>(&self, simd: S, tile: &Tile, query: &Query, out: &mut [f64]) {
        for (block, out) in out.as_chunks_mut::<LANES>().0[..tile.len.div_ceil(LANES)].iter_mut().enumerate() {
            let floats = &tile.floats[block * self.n_floats..][..self.n_floats];
            let bytes = &tile.bytes[block * self.n_bytes..][..self.n_bytes];
            let mut sums = [f64x8::splat(simd, query.constant); VECTORS];
            for difference in &query.complete {
                for (sum, values) in sums.iter_mut().zip(&floats[difference.slot].0) {
                    let delta = (f64x8::load_array_ref(simd, values) - difference.value) * difference.factor;
                    *sum += if MEAN { delta.abs() } else { delta * delta };
                }
            }
            for difference in &query.incomplete {
                let (values, factors) = (&floats[difference.slot].0, &floats[difference.slot + 1].0);
                for ((sum, values), factors) in sums.iter_mut().zip(values).zip(factors) {
                    let delta = f64x8::load_array_ref(simd, values) - difference.value;
                    let delta = delta * f64x8::load_array_ref(simd, factors);
                    *sum += if MEAN { delta.abs() } else { delta * delta };
                }
            }
            add_counts(simd, &query.mismatches, bytes, &mut sums);
            if MEAN {
                let mut shared = [f64x8::splat(simd, 0.0); VECTORS];
                add_counts(simd, &query.shared, bytes, &mut shared);
                for (sum, shared) in sums.iter_mut().zip(shared) {
                    *sum = shared.simd_eq(0.0).select(f64x8::splat(simd, 1.0), *sum / shared);
                }
            }
            for (sum, out) in sums.iter().zip(out.as_chunks_mut::<8>().0) {
                sum.store_array(out);
            }
        }
    }
}

#[inline(always)]
fn add_counts<S: Simd>(simd: S, counts: &[Count], bytes: &[ByteLanes], sums: &mut [f64x8<S>; VECTORS]) {
    for count in counts {
        let mut total = u8x32::splat(simd, count.always);
        for test in &count.added {
            total -= passes(simd, test, bytes);
        }
        for test in &count.subtracted {
            total += passes(simd, test, bytes);
        }
        // Through memory, from where bytes are widened as they are loaded.
        let mut totals = [0; LANES];
        total.store_array(&mut totals);
        for (sum, totals) in sums.iter_mut().zip(std::hint::black_box(&totals).as_chunks::<8>().0) {
            let mut floats = [0.0; 8];
            floats.iter_mut().zip(totals).for_each(|(float, &total)| *float = f64::from(total));
            *sum += f64x8::load_array(simd, floats) * count.weight;
        }
    }
}

/// All ones, which is −1, where a row passes.
#[inline(always)]
fn passes<S: Simd>(simd: S, test: &Test, bytes: &[ByteLanes]) -> u8x32<S> {
    let mut equal = u8x32::load_array_ref(simd, &bytes[test.first].0).simd_eq(test.value as u8);
    for byte in 1..test.n_bytes {
        equal &= u8x32::load_array_ref(simd, &bytes[test.first + byte].0).simd_eq((test.value >> (8 * byte)) as u8);
    }
    equal.to_vector().bitcast()
}
