"""The MAJOR_CD paper's experiment, 10-fold, with Weka's own classifiers. Needs a JDK and Weka 3.6 (Debian's weka)."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any, ClassVar, Self

import cirus
import numpy as np
import pandas as pd
from common import parser
from sklearn.base import BaseEstimator, ClassifierMixin

TABLES = """breast_cancer breast_w colic credit_a credit_g diabetes heart_statlog hepatitis ionosphere kr_vs_kp
labor sick sonar vote""".split()  # noqa: SIM905
MEASURES = ["auc", "precision", "f_measure", "true_positive_rate", "true_negative_rate"]


class Weka(ClassifierMixin, BaseEstimator):
    """One of Weka's classifiers. It is trained when it is first asked to predict."""

    worker: ClassVar["subprocess.Popen[str]"]

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.train_ = X.assign(label=[f"class{code}" for code in codes])
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            # Written as one table, since Weka needs both parts to have the same header.
            both, train, test = (Path(folder, f"{name}.arff") for name in ("both", "train", "test"))
            cirus.io.write_table(pd.concat([self.train_, X], ignore_index=True), both)
            header, _, body = both.read_text().partition("@data\n")
            rows = body.splitlines(keepends=True)
            train.write_text("".join([header, "@data\n", *rows[: -len(X)]]))
            test.write_text("".join([header, "@data\n", *rows[-len(X) :]]))
            print(f"weka.classifiers.{self.name}", train, test, sep="\t", file=self.worker.stdin, flush=True)
            reply = self.worker.stdout.readline()
        if reply.startswith("error"):
            raise RuntimeError(reply)
        self.shares_ = np.array(reply.split(), float).reshape(len(X), -1)
        return self.shares_

    def predict(self, X: Any) -> np.ndarray:
        """`compare` has just asked for these rows' probabilities."""
        return self.classes_[self.shares_.argmax(axis=1)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--weka", default="/usr/share/java/weka.jar")
    args = options.parse_args()
    tables = {name: pd.read_parquet(args.folder / f"{name}.parquet") for name in TABLES}
    runs = [
        (["majorcd", "smote"], {"C4.5": Weka("trees.J48"), "naive Bayes": Weka("bayes.NaiveBayes")}),
        ([], {"SVM": Weka("functions.SMO"), "CART": Weka("trees.SimpleCart"), "FT": Weka("trees.FT")}),
    ]
    command = ["java", "-cp", args.weka, Path(__file__).with_name("WekaWorker.java")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as Weka.worker:
        comparisons = [cirus.compare(tables, "target", *run, 10, repeats=1, measure="auc") for run in runs]
    results = pd.concat([comparison.results.to_pandas() for comparison in comparisons])
    print(results.query("failed")[["table", "classifier", "sampler", "error"]].drop_duplicates().to_string())
    means = results.groupby(["classifier", "sampler", "table"], sort=False)[[*MEASURES, "rows_kept"]].mean()
    print(means.groupby(["classifier", "sampler"]).mean().round(3).to_string())
    for classifier in comparisons[0].classifiers:
        auc = means["auc"].xs(classifier).unstack("sampler")
        ranks = cirus.stats.friedman(auc)
        print(
            f"\nAUC of {classifier}\n{auc.round(3).to_string()}\nFriedman p = {ranks.p_value:.3f}, ranks {ranks.ranks}"
        )
        print(
            f"MajorCD against no sampling: Wilcoxon p = {cirus.stats.wilcoxon(auc['majorcd'], auc['none']).p_value:.3f}"
        )


if __name__ == "__main__":
    main()
