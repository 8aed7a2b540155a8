"""Plots of a comparison's scores. They read plain data, which a `Comparison` hands over through `Scored`."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from cirus import stats
from cirus._types import Floats
from cirus.errors import TableError
from cirus.plots.canvas import COLOURS, legend, panels, plain, style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A point from fewer rows than this says more about chance than about calibration.
FEWEST_IN_A_BIN = 20
MOST_POINTS = 12
_GREY = "#aaaaaa"


class Series(NamedTuple):
    """One classifier after one sampler, on one table."""

    classifier: str
    sampler: str
    failed: bool
    resampled: bool
    recommended: bool
    mean: float
    margin: float
    rows_kept: float
    calibration: Floats | None
    """For each bin of predicted probability: its rows, their summed probability, and how many were positive."""
    curve: Floats | None
    """For rising alert budgets: the share of rows flagged, the recall and the precision."""


class TableScores(NamedTuple):
    table: str
    measure: str
    higher_is_better: bool
    rare_class: object
    budgets: list[float]
    series: list[Series]


class Scored(Protocol):
    @property
    def classifiers(self) -> list[str]: ...

    @property
    def samplers(self) -> list[str]: ...

    @property
    def tables(self) -> list[str]: ...

    def plotted(self, table: str | None = None, measure: str | None = None) -> TableScores: ...

    def ranked(self, classifier: str) -> dict[str, Floats]: ...


def _name(series: Series) -> str:
    return plain(series.classifier, 30) + (f" with {plain(series.sampler, 30)}" if series.resampled else "")


def _panel_each(scores: TableScores, series: list[Series]) -> "tuple[Figure, dict[str, Any]]":
    classifiers = list(dict.fromkeys(own.classifier for own in series))
    figure, all_axes = panels(len(classifiers))
    for axes, classifier in zip(all_axes, classifiers, strict=True):
        axes.set_title(f"{plain(scores.table)}, {plain(classifier)}")
    return figure, dict(zip(classifiers, all_axes, strict=True))


def plot_scores(comparison: Scored, table: str | None = None, measure: str | None = None) -> "Figure":
    """Each combination's mean score, with its 95% interval. A dotted line marks the recommended one's.

    Parameters
    ----------
    comparison : Comparison
        The result of `cirus.compare`.
    table, measure : str, optional
        By default the first table, and the measure that decided the verdict.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> cirus.plots.plot_scores(comparison).axes[0].get_xlabel()
    'average precision'
    """
    scores = comparison.plotted(table, measure)
    figure, (axes,) = panels(1, 1.1 + 0.24 * len(scores.series))
    figure.set_figwidth(8)
    labels = []
    for place, series in enumerate(scores.series):
        labels.append(_name(series) + (" (failed)" if series.failed else ""))
        if math.isnan(series.mean):
            continue
        margin = None if math.isnan(series.margin) else series.margin
        look = style(comparison.classifiers.index(series.classifier))
        axes.errorbar(series.mean, place, xerr=margin, capsize=3, **look)
        if series.recommended:
            axes.axvline(series.mean, color=_GREY, linestyle=":", zorder=0)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(title=plain(scores.table), xlabel=plain(scores.measure), ylim=(len(labels) - 0.5, -0.5))
    return figure


def plot_precision_recall(comparison: Scored, table: str | None = None) -> "Figure":
    """Precision against recall for each classifier on all rows, and for the recommended combination.

    Its points say which share of the rows is flagged there.

    Parameters
    ----------
    comparison : Comparison
        The result of `cirus.compare`.
    table : str, optional
        By default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> cirus.plots.plot_precision_recall(comparison).axes[0].get_xlabel()
    'recall: the share of the class that is caught'
    """
    scores = comparison.plotted(table)
    figure, (axes,) = panels(1, 4.2)
    figure.set_figwidth(8)
    for series in scores.series:
        if series.curve is None or (series.resampled and not series.recommended):
            continue
        flagged, recall, precision = series.curve
        colour = style(comparison.classifiers.index(series.classifier))["color"]
        axes.plot(recall, precision, color=colour, linewidth=2.4 if series.recommended else 1, label=_name(series))
        if series.recommended:
            axes.axhline(precision[-1], color=_GREY, linestyle=":", label="flagging at random")
            _mark_budgets(axes, series.curve[:, np.isin(flagged, scores.budgets)], colour)
    title = f"{plain(scores.table)}: finding class {plain(scores.rare_class)}"
    axes.set(title=title, xlabel="recall: the share of the class that is caught", xlim=(0, 1.03), ylim=(0, 1.08))
    axes.set_ylabel("precision: the share of alerts that are right")
    legend(figure)
    return figure


def _mark_budgets(axes: Any, points: Floats, colour: str) -> None:
    last = (-1.0, -1.0)
    for flagged, recall, precision in points.T:
        # Labels that would overlap are left out.
        if math.dist(last, (recall, precision)) > 0.07:
            axes.plot(recall, precision, "o", color=colour)
            axes.annotate(f"{100 * flagged:g}%", (recall, precision), xytext=(4, 6), textcoords="offset points")
            last = (recall, precision)


def can_rank(comparison: Scored, classifier: str) -> bool:
    """Whether there are enough scores for `plot_critical_difference`."""
    return len(comparison.ranked(classifier)) > 1


def plot_critical_difference(comparison: Scored, classifier: str | None = None) -> "Figure":
    """The samplers' mean ranks across tables, with bars joining those that the Nemenyi test cannot tell apart.

    With one table the ranks are across its folds. Those are not independent, so the bars are then too short.

    Parameters
    ----------
    comparison : Comparison
        The result of `cirus.compare`.
    classifier : str, optional
        By default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> cirus.plots.plot_critical_difference(comparison).axes[0].get_xlabel()
    'mean rank'
    """
    classifier = classifier or comparison.classifiers[0]
    scores = comparison.ranked(classifier)
    if len(scores) < 2:
        raise TableError("ranking needs two samplers with scores on every table, or on two folds of the only one")
    result = stats.friedman(scores)
    ranks = np.array(list(result.ranks.values()))
    figure, (axes,) = panels(1, 1.5 + 0.26 * len(ranks))
    figure.set_figwidth(8)
    bars = _alike(ranks, stats.critical_difference(len(ranks), result.n_tables))
    for number, (first, last) in enumerate(bars):
        axes.plot(ranks[[first, last]], [-0.5 * (len(bars) - number) - 0.3] * 2, color=COLOURS[0], linewidth=3)
    top = -0.5 * len(bars) - 0.9
    axes.vlines(ranks, top, range(len(ranks)), color="#dddddd", zorder=0)
    for place, (sampler, rank) in enumerate(result.ranks.items()):
        axes.plot(rank, place, **style(comparison.samplers.index(str(sampler))))
    axes.set_yticks(range(len(ranks)), [plain(sampler) for sampler in result.ranks])
    axes.set(xlabel="mean rank", xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.5, top))
    across = "tables" if len(comparison.tables) > 1 else "folds, which overlap, so differences look surer than they are"
    title = f"{plain(classifier)}: across {result.n_tables} {across}"
    if absent := [plain(sampler) for sampler in comparison.samplers if sampler not in scores]:
        title += f"\nleft out for lack of scores: {', '.join(absent)}"
    axes.set_title(title, fontsize=10)
    return figure


def _alike(ranks: Floats, difference: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of rising ranks that spans less than a difference."""
    runs: dict[int, int] = {}
    for first, last in enumerate(np.searchsorted(ranks, ranks + difference) - 1):
        if last > first:
            runs.setdefault(int(last), first)
    return [(first, last) for last, first in runs.items()]


def plot_tradeoff(comparison: Scored, table: str | None = None) -> "Figure":
    """Quality against the rows kept, with the Pareto front.

    Parameters
    ----------
    comparison : Comparison
        The result of `cirus.compare`.
    table : str, optional
        By default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> cirus.plots.plot_tradeoff(comparison).axes[0].get_xlabel()
    'rows kept'
    """
    scores = comparison.plotted(table)
    sampled = {series.classifier for series in scores.series if series.resampled}
    shown = [series for series in scores.series if series.classifier in sampled or not sampled]
    figure, all_axes = _panel_each(scores, shown)
    for classifier, axes in all_axes.items():
        points = {
            series.sampler: (series.rows_kept, series.mean)
            for series in shown
            if series.classifier == classifier and not math.isnan(series.mean)
        }
        for sampler, point in points.items():
            axes.plot(*point, linestyle="", label=plain(sampler), **style(comparison.samplers.index(sampler)))
        if points:
            front = sorted(points[sampler] for sampler in stats.pareto_front(points, [False, scores.higher_is_better]))
            axes.plot(*zip(*front, strict=True), color=_GREY, zorder=0)
        axes.set(xlabel="rows kept", ylabel=plain(scores.measure), xlim=(0, None))
    legend(figure)
    return figure


def plot_calibration(comparison: Scored, table: str | None = None) -> "Figure":
    """The observed rate against the predicted probability, of the positive class or else of all classes.

    Each point holds about as many predicted positives as the next, and has a 95% interval.

    Parameters
    ----------
    comparison : Comparison
        The result of `cirus.compare`.
    table : str, optional
        By default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> cirus.plots.plot_calibration(comparison).axes[0].get_xlabel()
    'predicted probability'
    """
    scores = comparison.plotted(table)
    figure, all_axes = _panel_each(scores, scores.series)
    for axes in all_axes.values():
        axes.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
        axes.set(xlabel="predicted probability", ylabel="observed rate")
    for series in scores.series:
        if series.calibration is not None:
            rows, predicted, positives = _merged_bins(series.calibration)
            observed, (low, high) = positives / rows, _wilson_interval(positives, rows)
            look, axes = style(comparison.samplers.index(series.sampler)), all_axes[series.classifier]
            axes.plot(predicted / rows, observed, markersize=4, label=plain(series.sampler), **look)
            axes.vlines(predicted / rows, low, high, color=look["color"], alpha=0.5, linewidth=1)
    legend(figure)
    return figure


def _wilson_interval(hits: Floats, rows: Floats) -> tuple[Floats, Floats]:
    z = 1.96
    centre, half = hits + z**2 / 2, z * np.sqrt(np.maximum(hits * (1 - hits / rows), 0) + z**2 / 4)
    return (centre - half) / (rows + z**2), (centre + half) / (rows + z**2)


def _merged_bins(bins: Floats) -> Floats:
    """From the top, into points that each hold enough rows, and a part of the predicted positives."""
    points, point, wanted = [], np.zeros(3), bins[1].sum() / MOST_POINTS
    for counts in bins.T[::-1]:
        point = point + counts
        if point[0] >= FEWEST_IN_A_BIN and point[1] >= wanted:
            points.append(point)
            point = np.zeros(3)
    points += [point] if point[0] >= FEWEST_IN_A_BIN else []
    return np.reshape(points[::-1], (-1, 3)).T
