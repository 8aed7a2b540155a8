"""A comparison as HTML. All text from the data is escaped, and plots are images, so nothing can run."""

import base64
import io
import math
import warnings
from html import escape
from typing import TYPE_CHECKING

from cirus import plots
from cirus.errors import quote
from cirus.evaluation import verdict
from cirus.evaluation.records import BASELINE, QUALITIES, Key
from cirus.evaluation.scoreboard import Change, Scoreboard
from cirus.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Every rule is under one class, so that a notebook's other cells are left alone.
_STYLE = """
.cirus { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; overflow-wrap: anywhere }
.cirus { max-width: 62rem; margin: 0 auto; padding: 1rem }
.cirus h1 { font-size: 1.7rem; line-height: 1.25; margin: 0.8rem 0 }
.cirus h2 { font-size: 1.3rem; margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
.cirus img { max-width: 100%; height: auto; display: block; margin: 1rem 0 }
.cirus pre { background: #f3f5f8; color: inherit; padding: 0.8rem 1rem; overflow-x: auto; font-size: 0.88rem }
.cirus .scroll { overflow-x: auto } .cirus details { margin: 0.6rem 0 }
.cirus table { border-collapse: collapse; font-size: 0.88rem; font-variant-numeric: tabular-nums; color: inherit }
.cirus th, .cirus td { padding: 0.3rem 0.6rem; text-align: right; border-bottom: 1px solid #e6e9ee }
.cirus th { overflow-wrap: normal } .cirus td { white-space: nowrap } .cirus tr.best { background: #eaf5ee }
.cirus th:first-child { text-align: left; white-space: nowrap }
.cirus td.failed { text-align: left; white-space: normal }
.cirus small, .cirus .note { color: #566171 } .cirus .better { color: #0b6b3a; font-weight: 600 }
.cirus .worse, .cirus .failed { color: #a32b1e }
.cirus .caution { background: #fff6e0; border-left: 4px solid #e69f00; padding: 0.6rem 1rem }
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
    "Calibration": "On the diagonal, probabilities are true. Below it they are inflated. These are the models' own; "
    "ResampledClassifier can calibrate them.",
}


def figures(board: Scoreboard) -> "dict[str, Figure]":
    by_table = {
        "Precision against recall": plots.plot_precision_recall,
        "Scores": plots.plot_scores,
        "Quality against rows kept": plots.plot_tradeoff,
        "Calibration": plots.plot_calibration,
    }
    made = {f"{title}: {table}": plot(board, table) for title, plot in by_table.items() for table in board.tables}
    ranked = [classifier for classifier in board.classifiers if plots.can_rank(board, classifier)]
    return made | {f"Ranks: {classifier}": plots.plot_critical_difference(board, classifier) for classifier in ranked}


def _image(title: str, figure: "Figure") -> str:
    drawn = io.BytesIO()
    with (
        require("matplotlib", "report").rc_context({"svg.fonttype": "none", "svg.hashsalt": "cirus"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        figure.savefig(drawn, format="svg", bbox_inches="tight", metadata={"Date": None})
    return f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}">'


def _tag(name: str, text: str, kind: str | None = None) -> str:
    attribute = "" if kind is None else f' class="{kind}"'
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def _grid(head: list[str], rows: list[str]) -> str:
    top = "".join(f'<th scope="col">{escape(name)}</th>' for name in head)
    return f'<div class="scroll"><table><tr>{top}</tr>' + "\n".join(rows) + "</table></div>"


def _cell(board: Scoreboard, key: Key, measure: str) -> str:
    mean, margin = board.estimate(key, measure)
    if math.isnan(mean):
        return "<td>–</td>"
    if measure == "rows_kept":
        return f"<td>{mean:,.0f}</td>"
    if measure in _COSTS:
        return f"<td>{mean:,.2f}</td>"
    interval = "" if math.isnan(margin) else f" <small>± {margin:.3f}</small>"
    return f"<td>{mean:.3f}{interval}</td>"


def _change(change: Change | None) -> str:
    if change is None:
        return "<td></td>"
    if not change.is_clear:
        return f"<td>{change.gain:+z.3f} <small>unclear</small></td>"
    word = "better" if change.gain > 0 else "worse"
    return f'<td class="{word}">{change.gain:+.3f} {word}</td>'


def _score_table(board: Scoreboard, table: str, columns: dict[str, str], changes: dict[Key, Change] | None) -> str:
    head = ["model", *columns.values()] if changes is None else ["model", "gain over all rows", *columns.values()]
    rows, best = [], board.best(table)
    for key in board.keys(table):
        if key in board.failures:
            cells = f'<td class="failed" colspan="{len(head) - 1}">failed: {escape(board.failures[key])}</td>'
        else:
            cells = "" if changes is None else _change(changes.get(key))
            cells += "".join(_cell(board, key, measure) for measure in columns)
        name = key.classifier if key.sampler == BASELINE else verdict.named(key)
        start = '<tr class="best">' if key == best else "<tr>"
        rows.append(f'{start}<th scope="row">{escape(name)}</th>{cells}</tr>')
    return _grid(head, rows)


def _scores(board: Scoreboard, table: str) -> list[str]:
    main = {measure: board.title(measure) for measure in (board.measure, *_MAIN)} | {"rows_kept": "rows kept"}
    rest = {measure: name for measure, name in QUALITIES.items() if measure not in main} | _COSTS
    said = {
        key.sampler: trial.outcome.warning
        for key in board.keys(table)
        for trial in board.trials[key]
        if trial.outcome.warning
    }
    return [
        _score_table(board, table, main, board.changes()),
        f"<details><summary>Other measures and times</summary>{_score_table(board, table, rest, None)}</details>",
        *(_tag("p", f"{sampler}: {warning}", "note") for sampler, warning in said.items()),
    ]


def _advice(board: Scoreboard, table: str, code: str | None, curve: str) -> list[str]:
    advice = verdict.advise(board, table)
    parts = [_tag("p", advice.facts), _tag("h1", advice.recommendation), _tag("p", " ".join(advice.reasons))]
    if code is not None:
        parts.append(_tag("pre", code))
    if advice.caution is not None:
        parts.append(_tag("p", advice.caution, "caution"))
    if budgets := verdict.budget_rows(board, table):
        head, *rows = budgets
        cells = [_tag("th", first) + "".join(_tag("td", cell) for cell in rest) for first, *rest in rows]
        parts += ["<h2>What an alert budget catches</h2>", _tag("p", verdict.budget_caption(board.settings[table]))]
        parts += [_grid(head, [f"<tr>{row}</tr>" for row in cells]), curve]
    return parts


def _method(board: Scoreboard) -> str:
    folds, setting = max(map(len, board.trials.values())), board.settings[board.tables[0]]
    said = f"Means over {folds} folds, with 95% intervals. Sampling and all fitting saw only each fold's training rows."
    if setting.order_by is not None:
        said += f" Test rows come after them in {quote(setting.order_by)}."
    if setting.has_groups:
        said += f" Rows that share a value of {quote(setting.groups)} stay on one side."
    return (
        f"{said} A gain in {board.title()} counts as better or worse where the corrected resampled t-test, with "
        "Holm's adjustment for every comparison here, gives p ≤ 0.05."
    )


def fragment(board: Scoreboard, code: dict[str, str]) -> str:
    """The report as one element. `code` runs the recommendation for each table that has one."""
    images = {title: _image(title, figure) for title, figure in figures(board).items()}
    body = []
    for table in board.tables:
        body += _advice(board, table, code.get(table), images[f"Precision against recall: {table}"])
    body += ["<h2>Scores</h2>", _tag("p", " ".join(verdict.on_resampling(board))), _tag("p", _method(board), "note")]
    for table in board.tables:
        body += [images[f"Scores: {table}"], *_scores(board, table)]
    for section, caption in _SECTIONS.items():
        own = [image for title, image in images.items() if title.startswith(f"{section}: ")]
        body += [_tag("h2", section), _tag("p", caption if own else "Too few scores to rank.", "note"), *own]
    return f'<style>{_STYLE}</style><div class="cirus">\n' + "\n".join(body) + "\n</div>"


def page(board: Scoreboard, code: dict[str, str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"{_tag('title', 'Models compared: ' + ', '.join(board.tables))}</head>\n"
        f"<body>\n{fragment(board, code)}\n</body></html>\n"
    )
