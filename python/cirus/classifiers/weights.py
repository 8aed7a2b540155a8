"""Getting a sampler's rows and weights to any scikit-learn model."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from cirus._types import Floats, Ints
from cirus.samplers.base import Sampler
from cirus.tables.labels import Labels


def weight_argument(estimator: Any) -> str | None:
    """The name under which an estimator's `fit` takes weights, if it does."""
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if get_config()["enable_metadata_routing"]:
        return "sample_weight" if get_routing_for_object(estimator).consumes("fit", ["sample_weight"]) else None
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    # A search passes its arguments on to the model that it tunes.
    return weight_argument(estimator.estimator) if hasattr(estimator, "refit") else None


def sampler_for(sampler: Any, labels: Labels, rows: Ints) -> Any:
    """A fresh copy of a sampler for some of a table's rows. Stated class sizes shrink in proportion."""
    fresh = clone(sampler, safe=False)
    if len(rows) == len(labels.codes):
        return fresh
    if isinstance(sizes := getattr(fresh, "sampling_strategy", None), dict):
        shares = dict(zip(labels.classes, labels.take(rows).counts / labels.counts, strict=True))
        fresh.sampling_strategy = {label: round(size * shares.get(label, 1)) for label, size in sizes.items()}
    if isinstance(fresh, Sampler):
        fresh.restrict(rows)
    return fresh


def needs_weights(sampler: Any) -> bool:
    return getattr(sampler, "_needs_weights", False)


def class_scores(model: Any, X: Any, labels: Labels) -> tuple[Floats, bool]:
    """A column of scores for each class, even those that the model never saw, and whether they are probabilities."""
    seen = [labels.classes.index(label) for label in model.classes_.tolist()]
    probable = hasattr(model, "predict_proba") or not hasattr(model, "decision_function")
    if hasattr(model, "predict_proba"):
        given = np.asarray(model.predict_proba(X))
    elif probable:
        given = np.asarray(model.predict(X))[:, None] == model.classes_
    else:
        given = np.asarray(model.decision_function(X))
        given = np.column_stack([-given, given]) / 2 if given.ndim == 1 else given
    scores = np.full((len(given), len(labels.classes)), 0.0 if probable else given.min() - 10)
    scores[:, seen] = given[:, : len(seen)]
    return scores, probable
