"""A row's chance in a hardness draw, and what undoes that draw in a model's predictions."""

from typing import Any, NamedTuple

import numpy as np

from cirus._types import Floats, record
from cirus.model.predictors import Blend, Scorer
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoder
from cirus.tables.later import Batch, later_frame


class ChanceRule(NamedTuple):
    """A chance rises in a straight line with hardness, up to 1."""

    slope: float = 0.0
    least: float = 1.0

    def __call__(self, hardness: Floats) -> Floats:
        return np.minimum(self.slope * hardness + self.least, 1)


def chances_by_class(rules: list[ChanceRule], proba: Floats) -> Floats:
    """For each row and class, the chance that the row would have if it were of that class."""
    slopes, least = np.array(rules).T
    return np.minimum(slopes * (1 - proba) + least, 1)


@record
class Offsets:
    """What undoes a hardness draw in the predictions of a model that was trained on it without weights.

    The draw multiplied the odds of each class at a row by the chance that such a row of that class had.
    """

    encoder: Encoder
    pilot: Blend
    rules: list[ChanceRule]

    def __call__(self, X: Any) -> Floats:
        """For each row and class, the number to add to the model's log-probability."""
        return self.of(Batch(None, self.encoder.encode(later_frame(X), Runtime())), Runtime())

    def of(self, batch: Batch, runtime: Runtime) -> Floats:
        chances = chances_by_class(self.rules, self.pilot.proba(batch, runtime))
        # A class of which no row was drawn has no probability to correct.
        return -np.log(np.where(chances > 0, chances, 1))


@record
class Corrected(Scorer):
    """A scorer that was trained on a hardness draw without weights."""

    scorer: Scorer
    draw: Offsets
    shares_rows: bool
    """Whether the pilot reads the same encoded rows as the model."""

    def logits(self, batch: Batch, runtime: Runtime) -> Floats:
        undoing = self.draw.of(batch, runtime) if self.shares_rows else self.draw(batch.frame)
        return self.scorer.logits(batch, runtime) + undoing + self.offsets
