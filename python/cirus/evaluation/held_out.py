"""What a model's own held-out rows say of it, with intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from cirus._types import Floats, Mask
from cirus.model.bounds import effective_rows, interval
from cirus.text import aligned
from cirus.training.crossfit import HeldOut

_RESAMPLES = 100
_MEASURES: dict[str, Callable[..., Any]] = {
    "average precision": average_precision_score,
    "AUC": roc_auc_score,
    "Brier score": brier_score_loss,
}


def score_lines(held_out: HeldOut) -> str:
    """A table of scores, and of what the threshold does if there is one."""
    rows = [["held out", "score", "95% interval"]]
    for name, (score, low, high) in (_rankings(held_out) | _decisions(held_out)).items():
        rows.append([name, f"{score:.3f}", f"{low:.3f} to {high:.3f}"])
    return aligned(rows)


def _rankings(held_out: HeldOut) -> dict[str, tuple[float, float, float]]:
    """By a Bayesian bootstrap, in which the rows of one unit share their weight and no class is ever lost."""
    proba, actual, weights, units, _ = held_out
    if actual.all() or not actual.any():
        return {}
    random, units = np.random.default_rng(0), np.unique(units, return_inverse=True)[1]

    def scores(factors: Floats | float) -> list[float]:
        return [measure(actual, proba, sample_weight=weights * factors) for measure in _MEASURES.values()]

    resampled = [scores(random.exponential(size=units.max() + 1)[units]) for _ in range(_RESAMPLES)]
    margins = 1.96 * np.std(resampled, axis=0)
    found = zip(_MEASURES, scores(1.0), margins, strict=True)
    return {name: (score, max(score - margin, 0), min(score + margin, 1)) for name, score, margin in found}


def _decisions(held_out: HeldOut) -> dict[str, tuple[float, float, float]]:
    proba, actual, weights, _, threshold = held_out
    if threshold is None:
        return {}
    flagged = proba >= threshold

    def share(hits: Mask, among: Mask) -> tuple[float, float, float]:
        found = float(np.average(hits[among], weights=weights[among]))
        return found, *interval(found, float(effective_rows(weights[among].sum(), (weights[among] ** 2).sum())))

    questions = {"flagged": (flagged, weights > 0), "recall": (flagged, actual), "precision": (actual, flagged)}
    return {name: share(hits, among) for name, (hits, among) in questions.items() if weights[among].any()}
