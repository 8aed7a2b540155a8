"""AdaBoost in which each round learns from a balanced random sample."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags

from cirus._types import Array, Floats, Ints
from cirus.ensemble.balanced import Delegated, OnEncodedRows
from cirus.options import one_of
from cirus.pipeline import Pipeline, make_pipeline
from cirus.tables.frames import as_frame
from cirus.training.weights import weight_arguments
from cirus.under_sampling.random import RandomUnderSampler


class _Round(ClassifierMixin, BaseEstimator):
    """A model that is fitted to a sample of the rows, which keep their boosting weights."""

    def __init__(self, sampler: RandomUnderSampler, model: Any) -> None:
        self.sampler, self.model = sampler, model

    def fit(self, X: Any, y: Ints, sample_weight: Floats) -> Self:
        rows = self.sampler.fit(X, y).sample_indices_
        self.model.fit(X[rows], y[rows], **weight_arguments(self.model, sample_weight[rows]))
        self.classes_ = np.flatnonzero(np.bincount(y))
        return self

    def predict(self, X: Any) -> Ints:
        return self.model.predict(X)

    @property
    def feature_importances_(self) -> Floats:
        return self.model.feature_importances_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class RUSBoostClassifier(OnEncodedRows, ClassifierMixin, BaseEstimator):
    """AdaBoost on a raw table, in which each round is fitted to a balanced random sample and judged on all rows.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Each round's model, which must take `sample_weight`. None is a tree of depth 1.
    n_estimators, learning_rate
        As in scikit-learn's `AdaBoostClassifier`.
    algorithm : {"deprecated", "SAMME"}, default="deprecated"
        Both mean SAMME, the one that scikit-learn has.
    {shared parameters}

    Attributes
    ----------
    estimator_, base_sampler_ : estimator
        The model and the sampler that the rounds copy.
    estimators_, samplers_, pipelines_ : list
        Each round's model, its sampler, and the two as a pipeline.
    estimator_weights_, estimator_errors_ : ndarray of float
        Each round's weight and error.
    feature_importances_ : ndarray of float
        For trees, the importance of each of the table's columns.
    {shared attributes}

    References
    ----------
    Seiffert, Khoshgoftaar, Van Hulse and Napolitano, "RUSBoost: A Hybrid Approach to Alleviating Class Imbalance",
    IEEE Transactions on Systems, Man, and Cybernetics, Part A, 2010.

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> cirus.RUSBoostClassifier(random_state=0).fit(X, y).feature_importances_.shape
    (4,)
    """

    estimator_weights_ = Delegated()
    estimator_errors_ = Delegated()
    feature_importances_ = Delegated()

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "deprecated",
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.n_estimators, self.learning_rate = estimator, n_estimators, learning_rate
        self.algorithm, self.random_state = algorithm, random_state
        self.sampling_strategy, self.replacement = sampling_strategy, replacement

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the rounds."""
        one_of("algorithm", self.algorithm, ("deprecated", "SAMME"))
        member = DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator
        matrix, data = self._fit_encoding(as_frame(X), y, member)
        self.estimator_, strategy = self._translated(member), self._member_strategy(data.labels, "under-sampling")
        self.base_sampler_ = RandomUnderSampler(sampling_strategy=strategy, replacement=self.replacement)
        self._ensemble = AdaBoostClassifier(
            _Round(self.base_sampler_, self.estimator_),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            random_state=self.random_state,
        ).fit(matrix, data.labels.codes.astype(np.int64), sample_weight)
        self.estimators_ = [member.model for member in self._ensemble.estimators_]
        self.samplers_ = [member.sampler for member in self._ensemble.estimators_]
        self.pipelines_: list[Pipeline] = list(map(make_pipeline, self.samplers_, self.estimators_))
        return self

    def _ask(self, method: str, X: Any) -> Any:
        return self._scores(lambda matrix: getattr(self._ensemble, method)(matrix), X)

    def predict_proba(self, X: Any) -> Floats:
        """The softmax of the weighted votes."""
        return self._ask("predict_proba", X)

    def decision_function(self, X: Any) -> Floats:
        """The weighted votes."""
        return self._ask("decision_function", X)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[codes] for codes in self._ask("staged_predict", X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return self._ask("staged_predict_proba", X)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return self._ask("staged_decision_function", X)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        return (accuracy_score(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X))
