"""What a model may take from a column of dates: only what helps on later days than it was learned from."""

import numpy as np

from cirus._types import Floats, Ints
from cirus.features.matrix import CALENDAR_LEVELS, FIRST_SLOT, Variable, slots
from cirus.tables.encoding import Encoded
from cirus.tables.labels import Labels
from cirus.tables.numeric import NumericColumn

_NANOSECONDS_IN_AN_HOUR = 3600e9
# A part must predict rows that are at least this many days later, so that one bad week or month does not pass.
_DAYS_AHEAD = {"value": 14, "month": 32, "weekday": 1, "hour": 1}
# The value predicts by the latest rows: this share of them.
_RECENT = 0.05
_PRIOR_ROWS = 20
# In standard errors.
_LEAST_EVIDENCE = 2.5
_MOST_CLASSES = 3


def holds_dates(column: NumericColumn) -> bool:
    return column.clock in ("times with a zone", "times without a zone")


def _to_hours(column: NumericColumn) -> Floats:
    hours_in_a_unit = column.tick / _NANOSECONDS_IN_AN_HOUR
    return np.array([hours_in_a_unit / column.factor, hours_in_a_unit * column.origin])


def calendar(kind: str, place: int, column: NumericColumn) -> Variable:
    return Variable(kind, place, values=_to_hours(column))


def days(values: Floats, column: NumericColumn) -> Floats:
    """Since 1970, or NaN."""
    scale, origin = _to_hours(column)
    return np.floor((values * scale + origin) / 24 + 1e-6)


def helpful_parts(rows: Encoded, place: int, column: NumericColumn, labels: Labels) -> list[str]:
    """Among "value", "hour", "weekday" and "month", for one of the numbers."""
    present = np.flatnonzero(~np.isnan(rows.numbers[:, place]))
    if len(present) == 0:
        return []
    times = Encoded(rows.numbers[present, place][:, None], np.empty((len(present), 0), np.int32))
    calendar_days, day_of_row = np.unique(days(times.numbers[:, 0], column), return_inverse=True)
    parts = slots([calendar(kind, 0, column) for kind in CALENDAR_LEVELS], times) - FIRST_SLOT
    levels = {"value": np.zeros(len(present), int)} | dict(zip(CALENDAR_LEVELS, parts.T, strict=True))
    codes, largest = labels.codes[present], np.argsort(-labels.counts, kind="stable")
    classes = largest[1:] if len(largest) == 2 else largest[:_MOST_CLASSES]
    return [
        kind
        for kind, level in levels.items()
        if any(_evidence(kind, calendar_days, day_of_row, level, codes == code) > _LEAST_EVIDENCE for code in classes)
    ]


def _evidence(kind: str, calendar_days: Floats, day_of_row: Ints, levels: Ints, actual: Ints) -> float:
    """How surely earlier days tell which rows of a later day are above the mean. A day's rows count as one witness."""
    n_levels = int(levels.max()) + 1
    cells, shape = day_of_row * n_levels + levels, (len(calendar_days), n_levels)
    counts, excess = (np.bincount(cells, w, shape[0] * n_levels).reshape(shape) for w in (None, actual - actual.mean()))
    if kind == "hour":
        # Against the rest of its own day, whose shock would otherwise pass for the hour's.
        excess = excess - counts * (excess.sum(axis=1) / counts.sum(axis=1))[:, None]
    rows_so_far, excess_so_far = (np.vstack([np.zeros(n_levels), np.cumsum(sums, axis=0)]) for sums in (counts, excess))
    end = np.searchsorted(calendar_days, calendar_days - _DAYS_AHEAD[kind], side="right")
    start = np.zeros_like(end)
    if kind == "value":
        start = np.searchsorted(rows_so_far[:, 0], rows_so_far[end, 0] - _RECENT * len(actual), side="right") - 1
        start = start.clip(min=0)
    predicted = (excess_so_far[end] - excess_so_far[start]) / (rows_so_far[end] - rows_so_far[start] + _PRIOR_ROWS)
    agreement = predicted * excess
    return float(agreement.sum() / np.sqrt((agreement**2).sum() + 1e-12))
