"""A saved model: the same probabilities, in every release, from a file that is safe to open."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import cirus
import numpy as np
import pandas as pd
import pytest
import saved_models
from cirus import runtime
from cirus.errors import CirusError, FileError, ParameterError, TooLargeError
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

FORMAT_1 = Path(__file__).parent / "files" / "format_1"
ROWS = json.loads((FORMAT_1 / "expected.json").read_text())["rows"]
X, RISK = saved_models.orders(300, 2)


def parts(kind):
    with zipfile.ZipFile(FORMAT_1 / f"{kind}.cirus") as archive:
        return json.loads(archive.read("model.json")), bytearray(archive.read("arrays.bin"))


def packed(path, content, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("model.json", json.dumps(content))
        archive.writestr("arrays.bin", bytes(data))
    return path


def test_every_file_of_format_1_opens_and_scores_as_it_did():
    saved_models.check(FORMAT_1)
    content = parts("ensemble")[0]
    assert {"cross", "ratio", "hour"} <= {kind for kind, *_ in content["blend"]["variables"]}
    assert {"trees", "layers"} <= {key for member in content["blend"]["members"] for key in member}
    assert parts("boosting")[0]["draw"] is not None


def test_a_model_that_is_saved_today_scores_the_same(tmp_path):
    saved_models.write(tmp_path)
    saved_models.check(tmp_path)
    cirus.load_model(tmp_path / "ensemble.cirus").save(tmp_path / "again.cirus")
    assert (tmp_path / "again.cirus").read_bytes() == (tmp_path / "ensemble.cirus").read_bytes()
    assert b"private" not in zipfile.ZipFile(tmp_path / "forest.cirus").read("model.json")


@pytest.mark.parametrize(
    "table",
    [
        X[["price", "shop_id"]].to_numpy(),
        X.assign(plan=pd.cut(X.price, 3, ordered=False, labels=pd.interval_range(0, 3))),
    ],
    ids=["array", "intervals"],
)
@pytest.mark.parametrize("y", [RISK > 7, np.digitize(RISK, [4, 8]) * 2.0], ids=["flags", "floats"])
def test_any_table_and_labels(table, y, tmp_path):
    model = cirus.ResampledClassifier("logistic", ignore=[0]).fit(table, y)
    model.save(tmp_path / "m")
    loaded = cirus.load_model(tmp_path / "m")
    assert np.array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert np.array_equal(loaded.explain(table[:3]).values, model.explain(table[:3]).values)
    assert (loaded.classes_.dtype, loaded.schema_) == (model.classes_.dtype, model.schema_)


def test_a_loaded_model_does_all_its_work_without_scikit_learn():
    code = f"""
import sys, json, cirus
model = cirus.load_model({str(FORMAT_1 / "ensemble.cirus")!r})
expected = json.load(open({str(FORMAT_1 / "expected.json")!r}))
model.explain(expected["rows"])
model.recalibrate(expected["rows"], expected["ensemble"]["predictions"]).predict(expected["rows"])
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_file_holds_no_training_row():
    numbers = np.random.default_rng(0).normal(size=(300, 4))
    background = cirus.ResampledClassifier("tree").fit(numbers, RISK > 7)._model.background.numbers
    assert not (background[:, None] == numbers).all(axis=2).any()
    assert np.isin(background, numbers).all()


@pytest.mark.parametrize(
    "model",
    [
        *map(cirus.ResampledClassifier, ["knn", "svm", "bayes", LogisticRegression()]),
        cirus.HardnessEnsembleClassifier(LogisticRegression(), members="boosting"),
    ],
    ids=repr,
)
def test_any_other_model_is_refused_and_the_old_file_stays(model, tmp_path):
    (tmp_path / "m").write_text("old")
    with pytest.raises(ParameterError, match="Keep any other model with pickle or skops"):
        model.fit(X[["price"]], RISK > 7).save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_failure_while_saving_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    with pytest.raises(FileError, match="No space left"):
        cirus.load_model(FORMAT_1 / "tree.cirus").save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_that_is_cut_changed_newer_or_no_model(tmp_path):
    whole, path = (FORMAT_1 / "tree.cirus").read_bytes(), tmp_path / "m"
    for damaged in (b"", whole[:-30], whole[:300] + bytes([whole[300] ^ 1]) + whole[301:], b"a,b\n1,2\n"):
        path.write_bytes(damaged)
        with pytest.raises(FileError, match="not a model that cirus saved, or is damaged or cut short"):
            cirus.load_model(path)
    content, data = parts("tree")
    with pytest.raises(FileError, match=r"format version 2, from cirus 9\.0, and this cirus reads up to version 1"):
        cirus.load_model(packed(path, content | {"format_version": 2, "cirus_version": "9.0"}, data))
    with pytest.raises(FileError, match="cannot be read: No such file"):
        cirus.load_model(tmp_path / "absent")


@pytest.mark.parametrize(
    ("array", "value"),
    [("children", 0), ("children", 10**6), ("children", -(10**6)), ("features", 99), ("roots", 10**6)],
)
def test_arrays_that_point_outside_themselves(array, value, tmp_path):
    content, data = parts("tree")
    start = content["blend"]["members"][0]["trees"][array]["offset"]
    data[start : start + 4] = value.to_bytes(4, "little", signed=True)
    with pytest.raises(FileError, match=r"points outside itself|a feature that there is not"):
        cirus.load_model(packed(tmp_path / "m", content, data))


def test_a_file_that_unpacks_past_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "free_memory", lambda: 2**27)
    content, data = parts("tree")
    with pytest.raises(TooLargeError, match="once unpacked"):
        cirus.load_model(packed(tmp_path / "m", content, data + bytes(2**25)))
    content["more"] = [{"dtype": "|u1", "shape": [len(data)], "offset": 0}] * (2**25 // len(data))
    with pytest.raises(TooLargeError, match="once unpacked"):
        cirus.load_model(packed(tmp_path / "m", content, data))


@pytest.mark.filterwarnings("ignore::cirus.CirusWarning", "ignore::RuntimeWarning")
@settings(max_examples=300)
@given(
    st.sampled_from(["logistic", "tree", "boosting"]),
    st.randoms(),
    st.sampled_from([None, -1, 0, 3, 2**40, 0.5, "x", [], {}, [1]]),
)
def test_whatever_is_changed_it_scores_or_is_an_error_of_ours(tmp_path_factory, kind, random, value):
    content, data = parts(kind)
    holder = content
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.85):
            break
        holder = holder[key]
    holder[key] = value
    try:
        model = cirus.load_model(packed(tmp_path_factory.getbasetemp() / "changed", content, data))
        assert len(model.predict(ROWS)) == len(ROWS)
    except CirusError as error:
        assert str(error)  # noqa: PT017
