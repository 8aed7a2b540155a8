"""Crosses of two variables: a level for each pair of their levels, where those tell what a pilot got wrong.

Trees can only find such a cell by two splits, for which a rare class or a rare level has too few rows.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from cirus._types import Floats, Ints
from cirus.features.residuals import Residuals

MOST_VALUES = 40
"""A number with no more values than this is crossed as if they were levels."""
_MOST_CROSSES = 10
_MOST_VARIABLES = 32
_SHORTLIST = 24
# The information with which a cell's log-odds are drawn towards 0. It stands for effects of about 0.7.
_PRIOR = 2.0
# In log-likelihood, the best of many candidates can gain this much by chance. Once a table has shown one real cross,
# those of two variables with many levels need less, since trees have no other way to their cells.
_LEAST_GAIN, _LEAST_GAIN_OF_MANY_LEVELS, _MANY_LEVELS = 8.0, 3.0, 50
# Such a cross is taken to explain only this part of its effects, since related ones still help each other.
_STEP = 0.3
_MOST_NUMBERS, _LEAST_GAIN_OF_A_NUMBER = 4, 20.0


class Folded(NamedTuple):
    """Residuals whose rows are in parts. Each part is predicted from the others, or `in_time` from those before it."""

    residuals: Residuals
    parts: Ints
    n_parts: int
    in_time: bool

    def effects(self, cells: Ints) -> Floats:
        """For each row, its cell's effect on the log-odds, by the rows that may predict it."""
        n_cells = int(cells.max()) + 1
        places = self.parts * n_cells + cells

        def from_other_parts(values: Floats) -> Floats:
            sums = np.bincount(places, values, self.n_parts * n_cells).reshape(self.n_parts, n_cells)
            if not self.in_time:
                return sums.sum(axis=0) - sums
            # Not from the period just before, with which it may share a day or a week.
            return np.vstack([np.zeros((2, n_cells)), np.cumsum(sums[:-2], axis=0)])

        return (from_other_parts(self.residuals.errors) / (from_other_parts(self.residuals.noise) + _PRIOR)).take(
            places
        )

    def _fit(self, cells: Ints) -> tuple[Floats, float, float]:
        """The effects, and the slope and curvature of the log-likelihood along them."""
        effects = self.effects(cells)
        return effects, max(float(effects @ self.residuals.errors), 0), float(effects**2 @ self.residuals.noise) + 1e-9

    def gain(self, cells: Ints) -> float:
        """How much more likely the effects, at their best scale, make the rows' classes."""
        _, slope, curvature = self._fit(cells)
        return slope**2 / curvature / 2

    def after(self, cells: Ints, step: float = 1.0) -> "Folded":
        """What the effects leave unexplained."""
        (effects, slope, curvature), (errors, noise) = self._fit(cells), self.residuals
        return self._replace(residuals=Residuals(errors - step * slope / curvature * noise * effects, noise))


def _cells(first: Ints, second: Ints) -> Ints:
    cells = first.astype(np.int64) * (int(second.max()) + 1) + second
    return cells if cells.max() < len(cells) // 4 else np.unique(cells, return_inverse=True)[1]


def find_crosses(slots: dict[int, Ints], next_variable: int, rows: Folded) -> list[tuple[int, int]]:
    """Pairs of variables, chosen one at a time by what they add to the variables themselves, and to those before.

    The crosses are to be numbered from `next_variable`, and a later one may cross an earlier one again.
    """
    slots = {variable: _cells(np.zeros_like(found), found) for variable, found in slots.items()}
    alone = {variable: rows.gain(cells) for variable, cells in slots.items()}
    strongest = sorted(alone, key=lambda variable: -alone[variable])[:_MOST_VARIABLES]
    for variable in strongest:
        rows = rows.after(slots[variable]) if rows.gain(slots[variable]) > 0 else rows
    crosses: list[tuple[int, int]] = []
    many_levels = {variable for variable in strongest if len(np.unique(slots[variable])) > _MANY_LEVELS}
    candidates = list(combinations(sorted(strongest), 2))

    def least_gain(pair: tuple[int, int]) -> float:
        has_many = all(variable in many_levels for variable in pair)
        return _LEAST_GAIN_OF_MANY_LEVELS if crosses and has_many else _LEAST_GAIN

    while candidates and len(crosses) < _MOST_CROSSES:
        gains = {(a, b): rows.gain(_cells(slots[a], slots[b])) for a, b in candidates}
        ranked = sorted(gains, key=lambda pair: -gains[pair])
        best = next((pair for pair in ranked if gains[pair] > least_gain(pair)), None)
        if best is None:
            break
        others = [pair for pair in ranked if pair != best]
        cross = next_variable + len(crosses)
        crosses.append(best)
        slots[cross] = _cells(slots[best[0]], slots[best[1]])
        rows = rows.after(slots[cross], _STEP if many_levels.issuperset(best) else 1)
        if many_levels.issuperset(best):
            many_levels.add(cross)
        candidates = others[:_SHORTLIST] + [(cross, other) for other in strongest if other not in best]
    return crosses


def find_uneven_numbers(slots: dict[int, Ints], rows: Folded) -> list[int]:
    """The numbers whose single bins have effects of their own, as set prices do. Each is to be crossed with itself."""
    gains = {variable: rows.gain(found.astype(np.int64)) for variable, found in slots.items()}
    strongest = sorted(gains, key=lambda variable: -gains[variable])[:_MOST_NUMBERS]
    return [variable for variable in strongest if gains[variable] > _LEAST_GAIN_OF_A_NUMBER]
