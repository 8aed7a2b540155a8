"""Plots of a comparison. `table` and `classifier` default to the first."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cirus import stats
from cirus._types import Floats
from cirus.errors import TableError
from cirus.evaluation.comparison import BASELINE, QUALITIES, Comparison, Key
from cirus.extras import require
from cirus.options import one_of
from cirus.plots.canvas import legend, panels, plain, style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A point from fewer rows than this says more about chance than about calibration.
FEWEST_IN_A_BIN = 20


def _by_classifier(comparison: Comparison, table: str | None, axes: list[Any]) -> Iterator[tuple[Any, list[Key]]]:
    table = table or comparison.tables[0]
    one_of("table", table, comparison.tables)
    for own, classifier in zip(axes, comparison.classifiers, strict=True):
        own.set_title(f"{plain(table)}, {plain(classifier)}")
        yield own, [Key(table, classifier, sampler) for sampler in comparison.samplers]


def plot_scores(comparison: Comparison, table: str | None = None, measure: str | None = None) -> "Figure":
    """Each sampler's mean score, with its 95% interval."""
    measure = measure or comparison.measure
    figure, all_axes = panels(len(comparison.classifiers), 1.2 + 0.3 * len(comparison.samplers))
    for axes, keys in _by_classifier(comparison, table, all_axes):
        for number, key in enumerate(keys):
            mean, margin = comparison.estimate(key, measure)
            if not math.isnan(mean):
                axes.errorbar(mean, number, xerr=None if math.isnan(margin) else margin, capsize=3, **style(number))
                if key.sampler == BASELINE:
                    axes.axvline(mean, color="#999999", linestyle=":", zorder=0)
        axes.set_yticks(
            range(len(keys)), [plain(key.sampler) + " (failed)" * (key in comparison.failures) for key in keys]
        )
        axes.set(xlabel=QUALITIES.get(measure, measure), ylim=(len(keys) - 0.5, -0.5))
    return figure


def _ranked(comparison: Comparison, classifier: str) -> dict[str, Floats]:
    """Scores to rank, higher being better: the tables' means, or one table's folds. Failed samplers are left out."""
    scores = {}
    for sampler in comparison.samplers:
        keys = [Key(table, classifier, sampler) for table in comparison.tables]
        means = np.array([comparison.estimate(key, comparison.measure).mean for key in keys])
        values = means if len(keys) > 1 else comparison.folds(keys[0], comparison.measure)
        if len(values) > 1 and not np.isnan(values).any():
            scores[sampler] = values * (-1 if comparison.measure == "brier_score" else 1)
    return scores


def can_rank(comparison: Comparison, classifier: str) -> bool:
    """Whether there are enough scores for `plot_critical_difference`."""
    return len(_ranked(comparison, classifier)) > 1


def plot_critical_difference(comparison: Comparison, classifier: str | None = None) -> "Figure":
    """Mean ranks across tables, with bars joining the samplers that the Nemenyi test cannot tell apart.

    With one table the ranks are across its folds. Those are not independent, so the bars are then too short.
    """
    classifier = classifier or comparison.classifiers[0]
    one_of("classifier", classifier, comparison.classifiers)
    if not can_rank(comparison, classifier):
        raise TableError("ranking needs two samplers with scores on every table, or on two folds of the only one")
    posthocs, pandas = require("scikit_posthocs", "report"), require("pandas", "report")
    scores = _ranked(comparison, classifier)
    # Numbered, because two long names may be shortened alike.
    names = [plain(name) + "\u200b" * number * (len(name) > 40) for number, name in enumerate(scores)]
    frame = pandas.DataFrame(dict(zip(names, scores.values(), strict=True)))
    figure, (axes,) = panels(1, 1.6 + 0.2 * len(scores))
    colours = {
        label: style(comparison.samplers.index(name))["color"] for label, name in zip(names, scores, strict=True)
    }
    ranks = stats.friedman(frame).ranks
    posthocs.critical_difference_diagram(
        ranks, posthocs.posthoc_nemenyi_friedman(frame), ax=axes, color_palette=colours
    )
    across = (
        f"{len(frame)} tables"
        if len(comparison.tables) > 1
        else f"{len(frame)} folds, which overlap, so differences look surer than they are"
    )
    absent = ", ".join(plain(sampler) for sampler in comparison.samplers if sampler not in scores)
    axes.set_title(
        f"{plain(classifier)}: across {across}" + f"\nleft out for lack of scores: {absent}" * bool(absent),
        fontsize=10,
        pad=24,
    )
    return figure


def plot_tradeoff(comparison: Comparison, table: str | None = None) -> "Figure":
    """Quality against the rows kept, with the Pareto front."""
    figure, all_axes = panels(len(comparison.classifiers))
    for axes, keys in _by_classifier(comparison, table, all_axes):
        points = {}
        for number, key in enumerate(keys):
            point = [comparison.estimate(key, measure).mean for measure in ("rows_kept", comparison.measure)]
            if not np.isnan(point).any():
                points[key] = point
                axes.plot(*point, linestyle="", markersize=8, label=plain(key.sampler), **style(number))
        if points:
            front = sorted(
                points[key] for key in stats.pareto_front(points, [False, comparison.measure != "brier_score"])
            )
            axes.plot(*zip(*front, strict=True), color="#bbbbbb", zorder=0)
        axes.set(xlabel="rows kept", ylabel=QUALITIES[comparison.measure], xlim=(0, None))
    legend(figure)
    return figure


def plot_calibration(comparison: Comparison, table: str | None = None) -> "Figure":
    """The observed rate against the predicted probability: of the rarer class, or of all classes if there are more."""
    figure, all_axes = panels(len(comparison.classifiers))
    for axes, keys in _by_classifier(comparison, table, all_axes):
        axes.plot([0, 1], [0, 1], color="#bbbbbb", linestyle=":")
        for number, key in enumerate(keys):
            bins = [
                trial.outcome.calibration for trial in comparison.trials[key] if trial.outcome.calibration is not None
            ]
            if bins and key not in comparison.failures:
                total = np.sum(bins, axis=0)
                rows, predicted, observed = total[:, total[0] >= FEWEST_IN_A_BIN]
                axes.plot(predicted / rows, observed / rows, markersize=4, label=plain(key.sampler), **style(number))
        axes.set(xlabel="predicted probability", ylabel="observed rate")
    legend(figure)
    return figure
