"""LightGBM, XGBoost and CatBoost, wherever a model is taken."""

import pickle
from importlib import import_module

import cirus
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.normal(size=500), "shop": RANDOM.choice(list("abc"), 500)})
RARE = (TABLE["x"] + (TABLE["shop"] == "a") > 1.4).to_numpy()
WORDS = np.where(RARE, "yes", "no")


def booster(library, **options):
    module = import_module(library)
    if library == "catboost":
        return module.CatBoostClassifier(20, 0.3, verbose=False, allow_writing_files=False, thread_count=1, **options)
    if library == "xgboost":
        return module.XGBClassifier(n_estimators=20, n_jobs=1, **options)
    return module.LGBMClassifier(n_estimators=20, min_child_samples=5, verbose=-1, n_jobs=1, **options)


every_library = pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])


@every_library
@pytest.mark.parametrize("y", [WORDS, RARE + 1], ids=["text", "1 and 2"])
def test_the_callers_labels_come_back(library, y):
    X, model = TABLE.assign(shop=(TABLE["shop"] == "a") * 1), booster(library)
    fitted = cirus.ResampledClassifier(model, cirus.HardnessSampler(estimator=model, random_state=0)).fit(X, y)
    assert np.mean(pickle.loads(pickle.dumps(fitted)).predict(X) == y) > 0.93
    assert set(fitted.estimator_.predict(X)) == set(y)
    comparison = cirus.compare(X.assign(y=y), "y", ["hardness"], model, 2, repeats=1)
    assert not comparison.failures
    assert comparison.results["auc"].to_numpy().min() > 0.9


def test_xgboost_inside_a_pipeline():
    model = cirus.ResampledClassifier(make_pipeline(StandardScaler(), booster("xgboost")), "hardness")
    assert model.fit(TABLE[["x"]], WORDS).score(TABLE[["x"]], WORDS) > 0.8


@every_library
def test_as_the_ensembles_estimator_on_a_raw_table(library):
    X = TABLE.mask(np.random.default_rng(1).random(TABLE.shape) < 0.02)
    options = {"cat_features": ["shop"]} if library == "catboost" else {}
    model = cirus.HardnessEnsembleClassifier(booster(library, **options), members="boosting", cv=2, random_state=0)
    assert clone(model).fit(X, WORDS).score(X, WORDS) > 0.93


def test_catboost_with_cat_features():
    model = cirus.ResampledClassifier(booster("catboost", cat_features=["shop"]), "cirus")
    assert clone(model).fit(TABLE, WORDS).score(TABLE, WORDS) > 0.93


@pytest.mark.parametrize(
    ("library", "options"),
    [("lightgbm", {}), ("xgboost", {}), ("catboost", {}), ("catboost", {"cat_features": ["shop"]})],
)
def test_compare_on_a_file_with_text_and_gaps(library, options, tmp_path):
    TABLE.mask(np.random.default_rng(1).random(TABLE.shape) < 0.02).assign(y=WORDS).to_csv(
        tmp_path / "t.csv", index=False
    )
    comparison = cirus.compare(tmp_path / "t.csv", "y", [], booster(library, **options), 2, repeats=1)
    assert not comparison.failures
    assert comparison.results["auc"].to_numpy().min() > 0.9
    assert comparison.best_estimator().fit(TABLE, WORDS).score(TABLE, WORDS) > 0.93
