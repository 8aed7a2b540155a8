"""Bagging in which each member's rows are balanced."""

from functools import partial
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metaestimators import available_if

from cirus._types import Floats, Ints, Mask
from cirus.ensemble.balanced import Delegated, OnEncodedRows
from cirus.errors import ParameterError
from cirus.model.predictors import Estimator
from cirus.pipeline import Pipeline
from cirus.runtime import Runtime
from cirus.sampling.folds import move_columns, read_sampler
from cirus.tables.frames import Frame, as_frame
from cirus.training.dataset import Dataset
from cirus.training.options import for_codes, refuse_for_subsets
from cirus.training.workers import threads_for_trees
from cirus.under_sampling.random import RandomUnderSampler


class _Bagging(OnEncodedRows, ClassifierMixin, BaseEstimator):
    """scikit-learn's bagging of a pipeline of a sampler and a model."""

    estimator: Any
    replacement: bool
    n_jobs: int | None
    warm_start: bool

    estimator_ = Delegated()
    estimators_ = Delegated()
    estimators_samples_ = Delegated()
    estimators_features_ = Delegated()

    def _model(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _fit(self, X: Any, y: Any, sampler: Any, **bagging: Any) -> Self:
        frame, share = as_frame(X), bagging.get("max_features", 1.0)
        sees_every_column = isinstance(share, float) and share == 1 and not bagging.get("bootstrap_features")
        # A sampler that reads the features needs each level on an axis of its own.
        matrix, data = self._fit_encoding(frame, y, self._model() if sampler is None else None)
        self.sampler_ = self._sampler(sampler, frame, data, sees_every_column)
        if not (self.warm_start and hasattr(self, "_ensemble")):
            self._ensemble = BaggingClassifier()
        shared = {name: getattr(self, name) for name in ("n_estimators", "warm_start", "random_state", "verbose")}
        member = Pipeline(
            [("sampler", self.sampler_), ("classifier", self._translated(self._model(), sees_every_column))]
        )
        threads = threads_for_trees(Runtime(self.n_jobs), data.n_rows)
        # Trees and the core release the GIL, and processes take seconds to start.
        with parallel_config(backend="threading"):
            self._ensemble.set_params(estimator=member, n_jobs=threads, **shared, **bagging)
            self._ensemble.fit(matrix, data.labels.codes.astype(np.int64))
        self._ensemble.set_params(n_jobs=None)
        if getattr(self, "oob_score", False):
            rows = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
            members = zip(self.estimators_, self.estimators_features_, strict=True)
            scorers = [partial(self._member_proba, member, rows, columns) for member, columns in members]
            self._score_out_of_bag(data, zip(self.estimators_samples_, scorers, strict=True))
        return self

    def _sampler(self, given: Any, frame: Frame, data: Dataset, sees_every_column: bool) -> Any:
        """A copy for the matrix's columns and the classes' positions."""
        sampler = RandomUnderSampler(replacement=self.replacement) if given is None else clone(read_sampler(given))
        named = move_columns(sampler, frame, self._sources, keeps_names=False)
        if named and not sees_every_column:
            refuse_for_subsets(named[0])
        sampler.set_params(**for_codes(sampler.get_params(), self.classes_))
        strategy = self._member_strategy(data.labels, sampler._sampling_type)
        return sampler if strategy == "auto" else sampler.set_params(sampling_strategy=strategy)

    def _member_proba(self, member: Pipeline, matrix: Any, columns: Ints, rows: Mask) -> Floats:
        scores = Estimator(member, np.arange(self.n_classes_), 0).scores(matrix[rows][:, columns])
        return scores if hasattr(member, "predict_proba") else scores == scores.max(axis=1, keepdims=True)

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities, which overstate the rare classes."""
        return self._scores(lambda matrix: self._ensemble.predict_proba(matrix), X)

    @available_if(lambda self: hasattr(self._model(), "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' scores."""
        return self._scores(lambda matrix: self._ensemble.decision_function(matrix), X)


class BalancedBaggingClassifier(_Bagging):
    """Bagging on a raw table, in which a sampler balances each member's rows.

    Trees see one column for each of the table's. Other models, and any `sampler` that is given, see standardised
    numbers and one-hot levels, unless the table is all complete numbers.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The members' model. None is a decision tree.
    n_estimators, max_samples, max_features, bootstrap, bootstrap_features, oob_score, warm_start, verbose
        As in scikit-learn's `BaggingClassifier`.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    {shared parameters}
    sampler : sampler, list or None, default=None
        Balances each member's rows. None is `RandomUnderSampler`. It keeps its own `sampling_strategy` unless ours
        is given, and weights that its rows need go to the model.

    Attributes
    ----------
    estimator_ : Pipeline
        The sampler and the model that the members copy.
    estimators_ : list of Pipeline
        The members.
    sampler_ : sampler
        That sampler.
    estimators_samples_, estimators_features_ : list of ndarray
        Each member's rows before they were balanced, and its encoded columns.
    oob_score_ : float
        With `oob_score`, the accuracy on the rows that members did not see.
    oob_decision_function_ : ndarray
        The probabilities for those.
    {shared attributes}

    References
    ----------
    Wang and Yao, "Diversity Analysis on Imbalanced Data Sets by Using Ensemble Models", CIDM, 2009.

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> cirus.BalancedBaggingClassifier(random_state=0).fit(X, y).predict_proba(X).shape
    (500, 2)
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        sampler: Any = None,
    ) -> None:
        self.estimator, self.n_estimators, self.sampler = estimator, n_estimators, sampler
        self.max_samples, self.max_features = max_samples, max_features
        self.bootstrap, self.bootstrap_features = bootstrap, bootstrap_features
        self.oob_score, self.warm_start = oob_score, warm_start
        self.sampling_strategy, self.replacement = sampling_strategy, replacement
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the members."""
        if self.oob_score and (self.warm_start or not self.bootstrap):
            raise ParameterError("Out of bag estimates need bootstrap=True and warm_start=False")
        names = ("max_samples", "max_features", "bootstrap", "bootstrap_features")
        return self._fit(X, y, self.sampler, **{name: getattr(self, name) for name in names})


class EasyEnsembleClassifier(_Bagging):
    """Boosted models on a raw table, each fitted to its own balanced random sample.

    Parameters
    ----------
    n_estimators : int, default=10
        The number of members.
    estimator : classifier or None, default=None
        The members' model. None is `AdaBoostClassifier`.
    warm_start, verbose
        As in scikit-learn's `BaggingClassifier`.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    {shared parameters}

    Attributes
    ----------
    estimator_ : Pipeline
        The sampler and the model that the members copy.
    estimators_ : list of Pipeline
        The members.
    estimators_samples_, estimators_features_ : list of ndarray
        Each member's rows before they were balanced, and its encoded columns.
    {shared attributes}

    References
    ----------
    Liu, Wu and Zhou, "Exploratory Undersampling for Class-Imbalance Learning", IEEE Transactions on Systems, Man,
    and Cybernetics, Part B, 2009.

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> len(cirus.EasyEnsembleClassifier(3, random_state=0).fit(X, y).estimators_)
    3
    """

    def __init__(
        self,
        n_estimators: int = 10,
        estimator: Any = None,
        *,
        warm_start: bool = False,
        sampling_strategy: Any = "auto",
        replacement: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators, self.estimator, self.warm_start = n_estimators, estimator, warm_start
        self.sampling_strategy, self.replacement = sampling_strategy, replacement
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def _model(self) -> Any:
        return AdaBoostClassifier(DecisionTreeClassifier(max_depth=1)) if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the members."""
        return self._fit(X, y, None, max_samples=1.0, bootstrap=False)
