"""The one maker of folds, and the rows that it keeps together."""

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.errors import ParameterError
from cirus.runtime import Runtime
from cirus.tables.frames import as_frame
from cirus.tables.labels import read_labels
from cirus.training.dataset import Reading, read_dataset
from cirus.training.folds import make_folds
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from tables import labelled, seeds

EITHER = [
    lambda **options: cirus.HardnessEnsembleClassifier(random_state=0, **options),
    lambda **options: cirus.ResampledClassifier("forest", **options),
]
either = pytest.mark.parametrize("make", EITHER, ids=["ensemble", "resampled"])


def dataset(X, y, **reading):
    return read_dataset(as_frame(X), read_labels(y, len(y)), np.ones(len(y)), Reading(**reading), Runtime())


def visits(seed=0, n_patients=312):
    """Each patient has one outcome, which only the level tells of, and a height that tells the patient."""
    random = np.random.default_rng(seed)
    level, height = random.normal(size=(2, n_patients))
    outcome, patient = level + 2 * random.normal(size=n_patients) > 2.3, random.integers(0, n_patients, 1945)
    columns = {"patient_id": patient, "level": level[patient] + random.normal(size=1945), "height": height[patient]}
    return pd.DataFrame(columns), outcome[patient]


@given(labelled(), st.integers(2, 5), seeds)
def test_each_row_is_held_out_once_and_each_class_evenly(table, count, seed):
    data = dataset(*table, groups=np.arange(len(table[1])))
    folds = make_folds(data, count, np.random.RandomState(seed))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(data.n_rows))
    assert all(len(np.union1d(train, test)) == len(train) + len(test) == data.n_rows for train, test in folds)
    assert np.ptp([data.labels.take(test).counts for _, test in folds], axis=0).max() <= 1


@given(seeds, st.booleans())
def test_groups_stay_on_one_side_and_training_rows_come_first(seed, in_time):
    random = np.random.RandomState(seed)
    X = pd.DataFrame({"day": random.randint(30, size=300), "shop": random.randint(25, size=300), "x": 1})
    data = dataset(X, random.rand(300) < 0.3, groups="shop", order_by="day" if in_time else None)
    folds = make_folds(data, 4, random)
    assert len(folds) == 4
    for train, test in folds:
        assert not set(X.shop[train]) & set(X.shop[test])
        assert not in_time or X.day[train].max() < X.day[test].min()


@pytest.mark.parametrize(
    ("columns", "are_copies"),
    [
        (lambda random: random.normal(size=(400, 1)), True),
        (lambda random: random.integers(0, 9, (400, 6)).astype(str).astype(object), True),
        (lambda random: random.integers(0, 3, (400, 4)), False),
        (lambda random: np.repeat(random.integers(0, 30, (400, 1)), 6, axis=1), False),
    ],
    ids=["a measurement", "many possible rows", "few possible rows", "columns that say the same"],
)
def test_equal_rows_share_a_fold_unless_they_are_equal_by_chance(columns, are_copies):
    random, rows = np.random.default_rng(0), np.arange(1200) // 3
    units = dataset(columns(random)[rows], (random.random(400) < 0.3)[rows]).units
    assert (units is not None) == are_copies
    assert units is None or (units == units[3 * rows]).all()


@either
def test_copies_of_random_labels_give_the_class_rate_and_keep_a_budget(make):
    random, rows = np.random.default_rng(0), np.arange(3000) // 3
    X, y, new = random.normal(size=(1000, 5))[rows], (random.random(1000) < 0.2)[rows], random.normal(size=(4000, 5))
    model = make(decisions={"flagged": 0.1}).fit(X, y)
    # A thousand rows can show a slight slope by chance.
    assert np.quantile(model.predict_proba(new)[:, 1], [0.01, 0.99]) == pytest.approx(y.mean(), abs=0.08)
    assert model.predict_proba(X[y])[:, 1].mean() < 0.5
    assert model.predict(new).mean() == pytest.approx(0.1, abs=0.04)


def test_a_patient_is_a_group_and_a_merchant_is_not():
    X, y = visits()
    data = dataset(X, y)
    assert (data.group_column, data.table.schema["patient_id"]) == ("patient_id", "identifier")
    assert dataset(X, y, groups=False).units is None
    assert dataset(X.rename(columns={"patient_id": "ward"}), y).group_column is None
    frauds = y & (np.random.default_rng(0).random(len(y)) < 0.6)
    assert dataset(X, frauds).table.schema["patient_id"] == "categorical"


def test_compare_keeps_patients_together_and_says_so():
    X, y = visits()
    together, apart = (
        cirus.compare(X.assign(y=y), "y", [], "forest", 3, repeats=1, groups=groups) for groups in (None, False)
    )
    key = ("table", "forest", "none")
    assert together.estimate(key, "average_precision").mean < 0.4 < 0.9 < apart.estimate(key, "average_precision").mean
    assert 'share a value of "patient_id" have one class' in together.verdict
    assert "model.fit(X, y, groups=False)" in apart.verdict


@either
def test_a_model_does_not_trust_what_it_knows_of_old_patients(make):
    model, (X, y) = make().fit(*visits()), visits(1)
    assert model.group_column_ == "patient_id"
    assert cirus.metrics.brier_score(y, model.predict_proba(X)[:, 1]) < 1.03 * y.var()


@either
@pytest.mark.parametrize(
    "cv", [None, cirus.InstanceHardnessCV(LogisticRegression(), n_splits=3)], ids=["None", "hardness"]
)
def test_folds_are_stratified_even_if_the_rows_are_sorted(make, cv):
    y = np.arange(600) >= 200
    X = np.random.default_rng(0).normal(size=(600, 2)) + y[:, None]
    proba = make(cv=cv).fit(X, y).predict_proba(X)[:, 1]
    assert proba.mean() == pytest.approx(2 / 3, abs=0.02)
    assert proba[y].mean() > proba[~y].mean() + 0.2


@either
@pytest.mark.parametrize("n_first", [200, 270])
def test_folds_that_part_the_classes_are_refused(make, n_first):
    X = np.random.default_rng(0).normal(size=(600, 2))
    with pytest.raises(ParameterError, match="sorted by class"):
        make(cv=KFold(3), decisions={"flagged": 0.1}).fit(X, np.arange(600) >= n_first)
