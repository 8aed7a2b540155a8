"""The comparison, its report and the plots."""

import base64
import io
import re
import shutil
import subprocess
import sys
import textwrap
from html.parser import HTMLParser
from xml.etree import ElementTree

import cirus
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cirus import compare
from cirus.classifiers.resampled import MODELS
from cirus.errors import ColumnError, LabelError, ParameterError
from cirus.evaluation.records import Key
from cirus.sampling.methods import METHODS
from cirus.tables import encoding
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, KFold
from tables import PENGUINS, imbalanced
from threadpoolctl import threadpool_info


def table(counts=(150, 40), signal=1.0):
    X, y = imbalanced(counts)
    return X.assign(x=np.random.default_rng(1).normal(size=len(y)) + signal * y, y=y)


class Recorder(BaseEstimator):
    """A sampler that keeps every row, and notes which it saw."""

    seen = None

    def fit_resample(self, X, y):
        Recorder.seen.append(X)
        return X, y


def test_no_test_row_reaches_a_sampler_or_a_fitted_range(monkeypatch):
    data = table((90, 40))
    data.insert(0, "row", np.arange(130.0))
    train, test = np.arange(20, 110), np.r_[:20, 110:130]
    # Every range and every set of levels is fitted in this one place.
    fitted, pack = [], encoding.assign_roles
    monkeypatch.setattr(
        encoding, "assign_roles", lambda frame, *rest: fitted.append(frame.native["row"]) or pack(frame, *rest)
    )
    monkeypatch.setattr(Recorder, "seen", [])
    comparison = compare(data, "y", [*METHODS, Recorder()], ["cnac", "logistic"], [(train, test)])
    assert list(comparison.failures) == [("table", "cnac", "hardness")]
    assert [rows["row"].tolist() for rows in Recorder.seen] == [train.tolist()] * 2
    assert len(fitted) > 3 * len(METHODS)
    assert all(rows.between(20, 109).all() for rows in fitted[1:])  # The first reading only makes the folds.


def test_groups_stay_in_one_fold_and_are_not_a_feature(monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    data = table().assign(patient=np.arange(190) % 19)
    compare(data, "y", [Recorder()], "knn", 3, repeats=2, groups="patient")
    assert len(Recorder.seen) == 6
    for rows in Recorder.seen:
        assert "patient" not in rows
        assert set(np.bincount(rows.index % 19)) == {0, 10}


def test_results_are_tidy_repeatable_and_always_have_the_baselines():
    runs = [
        compare({"one": table(), "two": table((80, 30, 20))}, "y", ["cirus"], ["logistic"], 2, repeats=1) for _ in "ab"
    ]
    results, again = (run.results.to_pandas() for run in runs)
    assert results[["table", "sampler", "fold"]].to_numpy().tolist() == [
        [t, s, f] for t in ("one", "two") for s in ("none", "class_weights", "random", "cirus") for f in (0, 1)
    ]
    assert results["auc"].equals(again["auc"])
    assert not results.drop(columns=["error", "warning"]).isna().any(axis=None)
    assert results.query("sampler in ('random', 'cirus')")["imbalance_ratio"].eq(1).all()
    assert set(cirus.stats.friedman(runs[0].scores("auc")).ranks) == {"none", "class_weights", "random", "cirus"}


@pytest.mark.parametrize("name", MODELS)
def test_every_named_classifier_learns_from_a_raw_table(name):
    data = table(signal=6).assign(nothing=np.nan, words=[f"w{i % 150}" for i in range(190)])
    comparison = compare(data, "y", [], name, KFold(2))
    assert comparison.estimate(("table", name, "none"), "auc").mean > 0.7


def test_a_failure_is_reported_and_the_run_goes_on():
    comparison = compare(table((60, 6)), "y", ["smote", "tomek"], "logistic", 2)
    assert list(comparison.failures) == [("table", "logistic", "smote")]
    assert "k_neighbors=5" in str(comparison)
    assert "1 of 5 combinations failed" in comparison.verdict
    assert "failed: ParameterError" in comparison.to_html()


def test_the_verdict_opens_with_the_table_and_one_recommendation():
    verdict = compare({"sales": table((900, 60))}, "y", [], ["bayes", "logistic"], repeats=1).verdict
    facts, recommendation, code, *rest = verdict.split("\n\n")
    assert (
        facts
        == 'Table "sales" has 960 rows. In the target "y", 0 has 900 (93.8%), 1 has 60 (6.2%). The positive class is 1.'
    )
    assert re.match(
        r"Use (bayes|logistic) on all rows\. Its average precision is 0\.\d{3}\. Next without", recommendation
    )
    assert "cirus.ResampledClassifier(" in code
    assert "in none of those by more than moving the decision threshold" in rest[-1]


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.from_pandas, pa.table, "path"], ids=["pandas", "polars", "arrow", "path"]
)
def test_the_printed_code_fits_the_best_estimator(kind, tmp_path):
    data = table((300, 30))[["x", "y"]].assign(patient=np.arange(330) % 30, shop=list("abc") * 110)
    data.to_csv(tmp_path / "t.csv", index=False)
    given = tmp_path / "t.csv" if kind == "path" else kind(data)
    options = {"groups": "patient", "metric": cirus.Gower(ignore=[3]), "measure": "true_positive_rate"}
    comparison = compare(given, "y", [], "logistic", 8, repeats=1, **options)
    names = {"cirus": cirus, "table": given}
    exec(textwrap.dedent(comparison.verdict.split("\n\n")[2]), names)
    best = comparison.best_estimator()
    assert not hasattr(best, "classes_")
    assert repr(best) == repr(names["model"])
    assert best.class_weight == "balanced" or best.sampler == "random"
    # It decides as the model that was measured did, and reads only x.
    assert names["model"].predict(data.assign(patient=-1, shop="new"))[data["y"] == 1].mean() > 0.5


def test_the_ensemble_is_a_rival_and_wins_where_a_line_cannot():
    x = np.random.default_rng(0).normal(size=(400, 2))
    data = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.hypot(*x.T) < 0.6})
    comparison = compare(data, "y", [], ["logistic", "ensemble"], 2, repeats=1)
    assert [key.sampler for key in comparison.trials if key.classifier == "ensemble"] == ["none"]
    assert "Use the hardness ensemble." in comparison.verdict
    assert isinstance(comparison.best_estimator(), cirus.HardnessEnsembleClassifier)


def test_alert_budgets_count_what_the_highest_scores_hold():
    data = table((900, 100))[["x", "y"]]
    train, test = np.arange(0, 1000, 2), np.arange(1, 1000, 2)
    budgets = compare(data, "y", [], "logistic", [(train, test)]).budgets()
    ranked = data.iloc[test].sort_values("x", ascending=False)["y"]
    assert [budget.flagged for budget in budgets] == [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    for flagged, recall, precision in budgets:
        top = ranked.head(round(500 * flagged))
        assert (recall, precision) == pytest.approx((top.sum() / ranked.sum(), top.mean()))


def test_the_positive_class_decides_our_measures_and_a_named_scorers():
    data = table().assign(y=lambda t: t["y"].map({0: "stay", 1: "leave"}))
    for positive, low, high in [(None, 0, 0.6), ("stay", 0.8, 1)]:
        comparison = compare(data, "y", [], "logistic", 3, repeats=1, positive=positive, measure="f1")
        results = comparison.results.to_pandas()
        assert results["f1"].to_numpy() == pytest.approx(results["f_measure"])
        assert low < results.query("sampler == 'none'")["f1"].mean() < high
        assert comparison.best_estimator().positive == positive
    with pytest.raises(LabelError, match='did you mean "leave"'):
        compare(data, "y", positive="laeve")


def test_a_scorer_is_given_the_callers_labels():
    data = table().assign(y=lambda t: t["y"].map({0: "stay", 1: "leave"}))
    scorer = make_scorer(recall_score, pos_label="leave")
    results = compare(data, "y", ["hardness"], "boosting", 2, repeats=1, measure=scorer).results.to_pandas()
    assert results["score"].to_numpy() == pytest.approx(results["true_positive_rate"])


def test_in_time_order_training_rows_come_before_test_rows(monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    days = np.random.default_rng(0).integers(0, 20, 190)
    data = table().assign(day=np.datetime64("2024-01-01") + days.astype("timedelta64[D]"))
    results = compare(data, "y", [Recorder()], "knn", 3, order_by="day").results.to_pandas()
    assert len(Recorder.seen) == 3
    for rows in Recorder.seen:
        assert "day" not in rows
        assert days[rows.index].max() < np.delete(days, rows.index).min()
    assert (results["training_rows"] + results["test_rows"]).max() == 190
    with pytest.raises(ColumnError, match="needs dates or numbers"):
        compare(data.assign(day="Monday"), "y", order_by="day")


def test_the_verdict_gives_the_share_of_test_rows_with_a_twin():
    data = table().assign(customer_id=0)
    twice = pd.concat([data, data.head(50)]).assign(customer_id=np.arange(240))
    fold = [(np.arange(140), np.arange(140, 240))]
    assert "50% of test rows have a twin in training" in compare(twice, "y", [], "logistic", fold).verdict
    assert "twin" not in compare(table(), "y", [], "logistic", 2).verdict


def test_ranking_by_the_brier_score_puts_the_best_first():
    tables = {name: table((300, 30), signal) for name, signal in [("a", 1), ("b", 2)]}
    comparison = compare(tables, "y", [], "logistic", 2, repeats=1, measure="brier_score")
    assert next(iter(cirus.stats.friedman(comparison.scores()).ranks)) == "none"
    assert next(iter(cirus.stats.friedman(comparison.scores().to_pandas()).ranks)) == "none"


def test_knn_uses_a_callable_metric():
    data = pd.DataFrame({"signal": np.arange(60) // 40 * 1.0, "noise": np.random.default_rng(0).random(60)})
    data["y"] = data["signal"] > 0

    def auc(metric):
        return compare(data, "y", [], "knn", 2, repeats=1, metric=metric).estimate(("table", "knn", "none"), "auc").mean

    assert auc("heom") == 1
    assert auc(lambda a, b: abs(np.subtract.outer(a["noise"].to_numpy(), b["noise"].to_numpy()))) < 0.8


def test_n_jobs_holds_for_the_models(monkeypatch):
    class Counting(DummyClassifier):
        def fit(self, X, y, sample_weight=None):
            threads.extend(library["num_threads"] for library in threadpool_info())
            return super().fit(X, y)

    threads = []
    compare(table(), "y", [], Counting(), 2, repeats=1, n_jobs=1)
    assert set(threads) == {1}
    monkeypatch.setattr(RandomForestClassifier, "fit", lambda self, *_: threads.append(self.n_jobs) or 1 / 0)
    compare(table(), "y", [], "forest", 2, repeats=1, n_jobs=3)
    assert threads[-1] == 3


def test_unknown_names():
    with pytest.raises(ParameterError, match='did you mean "boosting"'):
        compare(PENGUINS, "species", classifiers="bosting")


def test_the_report_is_one_page_in_which_names_stay_text():
    nasty = '<script>alert(1)</script>"$\\frac$ 表'
    data = table((60, 3)).assign(y=lambda t: t["y"].map({0: "a", 1: nasty}))
    page = compare(
        {nasty: data, "plain": table()}, "y", {nasty: "cirus", "s": "smote"}, {nasty: "logistic"}, 3
    ).to_html()
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "link", "svg"} & {tag for tag, _ in tags}
    images = [attributes for tag, attributes in tags if tag == "img"]
    assert {image["alt"].partition(":")[0] for image in images} == {
        "Precision against recall",
        "Scores",
        "Ranks",
        "Quality against rows kept",
        "Calibration",
    }
    drawing = ElementTree.fromstring(base64.b64decode(images[0]["src"].removeprefix("data:image/svg+xml;base64,")))
    assert nasty in "".join(drawing.itertext())
    assert re.search(r"<p>Table .* has 63 rows.*</p>\s*<h1>Use ", page)


def test_a_notebook_shows_the_report_or_without_matplotlib_the_text(monkeypatch):
    comparison = compare(table(), "y", [], "logistic", 2, repeats=1)
    assert comparison._repr_html_() in comparison.to_html()
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert re.match("<pre.*>The table has 190 rows", comparison._repr_html_())


@pytest.mark.parametrize("target", ["sex", "island"])
def test_a_browser_draws_every_plot_of_the_report(target, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("no browser is installed")
    comparison = compare(pd.read_csv(PENGUINS).dropna(), target, ["cirus"], "logistic", 2, repeats=1)
    comparison.to_html(tmp_path / "report.html")
    # The report allows no script, so a page around it does the looking.
    (tmp_path / "frame.html").write_text(
        """<iframe src="report.html" width="400" onload="const page = contentDocument;
        document.title = [page.querySelector('h1').innerText.slice(0, 4),
            [...page.images].filter(image => image.naturalWidth > 0).length,
            page.documentElement.scrollWidth <= 400].join()"></iframe>"""
    )
    options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--disable-background-networking"]
    command = [
        browser,
        *options,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "frame.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>Use ,5,true</title>" in shown


def test_plots_of_rows():
    X = pd.read_csv(PENGUINS)
    y = X.pop("species")
    rows = cirus.CIRUS(random_state=0).fit(X, y).sample_indices_
    figures = [
        cirus.plots.plot_kept(X, y, rows),
        cirus.plots.plot_kept(X, y, rows, ("bill_length_mm", "body_mass_g")),
        cirus.plots.plot_compact_sets([0, 0, 1, 1, 2, 2, 2]),
        cirus.MajorCD().fit(X, y).plot("Gentoo"),
    ]
    for figure in figures:
        assert isinstance(figure, Figure)
        figure.savefig(io.BytesIO())
    assert [sum(len(dots.get_offsets()) for dots in axes.collections) for axes in figures[0].axes[:2]] == [204, 140]
    assert {round(share, 9) for share in figures[0].axes[2].lines[1].get_ydata()} == {1}  # Chinstrap is kept whole.
    assert figures[2].axes[0].lines[0].get_xydata().tolist() == [[2, 2], [3, 1]]
    assert len(figures[3].axes) == 3


@pytest.mark.parametrize(
    ("classifier", "sampler"), [("boosting", "hardness"), ("forest", "smote"), ("ensemble", "none")]
)
def test_the_recommended_model_is_the_one_that_was_measured(classifier, sampler, monkeypatch):
    data, train, test = table((400, 80)).assign(day=np.arange(480)), np.arange(300), np.arange(300, 480)
    key = Key("table", classifier, sampler)
    monkeypatch.setattr(cirus.Comparison, "best", lambda *_: key)
    comparison = compare(data, "y", [sampler], classifier, [(train, test)], order_by="day", random_state=7)
    X, y = data.drop(columns="y"), data["y"]
    model = comparison.best_estimator().fit(X.iloc[train], y[train])
    assert model.order_by == "day"
    found = cirus.metrics.average_precision(y[test], model.predict_proba(X.iloc[test])[:, 1])
    assert found == pytest.approx(comparison.estimate(key, "average_precision").mean)


def test_a_models_own_threshold_is_measured_and_recommended():
    data, eager = table()[["x", "y"]], FixedThresholdClassifier(LogisticRegression(), threshold=0.001)
    comparison = compare(data, "y", [], eager, 2, repeats=1, measure="true_positive_rate")
    assert set(comparison.results["true_positive_rate"].to_pylist()) == {1}
    assert comparison.best_estimator().fit(data[["x"]], data["y"]).predict(data[["x"]]).all()


def test_the_calibration_plot_of_a_rare_class_reaches_the_high_scores():
    comparison = compare(table((4800, 200), 1.5)[["x", "y"]], "y", [], "logistic", 2, repeats=1)
    axes = cirus.plots.plot_calibration(comparison).axes[0]
    predicted, observed = axes.lines[1].get_xydata().T
    low, high = np.array(axes.collections[0].get_segments())[:, :, 1].T
    assert len(predicted) >= 6
    assert predicted.max() > 0.4
    assert ((low <= observed) & (observed <= high)).all()
    assert observed[-1] == 15 / 32
    assert (low[-1], high[-1]) == pytest.approx(binomtest(15, 32).proportion_ci(method="wilson"), abs=1e-4)
