"""Packs the measured columns into the rows that the core reads, and later rows the same way."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cirus import _core
from cirus._types import Array, Floats, Ints, Mask, record
from cirus.errors import ColumnError, Option, TableError, quote, suggest
from cirus.runtime import Runtime
from cirus.tables.columns import Column, factorize_text, read_column
from cirus.tables.frames import Frame
from cirus.tables.frames.base import is_plain_number
from cirus.tables.numeric import EXACT_IN_FLOATS, NumericColumn, extremes, steps_in_one
from cirus.tables.schema import Role, Roles, Schema, infer_role, name_decides, names_an_identifier
from cirus.tables.spelling import MISSING, KnownLevels

# Encoding a cell costs about this share of searching one.
_COST = 0.08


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
class CategoricalColumn:
    position: int
    weight: float
    count: int
    levels: KnownLevels | None = None
    """Kept only where more rows will be encoded later."""

    @property
    def is_flag(self) -> bool:
        """Whether its levels are false and true, in that order."""
        return self.count == 2 and list(map(repr, self.levels or ())) == ["False", "True"]

    def recode(self, column: Column) -> Ints:
        assert self.levels is not None
        return self.levels.recode(column.as_levels(), column.name)


@record
class Encoder:
    schema: Schema
    named: bool
    numeric: list[NumericColumn]
    categorical: list[CategoricalColumn]

    @property
    def measured(self) -> list[NumericColumn | CategoricalColumn]:
        """In the order of encoded rows: the numbers, and then the categories."""
        return [*self.numeric, *self.categorical]

    def name(self, column: NumericColumn | CategoricalColumn) -> Hashable:
        return self.schema.names[column.position]

    def positions_in(self, frame: Frame) -> list[int]:
        """Where another table has the measured columns."""
        return find_columns(frame, self.schema.names, self.named, [column.position for column in self.measured])

    def encode(self, frame: Frame, runtime: Runtime, recodes: Sequence[Ints] | None = None) -> Encoded:
        """Encode other rows of the fitted columns. `recodes` gives the codes of their levels, if those are known."""
        names, positions = self.schema.names, self.positions_in(frame)
        runner = runtime.runner(frame.n_rows * len(positions) * _COST)
        all_plain = len(self.numeric) == len(names) and all(own.is_plain for own in self.numeric)
        if all_plain and positions == list(range(len(frame.names))):
            matrix = _read_matrix(frame, runner)
            if matrix is not None:
                return _without_levels(matrix.numbers)
        columns = read_columns(frame, positions)
        numeric, categorical = columns[: len(self.numeric)], columns[len(self.numeric) :]
        stored = [own.stored(column) for own, column in zip(self.numeric, numeric, strict=True)]
        numbers = _pack_numbers(numeric, stored, frame.n_rows, runner).numbers
        factorize_text(categorical, runner)
        levels = [column.as_levels() for column in categorical]
        recodes = recodes or [own.recode(found) for own, found in zip(self.categorical, categorical, strict=True)]
        codes = _core.pack_codes([found.chunks for found in levels], frame.n_rows, runner)
        return Encoded(numbers, _recoded(codes, recodes))


def matches_by_name(frame: Frame, names: Sequence[Hashable], named: bool) -> bool:
    """Whether a table and the fitted one both have names. pandas' own 0, 1, 2 count only against each other."""
    if not (named and frame.named):
        return False
    is_numbered = names[0] == 0 and list(names) == list(range(len(names)))
    return not is_numbered or 0 in frame.names or "0" in frame.names


def find_columns(frame: Frame, names: Sequence[Hashable], named: bool, wanted: Sequence[int]) -> list[int]:
    """Where a later table has some of the fitted columns: by name if both have names, and otherwise by position."""
    if not matches_by_name(frame, names, named):
        if len(frame.names) != len(names):
            raise TableError(f"the table has {len(frame.names)} columns, but the fitted one had {len(names)}")
        return list(wanted)
    # A file spells every name as text.
    positions = {str(name): at for at, name in enumerate(frame.names)} | {
        name: at for at, name in enumerate(frame.names)
    }
    found = []
    for name in (names[at] for at in wanted):
        if name not in positions and str(name) not in positions:
            message = f"the fitted table names the column {quote(name)}, which is not in the table"
            raise ColumnError(f"{message}; {suggest(name, frame.names)}", column=name)
        found.append(positions[name if name in positions else str(name)])
    return found


def _recoded(codes: NDArray[np.int32], recodes: Sequence[Ints]) -> NDArray[np.int32]:
    """Look all columns' codes up at once, in a table where each column's entries follow one for a missing code."""
    if not len(recodes):
        return codes
    table = np.concatenate([part for recode in recodes for part in ([MISSING], recode)], dtype=np.int32)
    lengths = np.array([len(recode) for recode in recodes])
    return table.take(codes + (np.cumsum(lengths + 1) - lengths))


def read_columns(frame: Frame, positions: Sequence[int]) -> list[Column]:
    columns = [read_column(frame.names[at], raw) for at, raw in zip(positions, frame.columns(positions), strict=True)]
    if any(column.kind == "category" for column in columns):
        enums = frame.enum_columns()
        return [column.as_enum() if column.name in enums else column for column in columns]
    return columns


def cell(frame: Frame, position: int, row: int) -> Any:
    """One value, for a message or a label."""
    levels = read_columns(frame, [position])[0].as_levels()
    return [*levels.values(), None][levels.codes()[row]]


class _Packed(NamedTuple):
    numbers: Floats
    lows: list[float]
    highs: list[float]


def _pack_numbers(columns: list[Column], values: list[pa.ChunkedArray], n_rows: int, runner: _core.Runner) -> _Packed:
    packed = _Packed(*_core.pack_numbers([column.chunks for column in values], n_rows, runner))
    for j, column in enumerate(columns):
        if packed.lows[j] == -math.inf or packed.highs[j] == math.inf:
            column.refuse_infinity(packed.numbers[:, j])
    return packed


def _read_matrix(frame: Frame, runner: _core.Runner) -> _Packed | None:
    """A table of plain numbers in one piece, unless a value is too large to be taken as it is."""
    matrix = frame.matrix()
    if matrix is None:
        return None
    numbers = matrix.astype(np.float64, order="C")
    lows, highs = _core.tidy_numbers(numbers, runner)
    return _Packed(numbers, lows, highs) if max(-min(lows), *highs) < EXACT_IN_FLOATS else None


def _without_levels(numbers: Floats) -> Encoded:
    return Encoded(numbers, np.empty((len(numbers), 0), np.int32))


def read_measurable(frame: Frame, stated: dict[int, Role], runner: _core.Runner) -> dict[int, Column]:
    """The columns that are not ignored, by position."""
    positions = [at for at in range(len(frame.names)) if stated.get(at) != "ignored"]
    columns = read_columns(frame, positions)
    for column in columns:
        if column.kind == "unusable":
            column.refuse()
    factorize_text(columns, runner)
    return dict(zip(positions, columns, strict=True))


def assign_roles(frame: Frame, stated: dict[int, Role], runner: _core.Runner) -> tuple[Schema, dict[int, Column]]:
    """Every column's role, and the columns that had to be read for it."""
    columns = read_measurable(frame, stated, runner)
    return Schema({name: stated.get(at) or infer_role(columns[at]) for at, name in enumerate(frame.names)}), columns


def doubtful_columns(frame: Frame) -> dict[int, Column]:
    """The columns whose role depends on how often their values repeat, by position."""
    positions = [at for at, name in enumerate(frame.names) if names_an_identifier(name)] if frame.named else []
    columns = zip(positions, read_columns(frame, positions), strict=True)
    return {at: column for at, column in columns if column.holds_text() or column.holds_integers()}


def doubtful_roles(frame: Frame) -> Schema:
    """What to give to `settled_roles` before a table's rows are copied or dropped."""
    return Schema({column.name: infer_role(column) for column in doubtful_columns(frame).values()})


def require_measured(schema: Schema, n_rows: int) -> None:
    if not schema:
        raise TableError(f"the table has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is required.")
    if not {"numeric", "categorical"}.intersection(schema.values()):
        listed = "; ".join(str(schema).splitlines())
        numeric, categorical = Option("numeric"), Option("categorical")
        raise TableError(
            f"no column is left to measure ({listed}); name one in {numeric} or {categorical}",
            options=[numeric, categorical],
        )


def fit_encoder(frame: Frame, roles: Roles, runtime: Runtime, keep_levels: bool) -> tuple[Encoder, Encoded]:
    """Find the roles, ranges and levels of a table, and encode it."""
    stated, weights = roles.stated(frame)
    runner = runtime.runner(frame.n_rows * len(frame.names) * _COST)
    if not stated and not any(map(name_decides, frame.names)):
        fitted = _fit_matrix(frame, weights, runner)
        if fitted is not None:
            return fitted
    schema, columns = assign_roles(frame, stated, runner)
    require_measured(schema, frame.n_rows)
    numeric = {at: columns[at] for at, role in enumerate(schema.values()) if role == "numeric"}
    levels = {at: columns[at].as_levels() for at, role in enumerate(schema.values()) if role == "categorical"}
    forms, numbers = _fit_numbers(numeric, weights, frame.n_rows, runner)
    categorical = [
        CategoricalColumn(at, weights.get(at, 1.0), own.count, KnownLevels(own.comparable()) if keep_levels else None)
        for at, own in levels.items()
    ]
    codes = _core.pack_codes([own.chunks for own in levels.values()], frame.n_rows, runner)
    return Encoder(schema, frame.named, forms, categorical), Encoded(numbers, codes)


def _fit_matrix(frame: Frame, weights: dict[int, float], runner: _core.Runner) -> tuple[Encoder, Encoded] | None:
    """The short way, for a table whose values can all be stored as they are."""
    matrix = _read_matrix(frame, runner)
    if matrix is None:
        return None
    encoder = _plain_encoder(frame, weights, matrix.lows, matrix.highs)
    return None if encoder is None else (encoder, _without_levels(matrix.numbers))


def _plain_encoder(frame: Frame, weights: dict[int, float], lows: list[float], highs: list[float]) -> Encoder | None:
    forms = [NumericColumn(at, weights.get(at, 1.0)) for at in range(len(frame.names))]
    for form, low, high in zip(forms, lows, highs, strict=True):
        form.fit_range(low, high)
    if not all(form.is_plain for form in forms):
        return None
    return Encoder(Schema(dict.fromkeys(frame.names, "numeric")), frame.named, forms, [])


def fit_without_encoding(frame: Frame, roles: Roles, runtime: Runtime) -> Encoder | None:
    """The encoder that `fit_encoder` would give, if the table is NumPy's numbers and needs only their ranges."""
    stated, weights = roles.stated(frame)
    if stated or any(map(name_decides, frame.names)):
        return None
    matrix, blocks = frame.matrix(), []
    for block in (
        [matrix] if matrix is not None and matrix.flags.c_contiguous else frame.columns(range(len(frame.names)))
    ):
        if type(block) is not np.ndarray or not is_plain_number(block.dtype):
            return None
        blocks.append(block)
    lows, highs = [], []
    for block in blocks:
        floats: Array = np.ascontiguousarray(block, np.float32 if block.dtype == np.float32 else np.float64)
        runner = runtime.runner(block.size * _COST / 10)
        own_lows, own_highs = _core.dense_ranges(floats.ravel(), block.size // frame.n_rows, runner)
        lows += own_lows
        highs += own_highs
    return _plain_encoder(frame, weights, lows, highs) if max(-min(lows), *highs) < EXACT_IN_FLOATS else None


def _fit_numbers(
    columns: dict[int, Column], weights: dict[int, float], n_rows: int, runner: _core.Runner
) -> tuple[list[NumericColumn], Floats]:
    """Pack the columns as they are, and then pack again those few that float64 would fail."""
    values = [column.as_numbers() for column in columns.values()]
    numbers, lows, highs = _pack_numbers(list(columns.values()), values, n_rows, runner)
    forms = []
    for j, (at, column) in enumerate(columns.items()):
        form = NumericColumn(at, weights.get(at, 1.0), column.tick, column.order, column.clock)
        if column.is_decimal or max(-lows[j], highs[j]) >= EXACT_IN_FLOATS:
            form.fit_range(*extremes(column), steps_in_one(column))
        else:
            form.fit_range(lows[j], highs[j])
        if form.is_rescaled:
            numbers[:, j] = _pack_numbers([column], [form.stored(column)], n_rows, runner).numbers[:, 0]
        forms.append(form)
    return forms, numbers
