"""The pilot for a sparse matrix: a logistic model, whose time follows the stored values alone."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import SGDClassifier

from cirus._types import Array, Floats


class SparseLogistic(ClassifierMixin, BaseEstimator):
    """It sees only the columns that have some values, and are not `ignored`."""

    def __init__(self, ignored: Sequence[int] = (), random_state: int | None = None) -> None:
        self.ignored, self.random_state = ignored, random_state

    def fit(self, X: Any, y: Array) -> Self:
        largest = abs(_without_gaps(X)).max(axis=0).toarray().ravel()
        largest[list(self.ignored)] = 0
        self._used = np.flatnonzero(largest)
        self._scales, self._model = 1 / largest[self._used], DummyClassifier()
        if len(self._used):
            # In units of a typical row's length, one penalty suits every matrix.
            self._scales /= np.sqrt(self._scaled(X).power(2).sum() / len(y))
            self._model = SGDClassifier("log_loss", alpha=0.1 / len(y), max_iter=20, tol=None)
        self.classes_ = self._model.set_params(random_state=self.random_state).fit(self._scaled(X), y).classes_
        return self

    def _scaled(self, X: Any) -> Any:
        scaled = _without_gaps(sparse.csr_array(X)[:, self._used])
        scaled.data *= self._scales[scaled.indices]
        # The older class narrows its indices to the 32 bits that scikit-learn asks for.
        return sparse.csr_matrix((scaled.data, scaled.indices, scaled.indptr), scaled.shape)

    def predict_proba(self, X: Any) -> Floats:
        return self._model.predict_proba(self._scaled(X))


def _without_gaps(matrix: Any) -> Any:
    filled = sparse.csr_array(matrix).astype(np.float64)
    filled.data[np.isnan(filled.data)] = 0
    return filled
