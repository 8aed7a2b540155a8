"""Sums, differences, products and ratios of two numbers, where they explain what a pilot got wrong.

Trees can only approach such a boundary in steps, for which a rare class has too few rows.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cirus._types import Floats
from cirus.features.residuals import Residuals

_OPERATIONS = {"difference": np.subtract, "sum": np.add, "ratio": np.divide, "product": np.multiply}
_MOST_PAIRS = 12
_MOST_CANDIDATES = 1500
_MOST_COLUMNS = 200
_FEWEST_VALUES = 11


class Pair(NamedTuple):
    first: int
    second: int
    operation: str

    def __call__(self, numbers: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = _OPERATIONS[self.operation](numbers[:, self.first], numbers[:, self.second])
            return np.where(np.abs(values) < 1e100, values, np.nan)


def find_pairs(
    numbers: Floats, usable: Mapping[int, int], residuals: Residuals, random: "np.random.RandomState"
) -> list[Pair]:
    """Among the `usable` columns of the residuals' rows, which map to the unit of their dates, or else to 0.

    All that is taken from dates is the time between two of one unit.
    """
    numbers, noise = np.asfortranarray(numbers), residuals.noise
    gradients = residuals.errors - residuals.errors.mean()

    def evidence(values: Floats) -> float:
        """The largest chi-squared statistic of the errors on the two sides of a cut."""
        order = np.argsort(values)
        left, left_noise = np.cumsum(gradients[order])[:-1], np.cumsum(noise[order])[:-1]
        statistics = left**2 * (1 / (left_noise + 2) + 1 / (noise.sum() - left_noise + 2))
        return float(statistics.max(initial=0, where=np.diff(values[order]) > 0))

    continuous = [at for at in usable if len(np.unique(numbers[:, at])) >= _FEWEST_VALUES]
    alone = {at: evidence(numbers[:, at]) for at in sorted(random.permutation(continuous)[:_MOST_COLUMNS].tolist())}
    every = [Pair(*two, operation) for two in combinations(alone, 2) for operation in _OPERATIONS]
    every = [pair for pair in every if usable[pair.first] == usable[pair.second]]
    every = [pair for pair in every if not usable[pair.first] or pair.operation == "difference"]
    candidates = [every[at] for at in random.permutation(len(every))[:_MOST_CANDIDATES]]
    gains = {pair: evidence(pair(numbers)) - max(alone[pair.first], alone[pair.second]) for pair in candidates}
    # The best of many candidates gains about this much by chance.
    luck = 4.5 + 0.7 * np.log(len(candidates) + 1)
    return sorted((pair for pair in gains if gains[pair] > luck), key=lambda pair: -gains[pair])[:_MOST_PAIRS]
