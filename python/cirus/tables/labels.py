"""Labels of any hashable type, as classes in sorted order and a code for each row."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cirus._types import Array, Ints, record
from cirus.errors import LabelError, quote
from cirus.tables import arrow
from cirus.tables.columns import read_column
from cirus.tables.frames import as_frame, is_a, pandas_values, wrap
from cirus.tables.levels import Levels, object_levels


@record
class Labels:
    classes: list[Any]
    codes: NDArray[np.uint32]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.classes))

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each class."""
        if len(self.classes) <= 8:
            return [np.flatnonzero(self.codes == code) for code in range(len(self.classes))]
        # NumPy sorts 16-bit keys by radix.
        keys = self.codes.astype(np.uint16) if len(self.classes) <= 2**16 else self.codes
        return np.split(np.argsort(keys, kind="stable"), np.cumsum(self.counts)[:-1])

    @cached_property
    def smallest(self) -> list[int]:
        """The minority: every class tied for the fewest rows."""
        return np.flatnonzero(self.counts == self.counts.min()).tolist()

    def take(self, rows: Ints) -> "Labels":
        """Some rows' labels under the same codes, so a class may have no rows."""
        return Labels(self.classes, self.codes[rows])

    def among(self, classes: list[Any]) -> "Labels":
        """The same labels under the codes of a longer list of classes."""
        codes = {label: code for code, label in enumerate(classes)}
        return Labels(classes, np.array([codes[label] for label in self.classes], np.uint32)[self.codes])

    def name(self, code: int) -> str:
        return quote(self.classes[code])

    def array(self) -> Array:
        """The classes as an array, of NumPy's own type if they are all numbers or all booleans."""
        kinds = set(map(type, self.classes))
        if kinds <= {int, float} or kinds == {bool}:
            return np.array(self.classes)
        return np.fromiter(self.classes, object, len(self.classes))

    def plain_array(self) -> Array:
        """The same with text as NumPy's own strings, which scikit-learn sorts far faster than Python's."""
        return self.array().astype(str) if all(isinstance(label, str) for label in self.classes) else self.array()

    def require_two_classes(self) -> None:
        if len(self.classes) < 2:
            raise LabelError(f"the labels have only one class, {self.name(0)}; at least two are needed")


def sort_order(values: list[Any]) -> list[int]:
    """The positions of values in sorted order, by type first where types cannot be compared."""
    keys = [sorted(map(repr, value)) if isinstance(value, frozenset) else value for value in values]
    try:
        return sorted(range(len(values)), key=keys.__getitem__)
    except TypeError:
        return sorted(range(len(values)), key=lambda at: (type(values[at]).__name__, repr(keys[at])))


def _is_table(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return len(y) > 0 and isinstance(y[0], list | np.ndarray)
    return len(getattr(y, "shape", ())) > 1


def _values(y: Any) -> pa.ChunkedArray | Array:
    if y is None:
        raise LabelError("this requires y to be passed, but the target y is None")
    if _is_table(y):
        frame = as_frame(y)
        columns = list(frame.columns(range(len(frame.names))))
        return columns[0] if len(columns) == 1 else _one_hot_classes(np.column_stack(columns))
    if isinstance(y, np.ndarray | pa.ChunkedArray):
        return np.atleast_1d(y) if isinstance(y, np.ndarray) else y
    if isinstance(y, pa.Array):
        return pa.chunked_array([y])
    if is_a(y, "pandas", "Series") or is_a(y, "pandas", "Index"):
        return pandas_values(y.array)
    if is_a(y, "polars", "Series"):
        return next(wrap(y.to_frame("y")).columns([0]))
    if hasattr(y, "__array__"):
        return _values(np.asarray(y))
    if isinstance(y, list | tuple | range):
        return np.fromiter(y, object, len(y))
    hint = "; to name a column, use cirus.resample(table, target=...)" if isinstance(y, str) else ""
    raise LabelError(f"y must hold a label for each row, not be a {type(y).__name__}{hint}")


def _one_hot_classes(matrix: Array) -> Array:
    if not (((matrix == 0) | (matrix == 1)).all() and ((matrix == 1).sum(axis=1) == 1).all()):
        raise LabelError(
            "y has several columns that are not one-hot. Multilabel and multioutput targets are not supported."
        )
    return (matrix == 1).argmax(axis=1)


def label_levels(values: pa.ChunkedArray | Array) -> Levels:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and not np.ma.isMaskedArray(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 100:
            return Levels.of(values - values.dtype.type(low), high - low + 1, lambda: list(range(low, high + 1)))
    if isinstance(values, np.ndarray) and values.dtype.kind in "OS":
        try:
            return object_levels(values.astype(object, copy=False))
        except TypeError as error:
            raise LabelError(f"labels must be hashable: {error}") from None
    column = read_column("y", values)
    if column.kind == "unusable":
        raise LabelError(f"y {column.problem}, which cannot be a label")
    return column.as_levels()


def read_labels(y: Any, n_rows: int) -> Labels:
    values = _values(y)
    if len(values) != n_rows:
        raise LabelError(f"the table has {n_rows} rows, but there are {len(values)} labels")
    levels = label_levels(values)
    return labels_from_codes(levels.codes(), levels.values())


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def labels_from_codes(codes: Ints, values: list[Any]) -> Labels:
    """Labels from codes into `values`, which may be unsorted and hold values that no row has."""
    if codes.min() < 0:
        rows = np.flatnonzero(codes < 0)
        row, others = int(rows[0]), f", as do {len(rows) - 1} more" if len(rows) > 1 else ""
        raise LabelError(f"row {row} has a missing label{others}; drop such rows or give them a class", row=row)
    used = np.flatnonzero(np.bincount(codes))
    classes = [_plain(values[code]) for code in used.tolist()]
    for code, value in zip(used, classes, strict=True):
        if isinstance(value, float) and not value.is_integer():
            row = int(np.argmax(codes == code))
            raise LabelError(
                f"Unknown label type: continuous. The label in row {row} is {value}; "
                "labels must be classes, so bin a continuous target first",
                row=row,
            )
    order = sort_order(classes)
    recode = np.zeros(len(values), np.uint32)
    recode[used[order]] = np.arange(len(order))
    return Labels([classes[at] for at in order], recode.take(codes))


def take_rows(values: Any, rows: Ints) -> Any:
    """Some entries of anything that has one for each row, in the caller's own type."""
    if isinstance(values, list | tuple | range):
        taken = [values[row] for row in rows.tolist()]
        return tuple(taken) if isinstance(values, tuple) else taken
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return arrow.take(values, rows)
    if _is_table(values) and not isinstance(values, np.ndarray):
        return as_frame(values).take(rows)
    if is_a(values, "pandas", "Series"):
        return values.take(rows)
    return values[rows] if hasattr(values, "__getitem__") else np.asarray(values)[rows]
