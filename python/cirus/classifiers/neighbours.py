"""Exact k nearest rows, and the classifier that lets them vote."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cirus._types import Array, Floats
from cirus.classifiers.base import Classifier, OnSpace, leaders, read_classes
from cirus.options import neighbour_count, one_of, whole_number
from cirus.search.distances import Metric, needs_labels
from cirus.search.space import Arcs, Space
from cirus.search.votes import ROUNDING
from cirus.tables.frames import as_frame
from cirus.tables.labels import read_labels


class _Neighbours(OnSpace):
    n_neighbors: int

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances to, and positions of, each row's nearest fitted rows. Tied rows are listed by position.

        Parameters
        ----------
        X : table, optional
            The queries. Without them, each fitted row looks among the others.
        n_neighbors : int, optional
            In place of the estimator's own.
        return_distance : bool, default True
            If false, only the positions are returned.

        Returns
        -------
        distances, positions : ndarray
            A row for each query, nearest first. A query without values gets infinity and −1.
        """
        check_is_fitted(self)
        wanted = self.n_neighbors if n_neighbors is None else n_neighbors
        available = self._space.n_rows - 1 if X is None else self._space.n_rows
        k = neighbour_count("n_neighbors", wanted, available, "rows to choose from")
        queries = None if X is None else self._place(X)
        if X is not None and queries is None:
            return (np.empty((0, k)), np.empty((0, k), int)) if return_distance else np.empty((0, k), int)
        distances, rows = self._index.search(queries).nearest(k)
        return (distances, rows) if return_distance else rows


class NearestNeighbors(_Neighbours):
    """Finds the exact nearest rows of a mixed, incomplete table.

    Parameters
    ----------
    n_neighbors : int, default 5
        The number of nearest rows.
    metric : str, distance or function, default "heom"
        "heom", "gower", "hvdm" or "euclidean"; such a distance with roles and weights; a function from two
        tables to their distances; or "precomputed".
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use.
    progress : bool, optional
        Whether to show a progress bar. By default a slow job shows one on a terminal.

    Attributes
    ----------
    schema_ : Schema
        Each column's role.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        Their names, if all are text.

    Examples
    --------
    >>> import cirus
    >>> model = cirus.NearestNeighbors(n_neighbors=2).fit([[0, "a"], [10, "a"], [3, "b"], [4, "a"]])
    >>> distances, rows = model.kneighbors([[3, "a"]])
    >>> distances.round(2).tolist(), rows.tolist()
    ([[0.1, 0.3]], [[3, 0]])
    """

    def __init__(
        self, n_neighbors: int = 5, *, metric: Metric = "heom", n_jobs: int | None = None, progress: bool | None = None
    ) -> None:
        self.n_neighbors, self.metric, self.n_jobs, self.progress = n_neighbors, metric, n_jobs, progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`. `y` is only for a metric that needs labels."""
        whole_number("n_neighbors", self.n_neighbors)
        frame = as_frame(X)
        labels = read_labels(y, frame.n_rows) if y is not None and needs_labels(self.metric) else None
        self._fit_space(frame, labels, self.metric)
        self._index = self._space.index()
        return self


class KNeighborsClassifier(Classifier, _Neighbours):
    """Classifies a row by the vote of its nearest rows. Rows tied at the k-th place share the votes that are left.

    Parameters
    ----------
    n_neighbors : int, default 5
        The number of nearest rows.
    weights : {"uniform", "distance"}, default "uniform"
        With "distance" a vote counts 1/d, and rows at distance 0, if there are any, decide alone.
    metric : str, distance or function, default "heom"
        "heom", "gower", "hvdm" or "euclidean"; such a distance with roles and weights; a function from two
        tables to their distances; or "precomputed".
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use.
    progress : bool, optional
        Whether to show a progress bar. By default a slow job shows one on a terminal.

    Attributes
    ----------
    classes_ : ndarray
        The labels in sorted order.
    schema_ : Schema
        Each column's role.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        Their names, if all are text.

    Examples
    --------
    >>> import cirus
    >>> model = cirus.KNeighborsClassifier(n_neighbors=1).fit([[0], [2], [9]], ["no", "yes", "yes"])
    >>> model.predict_proba([[1], [8]]).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        metric: Metric = "heom",
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_neighbors, self.weights = n_neighbors, weights
        self.metric, self.n_jobs, self.progress = metric, n_jobs, progress

    def fit(self, X: Any, y: Any) -> Self:
        whole_number("n_neighbors", self.n_neighbors)
        one_of("weights", self.weights, ("uniform", "distance"))
        frame = as_frame(X)
        labels, self.classes_ = read_classes(y, frame.n_rows)
        self._fit_space(frame, labels, self.metric)
        self._index, self._codes = self._space.index(labels.codes), labels.codes
        return self

    def _decide(self, queries: Space) -> tuple[Array, Floats]:
        k = neighbour_count("n_neighbors", self.n_neighbors, self._space.n_rows, "rows to choose from")
        search = self._index.search(queries)
        votes = np.zeros((len(search.queries), len(self.classes_)))
        for arcs in search.arcs(k, crowds="counted"):
            voters = self._codes[search.indexed.first[arcs.neighbour]]
            cells = arcs.query.astype(np.intp) * len(self.classes_) + voters
            np.add.at(votes.reshape(-1), cells, self._weighted(arcs).votes)
        return search.queries.spread(leaders(votes, ROUNDING).argmax(axis=1), 0), search.queries.spread(votes, 0.0)

    def _weighted(self, arcs: Arcs) -> Arcs:
        if self.weights == "uniform":
            return arcs
        distances, starts = self._space.finish(arcs.value), arcs.starts()
        has_match = np.repeat(distances[starts] == 0, np.diff(starts, append=len(distances)))
        weights = np.divide(1, distances, out=(distances == 0).astype(np.float64), where=~has_match)
        return arcs._replace(share=arcs.share * weights)
