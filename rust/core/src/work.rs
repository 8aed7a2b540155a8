//! All thread policy: sharing work out, counting progress and stopping early.
//!
//! Work is parallel only when the caller is already on a rayon pool. Rayon's global pool is never
//! started, because a forked child would wait on it for ever.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::{Error, Result};

/// What a running computation shares with the thread that waits for it.
#[derive(Default)]
pub struct Job {
    stopped: AtomicBool,
    done: AtomicU64,
}

impl Job {
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// The number of rows that have been dealt with.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub(crate) fn advance(&self, rows: usize) {
        self.done.fetch_add(rows as u64, Relaxed);
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Run `task` on each item, and give the results in order.
    pub(crate) fn map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let items: Vec<T> = items.into_iter().collect();
        let checked = |item| self.check().and_then(|()| task(item));
        if on_pool() {
            items.into_par_iter().with_max_len(1).map(checked).collect()
        } else {
            items.into_iter().map(checked).collect()
        }
    }
}

fn on_pool() -> bool {
    rayon::current_thread_index().is_some()
}

pub(crate) fn n_threads() -> usize {
    if on_pool() { rayon::current_num_threads() } else { 1 }
}

/// Run both halves of a job over `rows` rows, in parallel if it is worth a hand-over.
pub(crate) fn join<A: Send, B: Send>(
    rows: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if rows > 512 && on_pool() { rayon::join(a, b) } else { (a(), b()) }
}

/// Part the keys among the threads, and sort each part. That is quicker than rayon's own sort.
pub(crate) fn sort(keys: &mut [u64]) {
    fn in_parts(keys: &mut [u64], n_parts: usize) {
        if n_parts < 2 || keys.len() < 4096 {
            return keys.sort_unstable();
        }
        let (low, _, high) = keys.select_nth_unstable(keys.len() / 2);
        rayon::join(|| in_parts(low, n_parts / 2), || in_parts(high, n_parts - n_parts / 2));
    }
    in_parts(keys, n_threads());
}

/// `0..len` in pieces of at most `size`.
pub(crate) fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}
