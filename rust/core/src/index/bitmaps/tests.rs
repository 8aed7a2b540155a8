use std::sync::Mutex;

use super::{BitmapIndex, Patterns};
use crate::testing::{Table, brute_force};
use crate::work::Job;
use crate::{Form, Groups, Merge, Metric};

/// An index of any table, whether it suits one or not.
fn index(table: &Table, metric: &Metric) -> BitmapIndex {
    let (rows, job) = (table.rows(), Job::default());
    let groups = Groups::new(&rows, &table.positions(), Merge::All, &job).unwrap();
    let patterns = Patterns { columns: (0..rows.n_categorical).rev().collect() };
    BitmapIndex::new(&rows, metric, groups, &patterns, &job).unwrap()
}

/// Compare the arcs of about 300 groups with brute force.
fn check_arcs(table: &Table, metric: &Metric) {
    let index = index(table, metric);
    let (rows, groups) = (table.rows(), &index.sketched.groups);
    let arcs = Mutex::new(vec![Vec::new(); groups.len()]);
    let note = |group: u32, nearest| arcs.lock().unwrap()[group as usize].push(nearest);
    assert!(index.each_arc(&rows, &Job::default(), note).unwrap(), "it gave up");
    let step = (groups.len() / 300 + 1) * (groups.len() / 10_000 + 1);
    for (group, mut found) in (0..).zip(arcs.into_inner().unwrap()).step_by(step) {
        found.sort_unstable();
        assert_eq!(found, brute_force(&rows, metric, groups, group, 1)[0].0, "group {group}");
    }
}

#[test]
fn arcs_are_those_of_brute_force() {
    let many_columns = [6; 30];
    for levels in [&[2, 3][..], &[2, 3, 5, 9], &[4, 7, 30, 300], &many_columns] {
        for (n_numeric, offset, missing) in [(3, 0.0, 0.0), (2, 1e9, 0.0), (20, 0.0, 0.0), (4, 0.0, 0.1)] {
            let table = Table::random(1, 600, n_numeric, offset, levels, missing);
            for weight in [1.0, 1e-30] {
                check_arcs(&table, &table.metric(Form::Squares, || weight));
            }
        }
    }
}

#[test]
fn numbers_may_weigh_more_or_less_than_a_mismatch() {
    let table = Table::random(2, 900, 3, 0.0, &[3, 4, 5], 0.05);
    for (scale, missing) in [(4.0, 1.0), (0.01, 1.0), (1e-9, 1.0), (1.0, 0.01), (1.0, 9.0)] {
        check_arcs(&table, &Metric::new(Form::Squares, &[[scale, 1.0, missing]; 3], &[1.0; 3], 3).unwrap());
    }
}

#[test]
fn ties_and_equal_rows_keep_all_their_arcs() {
    // At this offset a number can take only five values.
    for (n_numeric, levels) in [(0, &[2, 3, 4, 5, 6][..]), (2, &[3, 4]), (4, &[5])] {
        let table = Table::random(3, 800, n_numeric, 2f64.powi(50), levels, 0.0);
        check_arcs(&table, &table.metric(Form::Squares, || 1.0));
    }
}

#[test]
fn a_table_of_several_summaries_is_searched_whole() {
    let table = Table::random(4, 70_000, 1, 0.0, &[8, 9, 10, 40], 0.0);
    check_arcs(&table, &table.metric(Form::Squares, || 1.0));
}

#[test]
fn only_tables_whose_levels_tell_rows_apart_suit_bitmaps() {
    let suits = |n_numeric, levels: &[u32]| {
        let table = Table::random(5, 20_000, n_numeric, 0.0, levels, 0.0);
        Patterns::new(&table.rows(), &table.metric(Form::Squares, || 1.0), &table.positions()).is_some()
    };
    assert!(suits(7, &[2, 3, 4, 12, 12]));
    assert!(!suits(3, &[]) && !suits(3, &[2, 2]) && !suits(0, &[9000, 9000, 2]) && !suits(1, &[9; 40]));
}

#[test]
fn crowds_of_ties_are_given_up() {
    // Beside their missing values, the numbers of most pairs of rows say nothing.
    let table = Table::random(6, 8_000, 3, 0.0, &[30, 30, 30], 0.75);
    let metric = Metric::new(Form::Squares, &[[0.0, 1.0, 1.0]; 3], &[1.0; 3], 3).unwrap();
    let index = index(&table, &metric);
    assert!(!index.each_arc(&table.rows(), &Job::default(), |_, _| ()).unwrap());
}
