"""Writes a small saved model of each kind, with its rows and probabilities, to a folder; or checks such a folder.

    python tests/saved_models.py write|check FOLDER

`files/format_1` was written once, and must never be written again: every release has to open those very files.
"""

import datetime as dt
import json
import sys
from pathlib import Path

import cirus
import numpy as np
import pandas as pd

KINDS = {
    "ensemble": lambda: cirus.HardnessEnsembleClassifier(cv=2, random_state=0, decisions={"recall": 0.8}),
    "boosting": lambda: cirus.ResampledClassifier("boosting", "hardness", decisions={"costs": [[0, "price"], [1, 0]]}),
    "logistic": lambda: cirus.ResampledClassifier("logistic", ignore="size", decisions=0.3, positive="ok"),
    "forest": lambda: cirus.ResampledClassifier("forest", "random", calibrate=False),
    "tree": lambda: cirus.ResampledClassifier("tree", decisions="balanced"),
}


def orders(n_rows, seed):
    """A column of every kind, and a risk that needs a ratio, a cross and the calendar."""
    random = np.random.default_rng(seed)
    price, size = np.exp(random.normal(size=(2, n_rows))).round(2) + 0.01
    shop, plan = random.integers(0, 14, n_rows), random.integers(0, 3, n_rows)
    at = pd.to_datetime(random.integers(0, 24 * 900, n_rows), unit="h").tz_localize("UTC")
    risk = 5 * (price > 1.5 * size) + 6 * ((shop + plan) % 3 == 0) + 5 * (at.hour < 6) + random.normal(size=n_rows)
    columns = {
        "order_id": np.arange(n_rows),
        "price": price,
        "size": np.where(random.random(n_rows) < 0.05, np.nan, size),
        "shop_id": shop,
        "plan": np.array(["basic", "plus", "02134"])[plan],
        "at": at,
        "member": random.random(n_rows) < 0.5,
        "grade": pd.Categorical.from_codes(random.integers(0, 3, n_rows), ["low", "mid", "high"], ordered=True),
        "edition": np.array([dt.date(2020, 1, 1), 2.5, "none"], object)[random.integers(0, 3, n_rows)],
        "note": [f"private note {seed} {row}" for row in range(n_rows)],
    }
    return pd.DataFrame(columns), risk


def write(folder):
    rows = json.loads(orders(20, 1)[0].astype({"at": str, "edition": str}).to_json(orient="records"))
    expected = {"rows": rows}
    for kind, make in KINDS.items():
        X, risk = orders(1500 if kind == "ensemble" else 200, 0)
        model = make().fit(X, np.digitize(risk, [4, 8]) if kind == "tree" else np.where(risk > 8, "fraud", "ok"))
        model.save(folder / f"{kind}.cirus")
        expected[kind] = {
            "probabilities": model.predict_proba(rows).tolist(),
            "predictions": model.predict(rows).tolist(),
            "threshold": model.threshold_,
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def check(folder):
    expected = json.loads((folder / "expected.json").read_text())
    for kind in KINDS:
        model, rows = cirus.load_model(folder / f"{kind}.cirus"), expected["rows"]
        np.testing.assert_allclose(model.predict_proba(rows), expected[kind]["probabilities"], rtol=1e-5, atol=1e-9)
        assert (model.predict(rows).tolist(), model.threshold_) == (
            expected[kind]["predictions"],
            expected[kind]["threshold"],
        )


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
