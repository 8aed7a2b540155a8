//! Bounds in float64, for the queries that the float32 filter cannot help: where very many groups tie, or
//! differ by less than float32 can show. Such a query goes through the tree again, alone, and takes whole
//! every subtree that is all in one place. That keeps these tables from costing quadratic time.

use std::cmp::Ordering;

use super::query::Sketched;
use super::tree::{Cell, Content, Node};
use crate::{Form, MISSING, Row, Rows, UNMATCHED, simd};

/// The values of one column in a cell. Codes are exact as float64, so levels are described the same way.
#[derive(Clone, Copy)]
pub struct Span {
    /// Above `high` if every value is missing.
    low: f64,
    high: f64,
    has_missing: bool,
}

impl Span {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, has_missing: false };

    /// A missing value is NaN, with which every comparison fails.
    #[inline(always)]
    fn widen(&mut self, low: f64, high: f64, has_missing: bool) {
        simd::widen((&mut self.low, &mut self.high), (low, high));
        self.has_missing |= has_missing;
    }

    fn is_all_missing(self) -> bool {
        self.low > self.high
    }
}

/// A cell, with the least and the most that one of its groups can measure. A heap gives the lowest first.
pub struct Bounded<'a> {
    pub least: f64,
    pub most: f64,
    pub cell: &'a Cell,
}

impl Ord for Bounded<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.least.total_cmp(&self.least)
    }
}

impl PartialOrd for Bounded<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Bounded<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Bounded<'_> {}

#[derive(Default)]
struct OwnedRow {
    numbers: Vec<f64>,
    codes: Vec<i32>,
}

impl OwnedRow {
    fn copy(&mut self, row: Row) {
        row.numbers.clone_into(&mut self.numbers);
        row.codes.clone_into(&mut self.codes);
    }

    fn row(&self) -> Row<'_> {
        Row { numbers: &self.numbers, codes: &self.codes }
    }
}

/// Bounds a cell by measuring the nearest and the farthest row that it could hold. Rounding never reverses an
/// order, so these bound what `Metric::between` gives to the last bit.
#[derive(Default)]
pub struct Bounder {
    query: OwnedRow,
    nearest: OwnedRow,
    farthest: OwnedRow,
}

impl Bounder {
    /// The groups that share a rare level with the row are left out of account.
    pub fn child<'a>(&mut self, index: &Sketched, rows: &Rows, node: &'a Node, lane: usize, row: Row) -> Bounded<'a> {
        let (cell, metric) = (&node.children[lane], &index.metric);
        let (number_spans, level_spans) = spans(index, rows, cell).split_at(row.numbers.len());
        for own in [&mut self.query, &mut self.nearest, &mut self.farthest] {
            own.copy(row);
        }
        // A column that only some groups have is taken for a match, and leaves no upper bound.
        let mut partly_missing = false;
        for (column, (span, &x)) in number_spans.iter().zip(row.numbers).enumerate() {
            let (nearest, farthest) = if x.is_nan() || span.is_all_missing() {
                (f64::NAN, f64::NAN)
            } else if span.has_missing {
                partly_missing = true;
                (x, x)
            } else {
                (x.clamp(span.low, span.high), if x - span.low > span.high - x { span.low } else { span.high })
            };
            (self.nearest.numbers[column], self.farthest.numbers[column]) = (nearest, farthest);
        }
        for (column, (span, &code)) in level_spans.iter().zip(row.codes).enumerate() {
            let (nearest, farthest) = if code == MISSING || span.is_all_missing() {
                (MISSING, MISSING)
            } else if span.has_missing && metric.form == Form::Mean {
                partly_missing = true;
                self.query.codes[column] = 0;
                (0, 0)
            } else if span.low == span.high && !span.has_missing {
                (span.low as i32, span.low as i32)
            } else if index.sketch.categories[column].may_hold(&node.planes, lane, code) {
                (code, UNMATCHED)
            } else {
                (UNMATCHED, UNMATCHED)
            };
            (self.nearest.codes[column], self.farthest.codes[column]) = (nearest, farthest);
        }
        let measure = |other: &OwnedRow| metric.between(self.query.row(), other.row()).value;
        let most = if partly_missing { f64::INFINITY } else { measure(&self.farthest) };
        Bounded { least: measure(&self.nearest), most, cell }
    }
}

/// Each column's span in a cell, numeric ones first.
fn spans<'a>(index: &Sketched, rows: &Rows, cell: &'a Cell) -> &'a [Span] {
    cell.spans.get_or_init(|| {
        let mut all = vec![Span::EMPTY; rows.n_numeric + rows.n_categorical];
        match &cell.content {
            Content::Node(node) => {
                for child in &node.children {
                    all.iter_mut()
                        .zip(spans(index, rows, child))
                        .for_each(|(all, &span)| all.widen(span.low, span.high, span.has_missing));
                }
            }
            Content::Leaf(_) => {
                let positions = &index.groups.first[cell.groups.start as usize..cell.groups.end as usize];
                rows.warm(positions.iter().copied());
                let (numbers, levels) = all.split_at_mut(rows.n_numeric);
                for row in positions.iter().map(|&position| rows.row(position)) {
                    numbers.iter_mut().zip(row.numbers).for_each(|(span, &x)| span.widen(x, x, x.is_nan()));
                    for (span, &code) in levels.iter_mut().zip(row.codes) {
                        let x = std::hint::select_unpredictable(code == MISSING, f64::NAN, f64::from(code));
                        span.widen(x, x, code == MISSING);
                    }
                }
            }
        }
        all.into()
    })
}
