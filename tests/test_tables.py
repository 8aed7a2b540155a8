"""Column types, roles and labels, and the errors that bad ones get."""

import datetime as dt
from decimal import Decimal

import cirus
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cirus.errors import ColumnError, LabelError, MetricError, ParameterError, TableError
from numpy.testing import assert_allclose, assert_array_equal
from tables import T_LABELS, T, imbalanced

DAYS = [dt.datetime(2026, 1, day) for day in (1, 2, 5)]
# Three values a quarter and three quarters of their range apart, and a missing one.
NUMERIC = {
    **{kind: pa.array([1, 2, 5, None], kind) for kind in ("int8", "uint16", "int32", "uint64", "float32")},
    "half": pa.array(np.array([1, 2, 5, np.nan], "f2")),
    "decimal": pa.array([Decimal("0.1"), Decimal("0.2"), Decimal("0.5"), None]),
    "date": pa.array([*(day.date() for day in DAYS), None]),
    "zoned": pa.array([*DAYS, None], pa.timestamp("us", "Asia/Tokyo")),
    "time": pa.array([dt.time(1), dt.time(2), dt.time(5), None]),
    "duration": pa.array([1, 2, 5, None], pa.duration("ms")),
}
OBJECTS = {
    "mixed numbers": [1, 2.0, Decimal(5), pd.NA],
    "huge integers": [10**30, 2 * 10**30, 5 * 10**30, None],
    "numpy scalars": [np.int8(1), np.float32(2), np.int64(5), np.nan],
    "decimals": [Decimal(1), Decimal("2.0"), Decimal(5), Decimal("NaN")],
    "dates and times": [dt.date(2026, 1, 1), dt.datetime(2026, 1, 1, 6), dt.date(2026, 1, 2), pd.NaT],
    "numpy times": [*map(np.datetime64, DAYS), np.datetime64("NaT", "s")],
    "timedeltas": [dt.timedelta(1), dt.timedelta(2), pd.Timedelta(days=5), None],
}


@pytest.mark.parametrize("frame", [pa.table, pl.DataFrame, lambda columns: pa.table(columns).to_pandas()])
@pytest.mark.parametrize("kind", NUMERIC)
def test_numeric_types(kind, frame):
    assert_allclose(cirus.pairwise_distances(frame({"x": NUMERIC[kind]}))[1], [0.25, 0, 0.75, 1])


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects_that_are_all_numbers_or_times_are_numeric(kind):
    assert_allclose(cirus.pairwise_distances([[x] for x in OBJECTS[kind]])[1], [0.25, 0, 0.75, 1])


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([True, False, False, None], dtype="boolean"),
        pd.Series([True, False, False, None], dtype=object),
        pd.Series([1, "1", "1", np.nan], dtype=object),
        pd.Series(["", "None", "None", pd.NA], dtype="string[python]"),
        pd.Categorical([1, 9, 9, None], categories=[1, 5, 9, 100]),
        pd.Categorical([1, "b", "b", None]),
        pd.cut([1, 9, 9, np.nan], [0, 5, 10]),
        pd.arrays.ArrowExtensionArray(pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", "b", "b", None])),
    ],
)
def test_categorical_types(values):
    assert cirus.pairwise_distances(pd.DataFrame({"c": values}))[1].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("odd", [None, float("nan"), pd.NA, 5, "\udc80"])
def test_a_long_column_of_separate_text_objects(odd):
    values = [*(f"level {row % 3}" for row in range(12_000)), odd, odd]
    sets = cirus.compact_sets(np.array(values, object)[:, None])
    assert sets.tolist() == [0, 1, 2] * 4000 + [3, 3 + pd.isna(odd)]


def test_masked_cells_are_missing():
    assert cirus.pairwise_distances(np.ma.array([[0], [4], [99]], mask=[[0], [0], [1]]))[0].tolist() == [0, 1, 1]


def test_every_kind_of_table_gives_the_same_distances(convert):
    X, _ = imbalanced()
    assert_array_equal(cirus.pairwise_distances(convert(X)), cirus.pairwise_distances(X))
    assert_array_equal(cirus.pairwise_distances(X[:50], convert(X[50:])), cirus.pairwise_distances(X[:50], X[50:]))


def test_queries_may_have_another_time_unit_and_column_order():
    X = pd.DataFrame({"t": pd.to_datetime(DAYS).as_unit("ns"), "c": list("aab")})
    assert_allclose(cirus.pairwise_distances(X, X.astype({"t": "M8[s]"})[["c", "t"]]), cirus.pairwise_distances(X))
    with pytest.raises(ColumnError, match='"t" held times'):
        cirus.pairwise_distances(X, X.assign(t=1))


def test_stated_roles():
    X = pd.DataFrame({"zip": [1, 2, 9], "size": ["0", "1", "4"], "note": [[1], [2], [3]]})
    metric = cirus.HEOM(categorical=["zip"], numeric="size", ignore=[2], weights={"size": 16})
    assert_allclose(cirus.pairwise_distances(X, metric=metric)[0] ** 2, [0, 2, 17])


def test_an_index_is_never_a_feature():
    indexed = T.set_axis([3, 900, 5, 1, 70])
    for table in (indexed, pa.table(indexed)):
        assert_array_equal(cirus.pairwise_distances(table), cirus.pairwise_distances(T))


def test_an_arrow_stream_comes_back_as_a_table():
    table = pa.table(T.assign(y=T_LABELS))
    assert cirus.resample(table.to_reader(), "y").table.schema == table.schema


def test_nested_views_and_metadata_are_carried_along():
    table = pa.table(pl.from_pandas(T).with_columns(tags=pl.concat_list("c"), y=pl.Series(T_LABELS)))
    table = table.replace_schema_metadata({"source": "test"})
    result = cirus.resample(table, "y", ignore=["tags"])
    assert result.table.schema.equals(table.schema, check_metadata=True)
    assert result.table.to_pylist() == [table.to_pylist()[row] for row in result.indices]


@pytest.mark.parametrize(
    "labels",
    [
        ("no", "yes"),
        (False, True),
        (-1.0, 1.0),
        ((0, 1), (1, 0)),
        (1, "one"),
        (DAYS[0], DAYS[1]),
        (b"a", b"b"),
        (frozenset("a"), frozenset("b")),
    ],
)
def test_labels_may_be_of_any_hashable_type(labels):
    y = [labels[code] for code in T_LABELS]
    sampler = cirus.CIRUS(random_state=0)
    assert set(sampler.fit_resample(T, y)[1]) == set(labels)
    assert sampler.sampling_strategy_ == {labels[0]: 1}


def test_a_category_without_rows_is_not_a_class():
    y = pd.Series(pd.Categorical(list("abaaa"), categories=list("zab")))
    assert sorted(cirus.CIRUS().fit_resample(T, y)[1]) == ["a", "b"]


@pytest.mark.parametrize(
    ("X", "y", "options", "error", "message"),
    [
        (T[:0], [], {}, TableError, "no rows"),
        (T[[]], T_LABELS, {}, TableError, "0 feature"),
        (T["x"], T_LABELS, {}, TableError, "not Series"),
        (np.arange(5), T_LABELS, {}, TableError, "Reshape"),
        ([[1, 2], [3]], [0, 1], {}, TableError, "row 1 has 1 values"),
        (pl.from_pandas(T).lazy(), T_LABELS, {}, TableError, "collect"),
        (T, [1] * 5, {}, LabelError, "only one class, 1"),
        (T, [0, 1], {}, LabelError, "5 rows, but there are 2 labels"),
        (T[:4], ["a", "b", None, "a"], {}, LabelError, "row 2 has a missing label"),
        (T, pl.Series([0, 1, 0, float("nan"), 0], strict=False), {}, LabelError, "row 3 has a missing label"),
        (T, [0, 1, 0.5, 0, 0], {}, LabelError, "continuous. The label in row 2"),
        (T, "x", {}, LabelError, "cirus.resample"),
        (T.assign(x=[0, 1, 2, -np.inf, 3]), T_LABELS, {}, ColumnError, '"x" has an infinite value in row 3'),
        (T.assign(n=[[1]] * 5), T_LABELS, {}, ColumnError, r'"n" has a list in row 0.*ignore=\["n"\]'),
        (T.assign(n=["a", "b", b"c", "d", "e"]), T_LABELS, {}, ColumnError, '"n" has a bytes in row 2'),
        (pa.table({"n": [{"a": 1}] * 5}), T_LABELS, {}, ColumnError, '"n" is of type struct.*ignore='),
        (T[["x", "x"]], T_LABELS, {}, ColumnError, '2 columns are named "x"'),
        (T, T_LABELS, {"metric": cirus.HEOM(ignore=["X"])}, ColumnError, 'did you mean "x"'),
        (T, T_LABELS, {"metric": cirus.HEOM(ignore=["x", "c"])}, TableError, "no column is left"),
        (
            T,
            T_LABELS,
            {"metric": cirus.HEOM(numeric=["c"])},
            ColumnError,
            "\"c\" must be numeric, but has 'a' in row 0",
        ),
        (T, T_LABELS, {"metric": cirus.HEOM(numeric=["x"], categorical=["x"])}, ColumnError, "two roles"),
        (T, T_LABELS, {"metric": cirus.HEOM(weights={"x": -1})}, ParameterError, 'weight of column "x"'),
        (T, T_LABELS, {"metric": "gover"}, MetricError, 'did you mean "gower"'),
        (T, T_LABELS, {"n_jobs": 0}, ParameterError, "n_jobs"),
        (T, T_LABELS, {"random_state": -1}, ParameterError, "random_state"),
        (T, T_LABELS, {"min_similarity": float("nan")}, ParameterError, "min_similarity"),
    ],
)
def test_bad_input_gets_a_named_error(X, y, options, error, message):
    with pytest.raises(error, match=message):
        cirus.CIRUS(**options).fit_resample(X, y)
