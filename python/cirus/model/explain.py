"""Why a model gives a row its score, and which columns matter in all."""

import numpy as np

from cirus._types import Floats, Mask
from cirus.features.matrix import columns_read
from cirus.model.chances import Corrected
from cirus.model.model import Model
from cirus.model.predictors import Blend, Scorer
from cirus.model.shapley import BACKGROUND_ROWS, shapley_values
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoded
from cirus.tables.later import Batch

# A wide table gets fewer background rows, so that one row's mixed rows have about this many cells.
_CELLS_FOR_A_ROW = 2**22
_MOST_CLASSES_IN_IMPORTANCES = 3


class Explainer:
    """Of the log-odds of one class."""

    def __init__(self, model: Model, code: int, runtime: Runtime) -> None:
        assert model.background is not None
        self.model, self.code, self.runtime = model, code, runtime
        self.used = _columns_used(model.scorer, model.background)
        count = np.clip(_CELLS_FOR_A_ROW // max(2 * self.used.sum() * len(self.used), 1), 1, BACKGROUND_ROWS)
        self.background = model.background.take(np.arange(min(count, len(model.background.numbers))))

    def log_odds(self, rows: Encoded) -> Floats:
        logits, link = self.model.scorer.logits(Batch(None, rows), self.runtime), self.model.link
        if link is not None:
            logits = logits * link.slopes[0] + link.offsets
        return logits[:, self.code] - np.logaddexp.reduce(np.delete(logits, self.code, axis=1), axis=1)

    def values(self, rows: Encoded) -> Floats:
        """With a column for each of the user's."""
        table = self.model.table
        assert table.encoder is not None
        values = np.zeros((len(rows.numbers), len(table.names)))
        positions = [table.visible[column.position] for column in table.encoder.measured]
        values[:, positions] = shapley_values(self.log_odds, rows, self.background, self.used)
        return values


def _columns_used(scorer: Scorer, rows: Encoded) -> Mask:
    if isinstance(scorer, Corrected):
        return _columns_used(scorer.scorer, rows) | _columns_used(scorer.draw.pilot, rows)
    assert isinstance(scorer, Blend)
    n_numbers, used = rows.numbers.shape[1], np.zeros(rows.numbers.shape[1] + rows.codes.shape[1], bool)
    for variable in {feature.variable for member in scorer.members for feature in member.features}:
        used[columns_read(scorer.variables, variable, n_numbers)] = True
    return used


def importances(model: Model, runtime: Runtime) -> Floats:
    """Each column's share of the absolute values for the background rows, in the log-odds of the rarest classes."""
    assert model.background is not None
    totals, rarest = np.zeros(len(model.table.names)), np.argsort(model.rates, kind="stable")
    for code in rarest[: min(len(rarest) - 1, _MOST_CLASSES_IN_IMPORTANCES)].tolist():
        explainer = Explainer(model, code, runtime)
        # From the other end, so that a wide table's few rows are not explained against themselves.
        rows = model.background.take(-1 - np.arange(max(len(explainer.background.numbers), 4)))
        totals += np.abs(explainer.values(rows)).sum(axis=0)
    return totals / (totals.sum() or 1)
