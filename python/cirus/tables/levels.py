"""A column's distinct values, its levels, and the code that each row has among them."""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from cirus import _core
from cirus._types import Array, Ints, record
from cirus.runtime import INLINE
from cirus.tables import arrow
from cirus.tables.objects import is_missing

Order: TypeAlias = tuple[Hashable, ...]
"""The keys of an ordered categorical's levels, lowest first."""


@record
class Levels:
    """A column as integer codes. Negative or null codes are missing; some levels may be unused."""

    chunks: list[pa.Array]
    count: int
    values: Callable[[], list[Any]]
    """Gives each code's value. Most jobs never need them."""
    orders: Callable[[], set[Order]] = set
    """Gives the declared order of the levels, or several if the chunks of a column declare their own."""

    @classmethod
    def of(cls, codes: Ints, count: int, values: Callable[[], list[Any]]) -> "Levels":
        return cls([arrow.from_numpy(codes)], count, values)

    def codes(self) -> Ints:
        return _core.pack_codes([self.chunks], sum(map(len, self.chunks)), INLINE)[:, 0]

    def counts(self) -> Ints:
        """The rows of each level."""
        return np.bincount(self.codes() + 1, minlength=self.count + 1)[1:]

    def comparable(self) -> list[Hashable]:
        """The values in a form by which they can be matched with another column's."""
        return [value if type(value) is str else level_key(value) for value in self.values()]


def level_key(value: Any) -> Hashable:
    # Python takes the two passes of a repeated daylight-saving hour to be equal.
    is_zoned = isinstance(value, dt.datetime) and value.tzinfo is not None
    return value.astimezone(dt.UTC) if is_zoned else value


def common_order(orders: set[Order]) -> Order | None:
    """The order that has all the others within it. Without one, some levels' places would be a guess."""
    if not orders:
        return None
    longest = max(orders, key=len)
    place = {level: at for at, level in enumerate(longest)}
    for order in orders:
        places = [place.get(level, -1) for level in order]
        if -1 in places or places != sorted(places):
            return None
    return longest


def text_levels(columns: Sequence[pa.ChunkedArray], runner: _core.Runner) -> list[Levels]:
    """The levels of Arrow text columns, found in one parallel call."""
    chunks = [column.chunks for column in columns]
    factors = _core.factorize_text(chunks, runner) if columns else []
    return [
        Levels.of(codes, len(first_rows), partial(_core.texts_at, own, first_rows))
        for own, (codes, first_rows) in zip(chunks, factors, strict=True)
    ]


def object_levels(objects: Array) -> Levels:
    """The levels of hashable Python objects."""
    codes, first_rows = _core.factorize_objects(np.asarray(objects))
    values = objects[first_rows].tolist()
    if set(map(type, values)) != {str}:
        present = np.array([type(value) is str or not is_missing(value) for value in values], bool)
        codes = np.where(present, np.cumsum(present, dtype=np.int32) - 1, np.int32(-1))[codes]
        values = objects[first_rows[present]].tolist()
    return Levels.of(codes, len(values), lambda: values)


def arrow_levels(values: pa.ChunkedArray) -> Levels:
    kind = values.type
    if arrow.is_text(kind):
        return text_levels([values], INLINE)[0]
    if pa.types.is_null(kind):
        return Levels.of(np.full(len(values), -1, np.int8), 0, list)
    if pa.types.is_boolean(kind):
        return Levels(values.cast(pa.int8()).chunks, 2, lambda: [False, True])
    if pa.types.is_dictionary(kind):
        return _dictionary_levels(values)
    if pa.types.is_floating(kind):
        # Adding zero makes one level of 0.0 and -0.0.
        numbers = arrow.to_numpy(values.cast(pa.float64())) + 0.0
        values = pa.chunked_array([arrow.from_numpy(numbers, arrow.missing(values))])
    encoded = values.dictionary_encode().chunks
    dictionary = encoded[-1].dictionary if encoded else pa.nulls(0)
    return Levels([chunk.indices for chunk in encoded], len(dictionary), dictionary.to_pylist)


def _dictionary_levels(values: pa.ChunkedArray) -> Levels:
    """Each chunk may have its own dictionary, and a dictionary may repeat a value or hold null or NaN."""
    dictionaries: list[pa.Array] = []
    chunk_starts, start, end = [], 0, 0
    for chunk in values.chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
            start, end = end, end + len(chunk.dictionary)
        chunk_starts.append(start)
    entries = arrow_levels(arrow.unwrapped(pa.chunked_array(dictionaries, values.type.value_type)))
    entry_codes = entries.codes()
    chunks = [chunk.indices for chunk in values.chunks]
    if len(dictionaries) > 1 or not np.array_equal(entry_codes, np.arange(len(entry_codes))):
        recode = arrow.from_numpy(entry_codes)
        chunks = [recode[start:].take(chunk) for start, chunk in zip(chunk_starts, chunks, strict=True)]

    def orders() -> set[Order]:
        keys, ends = entries.comparable(), np.cumsum([len(dictionary) for dictionary in dictionaries], dtype=int)
        declared = (codes[codes >= 0].tolist() for codes in np.split(entry_codes, ends[:-1]))
        return {tuple(keys[code] for code in dict.fromkeys(codes)) for codes in declared}

    return Levels(chunks, entries.count, entries.values, orders if values.type.ordered else set)
