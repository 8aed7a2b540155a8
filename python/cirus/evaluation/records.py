"""What a comparison records: plain data, and the names of its measures."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Floats

BASELINE = "none"
CLASS_WEIGHTS = "class_weights"
ENSEMBLE = "ensemble"
QUALITIES = {
    "average_precision": "average precision",
    "auc": "AUC",
    "non_error_rate": "non-error rate",
    "shifted_non_error_rate": "non-error rate at a moved threshold",
    "precision": "precision",
    "f_measure": "F-measure",
    "true_positive_rate": "true-positive rate",
    "true_negative_rate": "true-negative rate",
    "brier_score": "Brier score",
}
TIMES = ("sampling_seconds", "training_seconds", "test_seconds")
MEASURES = (*QUALITIES, "imbalance_ratio", "rows_kept", *TIMES)
LOWER_IS_BETTER = ("brier_score", *TIMES)

BUDGETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
"""Shares of the rows that one might afford to flag."""
FLAGGED = np.union1d(np.geomspace(1e-4, 1, 161).round(6), BUDGETS)
"""The shares at which a curve of precision against recall is measured."""


class Key(NamedTuple):
    table: str
    classifier: str
    sampler: str


@dataclass
class Outcome:
    """How one combination did on one fold."""

    measures: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    warning: str | None = None
    calibration: Floats | None = None
    """For each bin of predicted probability: its rows, their summed probability, and how many were positive."""
    caught: Floats | None = None
    """The rows of the rare class among each share of `FLAGGED` that scored highest."""


@dataclass(frozen=True)
class Trial:
    key: Key
    fold: int
    training_rows: int
    test_rows: int
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What was asked of one table."""

    target: Hashable
    class_sizes: dict[Any, int]
    rare_class: Any
    """The positive class if there is one, and otherwise the smallest."""
    averaged: bool
    """Whether each class is positive in turn."""
    groups: Hashable | None
    """A column, or False if none is to be taken for groups."""
    found_groups: Hashable | None
    """The column that was taken as groups without being named."""
    order_by: Hashable | None
    metric: Any
    twins: float
    """The share of test rows that equal a training row in every measured column."""
    reading: str | None
    """The code that reads the table, if it came from a file."""
    library: str
    """The package that the table's type comes from."""

    @property
    def has_groups(self) -> bool:
        return self.groups is not None and self.groups is not False
