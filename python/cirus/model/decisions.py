"""From probabilities to decisions: the most probable class, a threshold, a goal, or the least cost."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Array, Floats, Ints, Mask
from cirus.errors import LabelError, Option, ParameterError, suggest, warn
from cirus.model.bounds import effective_rows, lower_bound, require_enough_rows, sure_precisions

_GOALS = ("precision", "recall", "flagged")
# Among fewer flagged rows than this, any precision can come about by luck.
_FEWEST_FLAGGED = 10


class Goal(NamedTuple):
    """What a threshold is to achieve on held-out rows."""

    name: str
    level: float
    confidence: float | None = None
    """How surely it is to hold on new rows."""


class Costs(NamedTuple):
    matrix: tuple[tuple[float | str, ...], ...]
    """A row for each true class, and a column for each decision. Text is the name of a column with each row's own."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(cost for costs in self.matrix for cost in costs if isinstance(cost, str)))

    def expected(self, proba: Floats, by_column: Mapping[str, Floats]) -> Floats:
        """For each row and decision."""
        expected = proba @ np.array([[0 if isinstance(cost, str) else cost for cost in costs] for costs in self.matrix])
        for truth, costs in enumerate(self.matrix if by_column else ()):
            for decision, cost in enumerate(costs):
                if isinstance(cost, str):
                    expected[:, decision] += proba[:, truth] * by_column[cost]
        return expected


Rule = str | float | Goal | Costs
""""probable", "balanced", a threshold, a goal, or costs."""


class Cut(NamedTuple):
    """The threshold that was set for one rule and one positive class."""

    rule: Rule
    positive: int
    threshold: float


def positive_code(classes: Array, positive: Any, smallest: int, name: str = "positive") -> int:
    if positive is None:
        return smallest
    labels = classes.tolist()
    if positive not in labels:
        option = Option(name, positive)
        raise LabelError(f"{option} is not one of the classes; {suggest(positive, labels)}", options=[option])
    return labels.index(positive)


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1


def read_rule(decisions: Any, n_classes: int) -> Rule:
    if isinstance(decisions, str) and decisions in ("probable", "balanced"):
        return decisions
    if _is_share(decisions):
        return float(decisions)
    if isinstance(decisions, Mapping) and len(decisions) == 1:
        ((name, value),) = decisions.items()
        if name == "costs":
            return _read_costs(value, n_classes)
        if name in _GOALS and _is_share(value) and value > 0:
            return Goal(name, float(value))
    if isinstance(decisions, Mapping) and len(decisions) == 2 and "confidence" in decisions:
        (name,) = decisions.keys() - {"confidence"}
        if name in ("precision", "recall") and all(_is_share(value) and 0 < value < 1 for value in decisions.values()):
            return Goal(name, float(decisions[name]), float(decisions["confidence"]))
        raise ParameterError(
            f"with a confidence, the goal must be a precision or a recall, and both be between 0 and 1, "
            f"not {decisions!r}"
        )
    raise ParameterError(
        'decisions must be "probable", "balanced", a threshold from 0 to 1, {"costs": matrix}, or one of '
        f'{{"precision": p}}, {{"recall": r}} and {{"flagged": share}} above 0 and at most 1, not {decisions!r}'
    )


def as_decisions(rule: Rule) -> Any:
    """The inverse of `read_rule`."""
    if isinstance(rule, Goal):
        return {rule.name: rule.level} | ({} if rule.confidence is None else {"confidence": rule.confidence})
    return {"costs": [list(costs) for costs in rule.matrix]} if isinstance(rule, Costs) else rule


def _read_costs(matrix: Any, n_classes: int) -> Costs:
    problem = ParameterError(
        f"costs must be {n_classes} by {n_classes} finite numbers or names of columns, with a row for each true "
        f"class and a column for each decision, in the classes' sorted order, not {matrix!r}"
    )
    try:
        cells = np.array(matrix, dtype=object)
        is_name = np.vectorize(lambda cost: isinstance(cost, str), otypes=[bool])(cells)
        numbers = np.where(is_name, 0, cells).astype(float)
    except (TypeError, ValueError):
        raise problem from None
    if cells.shape != (n_classes, n_classes) or not np.isfinite(numbers).all():
        raise problem
    return Costs(tuple(map(tuple, np.where(is_name, cells, numbers).tolist())))


def threshold_for(goal: Goal, proba: Floats, actual: Mask, weights: Floats) -> float:
    """The threshold that meets a goal, given held-out rows' probabilities of the positive class."""
    order = np.flatnonzero(weights)[np.argsort(-proba[weights > 0], kind="stable")]
    proba, actual, weights = proba[order], actual[order], weights[order]
    if not actual.any() and goal.name != "flagged":
        raise ParameterError(f"no row of the positive class was held out, so no {goal.name} can be measured")
    # Rows with equal probabilities are flagged together.
    ends = np.flatnonzero(np.append(proba[1:] < proba[:-1], True))
    flagged, caught = np.cumsum(weights)[ends], np.cumsum(weights * actual)[ends]
    if goal.confidence is not None:
        cut = _sure_cut(goal, goal.confidence, actual, weights, ends)
    elif goal.name == "recall":
        cut = _cut_for_recall(goal.level, caught / caught[-1])
    elif goal.name == "precision":
        enough = ends + 1 >= min(_FEWEST_FLAGGED, actual.sum())
        cut = _cut_for_precision(goal.level, np.where(enough, caught / flagged, 0), caught / caught[-1])
    else:
        cut = _cut_for_budget(goal.level, flagged / flagged[-1])
    if cut == len(ends) - 1:
        return 0.0
    return float(proba[ends[cut]] + proba[ends[cut] + 1]) / 2


def _sure_cut(goal: Goal, confidence: float, actual: Mask, weights: Floats, ends: Ints) -> int:
    """`ends` are the last rows that each cut flags."""
    flagged, caught = np.cumsum(weights)[ends], np.cumsum(weights * actual)[ends]
    n_positive = effective_rows(caught[-1], (weights**2 * actual).sum())
    require_enough_rows(goal.name, goal.level, confidence, float(n_positive))
    if goal.name == "recall":
        return _cut_for_recall(goal.level, lower_bound(caught / caught[-1], n_positive, 1 - confidence))
    n_flagged = np.maximum.accumulate(effective_rows(flagged, np.cumsum(weights**2)[ends]))
    sure = sure_precisions(goal.level, confidence, caught / flagged, n_flagged)
    if not len(sure):
        best = lower_bound(caught / flagged, n_flagged, (1 - confidence) / 4).max()
        raise ParameterError(
            f"no threshold gives a precision of {goal.level:g} with a confidence of {confidence:g} on held-out rows; "
            f"the best is about {best:.2f}. Lower one of the two, or give more rows"
        )
    return int(sure[np.argmax(caught[sure])])


def _cut_for_recall(level: float, recalls: Floats) -> int:
    cut = int(np.argmax(recalls >= level - 1e-12))
    if cut == len(recalls) - 1:
        best = np.floor(recalls[:-1].max(initial=0) * 1000) / 1000
        raise ParameterError(
            f"only flagging every held-out row gives a recall of {level:g}; otherwise the best is {best:g}. "
            "Lower the goal, or use a model whose probabilities tell more rows apart"
        )
    return cut


def _cut_for_precision(level: float, precisions: Floats, recalls: Floats) -> int:
    met = np.flatnonzero(precisions >= level - 1e-12)
    if not len(met):
        best = np.flatnonzero(precisions == precisions.max())[-1]
        raise ParameterError(
            f"no threshold gives a precision of {level:g} on held-out rows; the best is "
            f"{np.floor(precisions[best] * 1000) / 1000:g}, at a recall of {recalls[best]:.3f}"
        )
    # Of the cuts that catch the most, the first flags the fewest.
    return int(met[np.argmax(recalls[met])])


def _cut_for_budget(level: float, flagged: Floats) -> int:
    cut = int(np.searchsorted(flagged, level + 1e-12, side="right")) - 1
    if cut < 0:
        raise ParameterError(
            f"no threshold flags as little as {level:g} of the held-out rows; the least is {flagged[0]:.3g}"
        )
    if flagged[cut] < 0.8 * level and flagged[cut + 1] > 1.2 * level:
        warn(
            f"many rows have the same probability, so a threshold flags either {flagged[cut]:.3g} of them or "
            f"{flagged[cut + 1]:.3g}; the first was taken, to stay within {level:g}"
        )
    return cut


def threshold_flagging(share: float, proba: Floats, weights: Floats) -> float:
    """The threshold that flags most nearly a share of some rows, but all of them only if the share is 1."""
    values, places = np.unique(proba, return_inverse=True)
    from_the_top = np.cumsum(np.bincount(places, weights)[::-1])[::-1] / weights.sum()
    first = 1 if share < 1 and len(values) > 1 else 0
    cut = first + int(np.abs(from_the_top[first:] - share).argmin())
    return float(values[cut - 1] + values[cut]) / 2 if cut else 0.0


def decide(rule: str | float, proba: Floats, rates: Floats, positive: int) -> Ints:
    """Each row's class. Below a threshold, that is the most probable of the other classes."""
    if rule == "probable":
        return proba.argmax(axis=1)
    if isinstance(rule, str):
        return (proba / np.where(rates > 0, rates, np.inf)).argmax(axis=1)
    others = np.where(np.arange(len(rates)) == positive, -np.inf, proba).argmax(axis=1)
    return np.where(proba[:, positive] >= rule, positive, others)
