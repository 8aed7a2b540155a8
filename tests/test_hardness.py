import tracemalloc

import cirus
import numpy as np
import pytest
from cirus.errors import ParameterError
from cirus.sampling.draws import systematic
from cirus.training.draws import chance_rule
from hypothesis import given
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from tables import imbalanced, random_table

hardnesses = st.lists(st.sampled_from([0, 1e-9, 0.01, 0.3, 0.5, 1, 40]), min_size=2, max_size=30).map(np.sort)


class Fixed:
    """Stands in for a random stream, so that a test can go through every start of a systematic draw."""

    def __init__(self, value):
        self.random_sample = lambda: value


@given(hardnesses, st.data())
def test_the_weighted_sample_estimates_totals_without_bias(hardness, data):
    size = data.draw(st.integers(1, len(hardness) - 1))
    chances = chance_rule(hardness.astype(float), size, 0.05)(hardness)
    assert 0 < chances.min() <= chances.max() <= 1
    assert np.all(np.diff(chances) >= -1e-12)
    # The sample changes only where the start crosses a cumulative chance, so its expectation is a finite sum.
    edges = np.unique([0, *np.cumsum(chances[chances <= 1 - 1e-9]) % 1, 1])
    values, expected = np.column_stack([np.ones(len(chances)), np.arange(len(chances)) ** 2]), 0
    for start, width in zip((edges[:-1] + edges[1:]) / 2, np.diff(edges), strict=True):
        rows = systematic(chances, size, Fixed(start))
        assert len(set(rows)) == size
        expected += width * (values[rows] / chances[rows, None]).sum(axis=0)
    assert expected == pytest.approx(values.sum(axis=0), rel=1e-6)


def test_over_many_seeds_the_weights_add_up_to_each_class():
    X, y = imbalanced()
    scores = np.random.default_rng(0).exponential(size=len(y))
    fits = (cirus.HardnessSampler(scores=scores, random_state=seed).fit(X, y) for seed in range(400))
    totals = np.array([np.bincount(y[fit.sample_indices_], fit.sample_weight_) for fit in fits])
    assert np.all(np.abs(totals.mean(axis=0) - [120, 40, 15]) <= 4 * totals.std(axis=0) / 20)


@pytest.mark.parametrize("n_rows", [600, 3000])
def test_rows_near_the_minority_are_favoured(n_rows):
    x = np.random.default_rng(0).normal(size=n_rows)
    y = x + np.random.default_rng(1).normal(size=n_rows) / 2 > 1.4
    X = random_table(5, n_rows, ["pairs", "levels", "grid"], 0.2).assign(x=x, nothing=np.nan)
    sampler = cirus.HardnessSampler(random_state=0).fit(X, y)
    rows = sampler.sample_indices_
    assert x[rows][~y[rows]].mean() > x[~y].mean() + 0.4
    assert np.array_equal(sampler.sample_weight_, 1 / sampler.inclusion_probability_[rows])
    assert sampler.inclusion_probability_[~y].sum() == pytest.approx(y.sum())


@pytest.mark.filterwarnings("ignore::cirus.CirusWarning")
@pytest.mark.parametrize("counts", [(50, 1), (2, 1), (30,) * 20 + (10,)])
def test_tiny_and_many_classes(counts):
    assert set(np.bincount(cirus.HardnessSampler().fit_resample(*imbalanced(counts), return_weights=True)[1])) == {
        min(counts)
    }


def test_a_users_estimator_never_judges_a_row_that_it_was_trained_on():
    class Memory(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_, self.classes_ = set(X.index), np.unique(y)
            return self

        def predict_proba(self, X):
            assert not self.seen_ & set(X.index)
            return np.column_stack([X.index % 2, 1 - X.index % 2])

    X, y = imbalanced((90, 30))
    hardness = cirus.HardnessSampler(estimator=Memory()).fit(X, y).hardness_
    assert np.array_equal(hardness[y == 0], 1 - X.index[y == 0] % 2)


def test_a_pipeline_that_would_drop_the_weights_gets_an_error():
    X, y = make_classification(600, weights=[0.9], random_state=0)
    with pytest.raises(ParameterError, match=r"return_weights=True.*ResampledClassifier.*cirus\.pipeline"):
        make_pipeline(cirus.HardnessSampler(random_state=0), LogisticRegression()).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": [1, 2]}, "each of the 175 rows"),
        ({"scores": -np.arange(175)}, "row 1 has -1"),
        ({"floor": 0}, "above 0"),
        ({"estimator": object()}, "predict_proba"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ParameterError, match=message):
        cirus.HardnessSampler(**options).fit(*imbalanced())


def test_offsets_are_the_log_of_the_chance_that_a_row_like_it_had():
    X, y = make_classification(4000, 5, weights=[0.9], random_state=0)
    sampler = cirus.HardnessSampler(random_state=0).fit(X, y)
    offsets, logs = sampler.offsets_(X), np.log(sampler.inclusion_probability_[y == 0])
    assert not offsets[:, 1].any()
    # They come from all of the pilot's folds together, where a row's own chance came from one.
    assert np.corrcoef(offsets[y == 0, 0], -logs)[0, 1] > 0.9
    assert offsets[y == 0, 0].mean() == pytest.approx(-logs.mean(), rel=0.05)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
def test_a_sparse_matrix_stays_sparse(kind):
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.05
    telling = y | (random.random(3000) < 0.1)
    noise = sparse.coo_array(
        (np.ones(9000), (np.arange(9000) // 3, random.integers(0, 200_000, 9000))), (3000, 200_000)
    )
    X = kind(sparse.hstack([sparse.csr_array(telling[:, None].astype(float)), noise]))
    cirus.HardnessSampler().fit(X[:300], y[:300])  # Imports take memory too.
    tracemalloc.start()
    kept, labels, _ = cirus.HardnessSampler(random_state=0).fit_resample(X, y, return_weights=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(kept, kind)
    assert peak < 100e6  # Dense, it would take 4.8 GB.
    assert kept[:, [0]].toarray()[~labels].mean() > 0.4
