//! The bounding tree, laid out column by column so that one vector holds a column of a whole leaf,
//! or of all the children of a node.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};

use super::crowds::Span;
use super::levels::ABSENT;
use super::sketch::{FAR, Sketch};
use crate::simd::{greatest, least};
use crate::split::{Part, Rule};
use crate::work::{Job, join};
use crate::{Form, Metric, Result, Row, Rows};

/// The most groups in a leaf.
pub const LEAF: usize = 64;
/// The most children of a node.
pub const FAN: usize = 32;
/// The number of float32 lanes that the kernel works in.
pub const STRIP: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f32; STRIP]);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct LeafBytes(pub [u8; LEAF]);

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct NodeBytes(pub [u8; FAN]);

/// The extent of one numeric column in some children. A child with only missing values is at `FAR`.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: Lanes,
    pub high: Lanes,
}

pub struct Leaf {
    /// `strips` of lanes for each column. A missing number, and an unused lane, is stored as `FAR`.
    pub numbers: Box<[Lanes]>,
    pub strips: usize,
    pub bytes: Box<[LeafBytes]>,
}

pub struct Node {
    /// For each strip of children, the extent of each column.
    pub extents: [Box<[Extent]>; FAN / STRIP],
    /// Each child's sets of levels, eight levels to a byte.
    pub planes: Box<[NodeBytes]>,
    pub children: Box<[Cell]>,
    /// Whether any split between the children is on a number. If none is, their extents rule out too
    /// little to be worth comparing.
    pub by_numbers: bool,
}

pub enum Content {
    Leaf(Leaf),
    Node(Node),
}

/// A subtree, which holds a run of consecutive groups.
pub struct Cell {
    pub groups: Range<u32>,
    pub content: Content,
    /// What parts it from its siblings.
    pub boundary: Boundary,
    /// Found when a crowd needs them.
    pub spans: OnceLock<Box<[Span]>>,
}

/// The splits between a cell and the rest of its parent.
pub struct Boundary {
    /// What crossing any of them costs at the least, apart from the thresholds.
    least: f64,
    thresholds: Vec<(usize, f64)>,
    only_levels: bool,
}

impl Boundary {
    const NONE: Self = Self { least: f64::INFINITY, thresholds: Vec::new(), only_levels: true };

    fn add(&mut self, rule: &Option<Rule>, metric: &Metric) {
        let cost = match (metric.form, *rule) {
            (Form::Squares, Some(Rule::Among { column, .. })) => metric.categorical[column],
            (Form::Squares, Some(Rule::Below { column, threshold })) => {
                self.thresholds.push((column, threshold));
                // The far side may have missing values.
                metric.numeric[column].missing
            }
            _ => 0.0,
        };
        self.least = self.least.min(cost);
        self.only_levels &= matches!(rule, Some(Rule::Among { .. }));
    }

    /// No group beyond the boundary is nearer than this to a row inside it.
    #[inline(always)]
    pub fn distance_from(&self, row: Row, metric: &Metric) -> f64 {
        self.thresholds.iter().fold(self.least, |least, &(column, threshold)| {
            let term = metric.numeric[column].term(Form::Squares, row.numbers[column], threshold);
            if term < least { term } else { least }
        })
    }
}

/// A cell that awaits its parent, with the bounds that the parent will store.
struct Bounded {
    cell: Cell,
    /// The low and high of each number.
    extents: Vec<[f32; 2]>,
    planes: Vec<u8>,
}

pub struct Builder<'a> {
    pub rows: &'a Rows<'a>,
    pub metric: &'a Metric,
    pub sketch: &'a Sketch,
    /// The first row of each group, in the order of the parts.
    pub first: &'a [u32],
    pub level: Level,
    pub job: &'a Job,
}

impl Builder<'_> {
    pub fn build(&self, part: &Part) -> Result<Cell> {
        Ok(self.gather(self.cells(part, 0)?).cell)
    }

    /// At most `FAN` cells that cover a part. Packing from the bottom keeps the many low nodes full.
    fn cells(&self, part: &Part, start: usize) -> Result<Vec<Bounded>> {
        let Some((rule, left, right)) = part.split.as_deref() else {
            self.job.check()?;
            return Ok(vec![dispatch!(self.level, _ => self.leaf(start..start + part.len))]);
        };

        let (a, b) = join(part.len, || self.cells(left, start), || self.cells(right, start + left.len));
        let (mut a, mut b) = (a?, b?);
        while a.len() + b.len() > FAN {
            let larger = if a.len() > b.len() { &mut a } else { &mut b };
            *larger = vec![self.gather(std::mem::take(larger))];
        }
        a.append(&mut b);
        a.iter_mut().for_each(|bounded| bounded.cell.boundary.add(rule, self.metric));
        Ok(a)
    }

    #[inline(always)]
    fn leaf(&self, groups: Range<usize>) -> Bounded {
        let (sketch, positions, mean) = (self.sketch, &self.first[groups.clone()], self.metric.form == Form::Mean);
        let strips = positions.len().div_ceil(STRIP).max(1);
        self.rows.warm(positions.iter().copied());
        let mut numbers = vec![Lanes([FAR; STRIP]); strips * sketch.numbers.len()];
        let mut extents = Vec::with_capacity(sketch.numbers.len());
        for (number, strips) in sketch.numbers.iter().zip(numbers.chunks_mut(strips)) {
            let (mut values, column) = ([f64::NAN; LEAF], self.rows.numbers_of(number.column));
            values.iter_mut().zip(positions).for_each(|(value, &position)| *value = column(position));
            let (mut lows, mut highs) = ([FAR; STRIP], [-FAR; STRIP]);
            for (strip, values) in strips.iter_mut().zip(values.as_chunks::<STRIP>().0) {
                for lane in 0..STRIP {
                    let x = number.scaled(values[lane]) as f32;
                    strip.0[lane] = least(x, FAR);
                    (lows[lane], highs[lane]) = (least(x, lows[lane]), greatest(x, highs[lane]));
                }
            }
            // A mean leaves missing values out, so they may match anything.
            let open = mean && number.incomplete && values[..positions.len()].iter().any(|x| x.is_nan());
            extents.push(if open { [-FAR, FAR] } else { [fold(lows, least), fold(highs, greatest)] });
        }
        let mut bytes = vec![LeafBytes([ABSENT; LEAF]); sketch.categories.len()];
        let mut planes = vec![0; sketch.n_planes];
        for (column, (category, bytes)) in sketch.categories.iter().zip(&mut bytes).enumerate() {
            let (planes, column) =
                (&mut planes[category.first_plane..][..category.n_planes], self.rows.codes_of(column));
            category.shrink(positions, column, &mut bytes.0, planes);
            if mean && bytes.0[..positions.len()].contains(&ABSENT) {
                planes.fill(u8::MAX);
            }
        }
        let content = Content::Leaf(Leaf { numbers: numbers.into(), strips, bytes: bytes.into() });
        let cell = Cell {
            groups: groups.start as u32..groups.end as u32,
            content,
            boundary: Boundary::NONE,
            spans: OnceLock::new(),
        };
        Bounded { cell, extents, planes }
    }

    /// One cell over all of `children`.
    fn gather(&self, mut children: Vec<Bounded>) -> Bounded {
        if children.len() == 1 {
            return children.remove(0);
        }
        let blank = Extent { low: Lanes([FAR; STRIP]), high: Lanes([FAR; STRIP]) };
        let mut stored: [Box<[Extent]>; _] = std::array::from_fn(|_| vec![blank; self.sketch.numbers.len()].into());
        let mut stored_planes = vec![NodeBytes([0; FAN]); self.sketch.n_planes];
        let (mut extents, mut planes) = (children[0].extents.clone(), children[0].planes.clone());
        for (lane, child) in children.iter().enumerate() {
            for ((stored, all), &[low, high]) in stored[lane / STRIP].iter_mut().zip(&mut extents).zip(&child.extents) {
                (stored.low.0[lane % STRIP], stored.high.0[lane % STRIP]) = (low, high);
                *all = [least(all[0], low), greatest(all[1], high)];
            }
            for ((stored, all), &bits) in stored_planes.iter_mut().zip(&mut planes).zip(&child.planes) {
                stored.0[lane] = bits;
                *all |= bits;
            }
        }
        let groups = children[0].cell.groups.start..children[children.len() - 1].cell.groups.end;
        let by_numbers = children.iter().any(|child| !child.cell.boundary.only_levels);
        let children = children.into_iter().map(|child| child.cell).collect();
        let content = Content::Node(Node { extents: stored, planes: stored_planes.into(), children, by_numbers });
        Bounded { cell: Cell { groups, content, boundary: Boundary::NONE, spans: OnceLock::new() }, extents, planes }
    }
}

/// Folds by halves, which the compiler can do in vectors.
#[inline(always)]
fn fold(mut lanes: [f32; STRIP], pick: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = pick(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}
