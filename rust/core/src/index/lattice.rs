//! Rows as points with 16-bit coordinates, for the `sweep`.
//!
//! The distance between two points is within their two rounding residues of a lower bound on the true one.

use super::levels::Use;
use super::query::Sketched;
use crate::work::{Job, pieces};
use crate::{Form, Result, Row, Rows};

pub const LANES: usize = 16;
/// Queries in a task, whose points stay in the cache while the panels stream by.
pub const TILE: usize = 128;
/// No point is longer than this, so no squared distance overflows 32 bits.
const LONGEST: f64 = 23_000.0;
/// Columns with more levels than this are left to the exact distance.
const MOST_CORNERS: usize = 16;

/// A categorical column, as a coordinate for each level.
#[derive(Clone)]
struct Corners {
    column: usize,
    first: usize,
    /// How far out a level's corner is.
    length: f64,
}

/// How rows become points.
#[derive(Clone)]
pub struct Lattice {
    corners: Vec<Corners>,
    /// Coordinates come in pairs, which is how the processor multiplies them.
    pub pairs: usize,
    /// The length that a distance of one of the sketch's units has.
    pub scale: f64,
}

/// Padded to whole tiles.
pub struct Points {
    pub coordinates: Vec<[i16; 2]>,
    pub norms: Vec<i32>,
    /// The distance from each point to the row that it stands for; infinite if it is too far out.
    pub residues: Vec<f64>,
}

/// Two coordinates of sixteen points.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Panel(pub [i16; 2 * LANES]);

/// An index's own groups on a lattice that was fitted to them.
pub struct LaidOut {
    pub lattice: Lattice,
    pub points: Points,
    pub panels: Vec<Panel>,
    pub widest_residue: f64,
}

impl Lattice {
    /// Nothing, unless numbers without missing values make up nearly all of a wide distance.
    pub fn new(index: &Sketched) -> Option<Self> {
        let sketch = &index.sketch;
        let (mut width, mut corners) = (sketch.n_complete, Vec::new());
        for (column, category) in sketch.categories.iter().enumerate() {
            if category.n_common <= MOST_CORNERS {
                let length = (index.metric.categorical[column] / sketch.unit / 2.0).sqrt();
                corners.push(Corners { column, first: width, length });
                width += category.n_common;
            }
        }
        let left_out = sketch.numbers.len() - sketch.n_complete + sketch.categories.len() - corners.len();
        let suits = index.metric.form == Form::Squares && sketch.n_complete >= 8 && left_out * 8 <= sketch.n_complete;
        suits.then_some(Self { corners, pairs: width.div_ceil(2), scale: 1.0 })
    }

    /// About how many nanoseconds the sweep takes for one pair.
    pub fn cost(&self, index: &Sketched) -> f64 {
        let skipped: f32 = index.sketch.numbers.iter().map(|number| (1.0 - 2.0 * number.density).max(0.0)).sum();
        0.15 + 0.015 * (2.0 * self.pairs as f64 - f64::from(skipped)).max(0.0)
    }

    fn place(&self, index: &Sketched, row: Row, point: &mut [f64]) {
        let sketch = &index.sketch;
        let (numbers, levels) = point.split_at_mut(sketch.n_complete);
        for (x, number) in numbers.iter_mut().zip(&sketch.numbers) {
            *x = number.scaled(row.numbers[number.column]) * self.scale;
        }
        levels.fill(0.0);
        for corners in &self.corners {
            // Any other level stays at the centre, which is nearer to every corner than a mismatch is.
            let level = sketch.categories[corners.column].level(row.codes[corners.column]);
            if matches!(level.usage, Use::Compare | Use::Skip) {
                point[corners.first + usize::from(level.bit) - 1] = corners.length * self.scale;
            }
        }
    }

    /// Fit the scale to the index's rows, and lay those out.
    pub fn lay_out(mut self, index: &Sketched, rows: &Rows, job: &Job) -> Result<LaidOut> {
        let first = &index.groups.first;
        let longest = job.map(pieces(first.len(), 256), |piece| {
            let mut point = vec![0.0; 2 * self.pairs];
            let length = |&position: &u32| {
                self.place(index, rows.row(position), &mut point);
                sum_of_squares(&point)
            };
            Ok(first[piece].iter().map(length).fold(0.0, f64::max))
        })?;
        self.scale = 0.99 * LONGEST / longest.into_iter().fold(f64::MIN_POSITIVE, f64::max).sqrt();

        let points = self.points(index, rows, first, job)?;
        let mut panels = vec![Panel([0; 2 * LANES]); points.norms.len() / LANES * self.pairs];
        let tiles = panels.chunks_mut(TILE / LANES * self.pairs).zip(points.coordinates.chunks(TILE * self.pairs));
        job.map(tiles, |(panels, tile)| {
            for (at, point) in tile.chunks(self.pairs).enumerate() {
                for (panel, pair) in panels[at / LANES * self.pairs..].iter_mut().zip(point) {
                    panel.0[2 * (at % LANES)..][..2].copy_from_slice(pair);
                }
            }
            Ok(())
        })?;
        let widest_residue = points.residues.iter().copied().fold(0.0, f64::max);
        Ok(LaidOut { lattice: self, points, panels, widest_residue })
    }

    /// Whether neighbours at a `typical` value are far apart beside the residues. If not, most pairs would pass.
    pub fn resolves(&self, index: &Sketched, typical: f64) -> bool {
        let residue = (self.pairs as f64 / 6.0).sqrt();
        (typical / index.sketch.unit).sqrt() * self.scale > 16.0 * residue
    }

    pub fn points(&self, index: &Sketched, rows: &Rows, positions: &[u32], job: &Job) -> Result<Points> {
        let len = positions.len().next_multiple_of(TILE);
        let (mut coordinates, mut norms, mut residues) = (vec![[0; 2]; len * self.pairs], vec![0; len], vec![0.0; len]);
        let tiles =
            coordinates.chunks_mut(TILE * self.pairs).zip(norms.chunks_mut(TILE)).zip(residues.chunks_mut(TILE));
        job.map(tiles.zip(positions.chunks(TILE)), |(((coordinates, norms), residues), positions)| {
            let mut point = vec![0.0; 2 * self.pairs];
            for (at, (out, &position)) in coordinates.chunks_mut(self.pairs).zip(positions).enumerate() {
                self.place(index, rows.row(position), &mut point);
                // A query with a missing number has a NaN length.
                if sum_of_squares(&point).sqrt() <= 0.995 * LONGEST {
                    (norms[at], residues[at]) = round(&mut point, out.as_flattened_mut());
                } else {
                    residues[at] = f64::INFINITY;
                }
            }
            Ok(())
        })?;
        Ok(Points { coordinates, norms, residues })
    }
}

/// Round a point, and give its squared length and its residue. What was lost is left in `point`.
fn round(point: &mut [f64], rounded: &mut [i16]) -> (i32, f64) {
    // Adding this leaves the nearest integer in the lowest bits, which unlike a cast works in vectors.
    const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
    for (x, out) in point.iter_mut().zip(rounded.iter_mut()) {
        let shifted = *x + SHIFT;
        *out = shifted.to_bits() as i16;
        *x -= shifted - SHIFT;
    }
    (rounded.iter().map(|&x| i32::from(x) * i32::from(x)).sum(), sum_of_squares(point).sqrt())
}

/// In several partial sums, which do not wait for each other.
fn sum_of_squares(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, x)| *sum += x * x);
    }
    sums.iter().sum::<f64>() + rest.iter().map(|x| x * x).sum::<f64>()
}
