"""The ensembles that have imbalanced-learn's names."""

import cirus
import numpy as np
import pandas as pd
import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import PENGUINS, imbalanced

ENSEMBLES = [
    cirus.BalancedBaggingClassifier(n_estimators=5, random_state=0),
    cirus.BalancedRandomForestClassifier(n_estimators=10, random_state=0),
    cirus.EasyEnsembleClassifier(n_estimators=2, random_state=0),
    cirus.RUSBoostClassifier(n_estimators=20, learning_rate=0.5, random_state=0),
]
every_ensemble = pytest.mark.parametrize("ensemble", ENSEMBLES, ids=lambda own: type(own).__name__)
# A row of weight 2 is drawn no more often than one of weight 1, unlike two copies of it.
UNMET = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"], "it samples"
)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ENSEMBLES, expected_failed_checks=lambda _: UNMET)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_ensemble
def test_imbalanced_learns_checks(ensemble):
    for estimator, check in estimator_checks_generator(ensemble):
        check(estimator)


@every_ensemble
def test_a_raw_table_of_any_kind_is_learnt(ensemble, convert):
    X = pd.read_csv(PENGUINS).sample(frac=1, random_state=0)
    y = X.pop("species").to_numpy()
    predicted = clone(ensemble).fit(convert(X[:200]), y[:200]).predict(convert(X[200:]))
    assert balanced_accuracy_score(y[200:], predicted) > 0.85
    assert predicted.tolist() == clone(ensemble).fit(X[:200], y[:200]).predict(X[200:]).tolist()


@every_ensemble
def test_each_member_has_the_stated_class_sizes_and_takes_unseen_levels(ensemble):
    X, y = imbalanced()
    X["noise0"] += 3 * y
    names = np.array(["c", "b", "a"])[y]
    model = clone(ensemble).set_params(sampling_strategy={"c": 20, "b": 17}).fit(X, names)
    samplers = model.samplers_ if hasattr(model, "samplers_") else [member[0] for member in model]
    assert {tuple(own.sampling_strategy_.items()) for own in samplers} == {((1, 17), (2, 20))}
    with pytest.warns(cirus.CirusWarning, match="not fitted"):
        assert model.predict_proba(X.assign(levels2="new")[X.columns[::-1]]).shape == (175, 3)


def test_the_forest_scores_each_row_by_the_trees_that_did_not_see_it():
    X, y = np.random.default_rng(0).normal(size=(175, 3)), imbalanced()[1]
    forest = cirus.BalancedRandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    assert all(np.bincount(y[rows]).tolist() == [15] * 3 for rows in forest.estimators_samples_)
    unseen = np.array([~np.isin(np.arange(175), rows) for rows in forest.estimators_samples_])[..., None]
    votes = np.array([tree.predict_proba(X) for tree in forest])
    assert forest.oob_decision_function_ == pytest.approx((votes * unseen).sum(axis=0) / unseen.sum(axis=0))


def test_importances_are_of_the_tables_own_columns():
    X, y = imbalanced()
    X = X.assign(user_id=range(175), clue=np.array(list("xyz"))[y])
    importances = cirus.BalancedRandomForestClassifier(20, random_state=0).fit(X, y).feature_importances_
    assert (importances.argmax(), importances[4]) == (5, 0)


@pytest.mark.parametrize("sampler", [None, cirus.SMOTE(k_neighbors=2), ["ros", "tomek"]], ids=str)
def test_bagging_takes_any_model_and_sampler_on_a_raw_table(sampler):
    X = pd.read_csv(PENGUINS)
    y = X.pop("species")
    assert cirus.BalancedBaggingClassifier(LogisticRegression(), 3, sampler=sampler).fit(X, y).score(X, y) > 0.95


@every_ensemble
def test_flags_are_learnt_as_their_zeros_and_ones_are(ensemble):
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.random((1500, 6)) < 0.3).add_prefix("bought")
    y = flags.bought0 & flags.bought1 | (rng.random(1500) < 0.05)
    as_flags, as_numbers = (clone(ensemble).fit(X, y).predict_proba(X) for X in (flags, flags.astype(int)))
    assert (as_flags == as_numbers).all()
