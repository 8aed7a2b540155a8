"""A pilot: one quick model on each fold, which tells how hard each held-out row is."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from cirus._types import Floats, Ints
from cirus.model.link import softmax
from cirus.model.predictors import Blend, Estimator, OnTable, Scorer
from cirus.runtime import Runtime
from cirus.tables.frames import Frame, SparseFrame
from cirus.tables.labels import Labels
from cirus.tables.schema import Roles
from cirus.training.copying import prepared
from cirus.training.crossfit import OutOfFold, S, Workers, cross_fit
from cirus.training.dataset import Dataset, Reading, read_dataset
from cirus.training.folds import Folds
from cirus.training.foreign import fit_labels, fit_on_table, translated
from cirus.training.learners import Learner, learn
from cirus.training.matrices import TableMatrix, is_made_of_trees
from cirus.training.options import Inputs
from cirus.training.sample import Sample, Source, capped

Fit: TypeAlias = Callable[[Ints, Ints, int], S]
"""Takes a fold's training rows, the places among them of those to fit to, and a seed."""

_TINY = 1e-300


def run_pilot(
    fit: Fit[S], data: Dataset, folds: Folds, cap: int, workers: Workers, of_class: Ints | None = None
) -> OutOfFold[S]:
    """Held-out rows' probabilities, from at most `cap` rows of each class. `of_class` picks one for each row."""

    def fit_fold(train: Ints, seed: int) -> list[S]:
        drawn = capped(data.labels, train, cap, np.random.RandomState(seed))
        chances = np.minimum(cap / np.maximum(data.labels.take(train).counts, 1), 1)
        return [fit(train, drawn, seed).shifted(-np.log(chances))]

    def keep(logits: Floats, rows: Ints) -> Floats:
        proba = softmax(logits)
        return proba if of_class is None else proba[np.arange(len(rows)), of_class[rows]]

    return cross_fit(fit_fold, data, folds, workers, keep)


def by_learner(learner: Learner, source: Source) -> Fit[Blend]:
    return lambda train, drawn, seed: learn(learner, Sample(source, train, drawn, seed, is_screened=True))


def takes_tables(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) or type(estimator).__module__.startswith("cirus.")


def by_estimator(estimator: Any, data: Dataset, encodes: bool) -> Fit[Scorer]:
    """The user's own. With `encodes`, it is given a matrix unless it is a pipeline or one of ours."""
    classes, n_classes = data.labels.plain_array(), len(data.labels.classes)
    positive = classes[data.labels.smallest[-1]]
    encodes = encodes and not takes_tables(estimator) and not isinstance(data.batch.frame, SparseFrame)

    def fit(train: Ints, drawn: Ints, seed: int) -> Scorer:
        rows, model = data.take(train[drawn]), prepared(estimator, seed)
        if np.ptp(rows.labels.codes) == 0:
            fitted = DummyClassifier().fit(rows.batch.table.native, rows.y)
        elif encodes:
            matrix, X = (TableMatrix.for_trees if is_made_of_trees(model) else TableMatrix.for_any_model)(rows)
            fitted = fit_labels(translated(model, Inputs(data.table, matrix.sources)), X, rows.y, positive, {}, matrix)
        else:
            fitted = fit_on_table(model, rows, positive, {})
        return OnTable(np.zeros(n_classes), Estimator(fitted, classes, _TINY))

    return fit


def read_for(estimator: Any, frame: Frame, labels: Labels, roles: Roles, runtime: Runtime) -> Dataset:
    """A table for `held_out_proba`."""
    reading = Reading(roles, is_for_estimator=takes_tables(estimator) or isinstance(frame, SparseFrame))
    return read_dataset(frame, labels, np.ones(frame.n_rows), reading, runtime)


def held_out_proba(estimator: Any, data: Dataset, folds: Folds, workers: Workers, of_class: Ints) -> Floats:
    """Each row's probability of one class, from a copy of an estimator that was fitted to the other folds."""
    held_out = run_pilot(by_estimator(estimator, data, encodes=True), data, folds, data.n_rows, workers, of_class)
    # Threads add up a forest's votes in any order.
    return held_out.scores[0][np.argsort(held_out.rows)].round(12)
