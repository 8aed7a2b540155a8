"""The quickest ways to do our jobs without cirus.

A peer gets an easier job: a float32 one-hot matrix with missing numbers filled in, and no ties to find.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
import pandas as pd
from common import timed
from pykdtree.kdtree import KDTree
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

MOST_LEVELS = 256
# A search that would take longer than this is projected from a sample of its queries.
PATIENCE_SECONDS = 0.3


def one_hot(table: pd.DataFrame, dtype: str = "f4") -> np.ndarray:
    """Points whose Euclidean distance is HEOM, where nothing is missing and no column has many levels."""
    blocks = []
    for _, column in table.items():
        column = column.astype("int64") if column.dtype.kind == "M" else column
        if column.dtype.kind in "iuf":
            values = column.to_numpy("f8", na_value=np.nan)
            if not np.isnan(values).all() and (span := np.nanmax(values) - np.nanmin(values)):
                values = (values - np.nanmin(values)) / span
                blocks.append(np.where(np.isnan(values), np.nanmean(values), values).astype(dtype)[:, None])
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            if len(levels) > MOST_LEVELS:
                codes = np.argsort(np.argsort(-np.bincount(codes))).clip(max=MOST_LEVELS - 1)[codes]
            corners = (
                np.eye(2, dtype=dtype)[:, :1] if len(levels) <= 2 else np.eye(codes.max() + 1, dtype=dtype) / 2**0.5
            )
            blocks.append(corners[codes])
    return np.hstack(blocks)


def _faiss(points: np.ndarray, k: int) -> Callable[[np.ndarray], Any]:
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    return partial(index.search, k=k)


def _searchers(points: np.ndarray, k: int) -> Iterator[tuple[str, Callable[[], Callable[[np.ndarray], Any]]]]:
    # Trees first: where one wins, the others can be given up sooner.
    if points.shape[1] < 128:
        yield "pykdtree", lambda: partial(KDTree(points).query, k=k)
    yield "faiss", lambda: _faiss(points, k)
    yield "scikit-learn", lambda: NearestNeighbors(n_neighbors=k, algorithm="brute", n_jobs=-1).fit(points).kneighbors
    yield "SciPy", lambda: partial(cKDTree(points, balanced_tree=False).query, k=k, workers=-1)


def projected(search: Callable[[np.ndarray], Any], points: np.ndarray, to_beat: float = np.inf) -> float:
    """The time to search for every point."""
    order, count = np.random.default_rng(0).permutation(len(points)), 64
    while True:
        queries = points[np.sort(order[:count])]
        seconds = timed(partial(search, queries), 0.03)[0]
        whole = seconds * len(points) / len(queries)
        if len(queries) == len(points) or seconds > PATIENCE_SECONDS or (seconds > 0.02 and whole > 4 * to_beat):
            return whole
        count *= 4


def nearest(points: np.ndarray, k: int) -> tuple[str, float]:
    """The quickest library at finding every point's k nearest, and its time."""
    best = "", np.inf
    for name, build in _searchers(points, k):
        building, search = timed(build, 0.1)
        if building < best[1]:
            best = min(best, (name, building + projected(search, points, best[1])), key=lambda entry: entry[1])
    return best


def compact_sets(table: pd.DataFrame) -> tuple[str, float]:
    """Drop duplicates, encode, find one neighbour each, and take connected components."""
    encoding, points = timed(lambda: one_hot(table.drop_duplicates()), 0.2)
    n = len(points)
    ring = csr_array((np.ones(n), (np.arange(n) + 1) % n, np.arange(n + 1)))
    name, searching = nearest(points, min(2, n))
    return name, encoding + searching + timed(lambda: connected_components(ring, directed=False), 0.05)[0]


def cnac(points: np.ndarray, codes: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """CNAC's predictions from scikit-learn's chunked distance matrix."""
    means = (np.eye(codes.max() + 1)[codes] / np.bincount(codes)).astype(points.dtype)

    def vote(distances: np.ndarray, _start: int) -> np.ndarray:
        return (np.reciprocal(np.maximum(distances, 1e-9, out=distances), out=distances) @ means).argmax(axis=1)

    return np.concatenate(list(pairwise_distances_chunked(queries, points, reduce_func=vote, working_memory=64)))
