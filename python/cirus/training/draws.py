"""Draws that favour hard rows."""

import numpy as np

from cirus._types import Floats, Ints
from cirus.model.chances import ChanceRule
from cirus.sampling.draws import capped_chances
from cirus.tables.labels import Labels

# A weight is at most about seven times that of a uniform draw.
_FLOOR = 0.15
_TO_THE_SMALLEST = 3
_TO_AN_ERROR = 4


def chance_rule(hardness: Floats, size: int, floor: float) -> ChanceRule:
    """The rule under which some rows' chances add up to `size`, a share `floor` of it being spread evenly."""
    if size >= len(hardness):
        return ChanceRule()
    mean = float((hardness / len(hardness)).sum())
    if mean < 1e-300:
        return ChanceRule(0.0, size / len(hardness))
    merit = (1 - floor) * hardness / mean + floor
    easiest = merit.argmin()
    scale = float(capped_chances(merit, size)[easiest] / merit[easiest])
    return ChanceRule(scale * (1 - floor) / mean, scale * floor)


class HardnessDraw:
    """The whole of a small class, and mostly the hard rows of a large one, but at least `fewest` of them."""

    def __init__(self, labels: Labels, pilot: Floats, fewest: int) -> None:
        self.rules, self.chances = [], np.ones(len(labels.codes))
        fewest = max(fewest, _TO_THE_SMALLEST * int(labels.counts[labels.counts > 0].min()))
        for code, rows in enumerate(labels.members):
            hardness = 1 - pilot[rows, code]
            # Two large classes may be hard to tell from each other, however small a third is.
            self.rules.append(chance_rule(hardness, max(fewest, int(_TO_AN_ERROR * hardness.sum())), _FLOOR))
            self.chances[rows] = self.rules[-1](hardness)

    def among(self, rows: Ints, random: "np.random.RandomState") -> Ints:
        """The places of a sample among some rows."""
        return np.flatnonzero(random.random_sample(len(rows)) < self.chances[rows])
