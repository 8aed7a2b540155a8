"""k-means SMOTE: new rows only in the clusters that belong to their class, and most in the sparse ones."""

import math
from numbers import Integral
from typing import Any, Literal

import numpy as np

from cirus._types import Ints
from cirus.errors import Option, SamplingError
from cirus.over_sampling.smote import SMOTE
from cirus.sampling.draws import apportioned_counts
from cirus.sampling.options import Amount, Neighbours, count_of
from cirus.sampling.oversampler import draw_parents, possible_parents
from cirus.sampling.points import Points
from cirus.sampling.task import Task
from cirus.tables.interpolation import Parents

# So many rows tell a cluster's mean distance well enough.
MOST_ROWS_MEASURED = 500
# MiniBatchKMeans goes through all of its rows to draw each batch.
MOST_ROWS_CLUSTERED = 100_000


class KMeansSMOTE(SMOTE):
    """Cluster the table, and run `SMOTE` within the clusters where a class is common, most in the sparse ones.

    The clustering sees scaled numbers and one-hot levels. The default one finds its centres in at most 100,000 rows.

    Parameters
    ----------
    k_neighbors : int or neighbours estimator, default=2
        The number of nearest rows of its class among which a seed finds its partner.
    kmeans_estimator : int, estimator or None, default=None
        The number of clusters, or a clusterer with `fit_predict`. None is `MiniBatchKMeans` with 8.
    cluster_balance_threshold : "auto" or float, default="auto"
        The least share of a cluster that the class must hold. "auto" is half of the class's share of the new rows.
        If no cluster has that, it takes those where the class is at least as common as in the table.
    density_exponent : "auto" or float, default="auto"
        The power of a cluster's mean distance that stands for its volume. "auto" grows with the cluster.
    {shared parameters}

    Attributes
    ----------
    kmeans_estimator_ : estimator
        The fitted clusterer.
    cluster_balance_threshold_ : "auto" or float
        The threshold, or minus infinity if there is one cluster.
    {shared attributes}

    References
    ----------
    Douzas, Bacao and Last, "Improving Imbalanced Learning Through a Heuristic Oversampling Method Based on k-means
    and SMOTE", Information Sciences, 2018.

    Examples
    --------
    {example table}
    >>> X_res, y_res = cirus.KMeansSMOTE(random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist()
    [450, 450]
    """

    k_neighbors: Neighbours = 2
    kmeans_estimator: int | Any = None
    cluster_balance_threshold: Literal["auto"] | Amount = "auto"
    density_exponent: Literal["auto"] | Amount = "auto"

    def _set_up(self, task: Task) -> None:
        from sklearn.base import clone
        from sklearn.cluster import MiniBatchKMeans

        given, n_rows = self.kmeans_estimator, task.frame.n_rows
        is_default = given is None or isinstance(given, Integral)
        if is_default:
            given = MiniBatchKMeans(min(given or 8, n_rows), random_state=task.seed())
        self.kmeans_estimator_ = clone(given)
        matrix = Points.of(task).matrix(np.arange(n_rows), folded=True)
        if is_default and n_rows > MOST_ROWS_CLUSTERED:
            sample = np.sort(task.random.choice(n_rows, MOST_ROWS_CLUSTERED, replace=False))
            self._clusters = self.kmeans_estimator_.fit(matrix[sample]).predict(matrix)
        else:
            self._clusters = self.kmeans_estimator_.fit_predict(matrix)
        self.cluster_balance_threshold_ = self.cluster_balance_threshold if np.ptp(self._clusters) else -math.inf

    def _parents(self, task: Task, code: int, count: int) -> Parents:
        k = count_of(self.k_neighbors)
        clusters = self._own_clusters(task, code, k)
        sparsities = np.array([self._log_sparsity(task, rows) for rows in clusters])
        counts = apportioned_counts(np.exp(sparsities - sparsities.max()), count, task.random)
        return Parents.joined([draw_parents(task, clusters[at], k, own) for at, own in enumerate(counts) if own])

    def _own_clusters(self, task: Task, code: int, k: int) -> list[Ints]:
        """The class's rows in each cluster that it is to grow in."""
        rows, threshold = possible_parents(task, code, k), self.cluster_balance_threshold_
        parts = {own: rows[self._clusters[rows] == own] for own in np.unique(self._clusters[rows])}
        shares = {own: len(part) / np.sum(self._clusters == own) for own, part in parts.items() if len(part) > k}
        growing = task.growing()
        automatic = [growing[code] / sum(growing.values()) / 2, len(rows) / task.frame.n_rows]
        for least in automatic if threshold == "auto" else [threshold]:
            if chosen := [parts[own] for own, share in shares.items() if share >= least]:
                return chosen
        if threshold == "auto":
            return [rows]
        option = Option("cluster_balance_threshold", threshold)
        raise SamplingError(
            f"no cluster has enough rows of class {task.labels.name(code)} for {option}; the greatest share is "
            f"{max(shares.values(), default=0):.3g}. Lower it, or ask for more clusters",
            options=[option],
        )

    def _log_sparsity(self, task: Task, rows: Ints) -> float:
        """The logarithm of a cluster's volume for each row, since the power can overflow."""
        space = task.space.quietly().take(rows[:: math.ceil(len(rows) / MOST_ROWS_MEASURED)])
        distances = np.empty((space.n_rows, space.n_rows))
        space.fill_distances(space, distances)
        mean = (distances.sum() - distances.trace()) / (space.n_rows * (space.n_rows - 1))
        exponent = 0.16 * math.log(len(rows), 1.6) ** 1.8 if self.density_exponent == "auto" else self.density_exponent
        return exponent * math.log(max(mean, 1e-300)) - math.log(len(rows))
