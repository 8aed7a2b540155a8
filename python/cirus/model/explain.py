"""Why a model gives a row its score, and which columns matter in all."""

from collections.abc import Hashable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from cirus._types import Floats, Mask
from cirus.errors import ParameterError, quote
from cirus.features.matrix import columns_read
from cirus.model.chances import Corrected
from cirus.model.model import Model
from cirus.model.predictors import Blend, Scorer
from cirus.model.shapley import BACKGROUND_ROWS, shapley_values
from cirus.options import whole_number
from cirus.runtime import Runtime, require_memory
from cirus.tables.encoding import Encoded, cell, find_columns
from cirus.tables.frames import Frame
from cirus.tables.later import Batch, FittedTable, later_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A wide table gets fewer background rows, so that one row's mixed rows have about this many cells.
_CELLS_FOR_A_ROW = 2**22
_MOST_CLASSES_IN_IMPORTANCES = 3


class Explanation:
    """Why some rows have their scores. `base` plus a row's `values` is its log-odds of the class `label`."""

    def __init__(self, values: Floats, base: float, table: FittedTable, label: Any, frame: Frame) -> None:
        self.values, self.base, self.columns, self.label = values, base, list(table.names), label
        self._table, self._frame = table, frame

    def top(self, k: int = 3) -> list[list[tuple[Hashable, float]]]:
        """For each row, the `k` columns that move it most, either way, each with its value."""
        order = np.argsort(-np.abs(self.values), axis=1, kind="stable")[:, : whole_number("k", k)]
        rows = zip(order.tolist(), self.values.tolist(), strict=True)
        return [[(self.columns[at], values[at]) for at in leading] for leading, values in rows]

    def plot(self, row: int = 0) -> "Figure":
        """The steps from `base` to one row's log-odds. It needs the `report` extra."""
        from cirus.plots.reasons import plot_reasons

        if whole_number("row", row, 0) >= len(self.values):
            raise ParameterError(f"row {row} is not among the {len(self.values)} that were explained")
        used, cells = np.flatnonzero(self.values[row]).tolist(), list(map(str, self.columns))
        for at, position in zip(used, find_columns(self._frame, self.columns, self._table.named, used), strict=True):
            value = cell(self._frame, position, row)
            value = str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else value
            cells[at] += (
                " is missing" if value is None else f" = {value:.6g}" if isinstance(value, float) else f" = {value}"
            )
        return plot_reasons(cells, self.values[row], self.base, f"Row {row}, class {quote(self.label)}")

    def __repr__(self) -> str:
        return (
            f"Explanation of {len(self.values):,} rows, for class {quote(self.label)}, from a base of {self.base:.3f}"
        )


def explain(model: Model, X: Any, code: int, runtime: Runtime) -> Explanation:
    if model.background is None:
        raise ParameterError(
            'a model that reads the table itself cannot be explained here; give one by name, such as "boosting", or '
            "give yours to HardnessEnsembleClassifier as its estimator"
        )
    frame, explainer = later_frame(X), Explainer(model, code, runtime)
    require_memory(24.0 * frame.n_rows * len(model.table.names), "the explanation", "explain fewer rows at a time")
    values = explainer.values(model.table.read(frame, runtime).rows or model.background.take(np.arange(0)))
    base = float(explainer.log_odds(explainer.background).mean())
    return Explanation(values, base, model.table, model.classes.tolist()[code], frame)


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
    columns = columns_read(scorer.variables, n_numbers)
    for variable in {feature.variable for member in scorer.members for feature in member.features}:
        used[list(columns[variable])] = True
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
