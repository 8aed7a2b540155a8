"""Whether thresholds keep their promises on later rows.

days         a budget of 2%, where each day has its own random shock; and a birth date against the age
confidence   how often a goal with a confidence of 0.95 is missed, over many simulated training sets
growth       the ensemble's time on a very wide table, and on very many classes
"""

import time
import warnings

import cirus
import numpy as np
import pandas as pd
from common import parser, report
from scipy.special import expit
from scipy.stats import binom
from sklearn.metrics import roc_auc_score
from sklearn.utils.parallel import Parallel, delayed

MODELS = {
    "ensemble": lambda **options: cirus.HardnessEnsembleClassifier(random_state=0, **options),
    "logistic": lambda **options: cirus.ResampledClassifier("logistic", **options),
}
GOALS = {"recall": 0.9, "precision": 0.4}


def days(_: int) -> None:
    for seed in range(5):
        random, day = np.random.default_rng(seed), np.repeat(np.arange(200), 150)
        X = pd.DataFrame(random.normal(size=(len(day), 3))).add_prefix("x")
        y = random.random(len(day)) < expit(-3.5 + X.x0 + X.x1 / 2 + random.normal(size=200)[day])
        X["day"] = pd.Timestamp("2025-03-01") + pd.to_timedelta(day, unit="D")
        flagged = MODELS["ensemble"](decisions={"flagged": 0.02}).fit(X[:15_000], y[:15_000]).predict(X[15_000:])
        print(f"seed {seed}: {flagged.mean():.2%} of later rows are flagged (target 1.4% to 2.8%)")
    age, x = random.integers(18 * 365, 80 * 365, 20_000), random.normal(size=20_000)
    y, scores = random.random(20_000) < expit(age / 365 / 20 + x - 5), []
    for column in (age / 365, pd.Timestamp("2025-01-01") - pd.to_timedelta(age, unit="D")):
        X = pd.DataFrame({"column": column, "x": x})
        proba = MODELS["ensemble"]().fit(X[:10_000], y[:10_000]).predict_proba(X[10_000:])
        scores.append(roc_auc_score(y[10_000:], proba[:, 1]))
    report("AUC lost by a birth date in place of the age", scores[0] - scores[1], at_most=0.01)


def events(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, labels, and the probabilities that they were drawn with."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    truth = expit(1.8 * X[:, 0] + 1.2 * X[:, 1] + 0.6 * X[:, 0] * X[:, 2] - 3)
    return X, random.random(n_rows) < truth, truth


def reached(name: str, seed: int) -> dict[str, float]:
    """What each goal's threshold truly gives. A goal that is refused makes no promise."""
    (X, y, _), (new, _, truth), found = events(800, seed + 1), events(20_000, 0), {}
    for goal, level in GOALS.items():
        try:
            model = MODELS[name](decisions={goal: level, "confidence": 0.95}, n_jobs=1).fit(X, y)
        except cirus.errors.ParameterError:
            continue
        flagged = model.predict(new)
        found[goal] = truth[flagged].sum() / (truth.sum() if goal == "recall" else flagged.sum())
    return found


def confidence(n_sets: int) -> None:
    for name in MODELS:
        found = pd.DataFrame(Parallel(-1)(delayed(reached)(name, seed) for seed in range(n_sets)))
        for goal, level in GOALS.items():
            what = (
                f"{name}, {goal} {level}: median {found[goal].median():.3f}, {found[goal].isna().sum()} refused; misses"
            )
            report(f"{what} in {n_sets}", (found[goal] < level).sum(), at_most=binom.ppf(0.95, n_sets, 0.05))


def growth(_: int) -> None:
    random = np.random.default_rng(0)
    for n_rows, n_columns, n_classes in [(200, 250, 2), (200, 2500, 2), (20_000, 10, 100), (20_000, 10, 1000)]:
        y = np.arange(n_rows) % n_classes
        X = random.normal(size=(n_rows, n_columns))
        X[:, :10] += 2 * random.normal(size=(n_classes, 10))[y]
        model, start = MODELS["ensemble"](), time.perf_counter()
        model.fit(X, y)
        print(f"{n_rows:,} rows, {n_columns:,} columns, {n_classes:,} classes: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (days, confidence, growth)}
    options = parser(__doc__, tables=False)
    options.add_argument("parts", nargs="*", default=list(parts))
    options.add_argument("--sets", type=int, default=200, help="simulated training sets")
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for part in args.parts:
        parts[part](args.sets)


if __name__ == "__main__":
    main()
