"""scikit-learn's fitted models as plain arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Array, Floats, Mask
from cirus.errors import CirusError
from cirus.features.matrix import Feature, Variable
from cirus.model.predictors import Blend, Member, Network, Trees
from cirus.runtime import Inline
from cirus.tables.encoding import Encoded
from cirus.tables.later import Batch

_CHECKED_ROWS = 32


class _Nodes(NamedTuple):
    """One tree or several, with an entry for each split and each leaf."""

    is_leaf: Mask
    features: Array
    thresholds: Floats
    missing_goes_left: Array
    left: Array
    right: Array
    values: Floats


def _trees(trees: Sequence[_Nodes], floors: Floats) -> Trees:
    sizes = [len(tree.is_leaf) for tree in trees]
    nodes, starts = _Nodes(*map(np.concatenate, zip(*trees, strict=True))), np.cumsum(sizes) - sizes
    is_split = ~nodes.is_leaf
    numbers = np.where(is_split, np.cumsum(is_split) - 1, ~(np.cumsum(nodes.is_leaf) - 1)).astype(np.int32)
    children = (np.column_stack([nodes.left, nodes.right]) + np.repeat(starts, sizes)[:, None])[is_split]
    # Inputs are in single precision, so a threshold that is rounded down parts them as before.
    thresholds = nodes.thresholds[is_split].astype(np.float32)
    is_above = thresholds > nodes.thresholds[is_split]
    return Trees(
        nodes.features[is_split].astype(np.uint32),
        np.where(is_above, np.nextafter(thresholds, np.float32(-np.inf)), thresholds),
        (nodes.missing_goes_left[is_split] == 0).astype(np.uint8),
        numbers[children],
        numbers[starts],
        nodes.values[nodes.is_leaf].astype(np.float32),
        floors.astype(np.float32),
    )


def forest_arrays(fitted: Sequence[Any], floors: Floats) -> Trees:
    """The logarithm of some decision trees' mean vote."""
    nodes = []
    for tree in (model.tree_ for model in fitted):
        left, right, votes = tree.children_left, tree.children_right, tree.value[:, 0] / len(fitted)
        nodes.append(_Nodes(left < 0, tree.feature, tree.threshold, tree.missing_go_to_left, left, right, votes))
    return _trees(nodes, floors)


def boosting_arrays(model: Any, matrix: Array) -> Trees:
    """A `HistGradientBoostingClassifier`'s trees. They are private, so they are checked on some rows of `matrix`."""
    nodes = [_boosted_nodes(predictor.nodes) for iteration in model._predictors for predictor in iteration]
    for first_tree, baseline in zip(nodes, np.ravel(model._baseline_prediction), strict=False):
        first_tree.values[:] += baseline
    trees, rows = _trees(nodes, np.empty(0)), matrix[:: len(matrix) // _CHECKED_ROWS + 1]
    expected = model.decision_function(rows).reshape(len(rows), -1)
    if not np.allclose(_outputs(trees, rows, expected.shape[1]), expected, rtol=1e-4, atol=1e-3):
        raise CirusError("this version of scikit-learn stores boosted trees in a way that is not known; upgrade cirus")
    return trees


def _boosted_nodes(nodes: Array) -> _Nodes:
    return _Nodes(
        nodes["is_leaf"] > 0,
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["left"],
        nodes["right"],
        nodes["value"][:, None].copy(),
    )


def _outputs(trees: Trees, matrix: Array, n_outputs: int) -> Floats:
    columns, as_it_is = range(matrix.shape[1]), np.array([0, 1, np.nan])
    member = Member([Feature("scaled", at, as_it_is) for at in columns], trees, list(range(n_outputs)))
    blend = Blend(np.zeros(n_outputs), [Variable("number", at) for at in columns], [member])
    return blend.logits(Batch(None, Encoded(matrix.astype(float), np.empty((len(matrix), 0), np.int32))), Inline())


def linear_arrays(model: Any) -> Network:
    return Network([np.ascontiguousarray(np.vstack([model.coef_.T, model.intercept_]), np.float32)])
