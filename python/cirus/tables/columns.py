"""What a column holds, whatever table it came from, and its values as numbers or as levels."""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NoReturn

import numpy as np
import pyarrow as pa

from cirus import _core
from cirus._types import Array, Ints, Mask, record
from cirus.errors import ColumnError, ColumnTypeError, quote
from cirus.runtime import INLINE
from cirus.tables import arrow
from cirus.tables.frames import CategoryObjects

Kind = Literal["number", "time", "text", "category", "empty", "unusable"]

_NULL_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_COMMON_KINDS: dict[int, Kind] = {
    pa.large_string().id: "text",
    pa.string().id: "text",
    pa.float64().id: "number",
    pa.int64().id: "number",
}
_NOT_LEVELS = (list, dict, set, np.ndarray, bytes, bytearray, complex)


@record
class Levels:
    """A column as integer codes. Negative or null codes are missing; some levels may be unused."""

    chunks: list[pa.Array]
    count: int
    values: Callable[[], list[Any]]

    @classmethod
    def of(cls, codes: Ints, count: int, values: Callable[[], list[Any]]) -> "Levels":
        return cls([arrow.from_numpy(codes)], count, values)

    def codes(self) -> Ints:
        return _core.pack_codes([self.chunks], sum(map(len, self.chunks)), INLINE)[:, 0]


@record
class Column:
    name: Hashable
    kind: Kind
    values: pa.ChunkedArray | None = None
    """Absent where Python objects have gone straight to levels. For unusable objects, only the nulls mean anything."""
    levels: Levels | None = None
    problem: str = ""
    """What an unusable column holds."""

    def refuse(self) -> NoReturn:
        raise ColumnTypeError(
            f"column {quote(self.name)} {self.problem}, which cannot be measured: each argument must be a string, "
            f"a number, a time or a boolean; convert it, or pass {self.ignore_hint()}"
        )

    def refuse_infinity(self, numbers: Array) -> NoReturn:
        raise ColumnError(
            f"column {quote(self.name)} has an infinite value in row {np.argmax(np.isinf(numbers))}; "
            f"replace it with a missing value, or pass {self.ignore_hint()}"
        )

    def ignore_hint(self) -> str:
        return f"ignore=[{quote(self.name)}]"

    def missing(self) -> Mask:
        if self.values is not None and self.kind != "category":
            return arrow.missing(self.values)
        return self.as_levels().codes() < 0

    def as_levels(self) -> Levels:
        if self.levels is None:
            if self.values is None or self.kind == "unusable":
                self.refuse()
            if self.kind == "text":
                factorize_text([self], INLINE)
            self.levels = self.levels or _arrow_levels(self.values)
        return self.levels

    def as_numbers(self) -> pa.ChunkedArray:
        """The values in a type that the core reads: plain integers or floats."""
        if self.values is None or self.kind not in ("number", "time"):
            return self._parsed()
        kind = self.values.type
        if self.kind == "time":
            plain = pa.int64() if kind.bit_width == 64 else pa.int32()
            return pa.chunked_array([chunk.view(plain) for chunk in self.values.chunks], plain)
        if pa.types.is_decimal(kind):
            # The direct cast is not correctly rounded, so equal decimals of two scales could differ.
            return self.values.cast(pa.large_string()).cast(pa.float64())
        return self.values.cast(pa.float32()) if pa.types.is_float16(kind) else self.values

    def _parsed(self) -> pa.ChunkedArray:
        levels = self.as_levels()
        codes, numbers = levels.codes(), np.full(levels.count + 1, np.nan)
        for code, value in enumerate(levels.values()):
            try:
                numbers[code] = float(value)
            except (TypeError, ValueError, OverflowError):
                if len(rows := np.flatnonzero(codes == code)):
                    raise ColumnError(
                        f"column {quote(self.name)} must be numeric, but has {value!r} in row {rows[0]}"
                    ) from None
        return pa.chunked_array([arrow.from_numpy(numbers[codes])])


def factorize_text(columns: Sequence[Column], runner: _core.Runner) -> None:
    """Find the levels of Arrow text columns, all in one parallel call."""
    todo = [(c, c.values) for c in columns if c.kind == "text" and c.levels is None and c.values is not None]
    factors = _core.factorize_text([values.chunks for _, values in todo], runner) if todo else []
    for (column, values), (codes, first) in zip(todo, factors, strict=True):
        column.levels = Levels.of(codes, len(first), _reader(values, first))


def _reader(values: pa.ChunkedArray, rows: Ints) -> Callable[[], list[Any]]:
    if len(rows) <= 256:
        return lambda: [values[row].as_py() for row in rows.tolist()]
    return lambda: arrow.take(values, rows).to_pylist()


def _arrow_levels(values: pa.ChunkedArray) -> Levels:
    kind = values.type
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
    starts = []
    for chunk in values.chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
            start = sum(map(len, dictionaries[:-1]))
        starts.append(start)
    levels = read_column("", pa.chunked_array(dictionaries, values.type.value_type)).as_levels()
    codes = levels.codes()
    chunks = [chunk.indices for chunk in values.chunks]
    if len(dictionaries) > 1 or not np.array_equal(codes, np.arange(len(codes))):
        recode = arrow.from_numpy(codes)
        chunks = [recode[start:].take(chunk) for start, chunk in zip(starts, chunks, strict=True)]
    return Levels(chunks, levels.count, levels.values)


def read_column(name: Hashable, values: pa.ChunkedArray | Array) -> Column:
    if isinstance(values, np.ndarray):
        return _from_numpy(name, values)
    if kind := _COMMON_KINDS.get(values.type.id):
        return Column(name, kind, values)
    if isinstance(values.type, pa.BaseExtensionType):
        storage = pa.chunked_array([chunk.storage for chunk in values.chunks], values.type.storage_type)
        return read_column(name, storage.cast(pa.bool_()) if values.type.extension_name == "arrow.bool8" else storage)
    if pa.types.is_run_end_encoded(values.type):
        import pyarrow.compute as pc

        return read_column(name, pc.run_end_decode(values))
    kind = _kind(values.type)
    return Column(name, kind, values, problem=f"is of type {values.type}" if kind == "unusable" else "")


def _kind(kind: pa.DataType) -> Kind:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if arrow.is_text(kind):
        return "text"
    if pa.types.is_dictionary(kind):
        return "unusable" if _kind(kind.value_type) == "unusable" else "category"
    if pa.types.is_boolean(kind):
        return "category"
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return "time"
    return "empty" if pa.types.is_null(kind) else "unusable"


def _from_numpy(name: Hashable, values: Array) -> Column:
    letter, missing = values.dtype.kind, None
    if type(values) is not np.ndarray and np.ma.isMaskedArray(values):
        missing, values = np.ma.getmaskarray(values), np.ma.getdata(values)
    if letter in "OUT":
        objects = values if missing is None else np.where(missing, np.array(None), values)
        return _from_objects(name, objects.astype(object, copy=False))
    if letter not in "biufMm":
        hint = " (Complex data not supported)" if letter == "c" else ""
        return Column(name, "unusable", problem=f"is of type {values.dtype}{hint}")
    if letter in "Mm":
        if np.datetime_data(values.dtype)[0] not in ("s", "ms", "us", "ns"):
            values = values.astype(f"{letter}8[s]")
        missing = np.isnat(values) if missing is None else missing | np.isnat(values)
    elif values.dtype.itemsize > 8:
        values = values.astype(np.float64)
    kind: Kind = "category" if letter == "b" else "time" if letter in "Mm" else "number"
    return Column(name, kind, pa.chunked_array([arrow.from_numpy(values, missing)]))


def _is_missing(value: Any) -> bool:
    if type(value).__name__ in _NULL_TYPES:
        return True
    return isinstance(value, Real | Decimal | np.datetime64) and bool(value != value)


def _from_objects(name: Hashable, objects: Array) -> Column:
    first = next((value for value in objects if not _is_missing(value)), None)
    if first is None:
        return Column(name, "empty", pa.chunked_array([pa.nulls(len(objects))]))
    may_be_numeric = not isinstance(first, str) and not isinstance(objects, CategoryObjects)
    if may_be_numeric and (column := _from_numeric_objects(name, objects)):
        return column
    if isinstance(first, str) and len(objects) > 10_000 and len(set(map(id, objects[:1000]))) > 500:
        # Where cells do not share their objects, Arrow reads text faster than Python compares it.
        with suppress(pa.ArrowException, UnicodeError):
            text = pa.array(np.asarray(objects), from_pandas=True)
            if pa.types.is_string(text.type):
                return Column(name, "text", pa.chunked_array(getattr(text, "chunks", [text])))
    try:
        levels, kinds = object_levels(objects)
    except TypeError:
        kinds = set(map(type, objects))
        levels = None
    nested = [kind for kind in kinds if issubclass(kind, (*_NOT_LEVELS, tuple))]
    if nested or levels is None:
        row = next(row for row, value in enumerate(objects) if type(value) in nested or not isinstance(value, Hashable))
        gaps = arrow.from_numpy(np.zeros(len(objects), bool), np.fromiter(map(_is_missing, objects), bool))
        return Column(
            name, "unusable", pa.chunked_array([gaps]), problem=f"has a {type(objects[row]).__name__} in row {row}"
        )
    return Column(name, "text" if all(issubclass(kind, str) for kind in kinds) else "category", levels=levels)


def object_levels(objects: Array) -> tuple[Levels, set[type]]:
    """The levels of hashable objects, and their types."""
    codes, first = _core.factorize_objects(np.asarray(objects))
    values = objects[first].tolist()
    if set(map(type, values)) != {str}:
        present = np.array([type(value) is str or not _is_missing(value) for value in values], bool)
        codes = np.where(present, np.cumsum(present, dtype=np.int32) - 1, np.int32(-1))[codes]
        values = objects[first[present]].tolist()
    return Levels.of(codes, len(values), lambda: values), set(map(type, values))


def _from_numeric_objects(name: Hashable, objects: Array) -> Column | None:
    kinds = set(map(type, objects))
    if kinds == {float}:
        return _from_numpy(name, objects.astype(np.float64))
    missing = np.zeros(len(objects), bool)
    if kinds != {int}:
        missing = np.fromiter(map(_is_missing, objects), bool, len(objects))
        kinds = set(map(type, objects[~missing]))

    def all_are(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) and kind is not bool for kind in kinds)

    try:
        if all_are(dt.date, np.datetime64) or all_are(dt.timedelta, np.timedelta64) or all_are(dt.time):
            values = np.where(missing, np.array(None), objects).tolist()
            if dt.date in kinds and len(kinds) > 1:
                # Arrow would cut the times to whole days.
                values = [
                    dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value for value in values
                ]
            if kinds <= {np.datetime64, np.timedelta64}:
                return _from_numpy(
                    name, np.ma.array(np.array(objects[~missing].tolist())[np.cumsum(~missing) - 1], mask=missing)
                )
            return read_column(name, pa.chunked_array([pa.array(values)]))
        if all_are(Decimal) and all(value.is_finite() for value in objects[~missing]):
            return read_column(name, pa.chunked_array([pa.array(np.where(missing, np.array(None), objects).tolist())]))
        if all_are(Integral):
            return _from_numpy(name, np.ma.array(np.where(missing, 0, objects).astype(np.int64), mask=missing))
    except (OverflowError, pa.ArrowException):
        pass  # Too large for Arrow's exact types, or mixed beyond them.
    if not all_are(Real, Decimal):
        return None
    return _from_numpy(
        name,
        np.array(
            [
                np.nan if gone else float(Decimal(x) if type(x) is int else x)
                for x, gone in zip(objects, missing, strict=True)
            ]
        ),
    )
