"""A model's inputs as plain data, and the matrix that the core makes of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from cirus import _core
from cirus._types import Array, Floats
from cirus.runtime import INLINE
from cirus.tables.encoding import Encoded

MISSING_SLOT, UNSEEN_SLOT, FIRST_SLOT = 0, 1, 2
CALENDAR_LEVELS = {"hour": 24, "weekday": 7, "month": 12}


class Variable(NamedTuple):
    """Gives each row a slot.

    | `kind` | `first`, `second` | `values` |
    | number | Its column among the numbers | The edges of its bins |
    | difference, sum, ratio, product | Two such columns | The same |
    | category | Its column among the codes, and how many levels it has | |
    | hour, weekday, month | A column among the numbers | The scale and origin that give hours since 1970 |
    | cross | Two earlier variables | The cells that have a slot |
    """

    kind: str
    first: int
    second: int = 0
    values: Floats = np.empty(0)

    @property
    def n_slots(self) -> int:
        counts = {"category": self.second, "cross": len(self.values), **CALENDAR_LEVELS}
        return FIRST_SLOT + counts.get(self.kind, len(self.values) + 1)


class Feature(NamedTuple):
    """One input of a model.

    | `form` | `values` |
    | lookup | A number for each slot |
    | indicator | The slot that gives 1 |
    | scaled | A centre, a spread, and what a missing number gives |
    | squashed | The same. Beyond three spreads it grows only as a logarithm |
    """

    form: Literal["lookup", "indicator", "scaled", "squashed"]
    variable: int
    values: Floats


class FeatureMap(NamedTuple):
    variables: Sequence[Variable]
    features: Sequence[Feature]

    def __call__(self, rows: Encoded) -> Array:
        """A row for each row and a column for each feature, in single precision."""
        matrix = np.empty((len(rows.numbers), len(self.features)), np.float32)
        _core.fill_features(self.variables, self.features, rows, matrix, INLINE)
        return matrix


def slots(variables: Sequence[Variable], rows: Encoded) -> Array:
    """A row for each row and a column for each variable."""
    found = np.empty((len(rows.numbers), len(variables)), np.uint32)
    _core.fill_slots(variables, rows, found, INLINE)
    return found


def indicator(variable: int, slot: int) -> Feature:
    return Feature("indicator", variable, np.array([slot], float))


def columns_read(variables: Sequence[Variable], n_numbers: int) -> list[set[int]]:
    """For each variable, the columns of encoded rows that it comes from, numbers first."""
    columns: list[set[int]] = []
    for kind, first, second, _ in variables:
        if kind == "cross":
            columns.append(columns[first] | columns[second])
        elif kind == "category":
            columns.append({n_numbers + first})
        else:
            columns.append({first} if kind == "number" or kind in CALENDAR_LEVELS else {first, second})
    return columns
