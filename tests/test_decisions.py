"""Thresholds, goals and costs, in both classifiers that have them."""

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.errors import ColumnError, LabelError, ParameterError
from cirus.model.decisions import Goal, threshold_for
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics import precision_score, recall_score

ALL = make_classification(16_000, 5, n_informative=3, weights=[0.9], flip_y=0.1, class_sep=0.7, random_state=0)
(X, X_TEST), (Y, Y_TEST) = (np.split(part, [6000]) for part in ALL)
MODELS = {
    "resampled": lambda **options: cirus.ResampledClassifier("logistic", "random", **options),
    "uncalibrated": lambda **options: cirus.ResampledClassifier("logistic", "random", calibrate=False, **options),
    "ensemble": lambda **options: cirus.HardnessEnsembleClassifier(members="network", cv=3, random_state=0, **options),
}
either = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
scored_rows = st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.integers(1, 3)), min_size=1, max_size=25)


@pytest.mark.filterwarnings("ignore::cirus.CirusWarning")
@given(scored_rows, st.sampled_from(["precision", "recall", "flagged"]), st.sampled_from([0.1, 0.5, 0.75, 1]))
def test_a_threshold_is_the_best_of_all_that_meet_the_goal(rows, name, level):
    shares, actual, weights = map(np.array, zip(*rows, (5, True, 1), strict=True))
    met = []
    for flagged in (shares >= cut for cut in np.unique(shares)):
        caught, size = weights[flagged & actual].sum(), weights[flagged].sum()
        enough = flagged.sum() >= min(10, actual.sum())
        if name == "precision" and caught >= level * size and enough:
            met.append(((caught, -size), flagged))
        if name == "recall" and caught >= level * weights[actual].sum() and not flagged.all():
            met.append((-size, flagged))
        if name == "flagged" and size <= level * weights.sum():
            met.append((size, flagged))
    arguments = Goal(name, level), shares / 10, actual, weights
    if met:
        assert np.array_equal(shares / 10 >= threshold_for(*arguments), max(met, key=lambda own: own[0])[1])
    else:
        with pytest.raises(ParameterError, match=r"the (best|least) is"):
            threshold_for(*arguments)


@either
def test_goals_are_met_on_new_rows(make):
    def predicted(goal):
        model = make(decisions=goal).fit(X, Y)
        assert np.array_equal(model.predict(X_TEST), model.predict_proba(X_TEST)[:, 1] >= model.threshold_)
        return model.predict(X_TEST)

    # Each bound is three standard errors, of the training and the test rows together.
    assert predicted({"flagged": 0.05}).mean() == pytest.approx(0.05, abs=0.011)
    assert recall_score(Y_TEST, predicted({"recall": 0.6})) == pytest.approx(0.6, abs=0.065)
    assert precision_score(Y_TEST, predicted({"precision": 0.3})) == pytest.approx(0.3, abs=0.04)


@either
def test_a_goal_that_cannot_be_met_is_an_error_that_gives_the_best(make):
    with pytest.raises(ParameterError, match=r"precision of 0.99 on held-out rows; the best is 0\.\d+, at a recall"):
        make(decisions={"precision": 0.99}).fit(X[:600], np.arange(600) % 7 == 0)


@either
def test_thresholds_and_costs_need_no_new_fit_but_a_goal_does(make):
    model = make(decisions=0.2).fit(X, np.where(Y, "fraud", "honest"))
    fraud = model.predict_proba(X_TEST)[:, 0]
    assert model.threshold_ == 0.2
    assert np.array_equal(model.predict(X_TEST) == "fraud", fraud >= 0.2)
    # A missed fraud costs 9, and a false alarm 1.
    model.set_params(decisions={"costs": [[0, 9], [1, 0]]})
    assert np.array_equal(model.predict(X_TEST) == "fraud", fraud > 0.1)
    with pytest.raises(ParameterError, match="fit again"):
        model.set_params(decisions={"recall": 0.5}).predict(X_TEST)


@either
@pytest.mark.parametrize("positive", [None, 1])
def test_with_many_classes_the_threshold_is_for_one_and_the_rest_go_by_probability(make, positive):
    X, y = make_classification(900, 6, n_informative=4, n_classes=3, weights=[0.6, 0.3], random_state=0)
    model, code = make(decisions=0.15, positive=positive).fit(X, y), positive or 2
    shares = model.predict_proba(X)
    flagged, shares[:, code] = shares[:, code] >= 0.15, 0
    assert np.array_equal(model.predict(X), np.where(flagged, code, shares.argmax(axis=1)))


@either
@pytest.mark.parametrize(
    "decisions", ["best", 1.5, True, {"recall": 0}, {"recall": 80}, {"recall": 0.5, "flagged": 0.1}, {"costs": [1, 2]}]
)
def test_bad_decisions(make, decisions):
    with pytest.raises(ParameterError, match="must be"):
        make(decisions=decisions).fit(X, Y)


@pytest.mark.parametrize("goal", [{"precision": 0.7}, {"flagged": 0.05}], ids=str)
def test_class_weights_do_not_count_in_a_goal(goal):
    X, y = make_classification(12_000, 5, weights=[0.95], flip_y=0, random_state=0)
    model = cirus.ResampledClassifier("logistic", class_weight={1: 20}, decisions=goal).fit(X[:6000], y[:6000])
    flagged = model.predict(X[6000:])
    met = precision_score(y[6000:], flagged) if "precision" in goal else flagged.mean()
    assert met == pytest.approx(*goal.values(), rel=0.2)


@either
def test_a_sample_weight_counts_in_a_goal_as_so_many_rows(make):
    kept = (Y == 1) | (np.arange(6000) % 4 == 0)
    model = make(decisions={"flagged": 0.1}).fit(X[kept], Y[kept], sample_weight=np.where(Y[kept], 1, 4))
    assert model.predict(X_TEST).mean() == pytest.approx(0.1, abs=0.02)


def test_a_recall_that_only_flagging_every_row_can_meet_is_an_error():
    y = (X[:, 0] > 1.5) | (np.arange(6000) % 150 == 0)
    with pytest.raises(
        ParameterError, match=r"only flagging every held-out row gives a recall of 0.99; .* best is 0\.\d"
    ):
        cirus.ResampledClassifier("tree", decisions={"recall": 0.99}).fit(X, y)


@either
def test_the_threshold_and_the_positive_class_follow_their_options(make):
    model = make(decisions=0.1).fit(X[:1500], Y[:1500])
    proba = model.predict_proba(X_TEST)
    assert model.set_params(decisions=0.6).threshold_ == 0.6
    assert np.array_equal(model.predict(X_TEST), proba[:, 1] >= 0.6)
    assert np.array_equal(model.set_params(positive=0).predict(X_TEST) == 0, proba[:, 0] >= 0.6)
    model.threshold_ = 0.9
    assert np.array_equal(model.predict(X_TEST) == 0, proba[:, 0] >= 0.9)
    assert model.set_params(decisions="probable").threshold_ is None
    model.set_params(decisions={"flagged": 0.5}).fit(X[:1500], Y[:1500])
    with pytest.raises(ParameterError, match="for one class"):
        model.set_params(positive=1).predict(X_TEST)


@pytest.mark.parametrize(("name", "level"), [("recall", 0.9), ("precision", 0.6)])
def test_a_goal_with_a_confidence_is_seldom_missed_on_new_rows(name, level):
    random, grid = np.random.default_rng(0), np.linspace(0, 1, 2001)
    # A row's probability is its score cubed, so the true figures for each threshold are sums over a grid.
    caught, flagged = np.cumsum(grid[::-1] ** 3)[::-1], np.arange(2001, 0, -1)
    truth, misses = caught / (caught[0] if name == "recall" else flagged), {None: 0, 0.95: 0}
    for _ in range(300):
        scores = random.random(800)
        actual = random.random(800) < scores**3
        for confidence in misses:
            threshold = threshold_for(Goal(name, level, confidence), scores, actual, np.ones(800))
            misses[confidence] += truth[np.searchsorted(grid, threshold)] < level
    assert 0 < misses[0.95] <= 22
    assert misses[None] > 100


@either
def test_too_few_rare_rows_for_a_confidence_are_an_error_that_says_how_many_are_needed(make):
    rows = np.append(np.flatnonzero(Y)[:24], np.flatnonzero(Y == 0)[:300])
    with pytest.raises(ParameterError, match="needs at least 29 held-out rows of the positive class, and there are 24"):
        make(decisions={"recall": 0.9, "confidence": 0.95}).fit(X[rows], Y[rows])
    with pytest.raises(ParameterError, match="must be a precision or a recall"):
        make(decisions={"flagged": 0.1, "confidence": 0.95}).fit(X, Y)


@either
def test_a_cost_may_be_each_rows_own(make):
    table = pd.DataFrame(X[:1500]).add_prefix("x").assign(amount=np.arange(1500) * 4)
    model = make(decisions={"costs": [[0, 600], ["amount", 0]]}, ignore="amount").fit(table, Y[:1500])
    proba = model.predict_proba(table)
    assert np.array_equal(model.predict(table), proba[:, 1] * table.amount > proba[:, 0] * 600)
    assert model.predict(table.iloc[0].to_dict() | {"amount": 1e9}).tolist() == [1]
    with pytest.raises(ColumnError, match='costs needs a number in column "amount", and row 2 has none'):
        model.predict(table.assign(amount=table.amount.mask(table.index == 2)))


@either
def test_recalibration_follows_a_drift_and_trains_nothing(make):
    model = make(decisions={"flagged": 0.05}).fit(X[:2000], np.where(Y[:2000], "1", "0"))
    rows = np.flatnonzero((Y_TEST == 1) | (np.arange(len(Y_TEST)) % 4 == 0))
    recent, later, before = rows[::2], rows[1::2], model.predict_proba(X_TEST)
    assert model.predict(X_TEST[later]).astype(int).mean() > 0.07
    assert model.recalibrate(X_TEST[recent]) is model
    assert model.predict(X_TEST[recent]).astype(int).mean() == pytest.approx(0.05, abs=0.001)
    assert np.array_equal(model.predict_proba(X_TEST), before)
    with pytest.raises(ParameterError, match="without y"):
        model.set_params(decisions={"recall": 0.7}).recalibrate(X_TEST[recent])
    with pytest.raises(LabelError, match='no recent row is of class "1"'):
        model.recalibrate(X_TEST[:50], np.zeros(50, int))
    after = model.recalibrate(X_TEST[recent], Y_TEST[recent]).predict_proba(X_TEST)[:, 1]
    assert after[later].mean() == pytest.approx(Y_TEST[later].mean(), abs=0.03)
    assert recall_score(Y_TEST[later], model.predict(X_TEST[later]).astype(int)) == pytest.approx(0.7, abs=0.07)
    assert (np.diff(after[np.argsort(before[:, 1])]) >= -1e-12).all()
