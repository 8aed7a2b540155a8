"""Later rows as a table like the fitted one, for an estimator that reads the user's table itself."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array
from cirus.tables.columns import Column
from cirus.tables.encoding import CategoricalColumn, Encoded, Encoder, read_columns
from cirus.tables.frames import Frame, SparseFrame, is_a
from cirus.tables.numeric import NumericColumn
from cirus.tables.spelling import UNMATCHED


def prototype_of(frame: Frame) -> Any:
    """A table's type, names and dtypes, without a row."""
    if isinstance(frame.native, list | tuple):
        return [dict.fromkeys(frame.names)] if frame.named else []
    empty = frame.take(np.empty(0, np.int64))
    return empty.reset_index(drop=True) if is_a(empty, "pandas", "DataFrame") else empty


def conformed(frame: Frame, prototype: Any, encoder: Encoder | None, rows: Encoded | None) -> Any:
    """The table itself if it is alike, and otherwise one of the fitted type, with its levels as they were fitted."""
    if encoder is None or rows is None or isinstance(frame, SparseFrame):
        return frame.native
    columns = read_columns(frame, range(len(frame.names)))
    if _signature(frame.native) == _signature(prototype) and not _is_respelled(columns, encoder):
        return frame.native
    values: dict[int, Array] = {}
    for form, numbers in zip(encoder.numeric, rows.numbers.T, strict=True):
        values[form.position] = _numbers(columns[form.position], form, numbers)
    for category, codes in zip(encoder.categorical, rows.codes.T, strict=True):
        values[category.position] = _levels(columns[category.position], category, codes)
    cells = [values[at] if at in values else _as_they_are(frame, at) for at in range(len(columns))]
    return _table_like(prototype, cells)


def _signature(table: Any) -> Any:
    """What tables share if an estimator would read them alike. NumPy's numbers are all one kind."""
    if is_a(table, "pandas", "DataFrame"):
        return [(name, _kind(dtype)) for name, dtype in table.dtypes.items()]
    if isinstance(table, np.ndarray):
        return _kind(table.dtype)
    return (type(table), str(table.schema)) if hasattr(table, "schema") else object()


def _kind(dtype: Any) -> Any:
    if hasattr(dtype, "categories"):
        return dtype.categories.tolist()  # pandas takes the same levels in another order to be the same type.
    return "number" if isinstance(dtype, np.dtype) and dtype.kind in "iuf" else str(dtype)


def _is_respelled(columns: list[Column], encoder: Encoder) -> bool:
    if any(columns[form.position].kind in ("text", "category") and form.order is None for form in encoder.numeric):
        return True
    for category in encoder.categorical:
        column, known = columns[category.position], category.levels
        assert known is not None
        pairs = zip(column.as_levels().comparable(), category.recode(column).tolist(), strict=True)
        if any(code != known.exact.get(value, UNMATCHED) for value, code in pairs):
            return True
    return False


def _objects(values: list[Any], codes: Array) -> Array:
    """A negative code is a gap."""
    return np.fromiter([*values, np.nan], object)[np.maximum(codes, -1)]


def _own_values(column: Column) -> Array:
    levels = column.as_levels()
    return _objects(levels.values(), levels.codes())


def _numbers(column: Column, form: NumericColumn, numbers: Array) -> Array:
    if form.order is not None:
        return _objects(list(form.order), np.nan_to_num(numbers, nan=-1).astype(int))
    return _own_values(form.of_the_fitted_kind(column)) if form.tick else numbers / form.factor + float(form.origin)


def _levels(column: Column, category: CategoricalColumn, codes: Array) -> Array:
    known = list(category.levels or ())
    values, unseen = _objects(known, codes), _own_values(column)[codes == UNMATCHED]
    is_text = all(isinstance(level, str) for level in known)
    values[codes == UNMATCHED] = [str(value) for value in unseen] if is_text else unseen
    return values


def _as_they_are(frame: Frame, position: int) -> Array:
    values = next(frame.columns([position]))
    return values if isinstance(values, np.ndarray) else np.fromiter(values.to_pylist(), object)


def _table_like(prototype: Any, cells: list[Array]) -> Any:
    if is_a(prototype, "pandas", "DataFrame"):
        import pandas as pd

        columns = {at: _series(values, prototype.dtypes.iloc[at]) for at, values in enumerate(cells)}
        return pd.DataFrame(columns).set_axis(prototype.columns, axis=1)
    if hasattr(prototype, "schema"):
        import narwhals.stable.v2 as nw

        empty = pa.table(prototype)
        table = pa.table(list(map(_arrow_array, cells, empty.schema.types)), empty.column_names)
        return nw.from_arrow(table, backend="polars").to_native() if is_a(prototype, "polars", "DataFrame") else table
    matrix = np.column_stack([values.astype(object) for values in cells])
    if isinstance(prototype, np.ndarray):
        return matrix.astype(float) if prototype.dtype.kind in "biuf" else matrix
    return [dict(zip(prototype[0], row, strict=True)) for row in matrix.tolist()] if prototype else matrix.tolist()


def _series(values: Array, dtype: Any) -> Any:
    """In the fitted dtype, where that holds the values."""
    import pandas as pd

    series = pd.Series(values, dtype=values.dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        return series.where(series.isin(dtype.categories)).astype(dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "biu":
        with suppress(TypeError, ValueError):
            numbers = series.astype(float)
            whole = numbers.fillna(0).astype(dtype)
            return whole if (whole == numbers).all() else numbers
    with suppress(TypeError, ValueError):
        return series.astype(dtype)
    return series


def _arrow_array(values: Array, kind: pa.DataType) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException:  # Unseen text among fitted numbers.
        array = pa.array([value if value != value else str(value) for value in values], from_pandas=True)
    with suppress(pa.ArrowException):
        return array.cast(kind)
    return array
