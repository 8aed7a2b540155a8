//! Hart's rule, row by row: a store grows by each row that it misclassifies.

use crate::work::Job;
use crate::{Distance, Found, Nearest, Result, ensure};

/// Votes are sums of fractions, so equal ones can differ by rounding.
const VOTE_TOLERANCE: f64 = 1e-9;

/// The store starts as the first `sizes.len()` rows, each standing for that many equal ones. The
/// other rows of `labels` are tried in order. Returns those that were added.
pub fn condense(
    sizes: &[u32],
    labels: &[u32],
    k: usize,
    distance: impl Fn(u32, u32) -> Distance,
    job: &Job,
) -> Result<Vec<u32>> {
    ensure(k > 0 && sizes.len() <= labels.len(), "k must be at least 1, and the store among the rows")?;
    let mut store: Vec<(u32, u32)> = (0..).zip(sizes.iter().copied()).collect();
    let mut nearest = Nearest::new(k);
    for row in sizes.len() as u32..labels.len() as u32 {
        job.check()?;
        nearest.reset(f64::INFINITY);
        for &(start, rows) in &store {
            nearest.offer(Found { start, end: start + 1, rows, distance: distance(row, start) });
        }
        nearest.finish();
        if winner(&nearest, labels) != Some(labels[row as usize]) {
            store.push((row, 1));
        }
    }
    Ok(store[sizes.len()..].iter().map(|&(row, _)| row).collect())
}

/// The label with the most votes; the lowest of them if several tie.
fn winner(nearest: &Nearest, labels: &[u32]) -> Option<u32> {
    let mut votes: Vec<(u32, f64)> = Vec::new();
    for (tied, share) in nearest.places() {
        for found in tied {
            let (label, vote) = (labels[found.start as usize], share * f64::from(found.rows));
            match votes.iter_mut().find(|entry| entry.0 == label) {
                Some(entry) => entry.1 += vote,
                None => votes.push((label, vote)),
            }
        }
    }
    let most = votes.iter().map(|entry| entry.1).fold(0.0, f64::max);
    votes.iter().filter(|entry| entry.1 >= most - VOTE_TOLERANCE).map(|entry| entry.0).min()
}
