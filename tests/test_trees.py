"""The ensembles' tree against scikit-learn's own."""

import numpy as np
import pandas as pd
import pytest
from cirus.models.trees import Tree
from cirus.tables.matrices import first_equal_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier
from tables import seeds

LAYOUTS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]


def problem(seed, n_rows, width, n_classes=3):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, width)).round(rng.integers(3)) * (rng.random((n_rows, width)) < 0.6)).astype("f4")
    y = np.digitize(X[:, -1] + rng.normal(size=n_rows), np.linspace(-1, 1, n_classes - 1))
    return X, y, rng.random(n_rows) ** 4 + 1e-6


def impurity(tree):
    leaves = tree.tree_.children_left < 0
    return tree.tree_.impurity[leaves] @ tree.tree_.weighted_n_node_samples[leaves]


@given(seeds, st.integers(2, 60), st.integers(1, 40), st.integers(2, 5), st.sampled_from(LAYOUTS))
def test_a_stump_is_as_pure_as_scikit_learns(seed, n_rows, width, n_classes, layout):
    X, y, weights = problem(seed, n_rows, width, n_classes)
    ours, theirs = (kind(max_depth=1).fit(layout(X), y, weights) for kind in (Tree, DecisionTreeClassifier))
    assert_allclose(impurity(ours), impurity(theirs), atol=1e-9)
    assert_array_equal(ours.classes_, theirs.classes_)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stump_is_scikit_learns(layout):
    X, y, weights = problem(0, 2000, 37)
    ours, theirs = (kind(max_depth=1).fit(layout(X), y, weights) for kind in (Tree, DecisionTreeClassifier))
    assert ours.tree_.n_node_samples[0] == 6
    assert_array_equal(ours.tree_.threshold, theirs.tree_.threshold)
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(ours.predict_proba(layout(X)), theirs.predict_proba(layout(X)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 9}, {"class_weight": "balanced"}], ids=str)
def test_repeated_rows_give_scikit_learns_tree(layout, options):
    X, y, _ = problem(1, 1500, 30)
    rows = np.random.default_rng(0).integers(1500, size=3000)
    ours, theirs = (
        kind(max_depth=3, random_state=0, **options).fit(layout(X[rows]), y[rows])
        for kind in (Tree, DecisionTreeClassifier)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert (ours.tree_.n_node_samples[0] < 1500) == (not options)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_rows_merge_only_if_their_values_and_classes_are_equal(layout):
    # The large value hides the last row's difference from a sum in float32.
    X = np.array([[1e30, 0], [1e30, 0], [1e30, 0], [5, 5], [1e30, 1]], np.float32)
    assert first_equal_rows(layout(X), np.array([0, 0, 1, 0, 0])).tolist() == [0, 0, 2, 3, 4]


def test_a_member_can_be_refitted_on_any_input():
    X = pd.DataFrame({"x": [0, 1, 2, np.nan]})
    for rows, y in (
        (X, list("aabb")),
        (X.to_numpy(), np.array([0, 0, 1, 1])),
        (X.to_numpy(), np.array([-1, -1, 9, 9])),
    ):
        assert_array_equal(Tree(max_depth=1).fit(rows, y).predict(rows), y)
