"""Packs the measured columns into the rows that the core reads, and later rows the same way."""

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cirus import _core
from cirus._types import Floats, Ints, Mask, record
from cirus.errors import ColumnError, TableError, quote
from cirus.runtime import Runtime
from cirus.tables import arrow
from cirus.tables.columns import Column, Levels, factorize_text, read_column
from cirus.tables.frames import Frame
from cirus.tables.schema import Role, Roles, Schema, infer_role, names_an_identifier

MISSING = -1
UNMATCHED = -2
"""The code of a level that is present, but equal to no other row's."""

# Encoding a cell costs about this share of searching one.
_COST = 0.1
_NANOSECONDS = {"day": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class Encoded(NamedTuple):
    numbers: Floats
    """A row for each row, with NaN where a value is missing."""
    codes: NDArray[np.int32]

    def take(self, rows: Ints) -> "Encoded":
        return Encoded(self.numbers.take(rows, axis=0), self.codes.take(rows, axis=0))

    def empty(self) -> Mask:
        """The rows without any value."""
        rows = np.arange(len(self.numbers))
        # Few rows outlast the first column or two, so this is far quicker than looking at every cell.
        for column in self.numbers.T:
            rows = rows[np.isnan(column[rows])]
        for codes in self.codes.T:
            rows = rows[codes[rows] == MISSING]
        empty = np.zeros(len(self.numbers), bool)
        empty[rows] = True
        return empty


@record
class NumericColumn:
    """A value is stored as (value − origin) × factor, which is the value itself unless float64 would fail it."""

    position: int
    weight: float
    tick: int = 0
    """For times, the nanoseconds in a unit."""
    origin: int = 0
    factor: float = 1.0
    low: float = math.inf
    high: float = -math.inf

    @property
    def range(self) -> float:
        return max(self.high - self.low, 0.0)

    @property
    def is_plain(self) -> bool:
        return (self.origin, self.factor, self.tick) == (0, 1.0, 0)

    def choose_form(self, low: float, high: float, whole: bool) -> None:
        """Set the origin and factor that suit values from `low` to `high`."""
        size = max(abs(low), abs(high)) if low <= high else 0
        if whole and size > 2**53:
            self.origin = int(low)
        elif size > 1e100 or 0 < size < 1e-100:
            # A power of two is exact, and keeps the range and its reciprocal finite.
            self.factor = math.ldexp(1.0, min(-math.frexp(size)[1], 1000))
        self.low, self.high = (low - self.origin) * self.factor, (high - self.origin) * self.factor

    def stored(self, column: Column) -> pa.ChunkedArray:
        numbers = column.as_numbers()
        ratio = Fraction(tick(column) or 1, self.tick or 1) if column.kind == "time" else Fraction(1)
        if self.origin == 0 and self.factor == 1 and ratio == 1:
            return numbers
        raw, start = arrow.to_numpy(numbers), math.floor(self.origin / ratio)
        if raw.dtype.kind == "f":
            values = raw.astype(np.float64) - start
        else:
            # Halves, because the difference of two 64-bit integers may not fit in one.
            raw = raw.astype(f"{raw.dtype.kind}8")
            values = ((raw >> 32).astype(float) - (start >> 32)) * 2.0**32 + (
                (raw & 0xFFFFFFFF).astype(float) - (start & 0xFFFFFFFF)
            )
        with np.errstate(all="ignore"):
            values = (values * ratio.numerator / ratio.denominator + float(start * ratio - self.origin)) * self.factor
        return pa.chunked_array([arrow.from_numpy(values, arrow.missing(numbers))])


def tick(column: Column) -> int:
    if column.kind != "time" or column.values is None:
        return 0
    kind = column.values.type
    return _NANOSECONDS["day" if kind == pa.date32() else "ms" if kind == pa.date64() else kind.unit]


@record
class CategoricalColumn:
    position: int
    weight: float
    count: int
    levels: dict[Any, int] | None = None
    """Each level's code. Kept only where more rows will be encoded later."""

    def recode(self, levels: Levels) -> Ints:
        assert self.levels is not None
        return np.array([self.levels.get(value, UNMATCHED) for value in levels.values()], np.int32)


@record
class Encoder:
    schema: Schema
    named: bool
    numeric: list[NumericColumn]
    categorical: list[CategoricalColumn]

    def name(self, column: NumericColumn | CategoricalColumn) -> Hashable:
        return list(self.schema)[column.position]

    def encode(self, frame: Frame, runtime: Runtime, recodes: Sequence[Ints] | None = None) -> Encoded:
        """Encode other rows of the fitted columns. `recodes` gives the codes of their levels, if those are known."""
        names = list(self.schema)
        fitted = [own.position for own in self.numeric] + [own.position for own in self.categorical]
        if self.named and frame.named:
            positions = [frame.position(names[at], "the fitted table") for at in fitted]
        elif len(frame.names) == len(names):
            positions = fitted
        else:
            raise TableError(f"the table has {len(frame.names)} columns, but the fitted one had {len(names)}")
        runner = runtime.runner(frame.n_rows * len(positions) * _COST)
        plain = len(self.numeric) == len(names) and all(own.is_plain for own in self.numeric)
        if plain and positions == list(range(len(frame.names))) and (read := _read_matrix(frame, runner)):
            return read[0]
        columns = read_columns(frame, positions)
        numeric, categorical = columns[: len(self.numeric)], columns[len(self.numeric) :]
        for own, column in zip(self.numeric, numeric, strict=True):
            if own.low <= own.high and bool(own.tick) != (column.kind == "time") and not column.missing().all():
                was, now = ("times", "other values") if own.tick else ("numbers", "times")
                raise ColumnError(f"column {quote(column.name)} held {was} when it was fitted, but now holds {now}")
        stored = [own.stored(column) for own, column in zip(self.numeric, numeric, strict=True)]
        numbers, _, _ = _pack_numbers(numeric, stored, frame.n_rows, runner)
        factorize_text(categorical, runner)
        levels = [column.as_levels() for column in categorical]
        recodes = recodes or [own.recode(found) for own, found in zip(self.categorical, levels, strict=True)]
        chunks = [
            [arrow.from_numpy(np.append(recode, np.int32(MISSING)).take(found.codes()))]
            for recode, found in zip(recodes, levels, strict=True)
        ]
        return Encoded(numbers, _core.pack_codes(chunks, frame.n_rows, runner))


def read_columns(frame: Frame, positions: Sequence[int]) -> list[Column]:
    return [read_column(frame.names[at], raw) for at, raw in zip(positions, frame.columns(positions), strict=True)]


def _pack_numbers(
    columns: list[Column], values: list[pa.ChunkedArray], n_rows: int, runner: _core.Runner
) -> tuple[Floats, list[float], list[float]]:
    numbers, lows, highs = _core.pack_numbers([column.chunks for column in values], n_rows, runner)
    for j, column in enumerate(columns):
        if lows[j] == -math.inf or highs[j] == math.inf:
            column.refuse_infinity(numbers[:, j])
    return numbers, lows, highs


def _read_matrix(frame: Frame, runner: _core.Runner) -> tuple[Encoded, list[float], list[float]] | None:
    """A matrix's rows and its columns' ranges, unless a value is too large to be taken as it is."""
    if (matrix := frame.matrix()) is None:
        return None
    numbers = matrix.astype(np.float64, order="C")
    lows, highs = _core.tidy_numbers(numbers, runner)
    if max(-min(lows), *highs) >= 2**53:
        return None
    return Encoded(numbers, np.empty((frame.n_rows, 0), np.int32)), lows, highs


def assign_roles(frame: Frame, stated: dict[int, Role], runner: _core.Runner) -> tuple[Schema, dict[int, Column]]:
    """Every column's role, and the columns that had to be read for it."""
    positions = [at for at in range(len(frame.names)) if stated.get(at) != "ignored"]
    columns = dict(zip(positions, read_columns(frame, positions), strict=True))
    factorize_text(list(columns.values()), runner)
    return Schema({name: stated.get(at) or infer_role(columns[at]) for at, name in enumerate(frame.names)}), columns


def require_measured(schema: Schema, n_rows: int) -> None:
    if not schema:
        raise TableError(f"the table has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is required.")
    if not {"numeric", "categorical"}.intersection(schema.values()):
        listed = "; ".join(str(schema).splitlines())
        raise TableError(f"no column is left to measure ({listed}); name one in numeric= or categorical=")


def fit_encoder(frame: Frame, roles: Roles, runtime: Runtime, keep_levels: bool) -> tuple[Encoder, Encoded]:
    """Find the roles, ranges and levels of a table, and encode it."""
    stated, weights = roles.stated(frame)
    runner = runtime.runner(frame.n_rows * len(frame.names) * _COST)
    if not stated and not any(map(names_an_identifier, frame.names)) and (read := _read_matrix(frame, runner)):
        rows, lows, highs = read
        plain = [NumericColumn(at, weights.get(at, 1.0)) for at in range(len(lows))]
        for own, low, high in zip(plain, lows, highs, strict=True):
            own.choose_form(low, high, whole=False)
        if all(own.is_plain for own in plain):
            return Encoder(Schema(dict.fromkeys(frame.names, "numeric")), frame.named, plain, []), rows
    schema, columns = assign_roles(frame, stated, runner)
    require_measured(schema, frame.n_rows)
    encoder, chunks = Encoder(schema, frame.named, [], []), []
    for at, role in enumerate(schema.values()):
        if role == "numeric":
            encoder.numeric.append(NumericColumn(at, weights.get(at, 1.0), tick(columns[at])))
        elif role == "categorical":
            levels = columns[at].as_levels()
            known = {value: code for code, value in enumerate(levels.values())} if keep_levels else None
            encoder.categorical.append(CategoricalColumn(at, weights.get(at, 1.0), levels.count, known))
            chunks.append(levels.chunks)
    numeric = [columns[own.position] for own in encoder.numeric]
    values = [column.as_numbers() for column in numeric]
    numbers, lows, highs = _pack_numbers(numeric, values, frame.n_rows, runner)
    for j, own in enumerate(encoder.numeric):
        whole = max(-lows[j], highs[j]) >= 2**53 and pa.types.is_integer(values[j].type)
        own.choose_form(*(extremes(values[j]) if whole else (lows[j], highs[j])), whole)
        if (own.origin, own.factor) != (0, 1.0):
            numbers[:, j] = _pack_numbers([numeric[j]], [own.stored(numeric[j])], frame.n_rows, runner)[0][:, 0]
    return encoder, Encoded(numbers, _core.pack_codes(chunks, frame.n_rows, runner))


def extremes(numbers: pa.ChunkedArray) -> tuple[float, float]:
    """The least and greatest value, exactly."""
    present = arrow.to_numpy(numbers)[~arrow.missing(numbers)]
    return (present.min().item(), present.max().item()) if len(present) else (math.inf, -math.inf)
