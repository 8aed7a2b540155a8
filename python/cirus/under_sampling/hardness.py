"""Undersampling that favours hard rows, and keeps what undoes the favour."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from cirus._types import Floats, Ints
from cirus.errors import ParameterError
from cirus.model.chances import ChanceRule, Offsets
from cirus.sampling.draws import systematic
from cirus.sampling.options import Folds, Share
from cirus.sampling.sampler import Sampler
from cirus.sampling.selection import Selection
from cirus.sampling.task import Task
from cirus.tables.labels import Labels
from cirus.training.draws import chance_rule

# Up to this size, a sample is small enough for its spread over the columns to matter.
SPREAD_UP_TO = 500
# With fewer rows than this in the smallest class a pilot is unsure, so more of the chances are spread evenly.
FEW_ROWS = 500
UNSURE_FLOOR = 0.25


class HardnessSampler(Sampler):
    """Keep exactly the target number of rows, favouring those that a pilot model finds hard.

    The rows mislead a model unless the draw is undone, so `fit_resample` needs `return_weights=True`.
    `ResampledClassifier` and `cirus.pipeline` see to that.

    Parameters
    ----------
    estimator : classifier, optional
        The pilot, which is given the table's own rows. The default is gradient boosting, a forest above ten classes,
        or a logistic model on a sparse matrix.
    scores : array-like, optional
        Each row's hardness, in place of a pilot's.
    cv : int, default=3
        The pilot's folds. No row is judged by a model that was trained on it.
    floor : float, default=0.05
        The share of the chances that is spread evenly, so that every row has one.
    {shared parameters}

    Attributes
    ----------
    sample_weight_ : ndarray of float
        The inverse of each kept row's chance.
    inclusion_probability_ : ndarray of float
        Each input row's chance.
    hardness_ : ndarray of float
        One minus the pilot's probability of each input row's own class; NaN in classes that are kept whole.
    offsets_ : callable or None
        Given a table, what to add to the log-probabilities of a model that was trained without the weights. Only the
        boosting pilot has it.
    {shared attributes}

    References
    ----------
    Fithian and Hastie (2014), "Local case-control sampling: efficient subsampling in imbalanced data sets".

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.9], flip_y=0, random_state=0)
    >>> X_kept, y_kept, weights = cirus.HardnessSampler(random_state=0).fit_resample(X, y, return_weights=True)
    >>> len(y_kept), int(weights[y_kept == 1].sum())
    (198, 99)
    """

    estimator: Any = None
    scores: Any = None
    cv: Folds = 3
    floor: Share = 0.05

    gives_weights = True
    needs_weights = True

    def for_rows(self, labels: Labels, rows: Ints) -> Self:
        fresh = super().for_rows(labels, rows)
        if self.scores is not None:
            fresh.scores = _checked(self.scores, len(labels.codes))[rows]
        return fresh

    def _select(self, task: Task) -> Selection:
        labels, self.offsets_ = task.labels, None
        if self.scores is not None and self.estimator is not None:
            raise ParameterError("give either estimator or scores, not both")
        if self.scores is not None:
            self.hardness_ = _checked(self.scores, len(labels.codes))
            return self._draw(task, self.floor, None)[0]
        # Here, because a pilot needs scikit-learn, which takes long to import.
        from cirus.training.hardness import Hardness

        hardness, floor = Hardness(task, self.estimator, self.cv), self.floor
        self.hardness_ = hardness.values
        if self.estimator is None and labels.counts.min() < FEW_ROWS:
            floor += UNSURE_FLOOR * (1 - floor)
        if hardness.source is None:
            return self._draw(task, floor, None)[0]
        selection, rules = self._draw(task, floor, hardness.layout)
        task.schema = hardness.source.data.encoder.schema
        if hardness.pilot is not None:
            self.offsets_ = Offsets(hardness.source.data.encoder, hardness.pilot, rules)
        return selection

    def _draw(
        self, task: Task, floor: float, layout: Callable[[int, Ints], Floats] | None
    ) -> tuple[Selection, list[ChanceRule]]:
        labels, chosen = task.labels, {}
        rules = [ChanceRule()] * len(labels.classes)
        self.inclusion_probability_ = np.ones(len(labels.codes))
        for code, size in task.shrinking().items():
            # In random order, so that equal scores do not line up with a pattern in the table.
            rows = task.random.permutation(labels.members[code])
            rows = rows[np.argsort(self.hardness_[rows], kind="stable")]
            rules[code] = chance_rule(self.hardness_[rows], size, floor)
            chances = self.inclusion_probability_[rows] = rules[code](self.hardness_[rows])
            order: Ints = np.arange(len(rows))
            if layout is not None and size <= SPREAD_UP_TO:
                order = _spread(layout(code, rows), chances)
            chosen[code] = rows[order[systematic(chances[order], size, task.random)]]
        kept = task.keeping(chosen)
        return Selection(kept, 1 / self.inclusion_probability_[kept]), rules


def _checked(scores: Any, n_rows: int) -> Floats:
    try:
        values = np.array(scores, dtype=float)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"scores must be numbers: {error}") from None
    if values.shape != (n_rows,):
        raise ParameterError(f"scores must have one entry for each of the {n_rows} rows, not shape {values.shape}")
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        row = int(valid.argmin())
        raise ParameterError(f"scores must be finite and at least 0, but row {row} has {values[row]}", row=row)
    return values


def _spread(layout: Floats, chances: Floats) -> Ints:
    """An order in which each run of rows that holds one draw is compact, so the draws cover the layout evenly."""
    pending, done = [np.arange(len(chances))], []
    while pending:
        rows = pending.pop()
        total = chances[rows].sum()
        if total < 1.5 or len(rows) < 2:
            done.append(np.sort(rows))
            continue
        widest = layout[rows[:: len(rows) // 2000 + 1]].var(axis=0).argmax()
        rows = rows[np.argsort(layout[rows, widest], kind="stable")]
        cut = np.clip(np.searchsorted(np.cumsum(chances[rows]), round(total / 2)), 1, len(rows) - 1)
        pending += [rows[cut:], rows[:cut]]
    return np.concatenate(done)
