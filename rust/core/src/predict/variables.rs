//! Each variable gives a row a slot: a number's bin, a category's level, a time's hour, or a cell of two others.

use std::ops::Range;

use foldhash::HashMap;

use crate::{MISSING, Result, Rows, ensure};

const MISSING_SLOT: u32 = 0;
const UNSEEN_SLOT: u32 = 1;
const FIRST_SLOT: u32 = 2;
/// A sum, product or ratio beyond this counts as missing.
const LARGEST: f64 = 1e100;
/// A cross with at most this many possible cells keeps a slot for each, which is quicker than hashing.
const MOST_LISTED_CELLS: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub enum Operation {
    Difference,
    Sum,
    Ratio,
    Product,
}

#[derive(Clone, Copy)]
pub enum CalendarPart {
    Hour,
    Weekday,
    Month,
}

pub enum Variable {
    /// A value's bin is the number of `edges` below it.
    Number {
        column: usize,
        edges: Vec<f64>,
    },
    Pair {
        columns: [usize; 2],
        operation: Operation,
        edges: Vec<f64>,
    },
    Category {
        column: usize,
        n_levels: u32,
    },
    /// A value times `scale`, plus `origin`, is the hours since 1970.
    Calendar {
        column: usize,
        part: CalendarPart,
        scale: f64,
        origin: f64,
    },
    /// Of two earlier variables. A cell is the first's slot times the second's number of slots, plus the second's slot.
    Cross {
        variables: [usize; 2],
        cells: Vec<u64>,
    },
}

enum CellSlots {
    Listed(Vec<u32>),
    Hashed(HashMap<u64, u32>),
}

impl CellSlots {
    fn new(cells: &[u64], n_possible: u64) -> Result<Self> {
        ensure(cells.iter().all(|&cell| cell < n_possible), "a cross has a cell that its variables cannot give")?;
        let slots = cells.iter().copied().zip(FIRST_SLOT..);
        if n_possible > MOST_LISTED_CELLS {
            return Ok(Self::Hashed(slots.collect()));
        }
        let mut listed = vec![UNSEEN_SLOT; n_possible as usize];
        slots.for_each(|(cell, slot)| listed[cell as usize] = slot);
        Ok(Self::Listed(listed))
    }

    fn get(&self, cell: u64) -> u32 {
        match self {
            Self::Listed(slots) => slots[cell as usize],
            Self::Hashed(slots) => slots.get(&cell).copied().unwrap_or(UNSEEN_SLOT),
        }
    }
}

pub struct Variables {
    variables: Vec<Variable>,
    n_slots: Vec<u32>,
    /// Only a cross has cells.
    cells: Vec<CellSlots>,
}

/// Some rows' variables, column by column. Each column is `height` long, and may end in rows that are not there.
#[derive(Default)]
pub(super) struct Block {
    pub height: usize,
    pub slots: Vec<u32>,
    /// Only numbers and pairs have values.
    pub values: Vec<f64>,
}

impl Variables {
    pub fn new(variables: Vec<Variable>) -> Result<Self> {
        let (mut n_slots, mut all_cells) = (Vec::<u32>::new(), Vec::new());
        for variable in &variables {
            let mut cell_slots = CellSlots::Listed(Vec::new());
            let n_levels = match variable {
                Variable::Number { edges, .. } | Variable::Pair { edges, .. } => edges.len() + 1,
                Variable::Category { n_levels, .. } => *n_levels as usize,
                Variable::Calendar { part: CalendarPart::Hour, .. } => 24,
                Variable::Calendar { part: CalendarPart::Weekday, .. } => 7,
                Variable::Calendar { part: CalendarPart::Month, .. } => 12,
                Variable::Cross { variables: [first, second], cells } => {
                    ensure(*first.max(second) < n_slots.len(), "a cross must follow its variables")?;
                    cell_slots = CellSlots::new(cells, u64::from(n_slots[*first]) * u64::from(n_slots[*second]))?;
                    cells.len()
                }
            };
            ensure(n_levels <= Rows::MAX_LEN, "a variable has too many levels")?;
            n_slots.push(FIRST_SLOT + n_levels as u32);
            all_cells.push(cell_slots);
        }
        Ok(Self { variables, n_slots, cells: all_cells })
    }

    pub fn count(&self) -> usize {
        self.variables.len()
    }

    pub(super) fn n_slots(&self, variable: usize) -> Option<usize> {
        self.n_slots.get(variable).map(|&count| count as usize)
    }

    pub(super) fn check(&self, rows: &Rows) -> Result<()> {
        let is_there = |variable: &Variable| match variable {
            Variable::Number { column, .. } | Variable::Calendar { column, .. } => *column < rows.n_numeric,
            Variable::Pair { columns, .. } => columns.iter().all(|&column| column < rows.n_numeric),
            Variable::Category { column, .. } => *column < rows.n_categorical,
            Variable::Cross { .. } => true,
        };
        ensure(self.variables.iter().all(is_there), "a variable reads a column that the rows lack")
    }

    pub(super) fn read(&self, rows: &Rows, range: Range<usize>, height: usize, block: &mut Block) {
        block.height = height;
        block.slots.resize(self.count() * height, MISSING_SLOT);
        block.values.resize(self.count() * height, 0.0);
        for (at, variable) in self.variables.iter().enumerate() {
            let (earlier, slots) = block.slots.split_at_mut(at * height);
            let (slots, values) = (&mut slots[..range.len()], &mut block.values[at * height..][..range.len()]);
            let rows = range.clone().map(|row| rows.row(row as u32));
            match variable {
                Variable::Number { column, edges } => {
                    values.iter_mut().zip(rows).for_each(|(value, row)| *value = row.numbers[*column]);
                    bin(values, edges, slots);
                }
                Variable::Pair { columns: [first, second], operation, edges } => {
                    for (value, row) in values.iter_mut().zip(rows) {
                        *value = operation.apply(row.numbers[*first], row.numbers[*second]);
                    }
                    bin(values, edges, slots);
                }
                Variable::Category { column, n_levels } => {
                    slots.iter_mut().zip(rows).for_each(|(slot, row)| *slot = level(row.codes[*column], *n_levels));
                }
                Variable::Calendar { column, part, scale, origin } => {
                    for (slot, row) in slots.iter_mut().zip(rows) {
                        *slot = part.slot(row.numbers[*column] * scale + origin);
                    }
                }
                Variable::Cross { variables: [first, second], .. } => {
                    let pairs = earlier[first * height..].iter().zip(&earlier[second * height..]);
                    for (slot, (&a, &b)) in slots.iter_mut().zip(pairs) {
                        *slot = self.cells[at].get(u64::from(a) * u64::from(self.n_slots[*second]) + u64::from(b));
                    }
                }
            }
        }
    }
}

fn bin(values: &[f64], edges: &[f64], slots: &mut [u32]) {
    for (slot, value) in slots.iter_mut().zip(values) {
        let below = edges.partition_point(|edge| edge < value) as u32;
        *slot = if value.is_nan() { MISSING_SLOT } else { FIRST_SLOT + below };
    }
}

fn level(code: i32, n_levels: u32) -> u32 {
    match u32::try_from(code) {
        Ok(code) if code < n_levels => FIRST_SLOT + code,
        _ if code == MISSING => MISSING_SLOT,
        _ => UNSEEN_SLOT,
    }
}

impl Operation {
    fn apply(self, a: f64, b: f64) -> f64 {
        let value = match self {
            Self::Difference => a - b,
            Self::Sum => a + b,
            Self::Ratio => a / b,
            Self::Product => a * b,
        };
        if value.abs() < LARGEST { value } else { f64::NAN }
    }
}

impl CalendarPart {
    fn slot(self, hours: f64) -> u32 {
        if hours.is_nan() {
            return MISSING_SLOT;
        }
        // Half a second is added, so that rounding cannot put a whole hour into the one before it.
        let hours = (hours + 0.5 / 3600.0).floor() as i64;
        let days = hours.div_euclid(24);
        let level = match self {
            Self::Hour => hours.rem_euclid(24),
            Self::Weekday => days.rem_euclid(7),
            Self::Month => month(days),
        };
        FIRST_SLOT + level as u32
    }
}

/// From 0 for January. The calendar repeats every 400 years, and years are counted from March so that leap days end them.
fn month(days_since_1970: i64) -> i64 {
    let day = (days_since_1970 + 719_468).rem_euclid(146_097);
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day_of_year = day - (365 * year + year / 4 - year / 100);
    ((5 * day_of_year + 2) / 153 + 2) % 12
}
