"""Nearest neighbours and the classifiers."""

import pickle
from functools import cache

import cirus
import numpy as np
import oracle
import pandas as pd
import pytest
import rules
from cirus.errors import ColumnError, ParameterError
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import T_LABELS, T, imbalanced, labelled, metrics, random_labels, random_table
from test_graph import SHAPES


@parametrize_with_checks([cirus.CNAC(), cirus.KNeighborsClassifier(), cirus.NearestNeighbors()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def assert_lists_match(model, truth, queries, k):
    distances, rows = model.kneighbors(queries, k)
    for query in range(len(rows)):
        expected = truth.nearest(query, k)
        assert rows[query].tolist() == expected + [-1] * (k - len(expected))
        assert_allclose(
            distances[query], [*truth.distances[query, expected]] + [np.inf] * (k - len(expected)), rtol=1e-9
        )


def split(X, y):
    return X[::2].reset_index(drop=True), y[::2], X[1::2]


@given(labelled(), metrics, st.integers(1, 5))
def test_kneighbors(table, metric, k):
    X, y, queries = split(*table)
    for model in (cirus.NearestNeighbors(metric=metric).fit(X, y), cirus.KNeighborsClassifier(metric=metric).fit(X, y)):
        assert_lists_match(model, oracle.Table(X, y, metric), None, k)
        assert_lists_match(model, oracle.Table(X, y, metric, queries=queries), queries, k)


@pytest.mark.parametrize("metric", ["heom", "gower", "hvdm"])
@pytest.mark.parametrize("name", SHAPES)
def test_kneighbors_in_a_deep_tree(name, metric):
    table, y = random_table(2, 1700, *SHAPES[name]), random_labels(2, [1000, 500])
    X, queries = table[200:], table[:200]
    model = cirus.NearestNeighbors(metric=metric).fit(X, y)
    assert_lists_match(model, oracle.Table(X, y, metric, queries=queries), queries, 7)


@pytest.mark.usefixtures("instruction_set")
def test_kneighbors_where_no_tree_can_prune():
    X, queries, truth, own_truth = unprunable()
    model = cirus.NearestNeighbors().fit(X)
    for asked, expected in ((queries, truth), (None, own_truth)):
        assert model.kneighbors(asked, 3)[1].tolist() == expected


@cache
def unprunable():
    """Wide noise, with a crowd of rows that all tie, and queries that are incomplete or far outside."""
    table = random_table(3, 2100, ["noise"] * 64 + ["levels", "pairs"], 0, 0.02)
    table.iloc[-120:, :-1] = table.iloc[[-1] * 120, :-1].to_numpy()
    table.iloc[:5, 0], table.iloc[5:10, 1] = np.nan, 1e4
    table.iloc[10] = table.iloc[-1]
    X, queries = table[700:], table[:700]
    truths = oracle.Table(X, queries=queries), oracle.Table(X)
    return X, queries, *([truth.nearest(row, 3) for row in range(len(truth.values))] for truth in truths)


@given(labelled(), metrics, st.integers(1, 5))
def test_votes(table, metric, k):
    X, y, queries = split(*table)
    model, truth = cirus.KNeighborsClassifier(k, metric=metric).fit(X, y), oracle.Table(X, y, metric, queries=queries)
    for query, (label, shares) in enumerate(zip(model.predict(queries), model.predict_proba(queries), strict=True)):
        votes = truth.votes(query, k) or dict.fromkeys(truth.counts, 1)
        assert_allclose(shares, [votes.get(c, 0) / sum(votes.values()) for c in model.classes_], atol=1e-12)
        assert label == (truth.winner(query, k) or model.classes_[0])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_on_plain_numbers_the_votes_equal_scikit_learns(weights):
    X, y = minmax_scale(np.random.default_rng(0).normal(size=(300, 3))), random_labels(0, [200, 100])
    queries = np.vstack([X[:20], X[:50] * 1.1])
    ours, theirs = (
        kind(weights=weights).fit(X, y) for kind in (cirus.KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


@given(labelled(sizes=(6, 15, 300)), metrics)
def test_cnac(table, metric):
    X, y, queries = split(*table)
    queries, weights = queries[:30], {X.columns[0]: 3}
    model, truth = cirus.CNAC(metric=metric, weights=weights).fit(X, y), oracle.Table(X, y, metric, weights, queries)
    labels, shares = model.predict(queries), model.predict_proba(queries)
    assert_array_equal(model.classes_[shares.argmax(axis=1)], labels)
    for query in range(len(queries)):
        exact, rest = np.array(list(rules.cnac(truth, query).values())).T
        ahead = np.isclose(exact, exact.max(), rtol=1e-12, atol=0)
        assert (
            labels[query] == model.classes_[np.argmax(ahead & np.isclose(rest, rest[ahead].max(), rtol=1e-12, atol=0))]
        )
        scores = exact if exact.any() else rest if rest.any() else np.ones(len(rest))
        assert_allclose(shares[query], scores / scores.sum(), rtol=1e-7)


def test_cnac_gives_the_same_bits_on_every_instruction_set(instruction_set):
    X, y = imbalanced((700, 300))
    shares = cirus.CNAC(n_jobs=3).fit(X, y).predict_proba(X)
    cirus._core.use_instruction_set(cirus._core.instruction_sets()[0])
    assert_array_equal(shares, cirus.CNAC(n_jobs=1).fit(X, y).predict_proba(X))


def test_a_query_outside_the_range_is_not_clipped_and_an_unseen_level_differs_from_all():
    distances, rows = cirus.NearestNeighbors(1).fit(T).kneighbors(pd.DataFrame({"x": [40, 1e30], "c": ["z", "b"]}))
    assert rows[0] == 4
    assert_allclose(distances[:, 0], [10**0.5, 1e29])


@pytest.mark.parametrize("kind", [cirus.CNAC, cirus.KNeighborsClassifier])
def test_a_pickled_model_predicts_the_same_from_any_kind_of_table(kind, convert):
    X, y = imbalanced()
    model = kind().fit(X, np.array(["a", "b", "c"])[y])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(convert(X)), model.predict_proba(X))


def test_bad_queries():
    model = cirus.KNeighborsClassifier(2).fit(T, T_LABELS)
    with pytest.raises(ColumnError, match='"c", which is not in the table'):
        model.predict(T[["x"]])
    with pytest.raises(ColumnError, match='"x" has an infinite value in row 0'):
        model.predict(T.assign(x=np.inf))
    with pytest.raises(ParameterError, match="n_neighbors=5 is more than the 4"):
        model.kneighbors(n_neighbors=5)
