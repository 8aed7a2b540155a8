"""scikit-learn's decision tree, given only the cells that can change it."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from cirus._types import Array, Floats, Ints
from cirus.tables.matrices import best_split, first_equal_rows

# With fewer cells, looking for equal rows takes longer than it saves.
MANY_CELLS = 20_000
_DEFAULTS = vars(DecisionTreeClassifier())
# These count rows, or classes' rows, and not their weights.
_COUNTING = ("min_samples_split", "min_samples_leaf", "class_weight")
_FREE_IN_A_STUMP = ("max_depth", "random_state")


class Tree(DecisionTreeClassifier):
    """An ensemble's member.

    Rows that it could not tell apart are given to it as one row of their weight. It makes the splits that it would
    have made, unless two are equally good.
    """

    def fit(self, X: Any, y: Ints, sample_weight: Floats | None = None, check_input: bool = True) -> Self:
        if not _is_encoded(X, y):
            return super().fit(X, y, sample_weight, check_input)
        X = X.astype(np.float32, copy=False)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        changed = {name for name, default in _DEFAULTS.items() if repr(getattr(self, name)) != repr(default)}
        if self.max_depth == 1 and changed.issubset(_FREE_IN_A_STUMP):
            if (split := best_split(X, y, weights)) is not None:
                return super().fit(*_by_side(X, y, weights, *split), check_input=False)
        elif changed.isdisjoint(_COUNTING) and X.size >= MANY_CELLS:
            X = X if isinstance(X, np.ndarray) else sparse.csr_array(X)
            leaders = first_equal_rows(X, y)
            distinct = np.flatnonzero(leaders == np.arange(len(y)))
            X, y, sample_weight = X[distinct], y[distinct], np.bincount(leaders, weights)[distinct].astype(float)
        return super().fit(X, y, sample_weight, check_input)


def _is_encoded(X: Any, y: Any) -> bool:
    """Whether they are as an ensemble gives them: a matrix, and small codes. A user may refit a member on anything."""
    is_matrix = sparse.issparse(X) or (type(X) is np.ndarray and X.ndim == 2)
    has_codes = type(y) is np.ndarray and y.ndim == 1 and y.dtype == np.int64
    return is_matrix and has_codes and 0 <= y.min(initial=0) <= y.max(initial=-1) < len(y)


def _by_side(X: Any, y: Ints, weights: Floats, column: int, below: float, above: float) -> tuple[Array, Ints, Floats]:
    """A row for each class on each side of a split, with its label and its weight."""
    values = X[:, column] if isinstance(X, np.ndarray) else X.tocsr()[:, [column]].toarray()[:, 0]
    kinds = 2 * y + (values > below)
    present = np.flatnonzero(np.bincount(kinds))
    rows = np.zeros((len(present), X.shape[1]), np.float32)
    rows[:, column] = np.where(present % 2, above, below)
    return rows, present // 2, np.bincount(kinds, weights)[present].astype(float)
