//! The tie rule: which of the rows offered to a query are its k nearest.

use crate::Distance;

/// Rounding allowed on the part of a distance that comes from numbers.
pub(crate) const NUMERIC_TOLERANCE: f64 = 1e-10;
/// Rounding allowed on the whole distance.
pub(crate) const TOLERANCE: f64 = 1e-14;
/// No row further than this multiple of a distance can tie with it.
const WIDEST_TIE: f64 = 1.0 + NUMERIC_TOLERANCE + 2.0 * TOLERANCE;

impl Distance {
    /// A value measured elsewhere. How it was rounded is unknown, so all of it counts as numeric.
    pub fn foreign(value: f64) -> Self {
        Self { value, numeric: value }
    }

    /// How much further a row may be and still tie with one at this distance.
    #[inline(always)]
    fn tolerance(self) -> f64 {
        NUMERIC_TOLERANCE * self.numeric + TOLERANCE * self.value
    }
}

/// The groups `start..end`, all at one distance from the query.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub start: u32,
    pub end: u32,
    /// Their number of rows, not counting the query itself.
    pub rows: u32,
    pub distance: Distance,
}

/// Keeps the k nearest rows offered so far, and all that may tie with the k-th.
pub struct Nearest {
    k: u64,
    /// Those below the k-th value come first, in order.
    found: Vec<Found>,
    kth: f64,
    limit: f64,
}

impl Nearest {
    pub fn new(k: usize) -> Self {
        Self { k: k as u64, found: Vec::new(), kth: f64::INFINITY, limit: f64::INFINITY }
    }

    /// Start on another query, for which only values that are within `limit`, or tie with it, count.
    #[inline(always)]
    pub fn reset(&mut self, limit: f64) {
        self.found.clear();
        (self.kth, self.limit) = (limit, limit);
    }

    /// The value of the k-th nearest row so far.
    #[inline(always)]
    pub(crate) fn kth(&self) -> f64 {
        self.kth
    }

    /// Whether far more groups tie than were asked for.
    #[inline(always)]
    pub(crate) fn is_crowded(&self) -> bool {
        self.found.len() as u64 > self.k + 48
    }

    /// Consider some rows. Returns whether the k-th value fell.
    #[inline(always)]
    pub fn offer(&mut self, new: Found) -> bool {
        let value = new.distance.value;
        if value > self.kth * WIDEST_TIE || value - new.distance.tolerance() > self.limit {
            return false;
        }
        if self.k == 1 && value * WIDEST_TIE < self.kth {
            self.found.clear();
            self.found.push(new);
            self.kth = value;
            return true;
        }
        if value >= self.kth {
            // Keeping a crowd of ties in order as they come would take quadratic time.
            self.found.push(new);
            return false;
        }
        self.found.insert(self.found.partition_point(|old| old.distance.value <= value), new);
        self.tighten()
    }

    /// Put the rows in order for `places`: by rising value, and among equal values the widest tolerance first.
    #[inline(always)]
    pub fn finish(&mut self) {
        if self.found.len() > 1 {
            self.found.sort_by(|a, b| {
                a.distance.value.total_cmp(&b.distance.value).then(b.distance.numeric.total_cmp(&a.distance.numeric))
            });
        }
    }

    fn tighten(&mut self) -> bool {
        let mut rows = 0;
        let kth = self.found.iter().find(|found| {
            rows += u64::from(found.rows);
            rows >= self.k
        });
        let Some(value) = kth.map(|found| found.distance.value).filter(|&value| value < self.kth) else {
            return false;
        };
        self.kth = value;
        self.found.retain(|found| found.distance.value <= value * WIDEST_TIE);
        true
    }

    /// After `finish`, the places in order, each a run of tied rows, with the share of a vote that each of its rows
    /// holds. The rows tied at the k-th place share the votes that are left.
    #[inline(always)]
    pub fn places(&self) -> impl Iterator<Item = (&[Found], f64)> {
        let (mut rest, mut votes) = (self.found.as_slice(), self.k);
        std::iter::from_fn(move || {
            let best = rest.first().filter(|_| votes > 0)?.distance;
            let reach = best.value + best.tolerance();
            let tied;
            (tied, rest) = rest.split_at(rest.iter().take_while(|found| found.distance.value <= reach).count());
            let rows: u64 = tied.iter().map(|found| u64::from(found.rows)).sum();
            let share = if rows <= votes { 1.0 } else { votes as f64 / rows as f64 };
            votes = votes.saturating_sub(rows);
            Some((tied, share))
        })
    }
}
