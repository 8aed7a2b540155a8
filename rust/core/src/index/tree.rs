//! The bounding tree, laid out column by column so that one vector holds a column of a whole leaf,
//! or of all the children of a node.

use std::ops::Range;
use std::sync::OnceLock;

use super::sketch::{ABSENT, FAR, Sketch};
use crate::split::{Part, Rule};
use crate::work::{Job, join};
use crate::{Form, Metric, Result, Rows};

/// The most groups in a leaf.
pub const LEAF: usize = 64;
/// The most children of a node, and the number of float32 lanes that the kernel works in.
pub const FAN: usize = 16;
pub const STRIPS: usize = LEAF / FAN;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f32; FAN]);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Bytes(pub [u8; LEAF]);

/// The extent of one numeric column in each child.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: Lanes,
    pub high: Lanes,
    /// The cost of a missing value where the child has one, else infinity.
    pub cap: Lanes,
}

pub struct Leaf {
    pub numbers: Box<[[Lanes; STRIPS]]>,
    pub bytes: Box<[Bytes]>,
}

pub struct Node {
    pub extents: Box<[Extent]>,
    /// Each child's sets of levels, eight levels to a byte.
    pub planes: Box<[[u8; FAN]]>,
    pub children: Box<[Cell]>,
}

pub enum Content {
    Leaf(Leaf),
    Node(Node),
}

/// A subtree, which holds a run of consecutive groups.
pub struct Cell {
    pub groups: Range<u32>,
    pub content: Content,
    /// No group outside is nearer than this to a group inside.
    pub moat: f64,
    /// The columns that are not constant, numeric ones first. Found when a crowd of ties needs them.
    pub varying: OnceLock<Box<[u32]>>,
}

/// A cell that awaits its parent, with the bounds that the parent will store.
struct Bounded {
    cell: Cell,
    /// The low, high and cap of each number.
    extents: Vec<[f32; 3]>,
    planes: Vec<u8>,
}

pub struct Builder<'a> {
    pub rows: &'a Rows<'a>,
    pub metric: &'a Metric,
    pub sketch: &'a Sketch,
    /// The first row of each group, in the order of the parts.
    pub first: &'a [u32],
    pub job: &'a Job,
}

impl Builder<'_> {
    pub fn build(&self, part: &Part) -> Result<Cell> {
        Ok(self.gather(self.cells(part, 0, f64::INFINITY)?, f64::INFINITY).cell)
    }

    /// At most `FAN` cells that cover a part. Packing from the bottom keeps the many low nodes full.
    fn cells(&self, part: &Part, start: usize, moat: f64) -> Result<Vec<Bounded>> {
        let Some((rule, left, right)) = part.split.as_deref() else {
            self.job.check()?;
            return Ok(vec![self.leaf(start..start + part.len, moat)]);
        };
        let moat = moat.min(self.gap(rule));
        let (a, b) = join(part.len, || self.cells(left, start, moat), || self.cells(right, start + left.len, moat));
        let (mut a, mut b) = (a?, b?);
        while a.len() + b.len() > FAN {
            let larger = if a.len() > b.len() { &mut a } else { &mut b };
            *larger = vec![self.gather(std::mem::take(larger), moat)];
        }
        a.append(&mut b);
        Ok(a)
    }

    /// The least distance between two rows that a rule separates.
    fn gap(&self, rule: &Option<Rule>) -> f64 {
        match (self.metric.form, rule) {
            (Form::Squares, Some(Rule::Among { column, .. })) => self.metric.categorical[*column],
            (Form::Squares, Some(Rule::Below { column, threshold: f64::INFINITY })) => {
                self.metric.numeric[*column].missing
            }
            _ => 0.0,
        }
    }

    #[inline(always)]
    fn leaf(&self, groups: Range<usize>, moat: f64) -> Bounded {
        let sketch = self.sketch;
        let mut numbers = vec![[Lanes([FAR; FAN]); STRIPS]; sketch.numbers.len()];
        let mut bytes = vec![Bytes([ABSENT; LEAF]); sketch.categories.len()];
        let mut extents = Vec::with_capacity(sketch.numbers.len());
        let mut planes = vec![0; sketch.n_planes];
        let positions = &self.first[groups.clone()];
        for (number, strips) in sketch.numbers.iter().zip(&mut numbers) {
            let (mut low, mut high, mut incomplete) = (FAR, -FAR, false);
            for (lane, &position) in positions.iter().enumerate().take(LEAF) {
                let x = number.scaled(self.rows.number(position, number.column)) as f32;
                strips[lane / FAN].0[lane % FAN] = x;
                low = if x < low { x } else { low };
                high = if x > high { x } else { high };
                incomplete |= x.is_nan();
            }
            extents.push([low, high, if incomplete { number.missing } else { f32::INFINITY }]);
        }
        for (column, (category, bytes)) in sketch.categories.iter().zip(&mut bytes).enumerate() {
            let planes = &mut planes[category.planes.clone()];
            let mut low_bits = 0u64;
            for (byte, &position) in bytes.0.iter_mut().zip(positions) {
                let level = category.level(self.rows.code(position, column));
                *byte = level.byte;
                match level.bit {
                    bit @ ..64 => low_bits |= 1 << bit,
                    bit => planes[usize::from(bit / 8)] |= 1 << (bit % 8),
                }
            }
            planes.iter_mut().zip((low_bits & !1).to_le_bytes()).for_each(|(plane, bits)| *plane = bits);
            if self.metric.form == Form::Mean && bytes.0[..positions.len()].contains(&ABSENT) {
                // A mean leaves missing values out, so they may match anything.
                planes.fill(u8::MAX);
            }
        }
        let content = Content::Leaf(Leaf { numbers: numbers.into(), bytes: bytes.into() });
        let cell = Cell { groups: groups.start as u32..groups.end as u32, content, moat, varying: OnceLock::new() };
        Bounded { cell, extents, planes }
    }

    /// One cell over all of `children`.
    fn gather(&self, mut children: Vec<Bounded>, moat: f64) -> Bounded {
        if children.len() == 1 {
            return children.remove(0);
        }
        let blank = Lanes([0.0; FAN]);
        let mut stored = vec![Extent { low: blank, high: blank, cap: blank }; self.sketch.numbers.len()];
        let mut stored_planes = vec![[0; FAN]; self.sketch.n_planes];
        let (mut extents, mut planes) = (children[0].extents.clone(), children[0].planes.clone());
        for (lane, child) in children.iter().enumerate() {
            for ((stored, all), &[low, high, cap]) in stored.iter_mut().zip(&mut extents).zip(&child.extents) {
                (stored.low.0[lane], stored.high.0[lane], stored.cap.0[lane]) = (low, high, cap);
                *all = [all[0].min(low), all[1].max(high), all[2].min(cap)];
            }
            for ((stored, all), &bits) in stored_planes.iter_mut().zip(&mut planes).zip(&child.planes) {
                stored[lane] = bits;
                *all |= bits;
            }
        }
        let groups = children[0].cell.groups.start..children[children.len() - 1].cell.groups.end;
        let children = children.into_iter().map(|child| child.cell).collect();
        let content = Content::Node(Node { extents: stored.into(), planes: stored_planes.into(), children });
        Bounded { cell: Cell { groups, content, moat, varying: OnceLock::new() }, extents, planes }
    }
}
