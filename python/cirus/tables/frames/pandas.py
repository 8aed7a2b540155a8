"""pandas tables. They are read directly, which takes a third of the time that narwhals does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints
from cirus.tables import arrow
from cirus.tables.frames.base import (
    SMALL_MATRIX,
    CategoryObjects,
    Frame,
    Recipe,
    is_plain_number,
)

_NO_ARROW_FORM = (pa.ArrowException, TypeError, OverflowError, UnicodeError)


class PandasFrame(Frame):
    def __init__(self, table: Any) -> None:
        self.native, self.n_rows, self.names = table, len(table), table.columns.tolist()

    def columns(self, positions: Sequence[int]) -> Iterator[pa.ChunkedArray | Array]:
        return (pandas_values(self._arrays[j]) for j in positions)

    @cached_property
    def _arrays(self) -> list[Any]:
        return [_array(column) for _, column in self.native.items()]

    def take(self, rows: Ints) -> Any:
        return self.native.take(rows)

    def select(self, positions: Sequence[int]) -> Frame:
        return PandasFrame(self.native.iloc[:, list(positions)])

    def matrix(self, *, any_layout: bool = False) -> Array | None:
        size = self.n_rows * len(self.names)
        if not size or (size > SMALL_MATRIX and not any_layout):
            return None
        dtype = self._arrays[0].dtype
        alike = is_plain_number(dtype) and all(array.dtype == dtype for array in self._arrays)
        return self.native.to_numpy() if alike else None

    def from_matrix(self, matrix: Any) -> Any:
        return self._labelled(matrix)

    def rebuild(self, rows: Ints, recipes: Mapping[int, Recipe]) -> Any:
        import pandas as pd

        if not recipes:
            table = self.take(rows)
            table.index = pd.RangeIndex(len(rows))
            return table
        columns = {}
        for j, array in enumerate(self._arrays):
            chosen, extra = recipes.get(j, Recipe(rows))
            is_object = array.dtype == np.dtype(object)
            if extra is not None and isinstance(array, np.ndarray) and not is_object:
                array = np.concatenate([array, arrow.to_numpy(extra)])
            elif extra is not None:
                parts = (array, _pandas_array(extra, array.dtype))
                array = pd.concat([pd.Series(part, dtype=array.dtype) for part in parts]).array
            # Without a stated dtype, pandas would infer one for objects.
            columns[j] = pd.Series(array.take(chosen), dtype=object) if is_object else array.take(chosen)
        return self._labelled(columns)

    def _labelled(self, values: Any) -> Any:
        import pandas as pd

        table = pd.DataFrame(values, copy=False).set_axis(self.native.columns, axis=1)
        table.attrs = self.native.attrs
        return table


def _array(column: Any) -> Any:
    """A column's NumPy array, or pandas' own array for times and its other types."""
    is_numpy = isinstance(column.dtype, np.dtype) and column.dtype.kind not in "Mm"
    return column.values if is_numpy else column.array


def _pandas_array(values: pa.Array, dtype: Any) -> Any:
    """New values for a pandas column."""
    import pandas as pd

    if isinstance(dtype, pd.PeriodDtype):
        return pd.PeriodIndex.from_ordinals(arrow.to_numpy(values), freq=dtype.freq)
    return values.to_pylist() if dtype == np.dtype(object) else values.to_pandas()


def pandas_values(array: Any) -> pa.ChunkedArray | Array:
    """The values of the array behind a pandas column."""
    kind = type(array.dtype).__name__
    if isinstance(array.dtype, np.dtype) or kind in ("NumpyEADtype", "SparseDtype"):
        return np.asarray(array)
    if kind == "StringDtype" and array.dtype.storage == "python":
        return np.asarray(array)
    if kind == "CategoricalDtype":
        return _categories(array)
    try:
        values = array.__arrow_array__() if hasattr(array, "__arrow_array__") else pa.array(array)
    except _NO_ARROW_FORM:
        import pandas as pd

        return _category_objects(pd.Categorical(array))
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def _categories(array: Any) -> pa.ChunkedArray | Array:
    # Arrow's own conversion of a whole categorical can lose its levels' time zone.
    with suppress(*_NO_ARROW_FORM):
        levels = pa.array(array.categories)
        if isinstance(levels, pa.Array) and not _is_compound(levels.type):
            codes = arrow.from_numpy(array.codes, array.codes < 0)
            return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels, ordered=array.ordered, safe=False)])
    return _category_objects(array)


def _is_compound(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)


def _category_objects(array: Any) -> CategoryObjects:
    """For levels that Arrow has no plain form for, such as intervals or a mixture of types."""
    objects = np.fromiter([*array.categories, None], object)[array.codes].view(CategoryObjects)
    objects.order = array.categories if array.ordered else ()
    return objects
