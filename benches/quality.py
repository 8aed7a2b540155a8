"""How well models rank a rare class, beside CatBoost with its defaults, and beside gradient boosting on all rows.

ensemble      the hardness ensemble against CatBoost, smallest class against the rest: precision, Brier score and time
peers         its lead over imbalanced-learn's ensembles, and imbalanced-ensemble's self-paced one if installed
multiclass    the ensemble with every class kept, as the mean over classes
samplers      what one draw at 1:1 loses; multiclass-samplers is the same with every class kept
decisions     how far goals are missed on test rows, in standard errors
calibration   the mean probability over the true rate, for every undersampler
million       fitting to a million generated rows at 1:100

Scores and times are kept in --cache, so a run can be resumed. After a change to the models, delete all but CatBoost's.
"""

import json
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cirus
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from cirus.sampling.methods import METHODS
from common import geometric_mean, load, parser, report
from shapes import labels_for, mixed
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

# Each table has at least 20 rows of its smallest class, outnumbered at least 1.5 to 1, and is no copy of another.
# One more, labor, is left out: its 39 training rows are too few for the baseline to split, which flatters any rival.
# Those on which HardnessSampler had not been tuned were put in order of size, and every second one was set aside.
TUNED = """adult alpha_bank amazon_access aug bank_full breast_cancer breast_w churn_modelling customer_behaviour
    customer_segmentation deposit2020 df_clean diabetes diabetes130 give_me_some_credit hr_promotion mammography
    online_shoppers polish_bankruptcy sick telecom_churnV2 telecust travel_insurance weather_aus wine_quality"""
SET_ASIDE = """ai4i2020 colic cover_2v4 credit_g customer_targeting fraud_oracle hepatitis hmeq ionosphere
    keel_abalone9_18 kick marketing_campaign otto stroke vote"""
GROUPS = {"tuned": TUNED.split(), "set-aside": SET_ASIDE.split()}
MULTICLASS = ["customer_targeting", "diabetes130", "otto", "soybean", "wine_quality"]

Split = tuple[pd.DataFrame, pd.DataFrame, np.ndarray, np.ndarray]
Maker = Callable[[int], Any]


def baseline(seed: int) -> Any:
    return cirus.ResampledClassifier("boosting", calibrate=False)


class CatBoost:
    """With its defaults. It takes categories as text, and has no missing one."""

    def __init__(self, seed: int) -> None:
        self.model = CatBoostClassifier(random_seed=seed, verbose=False, allow_writing_files=False)

    def readable(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].astype("string").fillna("").astype(object) for name in self.categories})

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "CatBoost":
        self.categories = list(X.select_dtypes(exclude="number"))
        self.model.fit(self.readable(X), y, cat_features=self.categories)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.readable(X))


def ensemble(seed: int) -> Any:
    return cirus.HardnessEnsembleClassifier(random_state=seed)


def sampled(method: str, correction: str = "auto") -> Maker:
    return lambda seed: cirus.ResampledClassifier(
        "boosting", method, calibrate=False, correction=correction, random_state=seed
    )


def encoded(model: Any) -> Any:
    """The peers take only numbers. Out-of-fold target encoding serves trees better than indicators do."""
    numbers, others = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
    columns = make_column_transformer((SimpleImputer(add_indicator=True), numbers), (TargetEncoder(), others))
    return make_pipeline(columns, model)


def peers() -> dict[str, Maker]:
    from imblearn import ensemble as theirs

    kinds = [theirs.BalancedBaggingClassifier, theirs.BalancedRandomForestClassifier]
    kinds += [theirs.EasyEnsembleClassifier, theirs.RUSBoostClassifier]
    makers = {kind.__name__: lambda seed, kind=kind: encoded(kind(random_state=seed)) for kind in kinds}
    try:
        from imbens.ensemble import SelfPacedEnsembleClassifier
        from lightgbm import LGBMClassifier
    except ImportError:
        return makers
    member = LGBMClassifier(verbose=-1, n_jobs=1)
    return makers | {
        "SelfPaced": lambda seed: encoded(SelfPacedEnsembleClassifier(member, n_estimators=10, random_state=seed))
    }


class Bench:
    def __init__(self, folder: Path, cache: Path | None, splits: int | None) -> None:
        self.folder, self.cache, self.count = folder, cache, splits

    def splits(self, name: str, binary: bool = True) -> Iterator[tuple[int, Split]]:
        """More for a small table, where one is mostly noise."""
        X, y = load(self.folder, name)
        y = (y == y.value_counts().idxmin()).to_numpy(int) if binary else y.to_numpy(str)
        for seed in range(self.count or (1 if len(y) > 25_000 else 3 if len(y) > 3_000 else 5)):
            yield seed, train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)

    def _remembered(self, key: str, work: Callable[[], dict[str, float]]) -> dict[str, float]:
        if self.cache is None:
            return work()
        path = self.cache / f"{key}.json"
        if not path.exists():
            path.write_text(json.dumps(work()))
        return json.loads(path.read_text())

    def scores(self, names: list[str], makers: dict[str, Maker], binary: bool = True) -> pd.DataFrame:
        """By table, the mean of each measure for each model."""
        rows = []
        for name in names:
            for seed, split in self.splits(name, binary):
                for model, make in {"baseline": baseline, **makers}.items():
                    key = f"{name} {binary} {seed} {model}"
                    found = self._remembered(key, lambda: measured(make(seed), split, binary))  # noqa: B023
                    rows.append({"table": name, "model": model, **found})
        return pd.DataFrame(rows).groupby(["table", "model"], sort=False).mean().unstack(sort=False)


def measured(model: Any, split: Split, binary: bool) -> dict[str, float]:
    X, X_test, y, y_test = split
    start = time.perf_counter()
    try:
        model.fit(X, y)
    except ValueError as error:
        # RUSBoost gives up on some tables, and is then judged on the others.
        if "worse than random" not in str(error):
            raise
        return {"precision": np.nan, "brier": np.nan, "seconds": np.nan}
    elapsed, shares, positive = time.perf_counter() - start, model.predict_proba(X_test), 1 if binary else None
    return {
        "seconds": elapsed,
        "precision": cirus.metrics.average_precision(y_test, shares, positive=positive),
        "brier": cirus.metrics.brier_score(y_test, shares, positive=positive),
    }


def gains(scores: pd.DataFrame, title: str) -> pd.DataFrame:
    precision = scores["precision"]
    table = precision.drop(columns="baseline").sub(precision["baseline"], axis=0)
    shown = pd.concat([precision["baseline"], table], axis=1)
    print(f"\n{title}\n{pd.concat([shown, shown.mean().to_frame('mean').T]).round(4).to_string()}", flush=True)
    return table


def against_catboost(bench: Bench, groups: list[str]) -> None:
    scores = bench.scores(
        [name for group in groups for name in GROUPS[group]], {"CatBoost": CatBoost, "ensemble": ensemble}
    )
    table = pd.DataFrame(
        {
            "rows": [len(load(bench.folder, name)[1]) for name in scores.index],
            "CatBoost": scores["precision", "CatBoost"],
            "gain": scores["precision", "ensemble"] - scores["precision", "CatBoost"],
            "Brier": scores["brier", "ensemble"],
            "its Brier": scores["brier", "CatBoost"],
            "seconds": scores["seconds", "ensemble"],
            "its seconds": scores["seconds", "CatBoost"],
        }
    )
    print(table.round(4).to_string())
    parts = {group: table.loc[GROUPS[group]] for group in groups} | ({"both": table} if len(groups) > 1 else {})
    for title, part in parts.items():
        print(f"\n{title}")
        gain = part["gain"]
        report(
            "mean gain, without polish_bankruptcy",
            gain.drop("polish_bankruptcy", errors="ignore").mean(),
            at_least=0.012,
        )
        report("median gain", gain.median(), at_least=0.005)
        report("mean gain from 15,000 rows up", gain[part["rows"] >= 15_000].mean(), at_least=0.005)
        report("least gain", gain.min(), at_least=-0.025)
        report(f"share of the {len(gain)} tables won", (gain > 0).mean(), at_least=0.75)
        report("Brier score", part["Brier"].mean(), at_most=part["its Brier"].mean())
        report("CatBoost's total time over ours", part["its seconds"].sum() / part["seconds"].sum(), at_least=5)
        report("the geometric mean of that by table", geometric_mean(part["its seconds"] / part["seconds"]), at_least=5)


def against_peers(bench: Bench, group: str) -> None:
    table = gains(bench.scores(GROUPS[group], {"ensemble": ensemble} | peers()), group)
    for peer in table.columns.drop("ensemble"):
        lead = (table["ensemble"] - table[peer]).mean()
        report(f"lead over {peer}", lead, at_least=0.005 if peer == "SelfPaced" else 0.04)


def of_samplers(bench: Bench, names: list[str], title: str, binary: bool) -> None:
    makers = {"random": sampled("random"), "cirus": sampled("cirus"), "hardness": sampled("hardness")}
    table = gains(bench.scores(names, makers | {"hardness weighted": sampled("hardness", "weights")}, binary), title)
    if binary:
        report("hardness's loss over random's", table["hardness"].mean() / table["random"].mean(), at_most=0.5)


def of_decisions(bench: Bench, names: list[str]) -> None:
    """A goal is set on training rows and checked on test rows, so the standard error counts both."""
    makers = {
        "ensemble": lambda goal: cirus.HardnessEnsembleClassifier(decisions=goal, random_state=0),
        "resampled": lambda goal: cirus.ResampledClassifier("boosting", "hardness", decisions=goal),
    }
    errors = {}
    for name in names:
        X, X_test, y, y_test = next(bench.splits(name))[1]
        for model, make in makers.items() if y_test.sum() >= 200 else ():
            for goal, level in (("flagged", 0.05), ("recall", 0.8)):
                flagged = make({goal: level}).fit(X, y).predict(X_test)
                counted, size = (flagged, len(y)) if goal == "flagged" else (flagged[y_test == 1], y.sum())
                error = np.sqrt(level * (1 - level) * (1 / len(counted) + 1 / size))
                errors.setdefault(name, {})[f"{model} {goal}"] = (counted.mean() - level) / error
    table = pd.DataFrame(errors).T
    print(table.round(1).to_string())
    for column, own in table.items():
        report(f"{column}: root mean square, where chance gives 1", np.sqrt((own**2).mean()), at_most=1.5)


def of_calibration(bench: Bench, names: list[str]) -> None:
    methods, ratios = [method for method, (module, _) in METHODS.items() if "under_sampling" in module], {}
    for name in names:
        X, X_test, y, y_test = next(bench.splits(name))[1]
        if y.sum() + y_test.sum() >= 1000:
            models = {method: cirus.ResampledClassifier("boosting", method).fit(X, y) for method in methods}
            ratios[name] = {key: own.predict_proba(X_test)[:, 1].mean() / y_test.mean() for key, own in models.items()}
    table = pd.DataFrame(ratios).T
    print(table.round(3).to_string())
    report("largest error of the mean probability, over the true rate", (table - 1).abs().max(axis=None), at_most=0.1)


def seconds(model: Any, X: pd.DataFrame, y: np.ndarray) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def of_a_million_rows() -> None:
    X = mixed(1_000_000)
    y = labels_for(X, 1 / 101)
    whole = seconds(baseline(0), X, y)
    report(f"fitting the ensemble over the baseline ({whole:.1f} s)", seconds(ensemble(0), X, y) / whole, at_most=1)
    report("one hardness draw and its model over that", seconds(sampled("hardness")(0), X, y) / whole, at_most=1 / 3)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["ensemble", "multiclass", "samplers", "decisions", "million"])
    options.add_argument("--group", choices=list(GROUPS), action="append", help="the default is both")
    options.add_argument("--splits", type=int, help="the default is 5, 3 above 3,000 rows, and 1 above 25,000")
    options.add_argument("--cache", type=Path, help="a folder")
    args = options.parse_intermixed_args()
    warnings.simplefilter("ignore")
    bench = Bench(args.folder, args.cache, args.splits)
    if "ensemble" in args.parts:
        against_catboost(bench, args.group or list(GROUPS))
    for group in args.group or GROUPS:
        if "peers" in args.parts:
            against_peers(bench, group)
        if "samplers" in args.parts:
            of_samplers(bench, GROUPS[group], group, binary=True)
        for part, run in {"decisions": of_decisions, "calibration": of_calibration}.items():
            if part in args.parts:
                run(bench, GROUPS[group])
    if "multiclass" in args.parts:
        table = gains(bench.scores(MULTICLASS, {"ensemble": ensemble}, binary=False), "multiclass")
        report("least gain", table["ensemble"].min(), at_least=0)
    if "multiclass-samplers" in args.parts:
        of_samplers(bench, MULTICLASS, "multiclass", binary=False)
    if "million" in args.parts:
        of_a_million_rows()


if __name__ == "__main__":
    main()
