"""The measures of one model on one fold's test rows: ours, and a scikit-learn scorer's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from cirus import metrics
from cirus._types import Floats, Ints, Mask
from cirus.errors import Option, ParameterError, suggest
from cirus.evaluation.records import FLAGGED, QUALITIES, Outcome
from cirus.tables.labels import Labels

# Even on the scale of log-odds, since a rare class's probabilities crowd near 0.
CALIBRATION_EDGES = 1 / (1 + np.exp(-np.linspace(-8, 8, 65)))


class Predictions(NamedTuple):
    model: Any
    truth: Labels
    proba: Floats
    rates: Floats
    """The class rates that the probabilities stand for."""
    choices: Labels
    positive: int | None
    """None if each class is positive in turn."""

    @classmethod
    def of(cls, model: Any, truth: Labels, proba: Floats, choices: Labels, positive: int | None) -> "Predictions":
        """With a column for every class, even those that the model's training rows lacked."""
        seen = [truth.classes.index(label) for label in model.classes_.tolist()]
        every, rates = np.zeros((len(proba), len(truth.classes))), np.zeros(len(truth.classes))
        every[:, seen], rates[seen] = proba, model._model.rates
        return cls(model, truth, every, rates, choices, positive)

    @property
    def are_probabilities(self) -> bool:
        """An SVM's only rank the rows."""
        estimator = self.model.estimator
        return estimator != "svm" and (
            hasattr(estimator, "predict_proba") or not hasattr(estimator, "decision_function")
        )


def measure(predictions: Predictions, rare: int) -> Outcome:
    _, truth, scores, rates, choices, positive_code = predictions
    classes, outcome = truth.classes, Outcome()
    positive = None if positive_code is None else classes[positive_code]
    found = outcome.measures
    found["non_error_rate"] = metrics.non_error_rate(truth, choices)
    found["precision"] = metrics.precision(truth, choices, positive=positive)
    found["f_measure"] = metrics.f_measure(truth, choices, positive=positive)
    found["true_positive_rate"] = metrics.true_positive_rate(truth, choices, positive=positive)
    found["true_negative_rate"] = metrics.true_negative_rate(truth, choices, positive=positive)
    found["auc"] = metrics.auc(truth, scores, classes=classes, positive=positive)
    found["average_precision"] = metrics.average_precision(truth, scores, classes=classes, positive=positive)
    outcome.caught = _caught(scores[:, rare], truth.codes == rare)
    if predictions.are_probabilities:
        found["brier_score"] = metrics.brier_score(truth, scores, classes=classes, positive=positive)
        shifted = (scores / np.where(rates > 0, rates, np.inf)).argmax(axis=1)
        found["shifted_non_error_rate"] = metrics.non_error_rate(truth, Labels(classes, shifted.astype(np.uint32)))
        shown = list(range(len(classes))) if positive_code is None else [positive_code]
        outcome.calibration = _calibration(scores[:, shown].ravel(), (truth.codes[:, None] == shown).ravel())
    return outcome


def _calibration(proba: Floats, actual: Mask) -> Floats:
    bins, n_bins = np.searchsorted(CALIBRATION_EDGES, proba), len(CALIBRATION_EDGES) + 1
    return np.array([np.bincount(bins, weights, n_bins) for weights in (None, proba, actual)], dtype=float)


def _caught(scores: Floats, actual: Mask) -> Floats:
    """The positive rows among each share of the highest scores. A cut through equal scores takes its part of them."""
    places = np.unique(-scores, return_inverse=True)[1]
    flagged, caught = (np.append(0, np.cumsum(np.bincount(places, weights))) for weights in (None, actual))
    return np.interp(FLAGGED * len(scores), flagged, caught)


def read_measure(measure: Any) -> tuple[str, dict[str, Callable[[Predictions, Any], float]]]:
    """A measure's name, and unless it is one of ours, the function of predictions and test rows that gives it."""
    if callable(measure):
        return "score", {"score": lambda predictions, test: _by_callable(measure, predictions, test)}
    if measure in list(QUALITIES):
        return measure, {}
    if measure not in get_scorer_names():
        option, hint = Option("measure"), suggest(measure, [*QUALITIES, *get_scorer_names()])
        raise ParameterError(f"{option} {measure!r} is neither ours nor scikit-learn's; {hint}", options=[option])
    return measure, {measure: lambda predictions, test: _by_name(get_scorer(measure), predictions, test)}


def _by_callable(scorer: Any, predictions: Predictions, test: Any) -> float:
    return scorer(predictions.model, test, predictions.truth.plain_array()[predictions.truth.codes])


def _by_name(scorer: Any, predictions: Predictions, test: Any) -> float:
    """scikit-learn's named scorers take the label 1 as positive, so that is what the positive class is called."""
    _, truth, proba, _, choices, positive = predictions
    if positive is None:
        return scorer(_Replay(proba, choices.codes), test, truth.codes)
    pair = np.column_stack([1 - proba[:, positive], proba[:, positive]])
    return scorer(_Replay(pair, (choices.codes == positive).astype(int)), test, (truth.codes == positive).astype(int))


class _Replay(ClassifierMixin, BaseEstimator):
    """Gives a scorer the predictions that were already made for the test rows."""

    def __init__(self, proba: Floats, decided: Ints) -> None:
        self.proba, self.decided, self.classes_ = proba, decided, np.arange(proba.shape[1])

    def predict(self, X: Any) -> Ints:
        return self.decided

    def predict_proba(self, X: Any) -> Floats:
        return self.proba
