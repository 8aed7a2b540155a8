use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Simd, dispatch, prelude::*};

use super::kernel::{leaf_bounds, leaf_counts, node_bounds, node_counts};
use super::probe::Probe;
use super::query::Sketched;
use super::tree::{Cell, Content, STRIP};
use super::{TreeIndex, TreeSearch};
use crate::search::Method;
use crate::testing::{Random, Table, brute_force, places};
use crate::work::Job;
use crate::{Form, Groups, Merge, Metric, Nearest, Request, Row, Rows, simd};

fn tree_of(table: &Table, metric: &Metric) -> TreeIndex {
    let (rows, job) = (table.rows(), Job::default());
    TreeIndex::new(&rows, metric, Groups::new(&rows, &table.positions(), Merge::All, &job).unwrap(), &job).unwrap()
}

/// Checks the filter for one query against every group, as if that group were its k-th nearest.
struct FilterCheck<'a> {
    index: &'a Sketched,
    rows: Rows<'a>,
    row: Row<'a>,
    probe: Probe<'a>,
}

impl FilterCheck<'_> {
    /// The filter's limit for a group's own value, unless the group is listed, which bypasses the filter.
    fn limit<const MEAN: bool>(&self, group: u32) -> Option<f32> {
        let mut levels = self.index.sketch.categories.iter().zip(self.row.codes);
        let listed = levels.any(|(category, &code)| category.groups_with(category.level(code)).contains(&group));
        let value = self.index.measure(&self.rows, self.row, group..group + 1).distance.value;
        (!listed).then(|| self.probe.limit::<MEAN>(value))
    }

    /// Returns how many groups the limit `nearest` rules out. `above` is the highest bound of the cell's ancestors.
    fn cell<S: Simd, const MEAN: bool>(&self, simd: S, cell: &Cell, above: f32, nearest: f32) -> usize {
        let probe = &self.probe;
        let leaf = match &cell.content {
            Content::Leaf(leaf) => leaf,
            Content::Node(node) => {
                let counts = node_counts(simd, node, probe);
                let child = |(lane, child)| {
                    let bounds = node_bounds::<S, MEAN>(simd, node, lane / STRIP, counts.as_slice(), probe);
                    self.cell::<S, MEAN>(simd, child, above.max(bounds.as_slice()[lane % STRIP]), nearest)
                };
                return node.children.iter().enumerate().map(child).sum();
            }
        };
        let counts = leaf_counts::<S, MEAN>(simd, leaf, probe);
        let counts = counts.as_slice();
        let bounds = match leaf.strips {
            1 => leaf_bounds::<S, MEAN, 1>(simd, leaf, counts, probe, f32::MAX).to_vec(),
            2 => leaf_bounds::<S, MEAN, 2>(simd, leaf, counts, probe, f32::MAX).to_vec(),
            3 => leaf_bounds::<S, MEAN, 3>(simd, leaf, counts, probe, f32::MAX).to_vec(),
            _ => leaf_bounds::<S, MEAN, 4>(simd, leaf, counts, probe, f32::MAX).to_vec(),
        };
        let mut ruled_out = 0;
        for (lane, group) in cell.groups.clone().enumerate() {
            let bound = above.max(bounds[lane / STRIP].as_slice()[lane % STRIP]);
            if let Some(limit) = self.limit::<MEAN>(group) {
                assert!(bound <= limit, "group {group} has the bound {bound}, above its own limit {limit}");
                assert!(counts[lane] <= probe.steps_within(limit));
            }
            ruled_out += usize::from(bound > nearest);
        }
        ruled_out
    }
}

/// The share of all pairs that the filter rules out.
fn check_filter<const MEAN: bool>(table: &Table, queries: &Table, weight: impl FnMut() -> f64) -> f64 {
    let (rows, metric) = (table.rows(), table.metric(if MEAN { Form::Mean } else { Form::Squares }, weight));
    let tree = tree_of(table, &metric);
    let index = &tree.sketched;
    let mut ruled_out = 0;
    for row in queries.positions().into_iter().map(|query| queries.rows().row(query)).filter(|row| !row.is_empty()) {
        let mut check = FilterCheck { index, rows, row, probe: Probe::new(&index.sketch, &metric) };
        check.probe.set_row::<MEAN>(row);
        let limits = (0..index.groups.len() as u32).filter_map(|group| check.limit::<MEAN>(group));
        let nearest = limits.fold(f32::MAX, f32::min);
        ruled_out += dispatch!(simd::level(), simd => check.cell::<_, MEAN>(simd, &tree.root, 0.0, nearest));
    }
    ruled_out as f64 / (index.groups.len() * queries.rows().len()) as f64
}

#[test]
fn the_filter_never_rules_out_a_row_that_ties_and_does_rule_out_most() {
    let mut random = Random(0);
    for (n_numeric, levels) in [(3, &[][..]), (0, &[2, 3, 5, 5, 9, 40]), (5, &[2, 7, 300]), (20, &[4])] {
        for (offset, missing) in [(0.0, 0.0), (1e9, 0.0), (0.0, 0.2)] {
            let table = Table::random(1, 600, n_numeric, offset, levels, missing);
            let more_levels: Vec<u32> = levels.iter().map(|count| count + 1).collect();
            for query_offset in [offset, offset + 0.9, -1e20] {
                let queries = Table::random(2, 6, n_numeric, query_offset, &more_levels, missing);
                let share = check_filter::<false>(&table, &queries, || 1.0);
                assert!(share > 0.8 || query_offset != offset || missing > 0.0, "only {share} ruled out");
                check_filter::<true>(&table, &queries, || 1.0);
                check_filter::<false>(&table, &queries, || 1e-40 * 1000f64.powf(random.uniform()));
                check_filter::<true>(&table, &queries, || 1e40 * 1000f64.powf(random.uniform()));
            }
        }
    }
}

#[test]
fn a_wide_table_is_swept_and_a_narrow_one_is_not() {
    for (n_numeric, is_swept) in [(48, true), (3, false)] {
        let (table, job) = (Table::random(3, 2000, n_numeric, 0.0, &[], 0.0), Job::default());
        let (rows, metric) = (table.rows(), table.metric(Form::Squares, || 1.0));
        let tree = tree_of(&table, &metric);
        let index = &tree.sketched;
        let search = TreeSearch { tree: &tree, index, rows, source: rows, queries: &index.groups };
        let found = search.search_together(&Request::nearest(3), &table.positions(), &job).unwrap();
        assert_eq!(found.iter().flatten().count(), if is_swept { 2000 } else { 0 });
        for (query, nearest) in (0..).zip(&found).step_by(40) {
            assert_eq!(places(nearest.as_ref().unwrap()), brute_force(&rows, &metric, &index.groups, query, 3));
        }
    }
}

#[test]
fn a_crowd_is_taken_in_a_few_runs() {
    let (table, job) = (Table::random(4, 6000, 0, 0.0, &[4000, 4000, 2], 0.0), Job::default());
    let (rows, metric) = (table.rows(), table.metric(Form::Squares, || 1.0));
    let tree = tree_of(&table, &metric);
    let index = &tree.sketched;
    let asked: Vec<u32> = (0..index.groups.len() as u32).step_by(60).collect();
    let crowds = AtomicUsize::new(0);
    let check = |query: u32, nearest: &Nearest| {
        let found = places(nearest);
        assert_eq!(found, brute_force(&rows, &metric, &index.groups, query, 5));
        if found.last().unwrap().0.len() > 2500 {
            assert!(nearest.places().map(|(tied, _)| tied.len()).sum::<usize>() < 100);
            crowds.fetch_add(1, Relaxed);
        }
    };
    tree.search(rows, rows, &index.groups).unwrap().run(&Request::nearest(5).only(&asked), &job, || check).unwrap();
    assert!(crowds.into_inner() > asked.len() / 2);
}
