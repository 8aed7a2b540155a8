import pickle
import subprocess
import sys

import cirus
import numpy as np
import pandas as pd
import pytest
import sklearn
from cirus import ResampledClassifier
from cirus.errors import ParameterError
from cirus.model.link import Link
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import PENGUINS, T_LABELS, T
from test_contract import CLASSES

ALL = make_classification(9000, 6, n_informative=4, weights=[0.9], random_state=0)
(X, X_TEST), (Y, Y_TEST) = (np.split(part, [3000]) for part in ALL)
RANDOM = "Repeating a row changes the draw, while weighting it does not."
WAIVED = {f"check_sample_weight_equivalence_on_{kind}_data": RANDOM for kind in ("dense", "sparse")}


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, tags=None, note=None):
        self.rows_, self.weights_, self.tags_, self.note_, self.classes_ = X, sample_weight, tags, note, np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


@pytest.mark.filterwarnings("ignore::cirus.CirusWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [ResampledClassifier(LogisticRegression(), cirus.CIRUS(random_state=0))], expected_failed_checks=lambda _: WAIVED
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "sampler", [*(kind(random_state=0) for kind in CLASSES.values()), RandomUnderSampler(random_state=0)], ids=repr
)
def test_probabilities_are_on_the_original_rates(sampler):
    shares = ResampledClassifier(LogisticRegression(), sampler).fit(X, Y).predict_proba(X_TEST)
    assert shares[:, 1].mean() == pytest.approx(Y_TEST.mean(), rel=0.1)


def test_many_classes_and_a_model_without_probabilities():
    X, y = make_classification(3000, 8, n_informative=5, n_classes=3, weights=[0.8, 0.15], random_state=0)
    model = ResampledClassifier(LinearSVC(), cirus.CIRUS(random_state=0)).fit(X, np.array(list("abc"))[y])
    assert model.predict_proba(X).mean(axis=0) == pytest.approx(np.bincount(y) / 3000, rel=0.1)


def test_without_calibration_probabilities_are_the_models_own():
    model = ResampledClassifier(LogisticRegression(), cirus.CIRUS(random_state=0), calibrate=False).fit(X, Y)
    assert np.array_equal(model.predict_proba(X_TEST), model.estimator_.predict_proba(X_TEST))
    assert model.predict_proba(X_TEST)[:, 1].mean() > 2 * Y_TEST.mean()


def test_balanced_decisions():
    model = ResampledClassifier(LogisticRegression(), cirus.CIRUS(random_state=0)).fit(X, Y)
    shares = model.predict_proba(X_TEST)[:, 1]
    assert np.array_equal(model.predict(X_TEST), shares > 0.5)
    assert np.array_equal(model.set_params(decisions="balanced").predict(X_TEST), shares > Y.mean())


def test_arguments_follow_their_rows():
    model = ResampledClassifier(Spy(), cirus.TomekLinks(), calibrate=False)
    spy = model.fit(T, T_LABELS, sample_weight=[10, 20, 30, 40, 50], tags=list("vwxyz"), note="whole").estimator_
    assert (spy.weights_.tolist(), spy.tags_, spy.note_) == ([20, 30, 40, 50], list("wxyz"), "whole")


def test_a_samplers_weights_multiply_the_users_and_reach_the_end_of_a_pipeline():
    sampler = cirus.HardnessSampler(scores=np.abs(X[:, 0]), random_state=0)
    model = ResampledClassifier(make_pipeline(StandardScaler(), Spy()), sampler).fit(
        X, Y, sample_weight=np.full(3000, 2)
    )
    assert np.array_equal(model.estimator_[-1].weights_, 2 * model.sampler_.sample_weight_)
    with pytest.raises(ParameterError, match="does not take sample_weight"):
        ResampledClassifier(cirus.CNAC(), sampler).fit(X, Y)


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = ResampledClassifier(Spy().set_fit_request(tags="origin", sample_weight=True), cirus.CIRUS())
        params = {"origin": X[:, 0], "sample_weight": np.abs(X[:, 1]), "groups": np.arange(3000) % 50}
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        spy = cross_validate(model, X, Y, cv=2, params=params, return_estimator=True, error_score="raise")["estimator"][
            0
        ].estimator_
    assert np.array_equal(spy.tags_, spy.rows_[:, 0])
    assert np.array_equal(spy.weights_, np.abs(spy.rows_[:, 1]))


def test_calibration_sees_only_rows_and_groups_that_the_fold_left_out(monkeypatch):
    fit, judged = Link.fit, []
    monkeypatch.setattr(Link, "fit", lambda logits, *rest: judged.extend(logits) or fit(logits, *rest))

    class Witness(Spy):
        def predict_proba(self, X):
            seen = np.isin(X[:, 0], self.rows_[:, 0])
            return np.column_stack([seen, ~seen])

    groups = np.arange(3000) % 40
    model = ResampledClassifier(Witness(), cirus.CIRUS(sampling_strategy={0: int(np.sum(Y == 0)) - 1}))
    model.fit(np.column_stack([groups, np.arange(3000)]), Y, groups=groups)
    assert judged[0].argmax(axis=1).tolist() == [1] * 3000


def test_a_class_too_small_to_fold_falls_back_on_the_class_rates():
    with pytest.warns(cirus.CirusWarning, match="class 1 has 1 rows, too few for 3 folds"):
        model = ResampledClassifier(Spy(), cirus.CIRUS()).fit(T, T_LABELS)
    assert model.predict_proba(T)[0] == pytest.approx([0.8, 0.2])


def test_imbalanced_learn_is_not_needed():
    code = """
import sys; sys.modules["imblearn"] = None
import cirus
cirus.ResampledClassifier(cirus.CNAC(), cirus.CIRUS()).fit([[i] for i in range(30)], [0] * 20 + [1] * 10)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("sampler", [None, "passthrough", "cirus", ["tomek", "hardness"]], ids=str)
def test_a_model_and_a_sampler_by_name_take_a_raw_table(sampler):
    table = pd.read_csv(PENGUINS)
    y = table.pop("species")
    model = ResampledClassifier("logistic", sampler).fit(table, y)
    assert model.score(table, y) > 0.97
    assert (model.sampler_ is None) == (sampler in (None, "passthrough"))
    assert np.array_equal(model.predict_proba(table), sklearn.clone(model).fit(table, y).predict_proba(table))


def test_ignored_columns_reach_neither_the_sampler_nor_the_model():
    table = pd.DataFrame({"leak": Y, "a": X[:, 0], "b": X[:, 1]})
    model = ResampledClassifier(Spy(), cirus.CIRUS(metric=cirus.HEOM(ignore=[2])), ignore="leak").fit(table, Y)
    assert list(model.estimator_.rows_) == ["a", "b"]
    assert dict(model.sampler_.schema_) == {"a": "numeric", "b": "ignored"}
    model = ResampledClassifier(LogisticRegression(), ignore="leak").fit(table, Y)
    assert np.array_equal(model.predict_proba(table), model.predict_proba(table[["a", "b"]]))


def test_class_weights_make_the_classes_count_equally():
    spy = ResampledClassifier(Spy(), class_weight="balanced", calibrate=False).fit(X, Y).estimator_
    assert np.bincount(Y, spy.weights_) == pytest.approx([1500, 1500])


def test_a_booster_gets_offsets_which_give_true_rates_without_calibration():
    booster, sampler = HistGradientBoostingClassifier(max_iter=30), cirus.HardnessSampler(random_state=0)
    model = ResampledClassifier(booster, sampler, calibrate=False).fit(X, Y)
    shares, alone = model.predict_proba(X_TEST)[:, 1], model.estimator_.predict_proba(X_TEST)[:, 1]
    assert model.correction_ == "offsets"
    assert shares.mean() == pytest.approx(Y_TEST.mean(), rel=0.15)
    assert average_precision_score(Y_TEST, shares) > average_precision_score(Y_TEST, alone)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X_TEST)[:, 1], shares)
    assert model.set_params(correction="weights").fit(X, Y).correction_ == "weights"
    assert model.set_params(correction="auto", sampler__scores=np.abs(X[:, 0])).fit(X, Y).correction_ == "weights"
    with pytest.raises(ParameterError, match="its own pilot"):
        model.set_params(correction="offsets").fit(X, Y)


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (
            make_pipeline(make_column_transformer(("passthrough", [1, 2])), HistGradientBoostingClassifier(max_iter=3)),
            None,
        ),
        ("boosting", cirus.HEOM(ignore=[0])),
        (HistGradientBoostingClassifier(max_iter=3, monotonic_cst=[1, 0, 0]), None),
    ],
    ids=["pipeline", "roles", "constraint"],
)
def test_the_pilot_never_brings_in_what_a_model_was_kept_from(model, metric):
    table = np.column_stack([1 - Y, X[:, :2]])  # The first column gives the answer away.
    fitted = ResampledClassifier(model, cirus.HardnessSampler(random_state=0), calibrate=False, metric=metric).fit(
        table, Y
    )
    assert np.array_equal(fitted.predict_proba(table), fitted.predict_proba(table * [0, 1, 1]))


@pytest.mark.parametrize("kind", [VotingClassifier, StackingClassifier])
def test_weights_reach_the_members_of_a_vote_or_a_stack(kind):
    sampler = cirus.HardnessSampler(scores=np.abs(X[:, 0]), random_state=0)
    members = [("spy", Spy()), ("tree", DecisionTreeClassifier())]
    model = ResampledClassifier(kind(members), sampler, calibrate=False).fit(X, Y)
    assert np.array_equal(model.estimator_.estimators_[0].weights_, model.sampler_.sample_weight_)


def test_an_svc_that_scores_pairs_of_classes():
    X, y = make_classification(400, 6, n_informative=4, n_classes=3, class_sep=3, random_state=0)
    one, other = (ResampledClassifier(SVC(decision_function_shape=shape)).fit(X, y) for shape in ("ovo", "ovr"))
    assert np.array_equal(one.predict_proba(X), other.predict_proba(X))
    assert one.score(X, y) > 0.95


def test_a_numpy_integer_gives_stratified_folds_by_group():
    groups = np.arange(3000) % 40
    one, other = (ResampledClassifier(LogisticRegression(), cv=cv).fit(X, Y, groups=groups) for cv in (3, np.int64(3)))
    assert np.array_equal(one.predict_proba(X), other.predict_proba(X))


def test_a_pickle_does_not_grow_with_the_rows():
    def size(n_rows):
        model = ResampledClassifier(LogisticRegression(), cirus.HardnessSampler(random_state=0), calibrate=False)
        return len(pickle.dumps(model.fit(ALL[0][:n_rows], ALL[1][:n_rows])))

    assert size(9000) <= size(1000) + 10 < 5000
