"""Bagging in which each member's rows are balanced."""

from typing import Any, Self

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.utils.metaestimators import available_if

from cirus._types import Array, Floats
from cirus.ensemble.balanced import Delegated, OnEncodedRows
from cirus.models.matrix import threads_for_trees
from cirus.models.trees import Tree
from cirus.pipeline import Pipeline
from cirus.runtime import Runtime
from cirus.sampling.chain import as_sampler
from cirus.sampling.folds import is_foreign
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
        return Tree() if self.estimator is None else self.estimator

    def _fit(self, X: Any, y: Any, sampler: Any, **bagging: Any) -> Self:
        # A sampler that reads the features needs each level on an axis of its own.
        matrix, codes = self._fit_encoding(X, y, self._model(), one_hot=sampler is not None)
        sampler = RandomUnderSampler(replacement=self.replacement) if sampler is None else sampler
        self.sampler_ = clone(sampler if is_foreign(sampler) else as_sampler(sampler))
        strategy = self._member_strategy(self.sampler_._sampling_type)
        if strategy != "auto":
            self.sampler_.set_params(sampling_strategy=strategy)
        if not (self.warm_start and hasattr(self, "_ensemble")):
            self._ensemble = BaggingClassifier()
        shared = {name: getattr(self, name) for name in ("n_estimators", "warm_start", "random_state", "verbose")}
        member = Pipeline([("sampler", self.sampler_), ("classifier", clone(self._model()))])
        threads = threads_for_trees(Runtime(self.n_jobs), len(codes))
        # Trees and the core release the GIL, and processes take seconds to start.
        with parallel_config(backend="threading"):
            self._ensemble.set_params(estimator=member, n_jobs=threads, **shared, **bagging).fit(matrix, codes)
        self._ensemble.set_params(n_jobs=None)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities, which overstate the rare classes."""
        matrix = self._encode(X)
        return self._ensemble.predict_proba(matrix)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The class with the highest mean probability."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    @available_if(lambda self: hasattr(self._model(), "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' scores."""
        matrix = self._encode(X)
        return self._ensemble.decision_function(matrix)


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
    sampling_strategy : str, float, dict or callable, default="auto"
        The classes' sizes in each member's sample, as for the samplers.
    replacement : bool, default=False
        Let a row be drawn twice for a member.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.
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
    classes_ : ndarray
        The classes.
    n_classes_, n_features_in_ : int
        The numbers of classes and of columns.
    feature_names_in_ : ndarray of str
        The columns' names, if all are text.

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

    oob_score_ = Delegated()
    oob_decision_function_ = Delegated()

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
        names = ("max_samples", "max_features", "bootstrap", "bootstrap_features", "oob_score")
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
    sampling_strategy : str, float, dict or callable, default="auto"
        The classes' sizes in each member's sample, as for the samplers.
    replacement : bool, default=False
        Let a row be drawn twice for a member.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.

    Attributes
    ----------
    estimator_ : Pipeline
        The sampler and the model that the members copy.
    estimators_ : list of Pipeline
        The members.
    estimators_samples_, estimators_features_ : list of ndarray
        Each member's rows before they were balanced, and its encoded columns.
    classes_ : ndarray
        The classes.
    n_classes_, n_features_in_ : int
        The numbers of classes and of columns.
    feature_names_in_ : ndarray of str
        The columns' names, if all are text.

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
        return AdaBoostClassifier(Tree(max_depth=1)) if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the members."""
        return self._fit(X, y, None, max_samples=1.0, bootstrap=False)
