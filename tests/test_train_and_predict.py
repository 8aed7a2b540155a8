"""`cirus train` and `cirus predict`."""

import re
from pathlib import Path

import cirus
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cirus.cli import main
from cirus.io import columnar
from click.testing import CliRunner
from pyarrow import parquet
from tables import PENGUINS


def run(line, ok=True):
    result = CliRunner().invoke(main, line.split())
    assert (result.exit_code == 0) == ok, (result.output, result.exception)
    return result.output


def loans(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "loan_id": [f"{row:05}" for row in range(n_rows)],
            "zip": random.choice(["02134", "60601"], n_rows),
            "region": random.choice(["EU", "NA"], n_rows),
            "debt": random.normal(1000, 300, n_rows).round(2),
            "score": random.choice([-999, 1, 2, 3], n_rows),
            "born": pd.to_datetime(random.integers(0, 9000, n_rows), unit="D"),
            "channel": random.choice(["Phone", "Web"], n_rows),
        }
    )
    risk = (
        table.debt / 150
        + (table.zip == "60601")
        + (table.region == "NA")
        + (table.channel == "Web")
        + table.score.clip(0)
    )
    return table.assign(
        y=np.where(risk + table.born.dt.year / 10 - 198 + random.normal(size=n_rows) > 12, "bad.", "good")
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(1500, 0).to_csv(folder / "train.csv", index=False)
    return folder / "m", run(
        f"train {folder}/train.csv -t y -o {folder}/m --recall 0.8 --missing -999 --model boosting"
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_prints_scores_with_intervals_the_threshold_and_the_leading_columns(trained):
    path, summary = trained
    for name in ("average precision", "AUC", "Brier score", "flagged", "recall", "precision"):
        score, low, high = map(float, re.search(rf"^{name} +(\S+) +(\S+) to (\S+)$", summary, re.MULTILINE).groups())
        assert low < score < high
    assert re.search(r"^recall +0\.80", summary, re.MULTILINE)
    assert f"The threshold is {cirus.load_model(path).threshold_:.4g}" in summary
    assert re.search(r"leading columns +share\ndebt ", summary)
    assert 'Left out as identifiers: "loan_id"' in summary


def test_predict_keeps_every_cell_and_adds_the_models_answers(trained):
    later, model = loans(60, 1).drop(columns="y").assign(note=' a, "b" '), cirus.load_model(trained[0])
    later.to_csv("in.csv", index=False)
    run(f"predict {trained[0]} in.csv -o out.csv --reasons 2")
    for before, after in zip(*(Path(name).read_text().splitlines() for name in ("in.csv", "out.csv")), strict=True):
        assert after.startswith(f"{before},")
    scored, rows = pd.read_csv("out.csv"), later.replace(-999, np.nan)
    assert list(scored)[-6:] == ["probability", "prediction", "reason_1", "effect_1", "reason_2", "effect_2"]
    assert scored.probability.to_numpy() == pytest.approx(model.predict_proba(rows)[:, 0], rel=1e-12)
    assert scored.prediction.tolist() == model.predict(rows).tolist()
    assert scored.reason_2.tolist() == [second[0] for _, second in model.explain(rows).top(2)]


def with_a_title(table, path):
    Path(path).write_text("Loans of March\n\n" + table.to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("in.csv", lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")),
        (
            "in.csv",
            lambda table, path: table.assign(channel=table.channel.str.upper()).rename(columns=str.upper).to_csv(path),
        ),
        ("in.csv", with_a_title),
        ("in.xlsx", lambda table, path: table.astype({"zip": int}).to_excel(path, index=False)),
        ("in.parquet", lambda table, path: table[table.columns[::-1]].drop(columns="loan_id").to_parquet(path)),
    ],
    ids=["European", "capitals", "title", "workbook", "Parquet"],
)
def test_the_same_rows_saved_another_way_get_the_same_probabilities(trained, name, save):
    later = loans(200, 1).drop(columns="y").query("zip == '60601' and region == 'NA'")
    save(later, name)
    run(f"predict {trained[0]} {name} -o out.parquet")
    scored = pd.read_parquet("out.parquet")
    expected = cirus.load_model(trained[0]).predict_proba(later.replace(-999, np.nan))[:, 0]
    assert scored.probability.to_numpy() == pytest.approx(expected, rel=1e-12)
    assert set(scored.prediction) == {"bad.", "good"}


def test_a_decimal_comma_reaches_the_probability_and_not_the_label(trained):
    loans(30, 1).drop(columns="y").assign(debt=1800.5).to_csv("in.csv", index=False, sep=";", decimal=",")
    written = CliRunner().invoke(main, f"predict {trained[0]} in.csv -o -").stdout
    assert re.search(r";0,\d+;bad\.$", written, re.MULTILINE)


@pytest.mark.parametrize("output", ["out.parquet", "out.csv.gz"])
def test_parquet_is_scored_a_part_at_a_time(trained, output, monkeypatch):
    monkeypatch.setattr(columnar, "_ROWS_IN_A_PART", 64)
    later = loans(200, 1).replace(-999, 1)
    later.to_parquet("in.parquet")
    run(f"predict {trained[0]} in.parquet -o {output}")
    scored = (pd.read_parquet if output == "out.parquet" else pd.read_csv)(output)
    assert scored.probability.to_numpy() == pytest.approx(cirus.load_model(trained[0]).predict_proba(later)[:, 0])
    assert output != "out.parquet" or parquet.read_metadata(output).num_row_groups == 4
    later.assign(debt=later.debt.mask(later.index == 150, np.inf)).to_parquet("in.parquet")
    assert "infinite value in row 150" in run(f"predict {trained[0]} in.parquet -o bad.parquet", ok=False)
    assert sorted(path.name for path in Path().iterdir()) == sorted(["in.parquet", output])
    parquet.write_table(pa.table(later)[:0], "in.parquet")
    run(f"predict {trained[0]} in.parquet -o none.parquet --reasons 1")
    assert parquet.read_table("none.parquet").shape == (0, 12)


def test_errors_name_the_line_and_the_column(trained):
    later = loans(30, 1)
    later.astype({"debt": str}).assign(debt=lambda t: t.debt.mask(t.index == 4, "lots")).to_csv("in.csv", index=False)
    assert re.search('"debt" .* line 6 has "lots"', run(f"predict {trained[0]} in.csv -o out.csv", ok=False))
    later.drop(columns="debt").to_csv("in.csv", index=False)
    assert 'the model names "debt", which is not a column' in run(f"predict {trained[0]} in.csv -o out.csv", ok=False)
    assert "not a model that cirus saved" in run("predict in.csv in.csv -o out.csv", ok=False)
    assert "only one of" in run("train in.csv -t y -o m --recall 0.5 --flagged 0.1", ok=False)
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_three_classes_each_get_a_probability():
    run(f"train {PENGUINS} -t species -o m --order-by year --ignore sex")
    run(f"predict m {PENGUINS} -o out.xlsx --reasons 1")
    scored = pd.read_excel("out.xlsx", engine="openpyxl")
    assert scored.filter(like="probability_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert (scored.prediction == scored.species).mean() > 0.95
    assert (scored.effect_1 > 0).mean() > 0.95
