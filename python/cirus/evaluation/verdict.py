"""A comparison's conclusions in plain words, for the printed verdict and the report alike."""

from typing import NamedTuple

from cirus.errors import quote
from cirus.evaluation.records import BASELINE, CLASS_WEIGHTS, ENSEMBLE, Key, Setting
from cirus.evaluation.scoreboard import Change, Scoreboard
from cirus.model.bounds import interval
from cirus.text import aligned

_MOST_CLASSES_NAMED = 8
# Below this share, twins cannot move a score by more than its own noise.
_FEW_TWINS = 0.01


class Advice(NamedTuple):
    """What is said about one table, in the order in which it is shown."""

    facts: str
    recommendation: str
    reasons: list[str]
    caution: str | None


def named(key: Key) -> str:
    if key.sampler == BASELINE:
        return "the hardness ensemble" if key.classifier == ENSEMBLE else f"{key.classifier} on all rows"
    return f"{key.classifier} with {'class weights' if key.sampler == CLASS_WEIGHTS else key.sampler}"


def _where(board: Scoreboard, key: Key) -> str:
    return named(key) + (f", on {key.table}" if len(board.tables) > 1 else "")


def _facts(table: str, setting: Setting) -> str:
    total = sum(setting.class_sizes.values())
    by_size = sorted(setting.class_sizes.items(), key=lambda item: -item[1])
    sizes = [f"{quote(label)} has {size:,} ({size / total:.1%})" for label, size in by_size]
    if len(sizes) > _MOST_CLASSES_NAMED:
        sizes[4:-3] = [f"{len(sizes) - 7:,} more classes lie between"]
    if setting.averaged:
        positive = f"Each class is positive in turn, and the rarest is {quote(setting.rare_class)}."
    else:
        positive = f"The positive class is {quote(setting.rare_class)}."
    subject = "The table" if table == "table" else f"Table {quote(table)}"
    facts = f"{subject} has {total:,} rows. In the target {quote(setting.target)}, {', '.join(sizes)}. {positive}"
    return facts if setting.found_groups is None else f"{facts} {on_found_groups(setting.found_groups)}"


def on_found_groups(column: object, stop: str = "groups=False, or --no-groups,") -> str:
    return (
        f"Rows that share a value of {quote(column)} have one class, so they are kept in one fold, as groups; "
        f"{stop} stops that."
    )


def _reasons(board: Scoreboard, best: Key) -> list[str]:
    def score(key: Key) -> str:
        return f"{board.estimate(key, board.measure).mean:.3f}"

    ranked, said = board.by_merit(best.table), [f"Its {board.title()} is {score(best)}."]
    rival = next((key for key in ranked if key != best and key.sampler == BASELINE), None)
    if rival is not None:
        change = board.change(best, rival)
        gap = "the gap is clear" if change and change.is_clear else "the gap could be chance"
        said.append(f"Next without resampling comes {named(rival)}, at {score(rival)}; {gap}.")
    if score(ranked[0]) != score(best):
        said.append(
            f"The best mean is {score(ranked[0])}, by {named(ranked[0])}, but that is not clearly above "
            f"{named(ranked[0]._replace(sampler=BASELINE))}."
        )
    return said


def _caution(setting: Setting) -> str | None:
    if setting.twins < _FEW_TWINS:
        return None
    return (
        f"{setting.twins:.0%} of test rows have a twin in training, equal in every measured column. If twins are "
        "copies of one record, every score here is too high: drop the copies, or keep them together with groups."
    )


def advise(board: Scoreboard, table: str) -> Advice:
    setting, best = board.settings[table], board.best(table)
    if best is None:
        recommendation, reasons = f"No recommendation: no combination has a score for {board.title()}.", []
    else:
        recommendation, reasons = f"Use {named(best)}.", _reasons(board, best)
    return Advice(_facts(table, setting), recommendation, reasons, _caution(setting))


def _clear(changes: dict[Key, Change], sign: int) -> list[Key]:
    return [key for key, change in changes.items() if change.is_clear and change.gain * sign > 0]


def on_resampling(board: Scoreboard) -> list[str]:
    """Whether samplers and class weights helped, across all tables and classifiers."""
    changes, said = board.changes(), []
    better, worse = _clear(changes, 1), _clear(changes, -1)
    if better:
        best = max(better, key=lambda key: changes[key].gain)
        said.append(
            f"Rebalancing clearly beat training on all rows on {board.title()} in {len(better)} of {len(changes)} "
            f"comparisons, by up to {changes[best].gain:.3f} ({_where(board, best)})."
        )
    elif changes:
        said.append(f"Neither a sampler nor class weights clearly beat training on all rows on {board.title()}.")
    elif len(board.samplers) > 1:
        said.append("No sampler could be scored beside training on all rows on two folds or more.")
    if worse:
        worst = min(worse, key=lambda key: changes[key].gain)
        said.append(
            f"Rebalancing did clearly worse in {len(worse)} of {len(changes)}, "
            f"by up to {-changes[worst].gain:.3f} ({_where(board, worst)})."
        )
    if raised := _clear(board.changes("non_error_rate"), 1):
        beyond = set(raised) & set(_clear(board.changes("non_error_rate", "shifted_non_error_rate"), 1))
        said.append(
            f"Rebalancing clearly raised the classes' mean recall in {len(raised)} of {len(changes)} comparisons, "
            f"and in {len(beyond) or 'none'} of those by more than moving the decision threshold does."
        )
    if board.failures:
        said.append(f"{len(board.failures)} of {len(board.trials)} combinations failed, and have no scores.")
    return said


def budget_rows(board: Scoreboard, table: str) -> list[list[str]]:
    """A heading and a row for each alert budget, or nothing. Counts are for as many rows as the table has."""
    setting = board.settings[table]
    total, rare = sum(setting.class_sizes.values()), setting.class_sizes[setting.rare_class]
    tested = min(sum(trial.test_rows for trial in board.trials[board.keys(table)[0]]) / total, 1)

    def with_interval(share: float, n_rows: float) -> str:
        low, high = interval(share, n_rows)
        return f"{share:.0%} ({100 * low:.0f} to {100 * high:.0f})"

    rows = [
        [
            f"{100 * flagged:g}%",
            f"{flagged * total:,.0f}",
            f"{recall * rare:,.0f}",
            with_interval(recall, rare * tested),
            with_interval(precision, flagged * total * tested),
        ]
        for flagged, recall, precision in board.budgets(table)
    ]
    return [["flagged", "alerts", f"caught of {rare:,}", "recall", "precision"], *rows] if rows else []


def budget_caption(setting: Setting) -> str:
    return (
        f"What the recommended model catches of class {quote(setting.rare_class)} among its highest scores, with "
        "95% intervals. "
        'To have predict flag 5% of the rows, add decisions={"flagged": 0.05}.'
    )


def score_lines(board: Scoreboard) -> list[str]:
    shown = list(dict.fromkeys([board.measure, "auc", "non_error_rate", "brier_score"]))
    rows = [["table", "classifier", "sampler", *map(board.title, shown), "rows kept"]]
    for table in board.tables:
        for key in board.keys(table):
            means = [f"{board.estimate(key, measure).mean:.3f}".replace("nan", "-") for measure in shown]
            kept = "failed" if key in board.failures else f"{board.estimate(key, 'rows_kept').mean:,.0f}"
            rows.append([*key, *means, kept])
    failures = [f"{_where(board, key)} failed: {error}" for key, error in board.failures.items()]
    return [aligned(rows, text_columns=3), *failures]
