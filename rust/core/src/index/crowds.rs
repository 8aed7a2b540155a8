//! Subtrees whose groups are all at one distance from a query. Taking those whole keeps a table in
//! which very many distinct rows tie from costing quadratic time.

use super::Index;
use super::levels::Use;
use super::tree::Node;
use crate::{Row, Rows};

impl Index {
    /// Whether, in each column where a child's groups differ, `row` has no value or matches none of them.
    pub(super) fn all_tie(&self, rows: &Rows, node: &Node, lane: usize, row: Row) -> bool {
        let child = &node.children[lane];
        let first = &self.groups.first[child.groups.start as usize..child.groups.end as usize];
        child.varying.get_or_init(|| varying(rows, first)).iter().all(|&column| {
            let Some(column) = (column as usize).checked_sub(row.numbers.len()) else {
                return row.numbers[column as usize].is_nan();
            };
            let category = &self.sketch.categories[column];
            let level = category.level(row.codes[column]);
            // No child holds a stray level's bit, except that under a mean one with a missing level holds all.
            let held =
                node.planes[category.first_plane + usize::from(level.bit / 8)].0[lane] >> (level.bit % 8) & 1 == 1;
            level.usage == Use::Missing || !held
        })
    }
}

/// The columns in which the rows at `positions` are not all the same, numeric ones first.
fn varying(rows: &Rows, positions: &[u32]) -> Box<[u32]> {
    let model = rows.row(positions[0]);
    let numbers = model
        .numbers
        .iter()
        .enumerate()
        .map(|(j, x)| positions.iter().any(|&at| rows.number(at, j).to_bits() != x.to_bits()));
    let codes = model.codes.iter().enumerate().map(|(j, &code)| positions.iter().any(|&at| rows.code(at, j) != code));
    (0..).zip(numbers.chain(codes)).filter_map(|(column, varies)| varies.then_some(column)).collect()
}
