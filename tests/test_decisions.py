"""Thresholds, goals and costs, in both classifiers that have them."""

import cirus
import numpy as np
import pytest
from cirus.errors import ParameterError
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
