"""Distances, arcs and compact sets against the oracle."""

from functools import cache

import cirus
import numpy as np
import oracle
import pandas as pd
import pytest
from cirus.errors import ColumnError, TooLargeError
from cirus.search.distances import NAMED
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors
from tables import T, labelled, metrics, random_labels, random_table, seeds, tables

# Large enough for a tree of several levels, and each aimed at one part of the search.
SHAPES = {
    "mixed": (["noise", "tenths", "grid", "levels", "binary", "levels"], 0.03, 0.1),
    "numbers": (["noise"] * 3, 0, 0),
    "wide": (["noise"] * 30 + ["grid"] * 9, 0, 0.05),
    "wide and mixed": (["noise"] * 24 + ["squashed", "levels", "many"], 0.01, 0.05),
    "grid": (["grid"] * 6, 0, 0),
    "categories": (["levels"] * 7 + ["binary"] * 3, 0.05, 0),
    "half missing": (["noise", "grid", "levels", "levels", "binary", "tenths"], 0.5, 0),
    "many levels": (["many", "many", "pairs", "noise"], 0.02, 0),
    "crowds of ties": (["pairs", "many", "binary", "grid"], 0.1, 0),
    "squashed": (["squashed", "grid", "binary"], 0, 0),
}


@cache
def shape(name, metric):
    X, y = random_table(1, 1500, *SHAPES[name]), random_labels(1, [900, 400, 200])
    truth = oracle.Table(X, y, metric)
    return X, y, truth.arcs(), truth.compact_sets()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("metric", NAMED)
@pytest.mark.parametrize("name", SHAPES)
def test_every_instruction_set_and_thread_count_matches_the_oracle(name, metric):
    X, y, arcs, sets = shape(name, metric)
    for n_jobs in (1, 2, 5):
        assert_array_equal(cirus.compact_sets(X, metric, y=y, n_jobs=n_jobs), sets)
        assert_array_equal(cirus.max_similarity_graph(X, metric, y=y, n_jobs=n_jobs).toarray(), arcs)


@given(labelled(), metrics, st.sampled_from([0, 0, 0.9, 1, 2, 30]), st.data())
def test_arcs_and_sets_match_the_oracle(table, metric, min_similarity, data):
    X, y = table
    weights = data.draw(st.dictionaries(st.sampled_from(list(X)), st.sampled_from([0.001, 0.5, 3, 1000])))
    truth, distance = oracle.Table(X, y, metric, weights), NAMED[metric](weights=weights)
    assert_allclose(cirus.pairwise_distances(X, metric=distance, y=y), truth.distances, rtol=1e-12)
    assert_array_equal(
        cirus.max_similarity_graph(X, distance, min_similarity, y=y).toarray(), truth.arcs(min_similarity)
    )
    assert_array_equal(cirus.compact_sets(X, distance, min_similarity, y=y), truth.compact_sets(min_similarity))


@given(labelled(), metrics)
def test_distances_to_other_rows_use_the_fitted_ranges_and_levels(table, metric):
    X, y = table
    expected = oracle.distances(X[:8], X[8:], metric, y[:8]).T
    assert_allclose(cirus.pairwise_distances(X[:8], X[8:], metric, y=y[:8]), expected, rtol=1e-12)


@given(tables(), seeds)
def test_sets_do_not_change_with_row_order(X, seed):
    order = np.random.default_rng(seed).permutation(len(X))
    assert_array_equal(cirus.compact_sets(X.iloc[order]), oracle.number_by_first_row(cirus.compact_sets(X)[order]))


@given(tables(), seeds)
def test_sets_do_not_change_with_column_order_units_or_level_names(X, seed):
    rng = np.random.default_rng(seed)
    changed = X[rng.permutation(X.columns)].apply(
        lambda column: column * rng.choice([-2.54, 0.01, 3600]) + 32 if oracle.is_numeric(column) else column.str[::-1]
    )
    assert_array_equal(cirus.compact_sets(changed), cirus.compact_sets(X))


@pytest.mark.parametrize("metric", NAMED)
@pytest.mark.parametrize("weight", [1e-100, 1e-40, 1e40, 1e100])
@pytest.mark.parametrize("kinds", [["noise"] * 3, ["noise", "grid", "levels"]])
def test_a_weight_that_every_column_shares_changes_no_neighbour(metric, weight, kinds):
    X, y = random_table(0, 400, kinds), random_labels(0, [300, 100])
    weighted = NAMED[metric](weights=dict.fromkeys(X, weight))
    found, expected = (cirus.NearestNeighbors(metric=own).fit(X, y).kneighbors()[1] for own in (weighted, metric))
    assert_array_equal(found, expected)


@pytest.mark.parametrize("unit", [1e-120, 1e-30, 1, 1e30, 1e90])
def test_euclidean_neighbours_are_scikit_learns_in_any_unit(unit):
    X = np.random.default_rng(0).normal(size=(600, 4)) * [1, 10, 100, 0.1]
    distances, rows = NearestNeighbors().fit(X).kneighbors()
    found = cirus.NearestNeighbors(metric="euclidean").fit(X * unit).kneighbors()
    assert_allclose(found[0], distances * unit)
    assert_array_equal(found[1], rows)


def test_euclidean_measures_times_in_seconds_and_refuses_what_it_cannot_square():
    for unit in ("s", "ns"):
        times = pd.DataFrame({"t": np.array(["2026-01-01T00:00", "2026-01-01T00:01"], f"datetime64[{unit}]")})
        assert_allclose(cirus.pairwise_distances(times, metric="euclidean")[0, 1], 60)
    with pytest.raises(ColumnError, match='column "x" has values more than'):
        cirus.compact_sets(pd.DataFrame({"x": [0, 1, 1e300]}), "euclidean")


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("metric", NAMED)
@pytest.mark.parametrize("kinds", [["noise"] * 30 + ["grid"] * 9, ["tenths", "levels", "many", "pairs"]], ids=len)
def test_distances_between_many_rows_keep_their_digits(metric, kinds):
    X, y = random_table(0, 300, kinds, duplicates=0.1), random_labels(0, [200, 100])
    X.iloc[7], X.iloc[9, 0] = X.iloc[8], np.nan
    X.iloc[7, 0] += 1e-9
    assert_allclose(cirus.pairwise_distances(X, metric=metric, y=y), oracle.distances(X, None, metric, y), rtol=1e-12)


def test_a_missing_number_is_at_distance_one():
    assert cirus.pairwise_distances(T.assign(x=[0, 1, 5, None, 10]))[2, 3] == 1


def test_integers_are_scaled_by_their_range():
    assert cirus.pairwise_distances(pd.DataFrame({"x": [0, 1, 2]}))[0, 1] == 0.5


def test_a_constant_column_changes_no_distance():
    assert_array_equal(cirus.pairwise_distances(T.assign(k=3, word="w")), cirus.pairwise_distances(T))


def test_a_mismatch_swallows_no_real_difference():
    X = pd.DataFrame({"x": [0, 1e-6, 2e-6, 1], "c": list("abcd")})
    assert cirus.max_similarity_graph(X).toarray()[0].tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(1000),
        np.arange(1000) + 2**62,
        np.arange(1000).astype("u8") + 2**63,
        np.arange(1000) * 2.0**-1070,
        (np.arange(1000) - 500) * 2.0**1015,
        np.datetime64("2026-01-01", "ns") + np.arange(1000).astype("m8[ns]"),
        np.datetime64("2026-01-01") + np.arange(1000).astype("m8[D]"),
    ],
)
def test_evenly_spaced_values_tie_at_any_magnitude(values):
    assert cirus.max_similarity_graph(values[:, None]).nnz == 2 * 999


def test_a_row_without_values_is_a_set_of_its_own():
    X = pd.DataFrame({"x": [None, 1, None, 2], "c": [None, "a", None, "b"]})
    assert cirus.compact_sets(X).tolist() == [0, 1, 2, 1]


def test_a_million_equal_rows_are_one_set_and_too_large_a_graph():
    X = np.ones((1_000_000, 2))
    assert not cirus.compact_sets(X).any()
    with pytest.raises(TooLargeError, match="compact_sets"):
        cirus.max_similarity_graph(X)
    with pytest.raises(TooLargeError, match="1,000,000 by 1,000,000"):
        cirus.pairwise_distances(X)


def test_more_categorical_columns_than_a_byte_can_count():
    X = random_table(0, 200, ["levels"] * 400)
    assert_array_equal(cirus.compact_sets(X), oracle.Table(X).compact_sets())


@pytest.mark.parametrize("missing", [0, 0.05, 0.6])
def test_the_sets_of_a_large_mixed_table_are_the_components_of_its_graph(missing):
    # The sets come from bitmaps, or from the tree where those give up on crowds. The graph is always the tree's.
    X = random_table(2, 6000, ["noise", "tenths", "grid", "binary"] + ["levels"] * 5, missing, 0.05)
    components = connected_components(cirus.max_similarity_graph(X), directed=False)[1]
    assert_array_equal(cirus.compact_sets(X), oracle.number_by_first_row(components))
