"""A random forest in which each tree grows on a balanced random sample."""

import copy
from collections.abc import Iterator
from functools import partial, reduce
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.parallel import Parallel, delayed

from cirus._types import Floats, Ints, Mask
from cirus.ensemble.balanced import OnEncodedRows
from cirus.errors import ParameterError, warn
from cirus.options import checked_weights, random_stream
from cirus.pipeline import Pipeline, make_pipeline
from cirus.runtime import Runtime
from cirus.tables.frames import as_frame
from cirus.tables.labels import Labels
from cirus.training.workers import threads_for_trees
from cirus.under_sampling.random import RandomUnderSampler


class BalancedRandomForestClassifier(OnEncodedRows, RandomForestClassifier):
    """A random forest on a raw table, in which each tree grows on a balanced random sample.

    Parameters
    ----------
    n_estimators, criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features
        As in scikit-learn's `RandomForestClassifier`.
    max_leaf_nodes, min_impurity_decrease, verbose, warm_start, class_weight, ccp_alpha, monotonic_cst
        The same.
    bootstrap : bool, default=False
        Draw each tree's rows once more from its balanced sample, with replacement.
    max_samples : int, float or None, default=None
        The size of that second draw, or its share of the sample.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not see it.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    {shared parameters}

    Attributes
    ----------
    estimator_, base_sampler_ : estimator
        The tree and the sampler that the members copy.
    estimators_, samplers_, pipelines_ : list
        Each member's tree, its sampler, and the two as a pipeline.
    estimators_samples_ : list of ndarray
        The rows that each tree grew on.
    feature_importances_ : ndarray of float
        The importance of each of the table's columns.
    oob_score_ : float
        With `oob_score`, the accuracy on the rows that trees did not see.
    oob_decision_function_ : ndarray
        The probabilities for those.
    n_outputs_ : int
        Always 1.
    {shared attributes}

    References
    ----------
    Chen, Liaw and Breiman, "Using Random Forest to Learn Imbalanced Data", University of California, Berkeley, 2004.

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> forest = cirus.BalancedRandomForestClassifier(20, random_state=0).fit(X, y)
    >>> len(forest.estimators_samples_[0])
    100
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        sampling_strategy: Any = "all",
        replacement: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        super().__init__(
            n_estimators,
            criterion=criterion,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            bootstrap=bootstrap,
            oob_score=oob_score,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            warm_start=warm_start,
            class_weight=class_weight,
            ccp_alpha=ccp_alpha,
            max_samples=max_samples,
            monotonic_cst=monotonic_cst,
        )
        self.sampling_strategy, self.replacement = sampling_strategy, replacement

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees."""
        self._validate_params()
        self.n_outputs_, tree = (
            1,
            DecisionTreeClassifier(**{name: getattr(self, name) for name in self.estimator_params}),
        )
        matrix, data = self._fit_encoding(as_frame(X), y, tree)
        self.estimator_, codes = self._translated(tree), data.labels.codes
        matrix, weights = _for_trees(matrix), checked_weights(sample_weight, len(codes))
        if self.class_weight not in (None, "balanced_subsample"):
            weights = weights * compute_sample_weight(self.class_weight, self.classes_[codes])
        strategy = self._member_strategy(data.labels, "under-sampling")
        self.base_sampler_ = RandomUnderSampler(sampling_strategy=strategy, replacement=self.replacement)
        labels = Labels(list(range(self.n_classes_)), codes)
        members = list(zip(self.samplers_, self.estimators_, self._rows, strict=True)) if self._resumes() else []
        if self.n_estimators < len(members):
            raise ParameterError(f"n_estimators={self.n_estimators} must be at least the {len(members)} trees so far")
        if self.n_estimators == len(members):
            warn("Warm-start fitting without increasing n_estimators does not fit new trees")
        seeds = random_stream(self.random_state).randint(0, 2**31, (self.n_estimators,))[len(members) :]
        threads = threads_for_trees(Runtime(self.n_jobs), len(codes))
        members += Parallel(threads, verbose=self.verbose, prefer="threads")(
            delayed(self._grow)(matrix, labels, weights, int(seed)) for seed in seeds
        )
        self.samplers_: list[RandomUnderSampler] = [member[0] for member in members]
        self.estimators_ = [member[1] for member in members]
        self._rows: list[Ints] = [member[2] for member in members]
        self.pipelines_: list[Pipeline] = list(map(make_pipeline, self.samplers_, self.estimators_))
        if self.oob_score:
            scorers = [partial(_proba_of_rows, tree, matrix) for tree in self.estimators_]
            self._score_out_of_bag(data, zip(self._rows, scorers, strict=True))
        return self

    def _resumes(self) -> bool:
        return self.warm_start and hasattr(self, "estimators_")

    def _grow(self, matrix: Any, labels: Labels, weights: Floats, seed: int) -> tuple[RandomUnderSampler, Any, Ints]:
        sampler = copy.copy(self.base_sampler_).set_params(random_state=seed).fit(matrix, labels)
        rows = sampler.sample_indices_
        if self.bootstrap:
            wanted = 1.0 if self.max_samples is None else self.max_samples
            size = int(wanted) if isinstance(wanted, Integral) else max(round(wanted * len(rows)), 1)
            rows = np.random.RandomState(seed).choice(rows, size)
        drawn_weights = weights[rows]
        if self.class_weight == "balanced_subsample":
            drawn_weights = drawn_weights * compute_sample_weight("balanced", labels.codes[rows])
        # A row without weight from each class gives every tree the same classes.
        seen = np.append(rows, [members[0] for members in labels.members])
        seen_weights = np.append(drawn_weights if drawn_weights.any() else drawn_weights + 1, np.zeros(self.n_classes_))
        tree = copy.copy(self.estimator_).set_params(random_state=seed)
        return sampler, tree.fit(matrix[seen], labels.codes[seen].astype(np.int64), seen_weights), rows

    @property
    def estimators_samples_(self) -> list[Ints]:
        return self._rows

    def _by_tree(self, method: str, matrix: Any) -> Iterator[Any]:
        matrix, threads = _for_trees(matrix), threads_for_trees(Runtime(self.n_jobs), matrix.shape[0])
        asked = (delayed(getattr(tree, method))(matrix, check_input=False) for tree in self.estimators_)
        return Parallel(threads, prefer="threads", return_as="generator")(asked)

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the trees' probabilities, which overstate the rare classes."""
        return self._scores(lambda matrix: reduce(np.add, self._by_tree("predict_proba", matrix)) / len(self), X)

    def apply(self, X: Any) -> Ints:
        """The leaf that each row ends in, in each tree."""
        return np.column_stack(list(self._by_tree("apply", self._encode(X))))

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """The nodes that each row passes, with the trees side by side, and the column at which each tree starts."""
        paths = list(self._by_tree("decision_path", self._encode(X)))
        return sparse.hstack(paths).tocsr(), np.cumsum([0, *(path.shape[1] for path in paths)])


def _proba_of_rows(tree: Any, matrix: Any, rows: Mask) -> Floats:
    return tree.predict_proba(matrix, check_input=False)[rows]


def _for_trees(matrix: Any) -> Any:
    return check_array(matrix, accept_sparse="csr", accept_large_sparse=False, dtype=np.float32)
