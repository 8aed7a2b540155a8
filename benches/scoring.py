"""How fast the ensemble scores and explains rows, beside CatBoost's default model of the same table."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cirus
import pandas as pd
from common import geometric_mean, load, parser, report, timed
from quality import CatBoost

TABLES = ["adult", "aug", "bank_full", "churn_modelling", "hr_promotion"]
MOST_TRAINING_ROWS = 20_000
MANY_ROWS = 200_000
TARGETS = {"a record": 2, "a frame of one row": 1, "200,000 rows": 1}


def each(score: Callable[[Any], Any], inputs: list[Any]) -> float:
    return timed(lambda: [score(rows) for rows in inputs], seconds=1.5)[0] / len(inputs)


def measure(folder: Path, name: str) -> dict[str, float]:
    X, y = load(folder, name)
    X = X.sample(min(len(X), MOST_TRAINING_ROWS), random_state=0)
    y = (y == y.value_counts().idxmin())[X.index].to_numpy(int)
    ours, theirs = cirus.HardnessEnsembleClassifier(random_state=0).fit(X, y), CatBoost(0).fit(X, y)
    many = X.sample(MANY_ROWS, replace=True, random_state=0)
    # CatBoost is given its rows ready, with their gaps already filled.
    ready = theirs.readable(many)
    inputs = {
        "a record": (many[:200].to_dict("records"), ready[:200].to_numpy().tolist()),
        "a frame of one row": (
            [many[row : row + 1] for row in range(200)],
            [ready[row : row + 1] for row in range(200)],
        ),
        "200,000 rows": ([many], [ready]),
    }
    found = {}
    for job, (for_us, for_them) in inputs.items():
        found[f"{job}, ms"] = 1000 * each(ours.predict_proba, for_us)
        found[job] = 1000 * each(theirs.model.predict_proba, for_them) / found[f"{job}, ms"]
    found["explaining a row, ms"] = 1000 * each(ours.explain, inputs["a record"][0][:10])
    return found


def explaining_20_columns(folder: Path) -> float:
    X, y = load(folder, "credit_g")
    model = cirus.HardnessEnsembleClassifier(random_state=0).fit(X, y)
    return 1000 * each(model.explain, X[:10].to_dict("records"))


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    warnings.simplefilter("ignore")
    table = pd.DataFrame({name: measure(folder, name) for name in TABLES}).T
    print(table.round(3).to_string())
    for job, least in TARGETS.items():
        report(f"{job}: CatBoost's time over ours", geometric_mean(table[job]), at_least=least)
    report("milliseconds to explain a row of 20 columns", explaining_20_columns(folder), at_most=20)


if __name__ == "__main__":
    main()
