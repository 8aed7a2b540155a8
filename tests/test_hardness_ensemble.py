import pickle
import threading

import cirus
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cirus import HardnessEnsembleClassifier as Ensemble
from cirus.errors import ParameterError, TooLargeError
from cirus.features.pairs import Pair, find_pairs
from cirus.features.residuals import Residuals
from cirus.model.link import Link
from cirus.training import blending
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

RANDOM = "Repeating a row changes the folds, while weighting it does not."
WAIVED = {f"check_sample_weight_equivalence_on_{kind}_data": RANDOM for kind in ("dense", "sparse")}


def sales(n_rows, seed=0, base=-4.5):
    """A raw table, its labels, and the probabilities that they were drawn with."""
    random = np.random.default_rng(seed)
    amount, shop, days = random.normal(size=n_rows), random.integers(0, 100, n_rows), random.integers(0, 2000, n_rows)
    dates = pd.to_datetime(days, unit="D")
    truth = expit(base + amount + 2 * (shop % 10 == 0) + 2 * (dates.day_of_week == 6))
    table = pd.DataFrame(
        {
            "order_id": np.arange(n_rows),
            "amount": np.where(random.random(n_rows) < 0.05, np.nan, np.exp(amount)),
            "shop": [f"shop {own}" for own in shop],
            "day": dates,
            "noise": random.normal(size=n_rows),
            "nothing": np.nan,
        }
    )
    return table, np.where(random.random(n_rows) < truth, "fraud", "honest"), np.asarray(truth)


@pytest.fixture(scope="module")
def fitted():
    return Ensemble(random_state=0).fit(*sales(15_000)[:2])


@parametrize_with_checks([Ensemble(cv=2)], expected_failed_checks=lambda _: WAIVED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_comes_close_to_the_true_probabilities_of_a_raw_table(fitted):
    X, y, truth = sales(15_000, seed=1)
    shares = fitted.predict_proba(X)[:, 0]
    assert roc_auc_score(y == "fraud", shares) > roc_auc_score(y == "fraud", truth) - 0.02
    for rows in np.array_split(np.argsort(shares), [10_000, 14_000]):
        assert shares[rows].mean() == pytest.approx(truth[rows].mean(), rel=0.2)
    assert sum(fitted.blend_.values()) == pytest.approx(1)


def test_importances_belong_to_the_tables_own_columns(fitted):
    importances = dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True))
    assert importances["order_id"] == importances["nothing"] == 0
    assert min(importances[name] for name in ("amount", "shop", "day")) > 0.1 > importances["noise"]
    assert sum(importances.values()) == pytest.approx(1)


def test_new_rows_may_have_unseen_levels_gaps_and_extremes_in_any_column_order(fitted):
    X = sales(4, seed=2)[0].assign(shop=["new", None, "shop 0", "shop 1"], amount=[1e300, np.nan, -5, 1], day=pd.NaT)
    with pytest.warns(cirus.CirusWarning, match='"day" has no usable value'):
        shares = pickle.loads(pickle.dumps(fitted)).predict_proba(X[X.columns[::-1]])
    assert ((shares > 0) & (shares < 1)).all()
    assert shares == pytest.approx(np.vstack([fitted.predict_proba(X.iloc[[row]]) for row in range(4)]), rel=1e-4)


def test_the_result_depends_on_neither_threads_nor_the_type_of_table(monkeypatch):
    monkeypatch.setattr(blending, "CELLS_FOR_A_THREAD", 100)
    threads, learn = set(), blending.learn
    monkeypatch.setattr(blending, "learn", lambda *given: threads.add(threading.get_ident()) or learn(*given))
    X, y, _ = sales(1500, base=-2)
    first = Ensemble(cv=2, random_state=0, n_jobs=1).fit(X, y).predict_proba(X)
    assert threads == {threading.get_ident()}
    for table in (pl.from_pandas(X), pa.table(X.astype({"shop": "category"}))):
        threads.clear()
        assert np.allclose(
            Ensemble(cv=2, random_state=0, n_jobs=3).fit(table, y).predict_proba(table), first, rtol=1e-6
        )
        assert len(threads) == 2


def test_a_levels_count_does_not_tell_a_rows_weight():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 13, (6000, 8)).astype(str)).assign(x=random.normal(size=6000))
    y = X.x + 1.5 * random.normal(size=6000) > 2.5
    weights = np.where(y, 1 / y.mean(), 1 / (1 - y.mean()))[:3000]
    model = Ensemble(members="boosting", random_state=0)
    plain, weighted = (
        roc_auc_score(y[3000:], model.fit(X[:3000], y[:3000], given).predict_proba(X[3000:])[:, 1])
        for given in (None, weights)
    )
    assert weighted > plain - 0.02


def test_weights_set_the_rates_and_a_row_of_weight_zero_has_no_say():
    X, y, _ = sales(1500, base=-2)
    X, weights = X[["amount"]], np.where(y == "fraud", 4.0, 1.0)
    weights[:300] = 0
    model = Ensemble(cv=2, random_state=0).fit(X, y, sample_weight=weights)
    shares = model.predict_proba(X)[:, 0]
    assert np.average(shares, weights=weights) == pytest.approx(np.average(y == "fraud", weights=weights), rel=0.05)
    X.loc[:299, "amount"] = 7
    assert np.array_equal(model.fit(X, y, sample_weight=weights).predict_proba(X)[300:, 0], shares[300:])


def test_with_groups_it_does_not_trust_what_holds_only_within_a_group():
    def patients(seed):
        random = np.random.default_rng(seed)
        return np.repeat(random.normal(size=(150, 3)), 6, axis=0) + random.normal(0, 0.01, (900, 3)), np.repeat(
            random.random(150) < 0.2, 6
        )

    (X, y), new = patients(0), patients(1)[0]
    model = Ensemble(members=["forest"], cv=3, random_state=0)
    misled = model.fit(X, y).predict_proba(new)[:, 1].std()
    assert model.fit(X, y, groups=np.arange(900) // 6).predict_proba(new)[:, 1].std() < misled / 2


def test_in_time_order_the_last_rows_are_learned_from_too():
    x = np.random.default_rng(0).normal(size=900)
    X = pd.DataFrame({"x": x, "shop": ["old"] * 800 + ["new"] * 100})
    model = Ensemble(cv=TimeSeriesSplit(2), random_state=0).fit(X, (x > 1) | (X["shop"] == "new"))
    old, new = model.predict_proba(pd.DataFrame({"x": -1, "shop": ["old", "new"]}))[:, 1]
    assert new > 0.5 > old


@pytest.mark.parametrize("n_classes", [4, 60])
def test_many_classes_of_which_one_has_a_single_row(n_classes):
    random = np.random.default_rng(0)
    y = np.append(random.integers(1, n_classes, 900), 0)
    X = pd.DataFrame({"x": y // 3 + random.normal(0, 0.1, 901), "kind": np.array(list("abc"))[y % 3]})
    model = Ensemble(cv=2, random_state=0).fit(X[200:], y[200:])
    assert model.score(X[:200], y[:200]) > 0.95
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("text", ["same", [f"note {row}" for row in range(100)]], ids=["constant", "unique"])
def test_a_table_with_nothing_to_learn_gives_the_class_rates(text):
    X, y = pd.DataFrame({"a": [1.0] * 100, "b": text}), np.arange(100) < 20
    assert Ensemble(random_state=0).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(0.2, abs=0.02)


def test_a_wide_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(TooLargeError, match="at most 2,000 columns, not 300,000"):
        Ensemble().fit(sparse.eye_array(3000, 300_000, format="csr"), np.arange(3000) < 200)


def test_a_given_estimator_gets_the_weights_that_undo_the_draw():
    class Spy(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            seen.append((len(y), np.bincount(y, sample_weight)))
            return super().fit(X, y, sample_weight)

    (X, y), seen = make_classification(20_000, 4, weights=[0.98], random_state=0), []
    Ensemble(Spy(), members="boosting", cv=2, random_state=0).fit(X, y)
    assert len(seen) == 2
    for n_rows, totals in seen:
        assert n_rows < 3000
        assert totals == pytest.approx(np.bincount(y) / 2, rel=0.15)


def test_a_ratio_is_found_where_it_matters_and_nothing_where_it_does_not():
    random = np.random.RandomState(0)
    numbers, rate, weights = np.exp(random.normal(size=(3000, 6))), np.full(3000, 0.1), np.ones(3000)

    def pairs(actual):
        return find_pairs(numbers, dict.fromkeys(range(6), 0), Residuals.of(actual, rate, weights), random)

    assert pairs(numbers[:, 1] > 6 * numbers[:, 4])[0] == Pair(1, 4, "ratio")
    assert not pairs(random.random_sample(3000) < 0.1)


def test_a_blend_finds_the_slopes_and_offsets_that_the_classes_were_drawn_with():
    random = np.random.default_rng(0)
    logits = list(random.normal(size=(3, 40_000, 3)))
    shares = softmax(1.5 * logits[0] + 0.5 * logits[1] + [0, -1, -2], axis=1)
    codes = (random.random((40_000, 1)) > shares.cumsum(axis=1)).sum(axis=1)
    blend = Link.fit(logits, codes, np.ones(40_000))
    assert blend.slopes == pytest.approx([1.5, 0.5, 0], abs=0.05)
    assert blend.offsets - blend.offsets[0] == pytest.approx([0, -1, -2], abs=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": KNeighborsClassifier()}, "sample_weight"),
        ({"members": ["trees"]}, "some of boosting"),
        ({"members": ["forest"], "estimator": LogisticRegression()}, "must include"),
        ({"cv": 1}, "at least 2"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ParameterError, match=message):
        Ensemble(**options).fit(*sales(300, base=-2)[:2])
