"""Undersampling that favours hard rows, and keeps the weights that undo the favour."""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cirus._types import Floats, Ints
from cirus.errors import ParameterError, warn
from cirus.options import amount, whole_number
from cirus.samplers.base import Sampler, Selection, Task

# Up to this size, a sample is small enough for its spread over the columns to matter.
SPREAD_UP_TO = 500


@dataclass(kw_only=True, eq=False, repr=False)
class HardnessSampler(Sampler):
    """Keep exactly the target number of rows, favouring those that a pilot model finds hard.

    **Train with `sample_weight_`**, the inverse of each kept row's chance, or use `ResampledClassifier`.
    Without the weights the classes look alike and the model learns little. imbalanced-learn's
    `Pipeline` drops weights, so inside one this sampler warns and draws uniformly instead.

    A row's hardness is one minus the probability of its own class, from a model that was not trained
    on it: a built-in one, or `estimator`, which is given the table's own rows, on `cv` folds. `scores`
    gives each row's hardness directly. A share `floor` of the chances is spread evenly, so every row has
    one. `inclusion_probability_` and `hardness_` have an entry for each input row.
    """

    estimator: Any = None
    scores: Any = None
    cv: int = 3
    floor: float = 0.05

    _gives_weights: ClassVar[bool] = True
    _needs_weights: ClassVar[bool] = True

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        caller = sys._getframe(1)
        # A pipeline's own `fit_resample` hands the rows to the user, who can still get the weights.
        self._unweighted = (
            caller.f_globals.get("__name__") == "imblearn.pipeline" and caller.f_code.co_name != "fit_resample"
        )
        try:
            return super().fit_resample(X, y)
        finally:
            del self._unweighted

    def restrict(self, rows: Ints) -> None:
        if self.scores is not None:
            self.scores = np.asarray(self.scores)[rows]

    def _select(self, task: Task) -> Selection:
        if not 0 < amount("floor", self.floor) <= 1:
            raise ParameterError(f"floor must be above 0 and at most 1, not {self.floor}")
        labels, chosen = task.labels, {}
        self.hardness_, columns = self._hardness(task)
        self.inclusion_probability_ = np.ones(len(labels.codes))
        for code, size in task.shrinking().items():
            # In random order, so that equal scores do not line up with a pattern in the table.
            rows = task.random.permutation(labels.members[code])
            rows = rows[np.argsort(self.hardness_[rows], kind="stable")]
            chances = self.inclusion_probability_[rows] = inclusion_chances(self.hardness_[rows], size, self.floor)
            order: Ints = np.arange(len(rows))
            if columns is not None and size <= SPREAD_UP_TO:
                order = _spread(columns(code, rows), chances)
            chosen[code] = rows[order[systematic(chances[order], size, task.random)]]
        kept = task.keeping(chosen)
        return Selection(kept, 1 / self.inclusion_probability_[kept])

    def _hardness(self, task: Task) -> tuple[Floats, Any]:
        """Each row's hardness and, if the features were read, a function that lays a class's rows out by them."""
        n_rows = len(task.labels.codes)
        if getattr(self, "_unweighted", False):
            warn(
                "imbalanced-learn's Pipeline drops sample weights, without which HardnessSampler's rows give a "
                "biased model, so they were drawn uniformly; use cirus.ResampledClassifier(model, HardnessSampler())"
            )
            return np.ones(n_rows), None
        if self.scores is not None:
            if self.estimator is not None:
                raise ParameterError("give either estimator or scores, not both")
            return _checked(self.scores, n_rows), None
        from cirus.samplers.pilot import Pilot

        pilot = Pilot(task, self.estimator, whole_number("cv", self.cv, 2))
        return pilot.hardness(), pilot.layout if self.estimator is None else None


def _checked(scores: Any, n_rows: int) -> Floats:
    try:
        values = np.array(scores, dtype=float)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"scores must be numbers: {error}") from None
    if values.shape != (n_rows,):
        raise ParameterError(f"scores must have one entry for each of the {n_rows} rows, not shape {values.shape}")
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise ParameterError(f"scores must be finite and at least 0, but row {bad[0]} has {values[bad[0]]}")
    return values


def inclusion_chances(hardness: Floats, size: int, floor: float) -> Floats:
    """Chances that add up to `size`, in step with a rising `hardness` plus a floor, and capped at 1."""
    scaled = hardness / hardness[-1] if hardness[-1] else np.ones(len(hardness))
    merit = (1 - floor) * scaled / scaled.mean() + floor
    # With the j hardest rows certain, the rest share size − j; j is the least that leaves none above 1.
    totals, left = np.cumsum(merit)[::-1][: size + 1], size - np.arange(size + 1)
    certain = int(np.argmax(merit[::-1][: size + 1] * left <= totals))
    chances = np.minimum(merit * (left[certain] / totals[certain]), 1)
    chances[len(merit) - certain :] = 1
    return chances


def systematic(chances: Floats, size: int, random: "np.random.RandomState") -> Ints:
    """Exactly `size` distinct rows, each with its own chance: those under evenly spaced points along the chances."""
    certain = chances > 1 - 1e-9
    rest, count = np.flatnonzero(~certain), size - int(certain.sum())
    ends = np.cumsum(chances[rest])
    points = (random.random_sample() + np.arange(count)) * (ends[-1] / count if count else 0)
    return np.concatenate([np.flatnonzero(certain), rest[np.searchsorted(ends[:-1], points, side="right")]])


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
