"""What every sampler promises, on every kind of table."""

import copy
import os
import pickle
import subprocess
import sys
import tracemalloc

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.samplers import METHODS
from hypothesis import given
from hypothesis import strategies as st
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from imblearn.utils.estimator_checks import estimator_checks_generator
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from tables import cells, imbalanced, labelled, random_labels, random_table, seeds

CLASSES = {method: getattr(cirus, name) for method, (_, name) in METHODS.items()}
UNDERSAMPLERS = [method for method in CLASSES if method != "smote"]
BASES = {"under-sampling": BaseUnderSampler, "clean-sampling": BaseCleaningSampler, "over-sampling": BaseOverSampler}
for cls in CLASSES.values():
    # Otherwise imbalanced-learn's checks of class sizes assert nothing.
    BASES[cls._sampling_type].register(cls)

pytestmark = pytest.mark.filterwarnings("ignore::cirus.CirusWarning")
every_sampler = pytest.mark.parametrize("method", CLASSES)
every_undersampler = pytest.mark.parametrize("method", UNDERSAMPLERS)


@pytest.mark.filterwarnings("ignore:pandas.DataFrame with sparse columns")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [pair for cls in CLASSES.values() for pair in estimator_checks_generator(cls(random_state=0))],
    ids=lambda item: getattr(item, "func", type(item)).__name__,
)
def test_imbalanced_learns_checks(estimator, check):
    check(estimator)


@every_undersampler
@given(labelled(sizes=(9, 10, 25, 60)), seeds, st.booleans())
def test_the_result_is_a_subset_that_meets_its_targets(method, table, seed, by_ratio):
    X, y = table
    sampler = CLASSES[method](random_state=seed)
    if method == "nearmiss":
        X = X.assign(present=np.arange(len(X)) % 3)
    sized = sampler._sampling_type == "under-sampling"
    X_res, y_res = sampler.set_params(sampling_strategy=0.5 if sized and by_ratio else "auto").fit_resample(X, y)
    rows, before, after = sampler.sample_indices_, np.bincount(y), np.bincount(y_res, minlength=y.max() + 1)
    assert np.all(np.diff(rows) > 0)
    pd.testing.assert_frame_equal(X_res, X.iloc[rows])
    assert np.array_equal(y_res, y[rows])
    assert np.all(after[before == before.min()] == before.min())
    if sized:
        assert np.array_equal(after, np.minimum(before, before.min() * (1 + by_ratio)))


@every_undersampler
def test_every_kind_of_table_gives_its_own_rows_back(method, convert):
    X, y = imbalanced()
    table = convert(X)
    untouched = copy.deepcopy(cells(table))
    rows = CLASSES[method](random_state=0).fit(X, y).sample_indices_
    X_res = CLASSES[method](random_state=0).fit_resample(table, y)[0]
    assert type(X_res) is type(table)
    assert cells(X_res) == [untouched[row] for row in rows]
    assert cells(table) == untouched
    assert str(getattr(X_res, "schema", getattr(X_res, "dtypes", None))) == str(
        getattr(table, "schema", getattr(table, "dtypes", None))
    )


@every_sampler
def test_resample_gives_what_the_estimator_gives(method, convert):
    X, y = imbalanced()
    X_res, y_res = CLASSES[method](random_state=0).fit_resample(convert(X), y)
    X.insert(1, "y", y)
    result = cirus.resample(convert(X), 1, method, random_state=0)
    assert cells(result.table) == [[row[0], label, *row[1:]] for row, label in zip(cells(X_res), y_res, strict=True)]


@every_sampler
def test_the_seed_fixes_the_result_whatever_the_threads_or_column_order(method):
    X, y = (
        random_table(0, 1500, ["tenths", "grid", "levels", "many", "binary"], 0.05, 0.1),
        random_labels(0, [1200, 300]),
    )
    expected = CLASSES[method](random_state=1, n_jobs=1).fit_resample(X, y)[0]
    shuffled = X if method == "hardness" else X[X.columns[::-1]]
    pd.testing.assert_frame_equal(
        CLASSES[method](random_state=1, n_jobs=3).fit_resample(shuffled, y)[0][X.columns], expected
    )


def test_the_hash_seed_changes_nothing():
    code = f"""
import cirus, pandas as pd, tables
X = pd.read_csv(tables.PENGUINS).astype({{"island": object}})
print([cirus.resample(X, "species", method, random_state=0).indices.tolist() for method in {list(CLASSES)}])
"""
    environments = [os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)} for seed in "12"]
    first, second = (subprocess.check_output([sys.executable, "-c", code], env=env) for env in environments)
    assert first == second


@every_sampler
def test_clones_and_pickles(method):
    X, y = imbalanced()
    sampler = CLASSES[method](random_state=0, metric=cirus.Gower(weights={"grid1": 2})).fit(X, y)
    assert np.array_equal(clone(sampler).fit(X, y).sample_indices_, sampler.sample_indices_)
    assert np.array_equal(pickle.loads(pickle.dumps(sampler)).sample_indices_, sampler.sample_indices_)
    assert method == "random" or sampler.schema_["levels2"] == "categorical"


@every_sampler
def test_text_labels_work_as_integers_do_in_a_grid_search(method):
    X, y = imbalanced((90, 45))
    pipeline = make_pipeline(CLASSES[method](random_state=0), cirus.KNeighborsClassifier())
    search = GridSearchCV(
        pipeline, {f"{pipeline.steps[0][0]}__metric": ["heom", cirus.Gower()]}, cv=2, error_score="raise"
    )
    scores = [
        search.fit(X, labels).cv_results_["mean_test_score"].tolist() for labels in (y, np.array(["no", "yes"])[y])
    ]
    assert scores[0] == scores[1]


@every_sampler
def test_balanced_bagging(method):
    X, y = make_classification(300, 5, weights=[0.8], class_sep=2, random_state=0)
    y = np.array(["no", "yes"])[y]
    bagging = BalancedBaggingClassifier(sampler=CLASSES[method](), n_estimators=3, random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.6


@every_undersampler
def test_two_smallest_classes_both_stay_whole(method):
    assert np.bincount(CLASSES[method](random_state=0).fit_resample(*imbalanced((260, 30, 30)))[1])[1:].tolist() == [
        30,
        30,
    ]


@every_sampler
def test_memory_does_not_grow_with_the_number_of_levels(method):
    def peak(n_levels):
        X, y = imbalanced((3200, 800))
        X["levels2"] = np.random.default_rng(0).integers(0, n_levels, 4000).astype(str)
        tracemalloc.start()
        CLASSES[method](random_state=0).fit_resample(X, y)
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    # One byte for each row and level would be 8 MB. More levels do make more ties, which come in batches of 1 MB.
    assert -peak(20) + peak(2000) < 2_000_000
