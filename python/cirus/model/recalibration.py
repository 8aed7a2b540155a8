"""A model's calibration and threshold, set anew from recent rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from cirus._types import Array, Ints
from cirus.errors import LabelError, ParameterError, TableError, quote, suggest
from cirus.model.decisions import Cut, Goal, Rule, threshold_for
from cirus.model.link import Link
from cirus.model.model import Model
from cirus.options import checked_weights
from cirus.runtime import Runtime
from cirus.tables.labels import read_labels
from cirus.tables.spelling import KnownLevels


def recalibrated(
    model: Model, X: Any, y: Any, sample_weight: Any, rule: Rule, positive: int, runtime: Runtime
) -> Model:
    if y is None and not (isinstance(rule, Goal) and rule.name == "flagged"):
        raise ParameterError('without y, only a threshold for decisions={"flagged": share} can be set; pass the labels')
    batch = model.table.read(X, runtime)
    if batch.n_rows == 0:
        raise TableError("the table has no rows")
    weights = checked_weights(sample_weight, batch.n_rows)
    codes: Ints = np.zeros(batch.n_rows, np.int64)
    if y is not None:
        codes = _codes(model.classes, y, batch.n_rows)
        rates = np.bincount(codes, weights, len(model.classes)) / weights.sum()
        if not rates.all():
            absent = quote(model.classes.tolist()[rates.argmin()])
            raise LabelError(
                f"no recent row is of class {absent}, so its probability cannot be calibrated; give more rows"
            )
        model = replace(model, link=Link.fit([model.scorer.logits(batch, runtime)], codes, weights), rates=rates)
    if not isinstance(rule, Goal):
        return replace(model, cut=None)
    threshold = threshold_for(rule, model.proba(batch, runtime)[:, positive], codes == positive, weights)
    return replace(model, cut=Cut(rule, positive, threshold))


def _codes(classes: Array, y: Any, n_rows: int) -> Ints:
    """A label is the class that it equals or spells, as a level is."""
    labels, known = read_labels(y, n_rows), KnownLevels(classes.tolist())
    codes = []
    for code, label in enumerate(labels.classes):
        found = [known.exact[label]] if label in known.exact else known.spelled_by(label)
        if len(found) > 1 or found[0] < 0:
            row = int(np.argmax(labels.codes == code))
            raise LabelError(
                f"row {row} has the label {quote(label)}, which is not one class; {suggest(label, known)}", row=row
            )
        codes += found
    return np.array(codes)[labels.codes]
