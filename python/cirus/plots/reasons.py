"""One row's explanation."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cirus._types import Floats
from cirus.plots.canvas import COLOURS, panels, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 10


def plot_reasons(cells: Sequence[str], values: Floats, base: float, subject: str) -> "Figure":
    """Steps from the base to the row's log-odds, with the largest at the top."""
    order = [at for at in np.argsort(-np.abs(values), kind="stable").tolist() if values[at]]
    shown, rest = (order, []) if len(order) <= _MOST_BARS else (order[: _MOST_BARS - 1], order[_MOST_BARS - 1 :])
    names, steps = [plain(cells[at], 36) for at in shown], values[shown]
    if rest:
        names, steps = [*names, f"{len(rest)} other columns"], np.append(steps, values[rest].sum())
    names, steps = names[::-1], steps[::-1]
    ends, total = base + np.cumsum(steps), base + values.sum()
    figure, (axes,) = panels(1, height=1.6 + 0.3 * len(steps))
    axes.barh(range(len(steps)), steps, left=ends - steps, color=np.where(steps > 0, COLOURS[2], COLOURS[1]))
    for place, (step, end) in enumerate(zip(steps, ends, strict=True)):
        axes.annotate(f"{step:+.2f}", (max(end, end - step), place), (3, 0), textcoords="offset points", va="center")
    for log_odds, line in ((base, ":"), (total, "-")):
        axes.axvline(log_odds, color="#888888", linestyle=line, linewidth=1, zorder=0)
    axes.use_sticky_edges = False
    axes.margins(x=0.15)
    axes.set_yticks(range(len(steps)), names)
    axes.set_xlabel(f"log-odds, from the usual {_percent(base)} (dotted) to {_percent(total)}")
    axes.set_title(f"{plain(subject, 50)}: {_percent(total)}", loc="left")
    return figure


def _percent(log_odds: float) -> str:
    return f"{50 + 50 * math.tanh(log_odds / 2):.3g}%"
