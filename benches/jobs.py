"""Everything that cirus can be asked to do, each with its counterpart in imbalanced-learn or scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cirus
import imblearn.combine
import imblearn.ensemble
import imblearn.over_sampling
import imblearn.pipeline
import imblearn.under_sampling
import numpy as np
import pandas as pd
import peers
from cirus.sampling.methods import METHODS
from joblib import parallel_config
from shapes import labels_for
from sklearn import metrics, neighbors
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier

QUERIES = 2000
# The nearest equivalent of a sampler that imbalanced-learn lacks.
STAND_INS = {
    "CIRUS": "TomekLinks",
    "HardnessSampler": "InstanceHardnessThreshold",
    "CNNTomekLinks": "CondensedNearestNeighbour",
}
ENSEMBLES = (
    "BalancedRandomForestClassifier",
    "BalancedBaggingClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
)


class Problem(NamedTuple):
    X: Any
    y: np.ndarray
    queries: Any

    @classmethod
    def of(cls, X: Any) -> "Problem":
        return cls(X, labels_for(X), X[: 2 * QUERIES : 2].copy())

    def as_matrix(self) -> "Problem":
        X = peers.one_hot(self.X) if isinstance(self.X, pd.DataFrame) else self.X
        return Problem(X, self.y, X[: 2 * QUERIES : 2].copy())


class Job(NamedTuple):
    ours: Callable[[Problem], Any]
    peer: str = ""
    theirs: Callable[[Problem], Any] | None = None
    name: str = "compact_sets"

    def load(self) -> None:
        """Import what it needs, before any process is forked to time it."""
        getattr(cirus, self.name)


def _made(kind: type, *arguments: Any) -> Any:
    """With a fixed seed and every core, where it takes those."""
    estimator = kind(*arguments)
    wanted = {"random_state": 0, "n_jobs": -1}
    return estimator.set_params(**{name: value for name, value in wanted.items() if name in estimator.get_params()})


def _resample(name: str, problem: Problem) -> Any:
    return _made(getattr(cirus, name)).fit_resample(problem.X, problem.y, return_weights=True)


def _their_resample(kind: type, problem: Problem) -> Any:
    # SMOTENC must be told of a category, and must be left a number.
    arguments = [[problem.X.shape[1] - 1]] if kind.__name__ == "SMOTENC" else []
    with parallel_config("threading"):
        return _made(kind, *arguments).fit_resample(problem.X, problem.y)


def _sampler(name: str) -> Job:
    peer = STAND_INS.get(name, name)
    homes = (imblearn.under_sampling, imblearn.over_sampling, imblearn.combine)
    kind = next((getattr(home, peer) for home in homes if hasattr(home, peer)), None)
    if kind is None:
        return Job(partial(_resample, name), name=name)
    return Job(partial(_resample, name), peer, partial(_their_resample, kind), name)


def _predict(make: Callable[[], Any], problem: Problem) -> Any:
    # Threads, because starting joblib's processes would count against the peer in every child.
    with parallel_config("threading"):
        return make().fit(problem.X, problem.y).predict(problem.queries)


def _classifier(name: str, peer: str, theirs: Callable[[], Any], *arguments: Any) -> Job:
    return Job(
        partial(_predict, lambda: _made(getattr(cirus, name), *arguments)), peer, partial(_predict, theirs), name
    )


def _calibrated_pipeline() -> Any:
    options = {"learning_rate": 0.05, "max_leaf_nodes": 15, "l2_regularization": 1, "early_stopping": False}
    steps = imblearn.under_sampling.RandomUnderSampler(), HistGradientBoostingClassifier(max_iter=200, **options)
    return CalibratedClassifierCV(imblearn.pipeline.make_pipeline(*steps), ensemble=False)


def _their_neighbours(k: int, problem: Problem) -> Any:
    return neighbors.NearestNeighbors(n_neighbors=k, n_jobs=-1).fit(problem.X).kneighbors()


def _graph(ours: Callable[[Problem], Any]) -> Job:
    return Job(ours, "NearestNeighbors", partial(_their_neighbours, 1))


def _few(problem: Problem) -> Any:
    return problem.queries[: 10**8 // len(problem.y)]


JOBS = {name: _sampler(name) for _, name in METHODS.values()}
JOBS |= {name: _classifier(name, name, partial(_made, getattr(imblearn.ensemble, name))) for name in ENSEMBLES}
JOBS |= {
    "HardnessEnsembleClassifier": _classifier(
        "HardnessEnsembleClassifier", "EasyEnsembleClassifier", partial(_made, imblearn.ensemble.EasyEnsembleClassifier)
    ),
    "ResampledClassifier": _classifier(
        "ResampledClassifier", "a calibrated pipeline", _calibrated_pipeline, "boosting", "random"
    ),
    "KNeighborsClassifier": _classifier(
        "KNeighborsClassifier", "KNeighborsClassifier", partial(_made, neighbors.KNeighborsClassifier)
    ),
    "CNAC": Job(partial(_predict, lambda: cirus.CNAC()), "chunked distances", lambda own: peers.cnac(*own), "CNAC"),
    "NearestNeighbors": Job(
        lambda own: cirus.NearestNeighbors().fit(own.X).kneighbors(),
        "NearestNeighbors",
        partial(_their_neighbours, 5),
        "NearestNeighbors",
    ),
    "pairwise_distances": Job(
        lambda own: cirus.pairwise_distances(own.X, _few(own)),
        "pairwise_distances",
        lambda own: metrics.pairwise_distances(own.X.astype(float), _few(own).astype(float)),
    ),
    "max_similarity_graph": _graph(lambda own: cirus.max_similarity_graph(own.X)),
    "compact_sets": _graph(lambda own: cirus.compact_sets(own.X)),
    "gower": _graph(lambda own: cirus.compact_sets(own.X, "gower")),
    "hvdm": _graph(lambda own: cirus.compact_sets(own.X, "hvdm", y=own.y)),
}
