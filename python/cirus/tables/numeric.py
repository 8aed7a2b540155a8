"""How a numeric column is stored as float64, so that the differences between its values stay exact."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from cirus._types import Array, Floats, record
from cirus.errors import ColumnError, quote
from cirus.tables import arrow
from cirus.tables.columns import Clock, Column
from cirus.tables.levels import Order

Number: TypeAlias = float | Fraction

EXACT_IN_FLOATS = 2**53
# A difference has one digit more, and Arrow's widest decimals have 76.
_MOST_DIGITS = 75


@record
class NumericColumn:
    """A value is stored as (value − origin) × factor, which is the value itself unless float64 would fail it."""

    position: int
    weight: float
    tick: int = 0
    """For times, the nanoseconds in a unit."""
    order: Order | None = None
    """For an ordered categorical, its levels. A level's value is its place here."""
    clock: Clock | None = None
    origin: int = 0
    factor: float = 1.0
    low: float = math.inf
    high: float = -math.inf

    @property
    def range(self) -> float:
        return max(self.high - self.low, 0.0)

    @property
    def is_rescaled(self) -> bool:
        return self.origin != 0 or self.factor != 1

    @property
    def is_plain(self) -> bool:
        return not self.is_rescaled and not self.tick and self.order is None

    def fit_range(self, low: Number, high: Number, steps_in_one: int = 0) -> None:
        """Set the origin and factor that suit values from `low` to `high`. Only an exact type has `steps_in_one`."""
        size = max(-low, high) if low <= high else 0
        if EXACT_IN_FLOATS < size * steps_in_one < 10 ** (_MOST_DIGITS - 1):
            self.origin = int(low)
        elif size > 1e100 or 0 < size < 1e-100:
            # A power of two is exact, and keeps the range and its reciprocal finite.
            self.factor = math.ldexp(1.0, min(-math.frexp(size)[1], 1000))
        self.low, self.high = float(low - self.origin) * self.factor, float(high - self.origin) * self.factor

    def stored(self, column: Column) -> pa.ChunkedArray:
        """A column's values in this form. It may have another type or unit than the fitted column had."""
        if self.order is not None:
            return column.places(self.order)
        column = self.of_the_fitted_kind(column)
        numbers = column.parsed() if column.kind == "category" else column.as_numbers()
        ratio = Fraction(column.tick, self.tick) if column.tick and self.tick else Fraction(1)
        if not self.is_rescaled and ratio == 1:
            return numbers
        # Subtract the origin in the column's own type and unit, where that is exact, and the remainder afterwards.
        start = math.floor(self.origin / ratio)
        moved = _decimals_minus(column.values, start) if column.is_decimal else _minus(arrow.to_numpy(numbers), start)
        with np.errstate(all="ignore"):
            values = (moved * ratio.numerator / ratio.denominator + float(start * ratio - self.origin)) * self.factor
        return pa.chunked_array([arrow.from_numpy(values, arrow.missing(numbers))])

    def of_the_fitted_kind(self, column: Column) -> Column:
        """A later column, with its text parsed if this one held times. Another kind of value is an error."""
        is_text = column.kind in ("text", "category")
        if self.low > self.high:  # Nothing was fitted, so nothing can be wrong.
            return (
                Column(column.name, "empty", pa.chunked_array([pa.nulls(len(column.missing()))])) if is_text else column
            )
        if self.clock is not None and is_text:
            column = column.parsed_as_times(self.clock)
        is_alike = self.clock == column.clock if self.clock else bool(self.tick) == bool(column.tick)
        if not is_alike and not column.missing().all():
            was, now = self.clock or ("times" if self.tick else "numbers"), column.clock or "other values"
            row = int(column.missing().argmin())
            message = f"column {quote(column.name)} held {was} when it was fitted, but now holds {now}, as in row {row}"
            raise ColumnError(message, row=row, column=column.name)
        return column


def _minus(numbers: Array, start: int) -> Floats:
    if numbers.dtype.kind == "f":
        return numbers.astype(np.float64) - float(start)
    # In halves, because the difference of two 64-bit integers may not fit in one.
    wide = numbers.astype(f"{numbers.dtype.kind}8")
    upper = (wide >> 32).astype(float) - float(start >> 32)
    lower = (wide & 0xFFFFFFFF).astype(float) - float(start & 0xFFFFFFFF)
    return upper * 2.0**32 + lower


def _decimals_minus(values: pa.ChunkedArray, start: int) -> Floats:
    import pyarrow.compute as pc

    try:
        wide = pa.decimal256(_MOST_DIGITS, max(values.type.scale, 0))
        moved = pc.subtract(values.cast(wide), pa.scalar(Decimal(start), wide))
    except pa.ArrowInvalid:
        # Values too far from the fitted ones for any decimal, and so for rounding to matter.
        return _minus(arrow.to_numpy(arrow.decimals_as_floats(values)), start)
    return arrow.to_numpy(arrow.decimals_as_floats(moved))


def steps_in_one(column: Column) -> int:
    """How many steps of an exact type make 1: one for integers and times, a hundred for cents. Floats have none."""
    if column.values is None or column.kind not in ("number", "time") or pa.types.is_floating(column.values.type):
        return 0
    return 10 ** max(column.values.type.scale, 0) if column.is_decimal else 1


def extremes(column: Column) -> tuple[Number, Number]:
    """The least and greatest value, exactly."""
    if column.values is not None and column.is_decimal and not column.missing().all():
        import pyarrow.compute as pc

        found = pc.min_max(column.values.cast(pa.decimal256(76, column.values.type.scale))).as_py()
        return Fraction(found["min"]), Fraction(found["max"])
    numbers = column.present_numbers()
    return (numbers.min().item(), numbers.max().item()) if len(numbers) else (math.inf, -math.inf)
