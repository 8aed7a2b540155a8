"""A space of a dense table's encoded rows under a built-in distance."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from cirus import _core
from cirus._types import Ints, Mask, record
from cirus.runtime import Runtime
from cirus.search.distances import Distance, Terms
from cirus.search.indexed import CoreSpace
from cirus.tables.drift import UsualShares, usual_shares, warn_of_drift
from cirus.tables.encoding import Encoded, Encoder, fit_encoder, fit_without_encoding
from cirus.tables.frames import Frame, as_frame, wrap
from cirus.tables.labels import Labels
from cirus.tables.spelling import UNMATCHED

MANY_LEVELS = 64
MANY_CELLS = 2**20

# The shares of gaps and new levels in fewer rows are too uncertain to hold a later table to.
_ROWS_TO_TELL_THE_USUAL = 20


@record
class EncodedSpace(CoreSpace):
    source: Encoded | Frame
    """A table is encoded only when all of its rows are needed."""
    encoder: Encoder
    terms: Terms
    runtime: Runtime
    usual: UsualShares | None = None
    """Known only where other rows will be placed."""

    def __post_init__(self) -> None:
        self.n_rows = self.source.n_rows if isinstance(self.source, Frame) else len(self.source.numbers)
        self.schema, self.squared = self.encoder.schema, self.terms.squared

    @property
    def rows(self) -> Encoded:
        if isinstance(self.source, Frame):
            self.source = self._encode(self.source)
        return self.source

    def _encode(self, frame: Frame) -> Encoded:
        return self.terms.embed(self.encoder.encode(frame, self.runtime))

    @classmethod
    def fit_lazily(cls, frame: Frame, distance: Distance, runtime: Runtime) -> Self | None:
        """Without encoding any row, if the table is large and that is possible."""
        if distance.needs_labels or frame.n_rows * len(frame.names) < MANY_CELLS:
            return None
        encoder = fit_without_encoding(frame, distance, runtime)
        return None if encoder is None else cls(frame, encoder, distance.terms(encoder, None), runtime)

    @classmethod
    def fit(cls, frame: Frame, distance: Distance, labels: Labels | None, runtime: Runtime, closed: bool) -> Self:
        encoder, rows = fit_encoder(frame, distance, runtime, keep_levels=not closed)
        if closed and not distance.needs_labels:
            _forget_lone_levels(encoder, rows)
        space = cls.of(encoder, rows, distance, labels, runtime)
        is_telling = frame.n_rows >= _ROWS_TO_TELL_THE_USUAL
        space.usual = usual_shares(rows) if is_telling and not closed else None
        return space

    @classmethod
    def of(cls, encoder: Encoder, rows: Encoded, distance: Distance, labels: Labels | None, runtime: Runtime) -> Self:
        terms = distance.terms(encoder, distance.measure(encoder, rows, labels))
        return cls(terms.embed(rows), encoder, terms, runtime)

    def _to_core(self) -> _core.Space:
        terms = self.terms
        return _core.Space.dense(*self.rows, terms.squared, terms.numeric, terms.categorical, terms.measured)

    @property
    def width(self) -> int:
        return len(self.terms.numeric) + len(self.terms.categorical)

    def take(self, rows: Ints) -> Self:
        if isinstance(self.source, Frame) and 0 < len(rows) < self.n_rows / 2:
            return replace(self, source=self._encode(wrap(self.source.take(rows))))
        return replace(self, source=self.rows.take(rows))

    def place(self, table: Any) -> Self:
        frame = as_frame(table)
        rows = self.encoder.encode(frame, self.runtime)
        if self.usual is not None:
            warn_of_drift(self.usual, self.encoder, frame, rows)
        return replace(self, source=self.terms.embed(rows))

    def empty(self) -> Mask:
        return self.rows.empty()


def _forget_lone_levels(encoder: Encoder, rows: Encoded) -> None:
    """A level that one row has matches nothing, so rows that differ only in such levels can merge."""
    for column, codes in zip(encoder.categorical, rows.codes.T, strict=True):
        if column.count > MANY_LEVELS:
            shifted = codes.astype(np.intp) + 1
            lone = np.bincount(shifted) == 1
            lone[0] = False
            if lone.any():
                codes[lone[shifted]] = UNMATCHED
