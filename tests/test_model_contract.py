"""What holds for every estimator: a row's score depends on that row alone, and no score has seen its own label."""

import pickle
from functools import cache

import cirus
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from cirus.errors import ColumnError
from cirus.model.link import Link
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

LEVELS = ["zip", "kids", "member", "channel"]


def own_pipeline():
    columns = (OneHotEncoder(handle_unknown="ignore"), LEVELS), (SimpleImputer(), ["amount", "visits"])
    return make_pipeline(make_column_transformer(*columns), LogisticRegression(max_iter=500))


def resampled(model, sampler=None):
    return cirus.ResampledClassifier(model, sampler, cv=2)


ESTIMATORS = {
    "ensemble": lambda: cirus.HardnessEnsembleClassifier(cv=2, random_state=0),
    "ensemble with LightGBM": lambda: cirus.HardnessEnsembleClassifier(
        LGBMClassifier(n_estimators=9), cv=2, random_state=0
    ),
    "offsets": lambda: resampled("boosting", "hardness"),
    **{
        name: lambda name=name: resampled(name, "smote")
        for name in ("logistic", "forest", "tree", "bayes", "svm", "knn")
    },
    "own pipeline": lambda: resampled(own_pipeline(), "cirus"),
    "LightGBM": lambda: resampled(LGBMClassifier(n_estimators=9, verbose=-1), "hardness"),
    "XGBoost": lambda: resampled(XGBClassifier(n_estimators=9)),
    "CatBoost": lambda: resampled(CatBoostClassifier(9, verbose=False, allow_writing_files=False)),
    "balanced forest": lambda: cirus.BalancedRandomForestClassifier(9, random_state=0),
    "bagging": lambda: cirus.BalancedBaggingClassifier(LogisticRegression(), 3, random_state=0),
    "EasyEnsemble": lambda: cirus.EasyEnsembleClassifier(2, random_state=0),
    "RUSBoost": lambda: cirus.RUSBoostClassifier(n_estimators=9, random_state=0),
    "neighbours": cirus.KNeighborsClassifier,
    "CNAC": cirus.CNAC,
    "as a step": lambda: cirus.make_pipeline(cirus.SMOTE(random_state=0), resampled("logistic")),
}
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "customer_id": np.arange(n_rows) + 10_000 * seed,
            "zip": random.choice(["02134", "60601", "94110"], n_rows),
            "amount": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows).round(3)),
            "kids": random.choice(["1", "2", "3", "4+"], n_rows),
            "member": random.random(n_rows) < 0.5,
            "visits": random.integers(0, 9, n_rows),
            "channel": random.choice(["Phone", "Web", None], n_rows),
            "born": pd.to_datetime(random.integers(0, 9000, n_rows), unit="D"),
        }
    )
    risk = (X.zip == "60601") + 1.0 * (X.kids == "2") + X.member + (X.channel == "Phone") + X.amount.fillna(0)
    return X, np.where(risk + random.normal(size=n_rows) > 3, "fraud", "ok")


@cache
def fitted(name):
    """A model, later rows in which no zip starts with 0 and no one has four children, and their probabilities."""
    model, later = ESTIMATORS[name]().fit(*customers(600, 0)), customers(120, 1)[0]
    plain = (later.zip != "02134") & (later.kids != "4+")
    proba = model.predict_proba(later)[plain]
    assert np.ptp(proba[:, 0]) > 0.01
    return model, later[plain].reset_index(drop=True), proba


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


@every_estimator
def test_a_row_scores_the_same_alone_in_any_batch_and_in_any_order(name):
    model, X, proba = fitted(name)
    assert_same(model.predict_proba(X[::-1][X.columns[::-1]].assign(other=1))[::-1], proba)
    records = X.astype(object).where(X.notna(), None).to_dict("records")
    assert_same(model.predict_proba(records), proba)
    for row in range(6):
        for alone in (X.iloc[[row]], X.iloc[row], records[row], records[row : row + 1]):
            assert_same(model.predict_proba(alone), proba[[row]])
    assert model.predict(records[0]).tolist() == model.predict(X)[:1].tolist()


@every_estimator
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, cirus.read_table], ids=["pandas", "polars", "cirus"])
def test_a_row_scores_the_same_after_a_trip_through_a_file(name, read, tmp_path):
    model, X, proba = fitted(name)
    X.assign(channel=X.channel.str.lower()).to_csv(tmp_path / "later.csv", index=False)
    assert_same(model.predict_proba(read(tmp_path / "later.csv")), proba)


@every_estimator
def test_an_empty_table_has_no_scores(name):
    model, X, _ = fitted(name)
    for empty in (X[:0], pl.from_pandas(X[:0]), []):
        assert (model.predict_proba(empty).shape, model.predict(empty).shape) == ((0, 2), (0,))


@every_estimator
def test_a_pickle_scores_the_same(name):
    model, X, proba = fitted(name)
    assert_same(pickle.loads(pickle.dumps(model)).predict_proba(X), proba)


@every_estimator
def test_what_cannot_be_matched_is_an_error(name):
    model, X, _ = fitted(name)
    with pytest.raises(ColumnError, match=r'"born" held times without a zone .* now holds times with a zone'):
        model.predict(X.assign(born=X.born.dt.tz_localize("Asia/Tokyo")))
    with pytest.raises(ColumnError, match="\"visits\" must be numeric, but has 'many' in row 3"):
        model.predict(X.assign(visits=X.visits.astype(str).mask(X.index == 3, "many")))
    with pytest.raises(ColumnError, match=r'"born" must hold times .* .soon. in row 0'):
        model.predict(X.assign(born="soon"))
    with pytest.raises(ColumnError, match='"amount", which is not in the table'):
        model.predict(X.drop(columns="amount"))


@every_estimator
def test_a_batch_that_is_unlike_the_training_rows_gets_one_warning(name):
    model, X, _ = fitted(name)
    with pytest.warns(cirus.CirusWarning) as caught:
        model.predict(X.assign(channel="Fax", visits=np.nan))
    assert len(caught) == 1
    assert caught[0].message.args[0].startswith('column "visits" has no usable value in 100% of the rows, against 0%')
    assert 'column "channel" has a level that was not fitted' in str(caught[0].message)
    assert '"Fax" in row 0' in str(caught[0].message)
    model.predict(X.assign(channel=X.channel.mask(X.index == 0, "Fax")))


def noise(kind):
    """Random labels, and a table that could give them away."""
    random, n_rows = np.random.default_rng(3), 1800
    X = pd.DataFrame({f"text{j}": random.integers(0, 200 if j else 13, n_rows).astype(str) for j in range(5)})
    X, y, weights = X.assign(x=random.normal(size=n_rows)), random.random(n_rows) < 0.25, None
    rows = np.arange(n_rows) // 3
    if kind == "weights":
        weights = np.where(y, 3.0, 1.0)
    elif kind == "copies":
        X, y = X.iloc[rows].reset_index(drop=True), y[rows]
    elif kind == "identifier":
        X, y = X.assign(row_id=np.argsort(np.argsort(y, kind="stable"))), y
    elif kind == "patients":
        X, y = X.assign(patient_id=rows, height=X.x.to_numpy()[rows]), y[rows]
    return X, y, weights


every_trap = pytest.mark.parametrize("kind", ["levels", "weights", "copies", "identifier", "patients"])
# Three standard errors of the AUC of 600 independent rows.
CHANCE = pytest.approx(0.5, abs=0.08)


@every_trap
@pytest.mark.parametrize("name", ["ensemble", "offsets", "forest", "knn", "LightGBM"])
def test_out_of_fold_scores_of_random_labels_are_at_chance(name, kind, monkeypatch):
    (X, y, weights), fit, scored = noise(kind), Link.fit, []
    monkeypatch.setattr(Link, "fit", lambda *arguments: scored.append(arguments) or fit(*arguments))
    ESTIMATORS[name]().fit(X, y, **{} if weights is None or name == "knn" else {"sample_weight": weights})
    logits, codes, *_ = scored[0]
    assert [roc_auc_score(codes, scores[:, 1] - scores[:, 0]) for scores in logits] == [CHANCE] * len(logits)


@every_trap
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
@pytest.mark.parametrize("ensemble", [cirus.BalancedRandomForestClassifier, cirus.BalancedBaggingClassifier])
def test_out_of_bag_scores_of_random_labels_are_at_chance(ensemble, kind):
    X, y, weights = noise(kind)
    takes_weights = weights is not None and ensemble is cirus.BalancedRandomForestClassifier
    model = ensemble(n_estimators=60, oob_score=True, random_state=0).fit(X, y, *[weights] * takes_weights)
    scored = model.oob_decision_function_.any(axis=1)
    assert scored.mean() > 0.9
    assert roc_auc_score(y[scored], model.oob_decision_function_[scored, 1]) == CHANCE


@every_trap
def test_a_pilot_cannot_tell_random_labels_apart(kind):
    X, y, _ = noise(kind)
    sizes = {False: 300, True: 300}
    hardness = cirus.HardnessSampler(sampling_strategy=sizes, random_state=0).fit(X, y).hardness_
    assert roc_auc_score(y, np.where(y, 1 - hardness, hardness)) == CHANCE
