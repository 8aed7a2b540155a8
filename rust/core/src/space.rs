//! Rows under a metric, dense or sparse, and the index that suits each.

use crate::index::TreeIndex;
use crate::sparse::{InvertedIndex, SparseMetric, SparseRows};
use crate::work::Job;
use crate::{Distance, Error, Groups, Merge, Metric, Result, Rows, Search};

#[derive(Clone, Copy)]
pub enum Space<'a> {
    Dense(Rows<'a>, &'a Metric),
    Sparse(SparseRows<'a>, &'a SparseMetric),
}

pub(crate) fn mixed_kinds() -> Error {
    Error::Invalid("dense and sparse rows cannot be compared".to_owned())
}

impl<'a> Space<'a> {
    pub(crate) fn dense(self) -> Result<(Rows<'a>, &'a Metric)> {
        match self {
            Self::Dense(rows, metric) => Ok((rows, metric)),
            Self::Sparse(..) => Err(Error::Invalid("this needs dense rows".to_owned())),
        }
    }

    pub fn n_rows(&self) -> usize {
        match self {
            Self::Dense(rows, _) => rows.len(),
            Self::Sparse(rows, _) => rows.len(),
        }
    }

    pub fn every_row(&self) -> Vec<u32> {
        (0..self.n_rows() as u32).collect()
    }

    #[inline]
    pub fn between(&self, a: u32, b: u32) -> Distance {
        match self {
            Self::Dense(rows, metric) => metric.between(rows.row(a), rows.row(b)),
            Self::Sparse(rows, metric) => metric.between(rows.row(a), rows.row(b)),
        }
    }

    /// Merge equal rows. If `arranged`, groups are numbered in the order that is quickest to search for.
    pub fn groups(&self, merge: Merge, arranged: bool, job: &Job) -> Result<Groups> {
        let positions = self.every_row();
        match self {
            Self::Dense(rows, metric) if arranged => Groups::arranged(rows, metric, &positions, merge, job),
            Self::Dense(rows, _) => Groups::new(rows, &positions, merge, job),
            Self::Sparse(rows, _) => Groups::new(rows, &positions, merge, job),
        }
    }

    /// Index the rows at `positions`.
    pub fn index(&self, positions: &[u32], merge: Merge, job: &Job) -> Result<Index> {
        Ok(Index(match self {
            Self::Dense(rows, metric) => {
                Kind::Tree(Box::new(TreeIndex::new(rows, metric, Groups::new(rows, positions, merge, job)?, job)?))
            }
            Self::Sparse(rows, metric) => {
                Kind::Inverted(Box::new(InvertedIndex::new(rows, metric, positions, merge, job)?))
            }
        }))
    }
}

enum Kind {
    Tree(Box<TreeIndex>),
    Inverted(Box<InvertedIndex>),
}

/// Does not own its rows: a search must be given the space that it was built from.
pub struct Index(Kind);

impl Index {
    /// Numbered so that groups which are likely to tie are adjacent.
    pub fn groups(&self) -> &Groups {
        match &self.0 {
            Kind::Tree(index) => index.groups(),
            Kind::Inverted(index) => &index.groups,
        }
    }

    /// Without `others` and their groups, each of the index's rows looks among the rest.
    pub fn search<'a>(&'a self, space: Space<'a>, others: Option<(Space<'a>, &'a Groups)>) -> Result<Search<'a>> {
        let (source, queries) = others.unwrap_or((space, self.groups()));
        match (&self.0, space, source) {
            (Kind::Tree(index), Space::Dense(rows, _), Space::Dense(source, _)) => index.search(rows, source, queries),
            (Kind::Inverted(index), Space::Sparse(rows, metric), Space::Sparse(source, _)) => {
                index.search(metric, rows, source, queries)
            }
            _ => Err(mixed_kinds()),
        }
    }
}
