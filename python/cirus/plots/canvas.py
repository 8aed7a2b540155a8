"""What the plots share."""

import math
import re
from typing import TYPE_CHECKING, Any

from cirus.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#333333", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "osD^vPX*"


def style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def plain(name: object, width: int = 40) -> str:
    """A name as a label. Dollar signs would start a formula, and a leading underscore hide it from a legend."""
    text = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", str(name))
    text = text if len(text) <= width else text[: width - 1] + "…"
    return re.sub("^_", " _", text.replace("$", r"\$"))


def panels(count: int, height: float = 3.4) -> "tuple[Figure, list[Any]]":
    """A figure with some axes, two to a row. It is not made through pyplot, so it needs no display."""
    columns, rows = min(count, 2), math.ceil(count / 2)
    figure = require("matplotlib.figure", "report").Figure(
        figsize=(2 + 4 * columns, height * rows), layout="constrained"
    )
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for own in axes:
        own.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend(figure: "Figure") -> None:
    """One legend for all of a figure's axes."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside right center", frameon=False)
