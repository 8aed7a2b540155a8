"""What the estimators on a fitted distance share."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cirus._types import Array, Floats
from cirus.runtime import Runtime, require_memory
from cirus.search import fit_space
from cirus.search.distances import Metric, built_in
from cirus.search.space import Space
from cirus.tables.conforming import prototype_of
from cirus.tables.frames import Frame, record_features
from cirus.tables.labels import Labels, read_labels
from cirus.tables.later import FittedTable, later_frame


def read_classes(y: Any, n_rows: int) -> tuple[Labels, Array]:
    """A classifier's labels, and its `classes_` in the caller's dtype where NumPy has one."""
    shape = tuple(getattr(y, "shape", ()))
    if shape[1:] == (1,):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=3)
    labels = read_labels(y, n_rows)
    dtype = getattr(y, "dtype", None)
    keeps_dtype = isinstance(dtype, np.dtype) and dtype.kind != "O" and shape[1:] in ((), (1,))
    return labels, labels.array().astype(dtype) if keeps_dtype else labels.array()


class OnSpace(BaseEstimator):
    metric: Metric
    n_jobs: int | None
    progress: bool | None

    def _fit_space(self, frame: Frame, labels: Labels | None, metric: Metric) -> None:
        self._space = fit_space(frame, metric, labels, Runtime(self.n_jobs, self.progress), closed=False)
        self.schema_ = self._space.schema
        # The space encodes the columns, but the user's own distance needs them all, in their order.
        prototype = prototype_of(frame) if callable(metric) and built_in(metric) is None else None
        self._table = FittedTable(
            frame.names, frame.named and metric != "precomputed", range(len(frame.names)), None, None, prototype
        )
        record_features(self, frame)

    def _place(self, X: Any) -> Space | None:
        """Later rows, unless there are none."""
        check_is_fitted(self)
        frame = later_frame(X)
        if frame.n_rows == 0:
            return None
        return self._space.place(self._table.matched(frame, type(self).__name__)).using(
            Runtime(self.n_jobs, self.progress)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = not tags.input_tags.pairwise
        return tags


class Classifier(ClassifierMixin, OnSpace):
    classes_: Array

    @abstractmethod
    def _decide(self, queries: Space) -> tuple[Array, Floats]:
        """Each query's class code, and a score for each class that is 0 throughout where nothing is known."""

    def _scored(self, X: Any) -> tuple[Array, Floats]:
        queries = self._place(X)
        if queries is None:
            return np.empty(0, int), np.empty((0, len(self.classes_)))
        size = 48.0 * queries.n_rows * len(self.classes_)
        require_memory(size, f"a score for {queries.n_rows:,} rows in each class", "pass fewer rows at a time")
        return self._decide(queries)

    def predict(self, X: Any) -> Array:
        """Each row's class. A tie goes to the first label in sorted order, and so does a row without values."""
        codes = self._scored(X)[0]
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """The classes' scores as shares of their sum. A row without values gets equal shares."""
        scores = self._scored(X)[1]
        scores[~scores.any(axis=1)] = 1
        return scores / scores.sum(axis=1, keepdims=True)


def leaders(scores: Floats, tolerance: float) -> Array:
    """Which of each row's scores tie for the highest, allowing a relative `tolerance` for rounding."""
    return scores >= scores.max(axis=1, keepdims=True) * (1 - tolerance)
