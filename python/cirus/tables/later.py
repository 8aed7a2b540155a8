"""The table that an estimator was fitted to, and how later rows are read to match it."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Cached, Floats, Ints, record
from cirus.errors import ColumnError, TableError, quote
from cirus.runtime import Runtime
from cirus.tables import arrow
from cirus.tables.columns import read_column
from cirus.tables.conforming import conformed
from cirus.tables.drift import UsualShares, warn_of_drift
from cirus.tables.encoding import Encoded, Encoder, find_columns, matches_by_name, read_columns
from cirus.tables.frames import Frame, is_a, wrap
from cirus.tables.numeric import EXACT_IN_FLOATS, NumericColumn
from cirus.tables.objects import is_missing
from cirus.tables.schema import Schema
from cirus.tables.spelling import MISSING, marked_numbers


class Batch(NamedTuple):
    """Some rows, in whichever forms their model reads."""

    frame: Frame | None
    rows: Encoded | None

    @property
    def n_rows(self) -> int:
        return self.table.n_rows if self.rows is None else len(self.rows.numbers)

    @property
    def table(self) -> Frame:
        assert self.frame is not None
        return self.frame

    @property
    def encoded(self) -> Encoded:
        assert self.rows is not None
        return self.rows

    def take(self, rows: Ints) -> "Batch":
        return Batch(self.frame and wrap(self.frame.take(rows)), self.rows and self.rows.take(rows))


def _is_a_mapping(X: Any) -> bool:
    return isinstance(X, Mapping) and not hasattr(X, "shape")  # One kind of sparse matrix is a dictionary.


def as_record(X: Any) -> Mapping[Hashable, Any] | None:
    """One row with named cells, if that is what `X` is."""
    if _is_a_mapping(X):
        return X
    if isinstance(X, list) and len(X) == 1 and isinstance(X[0], Mapping):
        return X[0]
    if is_a(X, "pandas", "Series"):
        return dict(zip(X.index.tolist(), X.tolist(), strict=True))
    if is_a(X, "pandas", "DataFrame") and len(X) == 1 and X.columns.is_unique:
        return dict(zip(X.columns.tolist(), X.to_numpy(object)[0].tolist(), strict=True))
    return None


def later_frame(X: Any) -> Frame:
    """Rows to be scored: any table, even an empty one, or one row as a dictionary or a Series."""
    if _is_a_mapping(X) or is_a(X, "pandas", "Series"):
        X = [as_record(X)]
    frame = wrap(np.empty((0, 0)) if isinstance(X, list | tuple) and not X else X)
    frame.require_distinct_names()
    return frame


@record
class FittedTable(Cached):
    names: Sequence[Hashable]
    named: bool
    visible: Sequence[int]
    """The positions of the columns that a sampler and a model were shown."""
    encoder: Encoder | None
    """Of the visible columns. It is absent if they went straight to an estimator, as a sparse matrix does."""
    usual: UsualShares | None
    prototype: Any = None
    """The visible table without its rows, if later ones are to go to an estimator in that type."""
    marked: Sequence[float] = ()
    """The numbers that meant no value in the training file."""

    def mark_missing(self, markers: Sequence[str]) -> None:
        """Take these texts, and the numbers that they spell, for no value, as the training file's reader did."""
        self.marked = marked_numbers(markers)
        for column in self.encoder.categorical if self.encoder else ():
            if column.levels is not None:
                column.levels.markers = markers

    def _without_marked(self, rows: Encoded) -> Encoded:
        if not self.marked or self.encoder is None:
            return rows
        is_plain = np.array([form.is_plain for form in self.encoder.numeric], bool)
        return rows._replace(numbers=np.where(np.isin(rows.numbers, self.marked) & is_plain, np.nan, rows.numbers))

    @cached_property
    def schema(self) -> Schema:
        roles = ["numeric"] * len(self.visible) if self.encoder is None else self.encoder.schema.values()
        by_position: dict[int, Any] = dict(zip(self.visible, roles, strict=True))
        return Schema({name: by_position.get(at, "ignored") for at, name in enumerate(self.names)})

    @property
    def hidden(self) -> set[int]:
        return set() if len(self.visible) == len(self.names) else set(range(len(self.names))) - set(self.visible)

    def read(self, X: Any, runtime: Runtime | None = None, owner: str = "the model") -> Batch:
        if self.prototype is None and (row := self._read_record(X)) is not None:
            return Batch(None, self._without_marked(row))
        frame = later_frame(X)
        if frame.n_rows == 0:
            return Batch(frame, None)
        frame, rows = self.matched(frame, owner), None
        if self.encoder is not None:
            rows = self._without_marked(self.encoder.encode(frame, runtime or Runtime()))
            if self.usual is not None:
                warn_of_drift(self.usual, self.encoder, frame, rows)
        if self.prototype is None:
            return Batch(None, rows)
        return Batch(wrap(conformed(frame, self.prototype, self.encoder, rows)), rows)

    def matched(self, frame: Frame, owner: str) -> Frame:
        """A later table's visible columns."""
        by_name = matches_by_name(frame, self.names, self.named)
        if not by_name and len(frame.names) != len(self.names):
            raise TableError(
                f"X has {len(frame.names)} features, but {owner} is expecting {len(self.names)} features as input"
            )
        if by_name and self.prototype is None:
            return frame  # The encoder finds the columns that it measures, and needs no others.
        positions = find_columns(frame, self.names, self.named, self.visible)
        part = frame if positions == list(range(len(frame.names))) else frame.select(positions)
        if not by_name and part.named:
            part = wrap(part.native)
            part.named = False
        return part

    def _read_record(self, X: Any) -> Encoded | None:
        """The quick way for one row of usual values. Any other row, and every error, is left to the general way."""
        cells, encoder = as_record(X), self.encoder
        if cells is None or encoder is None or not self.named:
            return None
        names = encoder.schema.names
        try:
            numbers = [_number(cells[names[form.position]], form) for form in encoder.numeric]
            codes = [_code(cells[names[column.position]], column.levels) for column in encoder.categorical]
        except (KeyError, TypeError, ValueError):
            return None
        return Encoded(np.array([numbers], np.float64), np.array([codes], np.int32))


def _number(value: Any, form: NumericColumn) -> float:
    if type(value) in (float, int) and form.is_plain and not abs(value) >= EXACT_IN_FLOATS:
        return value
    stored = form.stored(read_column("", np.fromiter([value], object)))
    number = math.nan if stored.null_count else float(arrow.to_numpy(stored)[0])
    if math.isinf(number):
        raise ValueError(value)
    return number


def _code(value: Any, levels: Any) -> int:
    code = levels.exact.get(value)
    if code is None:
        (code,) = [MISSING] if is_missing(value) else levels.spelled_by(value)
    return code


def complete_numbers(frame: Frame, name: Hashable, option: str) -> Floats:
    """A column that must have a finite number in every row."""
    (column,) = read_columns(frame, [frame.position(name, option)])
    values = column.as_numbers()
    numbers = np.where(arrow.missing(values), np.nan, arrow.to_numpy(values))
    if column.kind == "time" or not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise ColumnError(
            f"{option} needs a number in column {quote(name)}, and row {row} has none", row=row, column=name
        )
    return numbers
