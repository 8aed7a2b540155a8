"""What every kind of table can do."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints
from cirus.errors import ColumnError, Option, ParameterError, quote, suggest
from cirus.options import as_names

# Beyond this many cells, the core turns columns into rows faster than NumPy does.
SMALL_MATRIX = 2**18


class Recipe(NamedTuple):
    """How to build a column: take `rows` from its own values, followed by `extra` ones."""

    rows: Ints
    extra: pa.Array | None = None


class Frame(ABC):
    native: Any
    n_rows: int
    names: Sequence[Hashable]
    named = True
    """False for a bare array, whose names are only positions."""

    @abstractmethod
    def columns(self, positions: Sequence[int]) -> Iterator[pa.ChunkedArray | Array]:
        """The values of some columns, without a copy where the table allows."""

    @abstractmethod
    def take(self, rows: Ints) -> Any:
        """Some rows, as a table of the caller's type."""

    @abstractmethod
    def select(self, positions: Sequence[int]) -> "Frame":
        """Some columns."""

    @abstractmethod
    def rebuild(self, rows: Ints, recipes: Mapping[int, Recipe]) -> Any:
        """Like `take`, but the columns at some positions follow their own recipes."""

    def matrix(self, *, any_layout: bool = False) -> Array | None:
        """The whole table, if it is plain numbers of one type and, unless `any_layout`, quick to read by rows."""
        return None

    def from_matrix(self, matrix: Any) -> Any:
        """Rows like those of `matrix`, as a table of the caller's type."""
        return matrix

    def index_columns(self) -> set[Hashable]:
        """The columns that hold a stored pandas index."""
        return set()

    def enum_columns(self) -> set[Hashable]:
        """The columns that are, or were saved from, a Polars `Enum`."""
        return set()

    def position(self, name: Hashable, option: str) -> int:
        """Where a column is, given its name or its position."""
        if isinstance(name, Hashable) and name in self._positions:
            return self._positions[name]
        if isinstance(name, Integral) and -len(self.names) <= int(name) < len(self.names):
            return int(name) % len(self.names)
        hint = suggest(name, self.names) if self.named else f"this table has only positions 0 to {len(self.names) - 1}"
        raise ColumnError(f"{option} names the column {quote(name)}, which is not in the table; {hint}", column=name)

    def positions(self, columns: Any, option: str) -> list[int]:
        """Where some columns are, as other libraries state them: by a mask, by names or by positions."""
        columns = as_names(columns)
        if columns and all(isinstance(flag, bool | np.bool_) for flag in columns):
            if len(columns) != len(self.names):
                found = f"{option} is a mask of {len(columns)} columns, but the table has {len(self.names)}"
                raise ParameterError(found, options=[Option(option)])
            return np.flatnonzero(columns).tolist()
        is_position = [isinstance(at, Integral) and -len(self.names) <= int(at) < len(self.names) for at in columns]
        return [
            int(column) % len(self.names) if direct else self.position(column, option)
            for column, direct in zip(columns, is_position, strict=True)
        ]

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        # Names that are only positions need no map, and a sparse matrix can have millions.
        return {} if isinstance(self.names, range) else {name: position for position, name in enumerate(self.names)}

    def require_distinct_names(self) -> None:
        if not isinstance(self.names, range) and len(self._positions) < len(self.names):
            name, count = Counter(self.names).most_common(1)[0]
            raise ColumnError(f"{count} columns are named {quote(name)}; give each its own name", column=name)

    def without(self, dropped: Collection[int]) -> "Frame":
        return self.select([at for at in range(len(self.names)) if at not in dropped]) if dropped else self

    def split(self, target: Hashable, option: str = "target") -> tuple["Frame", pa.ChunkedArray | Array]:
        """The features, and the target column."""
        at = self.position(target, option)
        others = [j for j in range(len(self.names)) if j != at]
        features = self.select(others)
        # A bare array's columns keep the numbers that the caller knows them by.
        features.names = [self.names[j] for j in others]
        return features, next(self.columns([at]))


def is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize <= 8


class CategoryObjects(np.ndarray[Any, np.dtype[np.object_]]):
    """Python objects that are levels, even if they look like numbers."""

    order: Sequence[Any] = ()
    """All the levels, if they are declared in an order."""
