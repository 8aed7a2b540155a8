"""Dates, crosses and constraints: what the models take from them must hold on later rows."""

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus import HardnessEnsembleClassifier as Ensemble
from cirus.errors import ColumnError, ParameterError
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from test_boosting_libraries import booster
from test_own_estimators import WORDS, X, Y, assert_monotone


def kinds_of(model):
    blend = model._model.scorer
    return {blend.variables[feature.variable].kind for member in blend.members for feature in member.features}


def shocked_days(seed):
    """200 days of 150 rows, each day with its own shock."""
    random, day = np.random.default_rng(seed), np.repeat(np.arange(200), 150)
    table = pd.DataFrame(random.normal(size=(len(day), 3))).add_prefix("x")
    y = random.random(len(day)) < expit(-3.5 + table.x0 + table.x1 / 2 + random.normal(size=200)[day])
    return table.assign(day=pd.Timestamp("2025-03-01") + pd.to_timedelta(day, unit="D")), y


@pytest.mark.parametrize(
    "model",
    [Ensemble(cv=3, random_state=0), cirus.ResampledClassifier("boosting")],
    ids=["ensemble", "boosting"],
)
def test_single_days_are_not_learnt_so_a_budget_holds_on_later_ones(model):
    table, y = shocked_days(0)
    model.set_params(decisions={"flagged": 0.02}).fit(table[:15_000], y[:15_000])
    assert 0.014 < model.predict(table[15_000:]).mean() < 0.028
    assert np.array_equal(model.predict_proba(table[:99]), model.predict_proba(table[:99].assign(day=table.day.max())))


def test_last_springs_bad_week_is_not_learnt():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": pd.to_datetime(random.integers(0, 700, 6000), unit="D"), "x": random.normal(size=6000)}
    )
    y = random.random(6000) < expit(table.x - 3 + 3 * table.day.between("1970-04-10", "1970-04-17"))
    model = cirus.BalancedRandomForestClassifier(9, random_state=0).fit(table, y)
    assert model.feature_importances_[0] == 0
    assert Ensemble(cv=2, random_state=0).fit(table, y).feature_importances_[0] == 0


@pytest.mark.parametrize(
    "effect", [lambda age: age / 20, lambda age: 2.0 * (age < 26) + 1], ids=["rising", "the young"]
)
def test_a_birth_date_predicts_as_the_age_does(effect):
    random = np.random.default_rng(0)
    days, x = random.integers(18 * 365, 80 * 365, 10_000), random.normal(size=10_000)
    y = random.random(10_000) < expit(effect(days / 365) + x - 4.5)

    def auc(column):
        table = pd.DataFrame({"column": column, "x": x})
        model = Ensemble(cv=2, random_state=0).fit(table[:5000], y[:5000])
        return roc_auc_score(y[5000:], model.predict_proba(table[5000:])[:, 1])

    assert auc(pd.Timestamp("2025-01-01") - pd.to_timedelta(days, unit="D")) > auc(days / 365) - 0.01 > 0.7


def test_the_hour_the_season_and_the_time_between_two_dates_are_used():
    random = np.random.default_rng(0)
    start = pd.to_datetime(random.integers(0, 24 * 1500, 6000), unit="h")
    wait = random.integers(0, 24 * 9, 6000)
    y = random.random(6000) < expit(2.0 * (start.hour < 5) + 2 * (start.month == 12) + 2 * (wait > 170) - 3.5)
    table = pd.DataFrame({"ordered": start, "delivered": start + pd.to_timedelta(wait, unit="h")})
    assert kinds_of(Ensemble(cv=2, random_state=0).fit(table, y)) - {"cross"} == {"hour", "month", "difference"}


def cells_of_two(n_rows, is_lasting):
    random = np.random.default_rng(0)
    month, day = np.divmod(np.arange(n_rows) * 336 // n_rows, 28)
    if is_lasting:
        month, day = random.integers(0, 12, n_rows), random.integers(0, 28, n_rows)
    y = random.random(n_rows) < expit(1.5 * random.normal(size=(12, 28))[month, day] - 2.5)
    return pd.DataFrame(
        {"month": month.astype(str), "day": day, "x": random.normal(size=n_rows), "at": range(n_rows)}
    ), y


def test_a_cross_is_found_where_it_matters():
    table, y = cells_of_two(9000, is_lasting=True)
    model = Ensemble(cv=2, random_state=0, order_by="at").fit(table[:6000], y[:6000])
    assert "cross" in kinds_of(model)
    assert roc_auc_score(y[6000:], model.predict_proba(table[6000:].drop(columns="at"))[:, 1]) > 0.73
    assert "cross" not in kinds_of(model.fit(table, np.random.default_rng(0).permutation(y)))


def test_in_time_order_a_cross_must_help_on_later_rows():
    table, y = cells_of_two(6000, is_lasting=False)
    assert "cross" in kinds_of(Ensemble(cv=2, random_state=0, ignore="at").fit(table, y))
    assert "cross" not in kinds_of(Ensemble(cv=2, random_state=0, order_by="at").fit(table, y))


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: Ensemble(cv=3, random_state=0, **options),
        lambda **options: cirus.ResampledClassifier("boosting", **options),
    ],
)
def test_in_time_order_probabilities_are_calibrated_on_later_rows(make):
    table, y = cells_of_two(6000, is_lasting=False)
    later = table[5000:]
    timed, shuffled = (
        make(**options).fit(table[:5000], y[:5000]) for options in ({"order_by": "at"}, {"ignore": "at"})
    )
    with pytest.warns(cirus.CirusWarning, match='"month" has a level that was not fitted'):
        spreads = [model.predict_proba(later)[:, 1].std() for model in (timed, shuffled)]
    assert spreads[0] < spreads[1] / 2


@pytest.mark.parametrize("library", [None, "lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(("y", "code"), [(Y, 1), (WORDS, 0)], ids=["second", "first"])
def test_the_positive_class_never_moves_against_monotone(library, y, code):
    model = Ensemble(library and booster(library), cv=2, random_state=0, monotone={"debt": 1, "income": -1}).fit(X, y)
    assert_monotone(model, X, code)
    assert list(model.blend_) == ["boosting"]


def test_a_flag_may_be_monotone_even_against_the_data():
    table = X.assign(rents=X.home == "rent", home=0)
    model = Ensemble(cv=2, random_state=0, monotone={"rents": -1}).fit(table, Y)
    assert (model.predict_proba(table.assign(rents=True)) <= model.predict_proba(table.assign(rents=False)))[:, 1].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"debt": 2}}, "must map columns to 1 or -1"),
        ({"monotone": {"dept": 1}}, 'did you mean "debt"'),
        ({"monotone": {"home": 1}}, '"home" must be numeric'),
        ({"monotone": {"debt": 1}, "members": "network"}, 'only "boosting" can promise'),
        ({"monotone": {"debt": 1}, "estimator": LogisticRegression()}, "unlike LogisticRegression"),
    ],
)
def test_what_monotone_cannot_promise(options, message):
    with pytest.raises((ParameterError, ColumnError), match=message):
        Ensemble(**options).fit(X, Y)


def test_a_very_wide_table_is_screened_without_a_leak():
    random = np.random.default_rng(0)
    wide = random.normal(size=(400, 600))
    model = Ensemble(cv=3, random_state=0).fit(wide[:150], wide[:150, 7] > 0.5)
    assert max(len({feature.variable for feature in member.features}) for member in model._model.scorer.members) == 100
    assert roc_auc_score(wide[150:, 7] > 0.5, model.predict_proba(wide[150:])[:, 1]) > 0.95
    held_out = model.fit(wide, random.random(400) < 0.3)._held_out
    assert roc_auc_score(held_out.actual, held_out.proba) < 0.62


def test_rows_have_out_of_bag_scores_although_every_tree_saw_their_day():
    table, y = shocked_days(0)
    forest = cirus.BalancedRandomForestClassifier(20, oob_score=True, random_state=0).fit(table[:3000], y[:3000])
    assert forest.oob_decision_function_.sum(axis=1) == pytest.approx(1)
