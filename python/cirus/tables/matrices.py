"""Questions about a dense or sparse matrix of float32, which spare scikit-learn's trees most of their work."""

from typing import Any

import numpy as np

from cirus import _core
from cirus._types import Floats, Ints


def best_split(matrix: Any, codes: Ints, weights: Floats) -> tuple[int, float, float] | None:
    """The column that parts the classes best by Gini's impurity, and its values on either side of the threshold."""
    if isinstance(matrix, np.ndarray):
        cells: Any = np.ascontiguousarray(matrix)
    else:
        by_column = matrix.tocsc()
        cells = by_column.data, by_column.indices.astype(np.uint32), by_column.indptr.astype(np.int64)
    return _core.best_split(cells, codes.astype(np.uint32), np.ascontiguousarray(weights, np.float64))


def first_equal_rows(matrix: Any, codes: Ints) -> Ints:
    """For each row, the first that has its values and class, or else the row itself."""
    direction = np.random.RandomState(0).random_sample(matrix.shape[1]).astype(np.float32)
    is_dense = isinstance(matrix, np.ndarray)
    # Not a product, for which BLAS would start threads of its own among the ensemble's.
    projections = np.einsum("ij,j", matrix, direction) if is_dense else matrix @ direction
    _, firsts, kinds = np.unique(projections, return_index=True, return_inverse=True)
    leaders, rows = firsts[kinds], np.arange(len(codes))
    suspects = rows[leaders != rows]
    differences = (matrix[suspects] != matrix[leaders[suspects]]).sum(axis=1)
    unequal = suspects[(np.ravel(differences) > 0) | (codes[suspects] != codes[leaders[suspects]])]
    leaders[unequal] = unequal
    return leaders
