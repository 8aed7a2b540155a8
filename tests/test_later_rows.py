"""How later values are matched to the fitted ones."""

import datetime as dt
from decimal import Decimal

import cirus
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from cirus.cli import main
from cirus.errors import ColumnError
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from tables import cells

DAY = dt.date(2024, 3, 1)
SAME = [
    (["2", "4+"], 2),
    (["2", "4+"], 2.0),
    ([2, 3], "2.0"),
    ([2.5, 3], Decimal("2.50")),
    (["02134", "60601"], 2134),
    ([2134, 60601], "02134"),
    ([True, False], "true"),
    ([True, False], "1"),
    (["TRUE", "FALSE"], True),
    (["2024-03-01", "never"], DAY),
    (["2024-03-01", "never"], pd.Timestamp(DAY)),
    ([DAY, dt.date(2020, 1, 1)], "2024-03-01"),
    (["Phone", "Web"], " phone."),
    (["No", "Yes"], "no"),
    (["Café", "Bar"], "cafe\u0301"),
    ([pd.Interval(0, 1), pd.Interval(1, 2)], "(0, 1]"),
    (["007", "7"], "007"),
]


def distances(levels, value):
    model = cirus.NearestNeighbors(2, metric=cirus.HEOM(categorical=["c"])).fit([{"c": level} for level in levels])
    found, rows = model.kneighbors({"c": value})
    return found[0, np.argsort(rows[0])].tolist()


@pytest.mark.parametrize(("levels", "value"), SAME, ids=repr)
def test_a_value_is_the_level_that_it_equals_or_spells(levels, value):
    assert distances(levels, value) == [0, 1]


def test_case_tells_short_codes_apart_only_if_both_were_fitted():
    assert distances(["EU", "NA"], "eu") == [0, 1]
    assert distances(["m", "M"], " m") == [0, 1]


@pytest.mark.parametrize("cell", ["-999", "-999.0", "\u2212999", "(999)", "-9.99E2"])
def test_a_number_that_means_no_value_does_so_in_any_spelling(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"x,y\n999,a\n{cell},b\n2,a\n", encoding="utf-8")
    assert cirus.read_table(tmp_path / "t.csv", missing=["-999"])["x"].to_pylist() == [999, None, 2]


@pytest.mark.parametrize(("levels", "value"), [(["m", "f"], "x"), (["10", "2"], 1), ([1, 2], "one")], ids=repr)
def test_any_other_value_is_unseen(levels, value):
    assert distances(levels, value) == [1, 1]


@pytest.mark.parametrize(("levels", "value"), [(["007", "7"], 7), (["Phone", "PHONE"], "phone")], ids=repr)
def test_a_value_that_spells_two_levels_is_an_error(levels, value):
    with pytest.raises(ColumnError, match=f'in row 0, which could be the fitted level "{levels[0]}" or "{levels[1]}"'):
        distances(levels, value)


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        ([1.5, 4], " 1.5"),
        ([1, 0], "true"),
        ([DAY, dt.date(2025, 1, 1)], "2024-03-01 00:00:00"),
        (pd.to_datetime(["2024-03-01 09:00", "2024-03-05 00:00"]).tz_localize("Asia/Tokyo"), "2024-03-01T00:00Z"),
        ([dt.time(13, 45), dt.time(2)], "13:45:00"),
        (pd.Categorical([1, 2], ordered=True), "1"),
    ],
    ids=str,
)
def test_text_among_numbers_and_times_is_parsed(fitted, later):
    model = cirus.NearestNeighbors(1).fit(pd.DataFrame({"x": fitted}))
    found, rows = model.kneighbors(pd.DataFrame({"x": [later, "NA"]}))
    assert (found[:, 0].tolist(), rows[:, 0].tolist()) == ([0, np.inf], [0, -1])


@pytest.mark.parametrize("later", [pd.Timestamp(DAY), DAY, "2024-03-01 09:00", pd.Timedelta(days=1), 5], ids=repr)
def test_a_time_without_a_zone_is_no_match_for_those_with_one(later):
    times = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=5, tz="Asia/Tokyo")})
    with pytest.raises(ColumnError, match=r'"at" (held|must hold) times with a zone.* row 0'):
        cirus.NearestNeighbors(1).fit(times).kneighbors([{"at": later}])


def test_a_file_with_two_spellings_trains_a_model_that_knows_both(tmp_path):
    channel = np.tile(["Phone", "Phone", "phone", "Web", "Shop"], 60)
    pd.DataFrame({"channel": channel, "y": np.char.lower(channel) == "phone"}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(cirus.CirusWarning, match='counts "phone" as "Phone"'):
        table = cirus.read_table(tmp_path / "t.csv")
    model = cirus.ResampledClassifier("logistic").fit(table.select(["channel"]), table["y"])
    assert model.predict([{"channel": "phone"}, {"channel": "Web"}]).tolist() == ["True", "False"]


@pytest.mark.parametrize("names", [["a", "b"], [0, 1], [1, 2]], ids=str)
@pytest.mark.parametrize("as_text", [False, True])
def test_the_users_own_estimator_gets_its_columns_by_name(names, as_text):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=names)
    y, later = X[names[0]] > 1, X[names[::-1]].rename(columns=str if as_text else lambda name: name)
    model = cirus.ResampledClassifier(LGBMClassifier(n_estimators=9, verbose=-1)).fit(X, y)
    assert roc_auc_score(y, model.predict_proba(later)[:, 1]) > 0.99


def test_the_users_own_distance_gets_its_columns_by_name():
    X = pd.DataFrame({"a": [0, 10], "b": [10, 0]})
    model = cirus.KNeighborsClassifier(1, metric=lambda p, q: abs(p.to_numpy()[:, :1] - q.to_numpy()[:, 0]))
    assert model.fit(X, [0, 1]).predict(X[["b", "a"]]).tolist() == [0, 1]


class Witness(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        self.later_ = X
        return np.full((len(X), 2), 0.5)


def test_the_users_own_estimator_gets_a_table_like_the_fitted_one(convert):
    X = convert(pd.DataFrame({"zip": ["02134", "60601", "60601"], "x": [1.5, 2, np.nan], "note": ["a", "b", None]}))
    model = cirus.ResampledClassifier(Witness(), calibrate=False).fit(X, [0, 1, 1])
    model.predict_proba(pa.table({"zip": [60601, 2134], "x": ["2", "?"], "note": ["b", None]}))
    given = model.estimator_.later_
    assert isinstance(given, pa.Table if isinstance(X, pa.RecordBatch) else type(X))
    assert cells(given) == [["60601", 2, "b"], ["02134", None, None]]


def test_the_users_own_estimator_may_read_what_cirus_cannot():
    X = pl.DataFrame({"tags": [["a"], [], ["b"]], "x": [1.0, np.inf, 2.0], "c": list("aab")})
    model = cirus.ResampledClassifier(Witness(), calibrate=False).fit(X, [0, 1, 1])
    model.predict_proba(X.select("c", "x", "tags"))
    assert model.estimator_.later_.equals(X)


def test_levels_that_are_often_new_raise_no_warning():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": random.zipf(1.3, 6000).astype(str), "x": random.normal(size=6000)})
    model = cirus.ResampledClassifier("logistic").fit(X[:3000], X.x[:3000] > 1)
    assert X.shop[3000:].isin(X.shop[:3000]).mean() < 0.9
    model.predict(X[3000:])


@pytest.mark.parametrize("make", [lambda: cirus.HardnessEnsembleClassifier(cv=2), cirus.BalancedRandomForestClassifier])
def test_skops_keeps_a_boolean_column(make):
    X = pd.DataFrame({"flag": np.arange(300) % 3 == 0, "x": np.random.default_rng(0).normal(size=300)})
    model = make().fit(X, X.flag)
    saved = skops.io.dumps(model)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert loaded.predict(X).tolist() == X.flag.tolist()
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_loaded_model_knows_its_training_files_marks_for_no_value(tmp_path):
    score, shop = np.tile([1, 2, 3, -999, 5], 60), np.tile(["a", "b", "none", "a"], 75)
    table = pd.DataFrame({"score": score, "shop": shop, "y": (score == -999) | (shop == "none")})
    table.to_csv(tmp_path / "t.csv", index=False)
    line = ["train", str(tmp_path / "t.csv"), "-t", "y", "-o", str(tmp_path / "m")]
    assert CliRunner().invoke(main, [*line, "--missing", "-999", "--missing", "none"]).exit_code == 0
    model = cirus.load_model(tmp_path / "m")
    marked = [{"score": -999, "shop": "a"}, {"score": 1, "shop": "none"}]
    expected = model.predict_proba([{"score": None, "shop": "a"}, {"score": 1, "shop": None}])
    assert model.predict_proba(pd.DataFrame(marked)) == pytest.approx(expected, abs=1e-12)
    assert np.vstack([model.predict_proba(row) for row in marked]) == pytest.approx(expected, abs=1e-12)
