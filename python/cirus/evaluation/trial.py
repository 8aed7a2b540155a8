"""One recipe on one fold. It is the estimator that would be recommended, and it sees only the training rows."""

import time
import warnings
from collections.abc import Callable
from typing import Any

from cirus._types import Ints
from cirus.classifiers.resampled import ResampledClassifier
from cirus.errors import CirusWarning
from cirus.evaluation.measuring import Predictions, measure
from cirus.evaluation.problem import Problem
from cirus.evaluation.recipe import Recipe
from cirus.evaluation.records import Outcome
from cirus.sampling.folds import sampler_for
from cirus.tables.labels import Labels, read_labels
from cirus.training.copying import prepared

Scorers = dict[str, Callable[[Predictions, Any], float]]


def try_on_fold(
    recipe: Recipe, problem: Problem, train: Ints, test: Ints, scorers: Scorers, threads: int | None
) -> Outcome:
    """Whatever fails is reported, not raised."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = _measured(_for_a_fold(recipe, problem.labels, train, threads), problem, train, test, scorers)
        except Exception as error:
            outcome = Outcome(error=f"{type(error).__name__}: {error}")
    outcome.warning = next((str(said.message) for said in caught if issubclass(said.category, CirusWarning)), None)
    return outcome


def _for_a_fold(recipe: Recipe, labels: Labels, train: Ints, threads: int | None) -> Any:
    model = recipe.build()
    model.n_jobs = model.n_jobs or threads
    if not isinstance(model, ResampledClassifier):
        return model.set_params(progress=False)

    def shrunk(sampler: Any) -> Any:
        if isinstance(sampler, list | tuple):
            return [shrunk(step) for step in sampler]
        return sampler if isinstance(sampler, str | None) else sampler_for(sampler, labels, train)

    if not isinstance(model.estimator, str):
        model.estimator = prepared(model.estimator, threads=threads)
    # Calibration would take four times as long, and keeps the order of the scores.
    model.sampler, model.calibrate, model.decisions = shrunk(model.sampler), False, "probable"
    return model


def _measured(model: Any, problem: Problem, train: Ints, test: Ints, scorers: Scorers) -> Outcome:
    labels, X_train, X_test = problem.labels, problem.features.take(train), problem.features.take(test)
    start = time.perf_counter()
    model.fit(X_train, labels.plain_array()[labels.codes[train]], groups=problem.groups_of(train))
    fitted = time.perf_counter()
    proba = model.predict_proba(X_test)
    tested = time.perf_counter()

    is_named = isinstance(model.estimator, str)
    decided = model.classes_[proba.argmax(axis=1)] if is_named else model.predict(X_test)
    choices = read_labels(decided, len(test)).among(labels.classes)
    positive = None if problem.setting.averaged else problem.rare
    predictions = Predictions.of(model, labels.take(test), proba, choices, positive)
    outcome, counts = measure(predictions, problem.rare), getattr(model, "_sample_counts", labels.take(train).counts)
    sampling_seconds = getattr(model, "_sampling_seconds", 0.0)
    outcome.measures |= {name: float(scorer(predictions, X_test)) for name, scorer in scorers.items()}
    outcome.measures |= {
        "imbalance_ratio": counts.max() / counts[counts > 0].min(),
        "rows_kept": int(counts.sum()),
        "sampling_seconds": sampling_seconds,
        "training_seconds": fitted - start - sampling_seconds,
        "test_seconds": tested - fitted,
    }
    return outcome
