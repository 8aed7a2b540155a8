"""A comparison as one HTML page. All text from the data is escaped, and plots are images, so nothing can run."""

import base64
import io
import math
import warnings
from html import escape
from typing import TYPE_CHECKING

from cirus import plots
from cirus.evaluation.comparison import ALPHA, QUALITIES, Change, Comparison, Key
from cirus.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
body { overflow-wrap: anywhere }
h1 { font-size: 1.7rem; line-height: 1.25 } h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
.scroll { overflow-x: auto } img { max-width: 100%; height: auto; display: block; margin: 1rem 0 }
table { border-collapse: collapse; font-size: 0.88rem; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: 0.3rem 0.6rem; text-align: right; border-bottom: 1px solid #e6e9ee } td { white-space: nowrap }
th:first-child, td.failed { text-align: left; white-space: normal } small, .note { color: #566171 }
.better { color: #0b6b3a; font-weight: 600 } .worse, .failed { color: #a32b1e } details { margin: 0.6rem 0 }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MAIN = ("average_precision", "auc", "non_error_rate", "brier_score")
_COSTS = {
    "imbalance_ratio": "imbalance ratio",
    "sampling_seconds": "sampling, s",
    "training_seconds": "training, s",
    "test_seconds": "test, s",
}
_SECTIONS = {
    "Ranks": "Mean ranks, best on the left. A bar joins samplers that the Nemenyi test cannot tell apart at 5%.",
    "Quality against rows kept": "The line joins the samplers that no other beats on both counts.",
    "Calibration": "On the diagonal, probabilities are true. Below it they are inflated.",
}


def figures(comparison: Comparison) -> "dict[str, Figure]":
    made = {f"Scores: {table}": plots.plot_scores(comparison, table) for table in comparison.tables}
    for classifier in comparison.classifiers:
        if plots.can_rank(comparison, classifier):
            made[f"Ranks: {classifier}"] = plots.plot_critical_difference(comparison, classifier)
    made |= {
        f"Quality against rows kept: {table}": plots.plot_tradeoff(comparison, table) for table in comparison.tables
    }
    return made | {f"Calibration: {table}": plots.plot_calibration(comparison, table) for table in comparison.tables}


def _image(title: str, figure: "Figure") -> str:
    drawn = io.BytesIO()
    with (
        require("matplotlib", "report").rc_context({"svg.fonttype": "none", "svg.hashsalt": "cirus"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        figure.savefig(drawn, format="svg", bbox_inches="tight", metadata={"Date": None})
    return f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}">'


def _cell(comparison: Comparison, key: Key, measure: str) -> str:
    mean, margin = comparison.estimate(key, measure)
    if math.isnan(mean):
        return "<td>–</td>"
    if measure not in QUALITIES:
        return f"<td>{mean:,.0f}</td>" if measure == "rows_kept" else f"<td>{mean:,.2f}</td>"
    return f"<td>{mean:.3f}" + ("" if math.isnan(margin) else f" <small>± {margin:.3f}</small>") + "</td>"


def _change(change: Change | None) -> str:
    if change is None:
        return "<td></td>"
    word = "" if change.p_value > ALPHA else "better" if change.gain > 0 else "worse"
    return f'<td class="{word}">{change.gain:+.3f} {word or "<small>unclear</small>"}</td>'


def _table(comparison: Comparison, keys: list[Key], columns: dict[str, str], changes: dict[Key, Change] | None) -> str:
    head = ["sampler", *["gain over none"] * (changes is not None), *columns.values()]
    lines = ["<tr>" + "".join(f'<th scope="col">{escape(name)}</th>' for name in head) + "</tr>"]
    for key in keys:
        if key in comparison.failures:
            cells = f'<td class="failed" colspan="{len(head) - 1}">failed: {escape(comparison.failures[key])}</td>'
        else:
            cells = "" if changes is None else _change(changes.get(key))
            cells += "".join(_cell(comparison, key, measure) for measure in columns)
        lines.append(f'<tr><th scope="row">{escape(key.sampler)}</th>{cells}</tr>')
    return '<div class="scroll"><table>' + "\n".join(lines) + "</table></div>"


def _scores(comparison: Comparison, table: str, changes: dict[Key, Change]) -> list[str]:
    main = {measure: QUALITIES[measure] for measure in (comparison.measure, *_MAIN)} | {"rows_kept": "rows kept"}
    rest = {measure: name for measure, name in QUALITIES.items() if measure not in main} | _COSTS
    parts = []
    for classifier in comparison.classifiers:
        keys = [Key(table, classifier, sampler) for sampler in comparison.samplers]
        parts += [f"<h3>{escape(table)}, {escape(classifier)}</h3>", _table(comparison, keys, main, changes)]
        parts.append(
            f"<details><summary>Other measures and times</summary>{_table(comparison, keys, rest, None)}</details>"
        )
    said = {
        key.sampler: trial.warning
        for key, trials in comparison.trials.items()
        if key.table == table
        for trial in trials
        if trial.warning
    }
    return parts + [f'<p class="note">{escape(sampler)}: {escape(warning)}</p>' for sampler, warning in said.items()]


def render(comparison: Comparison) -> str:
    (headline, *rest), changes = comparison.sentences(), comparison.changes()
    images = {title: _image(title, figure) for title, figure in figures(comparison).items()}
    folds = max(map(len, comparison.trials.values()))
    body = [f"<h1>{escape(headline)}</h1>", f"<p>{escape(' '.join(rest))}</p>", "<h2>Scores</h2>"]
    body.append(
        f'<p class="note">Means over {folds} folds, with 95% intervals. Sampling and all fitting saw only each '
        f"fold's training rows. A gain in {QUALITIES[comparison.measure]} counts as better or worse where the "
        "corrected resampled t-test, with Holm's adjustment for every comparison here, gives p ≤ 0.05.</p>"
    )
    for table in comparison.tables:
        body += [images[f"Scores: {table}"], *_scores(comparison, table, changes)]
    for section, caption in _SECTIONS.items():
        own = [image for title, image in images.items() if title.startswith(f"{section}: ")]
        body += [f"<h2>{section}</h2>", f'<p class="note">{caption if own else "Too few scores to rank."}</p>', *own]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>Samplers compared</title><style>{_STYLE}</style></head>\n<body>\n"
        + "\n".join(body)
        + "\n</body></html>\n"
    )
