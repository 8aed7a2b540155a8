"""What a column holds, whatever table it came from, and its values as numbers or as levels."""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Literal, NoReturn

import numpy as np
import pyarrow as pa

from cirus import _core
from cirus._types import Array, Floats, Mask, record
from cirus.errors import ColumnError, ColumnTypeError, Option, quote
from cirus.tables import arrow
from cirus.tables.frames import CategoryObjects
from cirus.tables.levels import Levels, Order, arrow_levels, common_order, level_key, object_levels, text_levels
from cirus.tables.objects import as_arrow_text, as_quantities, is_missing, missing_objects
from cirus.tables.spelling import KnownLevels, as_number, means_no_number

Kind = Literal["number", "time", "text", "category", "empty", "unusable"]
Clock = Literal["times without a zone", "times with a zone", "times of day", "durations"]

# Telling a type by its id is several times quicker than by pyarrow's tests, which counts on a small table.
_COMMON_KINDS: dict[int, Kind] = {
    pa.large_string().id: "text",
    pa.string().id: "text",
    pa.float64().id: "number",
    pa.int64().id: "number",
}
_NOT_LEVELS = (list, tuple, dict, set, np.ndarray, bytes, bytearray, complex)
_NANOSECONDS = {"day": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


@record
class Column:
    """A column of the kind "category" may still be measured as a number, if its levels are ordered."""

    name: Hashable
    kind: Kind
    values: pa.ChunkedArray | None = None
    """Absent where Python objects have gone straight to levels. For unusable objects, only the nulls mean anything."""
    levels: Levels | None = None
    problem: str = ""
    """What an unusable column holds."""
    problem_row: int | None = None
    is_enum: bool = False
    """Whether it is a Polars `Enum`, whose order is often only that in which its names were listed."""

    def refuse(self) -> NoReturn:
        hint = Option("ignore", [self.name])
        raise ColumnTypeError(
            f"column {quote(self.name)} {self.problem}, which cannot be measured: each argument must be a string, "
            f"a number, a time or a boolean; convert it, or pass {hint}",
            row=self.problem_row,
            column=self.name,
            options=[hint],
        )

    def refuse_infinity(self, numbers: Array) -> NoReturn:
        row, hint = int(np.argmax(np.isinf(numbers))), Option("ignore", [self.name])
        raise ColumnError(
            f"column {quote(self.name)} has an infinite value in row {row}; "
            f"replace it with a missing value, or pass {hint}",
            row=row,
            column=self.name,
            options=[hint],
        )

    def as_enum(self) -> "Column":
        """The same column, known to be a Polars `Enum`. Older Polars does not tell Arrow that those are ordered."""
        if self.values is None or not pa.types.is_dictionary(self.values.type):
            return self
        kind = pa.dictionary(self.values.type.index_type, self.values.type.value_type, ordered=True)
        chunks = [
            pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary, ordered=True, safe=False)
            for chunk in self.values.chunks
        ]
        return Column(self.name, self.kind, pa.chunked_array(chunks, kind), is_enum=True)

    def missing(self) -> Mask:
        if self.values is not None and self.kind != "category":
            return arrow.missing(self.values)
        return self.as_levels().codes() < 0

    @property
    def tick(self) -> int:
        """For times, the nanoseconds in a unit. Otherwise 0."""
        if self.kind != "time" or self.values is None:
            return 0
        kind = self.values.type
        return _NANOSECONDS["day" if kind == pa.date32() else "ms" if kind == pa.date64() else kind.unit]

    @property
    def clock(self) -> Clock | None:
        if self.kind != "time" or self.values is None:
            return None
        kind = self.values.type
        if pa.types.is_duration(kind):
            return "durations"
        if pa.types.is_time(kind):
            return "times of day"
        return "times with a zone" if getattr(kind, "tz", None) else "times without a zone"

    @property
    def is_decimal(self) -> bool:
        return self.values is not None and pa.types.is_decimal(self.values.type)

    @cached_property
    def order(self) -> Order | None:
        """The declared order of the levels, if there is one."""
        return common_order(self.as_levels().orders()) if self.kind == "category" else None

    def holds_text(self) -> bool:
        if self.values is not None and pa.types.is_dictionary(self.values.type):
            return arrow.is_text(self.values.type.value_type)
        return self.kind == "text"

    def holds_integers(self) -> bool:
        """Whether all values are whole numbers, however stored: pandas keeps integers with a gap as floats."""
        if self.values is None:
            return False
        kind = self.values.type
        if self.kind == "number" and not pa.types.is_integer(kind):
            numbers = self.present_numbers()
            return bool(np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all())
        return pa.types.is_integer(kind.value_type if pa.types.is_dictionary(kind) else kind)

    def count_values(self) -> tuple[int, int]:
        """How many distinct values there are, and how many rows have one."""
        if self.kind == "number" and not self.is_decimal:
            numbers = self.present_numbers()
            return len(distinct(numbers)), len(numbers)
        counts = self.as_levels().counts()
        return int(np.count_nonzero(counts)), int(counts.sum())

    def as_levels(self) -> Levels:
        if self.levels is None:
            if self.values is None or self.kind == "unusable":
                self.refuse()
            self.levels = arrow_levels(self.values)
        return self.levels

    def as_numbers(self) -> pa.ChunkedArray:
        """The values in a type that the core reads: plain integers or floats. Ordered levels give their places."""
        if self.values is None or self.kind not in ("number", "time"):
            if self.order is None and self.as_levels().orders():
                refuse_orders(self.name)
            return self.parsed() if self.order is None else self.places(self.order)
        kind = self.values.type
        if self.kind == "time":
            plain = pa.int64() if kind.bit_width == 64 else pa.int32()
            return pa.chunked_array([chunk.view(plain) for chunk in self.values.chunks], plain)
        if self.is_decimal:
            return arrow.decimals_as_floats(self.values)
        return self.values.cast(pa.float32()) if pa.types.is_float16(kind) else self.values

    def present_numbers(self) -> Array:
        numbers = self.as_numbers()
        return arrow.to_numpy(numbers)[~arrow.missing(numbers)]

    def places(self, order: Order) -> pa.ChunkedArray:
        """Each value's place in an order. One that has no place there is missing."""
        codes = KnownLevels(order).recode(self.as_levels(), self.name)
        return self._by_level(np.where(codes < 0, np.nan, codes))

    def parsed(self) -> pa.ChunkedArray:
        """The numbers that text or categories spell."""
        return self._by_level(np.array(self._parse_levels(as_number, "be numeric"), float))

    def parsed_as_times(self, clock: Clock) -> "Column":
        """The times that text or categories spell, in ISO 8601."""
        times = self._parse_levels(lambda value: _as_time(value, clock), f"hold {clock}, typed or in ISO 8601")
        return read_column(self.name, np.fromiter([*times, None], object)[self.as_levels().codes()])

    def _parse_levels(self, parse: Callable[[Any], Any], demand: str) -> list[Any]:
        levels = self.as_levels()
        parsed: list[Any] = [None] * levels.count
        values = levels.values()
        for code in np.flatnonzero(levels.counts()).tolist():
            try:
                parsed[code] = parse(values[code])
            except (TypeError, ValueError, OverflowError):
                row = int(np.argmax(levels.codes() == code))
                message = f"column {quote(self.name)} must {demand}, but has {values[code]!r} in row {row}"
                raise ColumnError(message, row=row, column=self.name) from None
        return parsed

    def _by_level(self, numbers: Floats) -> pa.ChunkedArray:
        # A missing value has the code −1, and so takes the last entry.
        return pa.chunked_array([arrow.from_numpy(np.append(numbers, np.nan)[self.as_levels().codes()])])


def _as_time(value: Any, clock: Clock) -> dt.datetime | dt.time | dt.timedelta | None:
    if means_no_number(value):
        return None
    if clock == "durations":
        return dt.timedelta() + value
    if clock == "times of day":
        return dt.time.fromisoformat(str(value).strip())
    time = dt.datetime.fromisoformat(str(value).strip())
    if (time.tzinfo is not None) != (clock == "times with a zone"):
        raise ValueError(clock)
    return time


def refuse_orders(name: Hashable) -> NoReturn:
    raise ColumnError(
        f"column {quote(name)} must be numeric, but its parts declare different orders of its levels; "
        "give them all the same categories",
        column=name,
    )


def distinct(numbers: Array) -> Array:
    """As `np.unique`. Sorting finds them several times faster than its hashing does."""
    numbers = np.sort(numbers)
    return numbers[np.append(True, numbers[1:] != numbers[:-1])] if len(numbers) else numbers


def factorize_text(columns: Sequence[Column], runner: _core.Runner) -> None:
    """Find the levels of the Arrow text columns among these, in parallel, before they are needed."""
    texts = [column for column in columns if column.kind == "text" and column.levels is None]
    for column, levels in zip(texts, text_levels([column.values for column in texts], runner), strict=True):
        column.levels = levels


def read_column(name: Hashable, values: pa.ChunkedArray | Array) -> Column:
    if isinstance(values, np.ndarray):
        return _from_numpy(name, values)
    if values.type.id in _COMMON_KINDS:
        return Column(name, _COMMON_KINDS[values.type.id], values)
    values = arrow.unwrapped(values)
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
    if isinstance(values, CategoryObjects):
        return _from_categories(name, values)
    # The first test spares importing `np.ma`.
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


def _from_categories(name: Hashable, objects: CategoryObjects) -> Column:
    levels = object_levels(objects)
    if len(objects.order):
        levels.orders = lambda: {tuple(map(level_key, objects.order))}
    return Column(name, "category", levels=levels)


def _from_objects(name: Hashable, objects: Array) -> Column:
    first = next((value for value in objects if not is_missing(value)), None)
    if first is None:
        return Column(name, "empty", pa.chunked_array([pa.nulls(len(objects))]))
    typed = as_arrow_text(objects) if isinstance(first, str) else as_quantities(objects)
    if typed is not None:
        return read_column(name, typed)
    try:
        levels = object_levels(objects)
    except TypeError:
        return _unusable_objects(name, objects)
    kinds = set(map(type, levels.values()))
    if any(issubclass(kind, _NOT_LEVELS) for kind in kinds):
        return _unusable_objects(name, objects)
    return Column(name, "text" if all(issubclass(kind, str) for kind in kinds) else "category", levels=levels)


def _unusable_objects(name: Hashable, objects: Array) -> Column:
    unusable = (isinstance(value, _NOT_LEVELS) or not isinstance(value, Hashable) for value in objects)
    row = int(np.argmax(np.fromiter(unusable, bool)))
    nulls = pa.chunked_array([arrow.from_numpy(np.zeros(len(objects), bool), missing_objects(objects))])
    return Column(name, "unusable", nulls, problem=f"has a {type(objects[row]).__name__} in row {row}", problem_row=row)
