"""Each oversampler's choice of seeds, partners and steps, against its rule restated row by row."""

import cirus
import numpy as np
import oracle
import pandas as pd
import pytest
from cirus.errors import ParameterError, SamplingError
from cirus.tables.frames import as_frame
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracle import EPSILON
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.svm import SVC
from tables import imbalanced, labelled, metrics, random_labels, seeds

pytestmark = pytest.mark.filterwarnings("ignore::cirus.CirusWarning")
tables = labelled(sizes=(7, 12, 30))


def families(sampler, X, y):
    """The oracle's table, and for each growing class its usable rows and the parents that the sampler gives."""
    truth = oracle.Table(X, y, sampler.metric)
    assume(all(np.sum(~truth.empty[y == label]) > 3 for label in truth.counts))
    task, found = sampler.prepare(as_frame(X), y), []
    parents_of = sampler._parents

    def watched(task, code, count):
        parents = parents_of(task, code, count)
        assert len(parents.seeds) == max(truth.counts.values()) - truth.counts[code]
        found.append((np.flatnonzero((y == code) & ~truth.empty), parents))
        return parents

    sampler._parents = watched
    sampler.run(task)
    return truth, found


def rivals(truth, row, k):
    return sum(votes for label, votes in truth.votes(row, k).items() if label != truth.y[row])


def assert_seeds_follow(weights, rows, parents):
    weights = np.array(weights, float) if any(weights) else np.ones(len(rows))
    counts = np.array([np.sum(parents.seeds == row) for row in rows])
    assert np.all(np.abs(counts - len(parents.seeds) * weights / weights.sum()) < 1 + EPSILON)
    assert not counts[weights == 0].any()


def assert_partners_are_near(truth, parents, among, k=3):
    for seed, partner, step in zip(*parents, strict=True):
        assert partner in truth.shares(seed, k, among)
        assert 0 <= step <= 1


@given(tables, metrics, seeds)
def test_adasyn(table, metric, seed):
    truth, found = families(cirus.ADASYN(n_neighbors=3, metric=metric, random_state=seed), *table)
    for rows, parents in found:
        assert_seeds_follow([rivals(truth, row, 3) for row in rows], rows, parents)
        assert_partners_are_near(truth, parents, rows)


@given(tables, metrics, seeds, st.sampled_from(["borderline-1", "borderline-2"]))
def test_borderline(table, metric, seed, kind):
    sampler = cirus.BorderlineSMOTE(k_neighbors=3, m_neighbors=4, kind=kind, metric=metric, random_state=seed)
    truth, found = families(sampler, *table)
    for rows, parents in found:
        in_danger = [2 - EPSILON <= rivals(truth, row, 4) < 4 - EPSILON for row in rows]
        assert sampler.in_danger_indices[truth.y[rows[0]]].tolist() == rows[in_danger].tolist()
        assert_seeds_follow(in_danger, rows, parents)
        assert_partners_are_near(truth, parents, rows if kind == "borderline-1" else truth.rows)
        assert np.all(parents.steps[table[1][parents.partners] != table[1][parents.seeds]] < 0.5)


@given(tables, seeds)
def test_svm_smote(table, seed):
    sampler = cirus.SVMSMOTE(k_neighbors=3, m_neighbors=4, out_step=0.3, random_state=seed)
    truth, found = families(sampler, *table)
    for rows, parents in found:
        supports = [row in sampler.svm_estimator_.support_ and rivals(truth, row, 4) < 4 - EPSILON for row in rows]
        assert_seeds_follow(supports, rows, parents)
        assert_partners_are_near(truth, parents, rows)
        assert all(step <= 0.3 or rivals(truth, row, 4) >= 2 - EPSILON for row, _, step in zip(*parents, strict=True))


def test_the_svm_sees_plain_numbers_as_they_are():
    X, y = np.random.default_rng(0).normal(3, size=(200, 3)), random_labels(0, [160, 40])
    found = cirus.SVMSMOTE(metric="euclidean").fit(X, y).svm_estimator_
    assert found.support_.tolist() == SVC(gamma=1 / X.var(axis=0).sum()).fit(X, y).support_.tolist()


@given(tables, metrics, seeds)
def test_safe_level(table, metric, seed):
    truth, found = families(cirus.SafeLevelSMOTE(k_neighbors=3, metric=metric, random_state=seed), *table)
    for rows, parents in found:
        assert_partners_are_near(truth, parents, rows)
        level = {row: round(3 - rivals(truth, row, 3), 9) for row in rows}
        for row, partner, step in zip(*parents, strict=True) if any(level.values()) else ():
            own, other = level[row], level[partner]
            assert own or other
            assert step <= other / own + 1e-6 if own >= other else step >= 1 - own / other - 1e-6


@given(tables, seeds, st.sampled_from([0, 0.2]))
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_k_means_smote(table, seed, threshold):
    X, y = table
    options = {"cluster_balance_threshold": threshold, "density_exponent": 2, "random_state": seed}
    sampler = cirus.KMeansSMOTE(kmeans_estimator=KMeans(2, random_state=0), **options)
    try:
        truth, found = families(sampler, X, y)
    except SamplingError:
        assume(False)
    homes = sampler.kmeans_estimator_.labels_
    for rows, parents in found:
        parts = [rows[homes[rows] == home] for home in np.unique(homes[rows])]
        common = [len(part) >= threshold * np.sum(homes == homes[part[0]]) or not np.ptp(homes) for part in parts]
        parts = [part for part, enough in zip(parts, common, strict=True) if enough and len(part) > 2]
        means = [truth.distances[np.ix_(part, part)][~np.eye(len(part), dtype=bool)].mean() for part in parts]
        sparsity = np.array([max(mean, 1e-100) ** 2 / len(part) for mean, part in zip(means, parts, strict=True)])
        counts = np.array([np.isin(parents.seeds, part).sum() for part in parts])
        assert np.all(np.abs(counts - len(parents.seeds) * sparsity / sparsity.sum()) < 1 + 1e-6)
        assert counts.sum() == len(parents.seeds)
        for part in parts:
            assert_partners_are_near(truth, parents.take(np.isin(parents.seeds, part)), part, 2)


def numbers(seed):
    """The small class lies well within the columns' ranges, so that nothing is clipped."""
    y = random_labels(seed, [60, 12])
    return np.random.default_rng(seed).normal(size=(72, 3)) * np.where(y, 1, 50)[:, None], y


@settings(max_examples=15)
@given(seeds)
def test_adoms_moves_along_the_first_principal_axis(seed):
    X, y = numbers(seed)
    sampler = cirus.ADOMS(k_neighbors=4, metric="euclidean", random_state=seed)
    for new, row in zip(sampler.fit_resample(X, y)[0][72:], sampler.sample_indices_[72:], strict=True):
        local = X[y == 1][np.argsort(np.linalg.norm(X[y == 1] - X[row], axis=1))[:5]]
        axis, shift = np.linalg.svd(local - local.mean(axis=0))[2][0], new - X[row]
        assert abs(shift @ axis) == pytest.approx(np.linalg.norm(shift), rel=1e-6)
        assert any(gap @ shift > 0 and np.linalg.norm(shift) <= np.linalg.norm(gap) for gap in local[1:] - X[row])


@settings(max_examples=15)
@given(seeds)
def test_ahc_makes_the_centre_of_every_cluster_equally_often(seed):
    X, y = numbers(seed)
    centres = []
    for method in ("single", "complete"):
        clusters = [[row] for row in X[y == 1]]
        for left, right, *_ in linkage(pdist(X[y == 1]), method).astype(int):
            clusters.append(clusters[left] + clusters[right])
        centres += [np.mean(cluster, axis=0) for cluster in clusters[12:]]
    new = cirus.AHC(sampling_strategy={1: 12 + 44}, metric="euclidean", random_state=seed).fit_resample(X, y)[0][72:]
    np.testing.assert_allclose(np.sort(new, axis=0), np.sort(centres * 2, axis=0), atol=1e-8)


def test_shrinkage_adds_noise_of_silvermans_bandwidth():
    X, y = numbers(0)
    sampler = cirus.RandomOverSampler(sampling_strategy={1: 20_012}, shrinkage=0.5, random_state=0)
    noise = sampler.fit_resample(X, y)[0][72:] - X[sampler.sample_indices_[72:]]
    assert noise.std(axis=0) == pytest.approx(0.5 * (4 / 5 / 72) ** (1 / 7) * X[y == 1].std(axis=0), rel=0.03)


def test_random_oversampling_copies_any_column():
    X, y = imbalanced()
    X["notes"] = [[row] for row in range(len(X))]
    sampler = cirus.RandomOverSampler(random_state=0)
    pd.testing.assert_frame_equal(sampler.fit_resample(X, y)[0], X.iloc[sampler.sample_indices_].reset_index(drop=True))


@pytest.mark.parametrize("stated", [["grid1"], [1], [False, True, False, False], np.array([1])])
def test_smotenc_is_smote_with_stated_categories(stated):
    X, y = imbalanced()
    expected = cirus.SMOTE(metric=cirus.HEOM(categorical=["grid1"]), random_state=0).fit_resample(X, y)[0]
    sampler = cirus.SMOTENC(stated, random_state=0)
    pd.testing.assert_frame_equal(sampler.fit_resample(X, y)[0], expected)
    assert (sampler.continuous_features_.tolist(), sampler.categorical_features_.tolist()) == ([0], [1, 2, 3])
    assert sampler.median_std_[2] == pytest.approx(X["noise0"][y == 2].std(ddof=0))


def test_smoten_takes_numbers_for_levels():
    X, y = imbalanced()
    X_res = cirus.SMOTEN(random_state=0).fit_resample(X, y)[0]
    assert len(X_res.drop_duplicates()) == len(X.drop_duplicates())


@pytest.mark.parametrize("sampler", [cirus.ADASYN, cirus.BorderlineSMOTE])
def test_a_class_without_a_border_still_gets_its_size(sampler):
    X, y = np.append(np.arange(60.0), 1000 + np.arange(20))[:, None], np.repeat([0, 1], [60, 20])
    with pytest.warns(cirus.CirusWarning, match="no row of class 1 is .* as SMOTE does"):
        assert np.bincount(sampler().fit_resample(X, y)[1]).tolist() == [60, 60]


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (cirus.BorderlineSMOTE(kind="borderline-3"), "kind must be one of"),
        (cirus.BorderlineSMOTE(m_neighbors=500), "m_neighbors=500 is more than the 174"),
        (cirus.ADASYN(n_neighbors=20), "class 2 has 15 usable rows, but n_neighbors=20"),
        (cirus.RandomOverSampler(shrinkage={1: 1}), "no value for class 2"),
        (cirus.SMOTENC([True]), "mask of 1 columns, but the table has 4"),
        (cirus.KMeansSMOTE(cluster_balance_threshold=0.99), "the greatest share is 0"),
        (cirus.KMeansSMOTE(density_exponent="high"), "density_exponent must be a number"),
    ],
    ids=repr,
)
def test_bad_options(sampler, message):
    with pytest.raises(ParameterError, match=message):
        sampler.fit(*imbalanced())


def test_kmeans_smote_clusters_every_row_from_a_sample_of_them(monkeypatch):
    monkeypatch.setattr("cirus.over_sampling.kmeanssmote.MOST_ROWS_CLUSTERED", 200)
    X = np.random.default_rng(0).normal(size=(1000, 2)) + 50 * (np.arange(1000) >= 800)[:, None]
    y = (np.arange(1000) >= 850) | (np.arange(1000) < 10)
    sampler = cirus.KMeansSMOTE(kmeans_estimator=2, random_state=0)
    made = sampler.fit_resample(X, y)[0][1000:]
    assert len(sampler.kmeans_estimator_.labels_) == 200
    assert len(made) == 680
    assert made.min() > 40
