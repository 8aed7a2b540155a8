"""`cirus train`."""

from typing import Any

import click

from cirus.cli.common import (
    check_outputs,
    class_called,
    column_options,
    labelled,
    naming_lines,
    printable,
    read,
    reading_options,
    seed_option,
    stated_roles,
    target_option,
    threads_option,
)
from cirus.errors import ParameterError, quote
from cirus.text import aligned

_GOALS = ("flagged", "recall", "precision")
_SHARE = click.FloatRange(0, 1, min_open=True)
_LEADING_COLUMNS = 8


@click.command()
@click.argument("path", metavar="IN")
@target_option
@click.option("-o", "--output", required=True, metavar="MODEL", help="The file to save the model in.")
@click.option(
    "--model",
    "name",
    type=click.Choice(["ensemble", "boosting", "logistic", "forest", "tree"]),
    default="ensemble",
    show_default=True,
    help="What to train.",
)
@click.option("--flagged", type=_SHARE, metavar="SHARE", help="Set the threshold to flag this share of the rows.")
@click.option("--recall", type=_SHARE, metavar="SHARE", help="Or to catch this share of the positive class.")
@click.option(
    "--precision", type=_SHARE, metavar="SHARE", help="Or so that this share of the flagged rows is positive."
)
@click.option("--confidence", type=_SHARE, metavar="SHARE", help="How surely the recall or precision must hold.")
@click.option("--positive", metavar="CLASS", help="The class to look for. The default is the smallest.")
@click.option("--groups", metavar="COLUMN", help="Keep rows with one value of this column in one fold.")
@click.option("--no-groups", is_flag=True, help="Take no column for groups by itself.")
@click.option(
    "--order-by", metavar="COLUMN", help="Calibrate on rows that come later in this column of dates or numbers."
)
@seed_option
@column_options
@threads_option
@reading_options
def train(path: str, output: str, **options: Any) -> None:
    """Train a model on the table IN, and save it for `cirus predict`.

    It prints the model's scores on held-out rows, its threshold, and the columns that it relies on most.

    \b
    Examples:
      cirus train payments.csv --target fraud -o fraud.cirus --flagged 0.02
      cirus train visits.xlsx -t relapse -o m.cirus --recall 0.9 --confidence 0.95
      cirus train loans.parquet -t default -o m.cirus --model logistic --order-by day
    """
    check_outputs([path], [output])
    decisions = _decisions(options)
    from cirus.model.archive import write_archive
    from cirus.model.storage import as_content
    from cirus.tables.labels import read_labels

    source, _ = labelled(read(path, options))
    target, roles = stated_roles(source, options)
    order_by, groups = (
        options[key] and source.column(options[key], f"--{key.replace('_', '-')}") for key in ("order_by", "groups")
    )
    with naming_lines(source):
        X, y = source.table.drop_columns(target), source.table[target]
        positive = class_called(options["positive"], read_labels(y, len(y)).classes)
        model = _model(options["name"], roles)
        model.set_params(decisions=decisions, positive=positive, order_by=order_by)
        model.set_params(random_state=options["seed"] or 0, n_jobs=options["threads"])
        model.fit(X, y, groups=groups or (False if options["no_groups"] else None))
    summary = _summary(model, options["name"], target, len(y))
    write_archive(output, as_content(model._saved()._replace(missing=list(options["missing"]))))
    click.echo(printable(summary), err=output == "-")


def _decisions(options: dict[str, Any]) -> Any:
    goals = {name: options[name] for name in _GOALS if options[name] is not None}
    if len(goals) > 1:
        raise ParameterError("give only one of --flagged, --recall and --precision")
    if options["confidence"] is None:
        return goals or "probable"
    if not goals.keys() - {"flagged"}:
        raise ParameterError("--confidence needs --recall or --precision")
    return goals | {"confidence": options["confidence"]}


def _model(name: str, roles: dict[str, Any]) -> Any:
    import cirus

    if name == "ensemble":
        return cirus.HardnessEnsembleClassifier(**roles)
    return cirus.ResampledClassifier(name, metric=cirus.HEOM(**roles))


def _summary(model: Any, name: str, target: str, n_rows: int) -> str:
    from cirus.evaluation.held_out import score_lines
    from cirus.evaluation.verdict import on_found_groups

    code = model._question()[1]
    facts = [
        f"Trained the {name} model on {n_rows:,} rows. In the target {quote(target)}, the positive class "
        f"{quote(model.classes_.tolist()[code])} has {model.class_rates_[code]:.1%} of them."
    ]
    if model.group_column_ is not None:
        facts.append(on_found_groups(model.group_column_, "--no-groups"))
    if left_out := model.schema_.with_role("identifier"):
        facts.append(f"Left out as identifiers: {', '.join(map(quote, left_out))}.")
    scores = (
        "Too few rows could be held out for any score." if model._held_out is None else score_lines(model._held_out)
    )
    decision = "There is no threshold: a row gets its most probable class. --flagged, --recall or --precision sets one."
    if model.threshold_ is not None:
        decision = f"The threshold is {model.threshold_:.4g}: a row with that probability or more is flagged."
    ranked = sorted(zip(model.feature_importances_, model.schema_, strict=True), key=lambda entry: -entry[0])
    columns = [[column, f"{share:.0%}"] for share, column in ranked[:_LEADING_COLUMNS] if share]
    return "\n\n".join([" ".join(facts), scores, decision, aligned([["leading columns", "share"], *columns])])
