"""`cirus compare`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from cirus.cli.common import (
    check_outputs,
    class_called,
    load,
    naming_lines,
    printable,
    seed_option,
    table_options,
    target_option,
)
from cirus.extras import require
from cirus.sampling.methods import METHODS


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


@click.command()
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@target_option
@click.option("-o", "--output", metavar="REPORT.html", help="Write the report here.")
@click.option("--results", metavar="FILE", help="Write every fold's scores here, as a table.")
@click.option(
    "-m",
    "--method",
    "--samplers",
    "samplers",
    multiple=True,
    callback=_names,
    metavar="NAMES",
    help=f"From {', '.join(METHODS)}. The default is cirus,hardness,tomek,smote.",
)
@click.option(
    "-c",
    "--classifier",
    "--classifiers",
    "classifiers",
    multiple=True,
    callback=_names,
    metavar="NAMES",
    help="From boosting, logistic, forest, tree, bayes, svm, knn, cnac, ensemble. "
    "The default is boosting,logistic,ensemble.",
)
@click.option(
    "--cv", "--folds", type=click.IntRange(2), default=5, show_default=True, metavar="N", help="The number of folds."
)
@click.option(
    "--repeats", type=click.IntRange(1), default=2, show_default=True, metavar="N", help="How often to split anew."
)
@click.option("--groups", metavar="COLUMN", help="Keep rows with one value of this column in one fold.")
@click.option("--no-groups", is_flag=True, help="Take no column for groups by itself.")
@click.option("--order-by", metavar="COLUMN", help="Test on rows that come later in this column of dates or numbers.")
@click.option("--positive", metavar="CLASS", help="The class to look for. The default is the smaller of two.")
@click.option(
    "--measure",
    default="average_precision",
    show_default=True,
    metavar="NAME",
    help="What decides the verdict; also auc, non_error_rate, f_measure, brier_score, or a scikit-learn scorer's name.",
)
@seed_option
@table_options
def compare(sources: tuple[str, ...], output: str | None, results: str | None, **options: Any) -> None:
    """Find out by cross-validation which model to use, and whether resampling helps it.

    No resampling, class weights and random undersampling are always included. One recommendation is printed with the
    code that runs it, then what it catches and the mean scores.

    \b
    Examples:
      cirus compare customers.csv --target churn -o report.html
      cirus compare a.csv b.csv -t y -m cirus,enn -c boosting --results folds.csv
      cirus compare visits.xlsx -t relapse --groups patient -o report.html
      cirus compare payments.parquet -t status --positive fraud --order-by paid_at
    """
    check_outputs(sources, [path for path in (output, results) if path])
    from cirus.evaluation import runner
    from cirus.evaluation.problem import Loaded, reading_code
    from cirus.io import ReadOptions
    from cirus.io.writing import format_of, write_table
    from cirus.tables.labels import read_labels

    # Before the long run, not after it.
    if output:
        require("matplotlib", "report")
    if results:
        format_of(results)
    tables, targets, metrics, positives = {}, {}, {}, {}
    for name, path in runner.distinct_names((Path(path).stem, path) for path in sources).items():
        source, targets[name], metrics[name] = load(path, options)
        with naming_lines(source):
            labels = read_labels(source.table[targets[name]], source.table.num_rows)
        positives[name] = class_called(options["positive"], labels.classes)
        # Every table must know these columns by one name, however its file spells it.
        stated = {flag: options[key] for key, flag in (("groups", "--groups"), ("order_by", "--order-by"))}
        renamed = {source.column(own, flag): own for flag, own in stated.items() if own}
        reading = {field.name: options[field.name] for field in fields(ReadOptions)}
        code = reading_code(path, {key: list(own) if isinstance(own, tuple) else own for key, own in reading.items()})
        if any(old != new for old, new in renamed.items()):
            code += f".rename_columns({renamed!r})"
        tables[name] = Loaded(source.table.rename_columns(renamed), code)
    passed_on = ("samplers", "classifiers", "cv", "repeats", "order_by", "measure")
    comparison = runner.compare(
        tables,
        targets,
        metric=metrics,
        positive=positives,
        random_state=options["seed"] or 0,
        n_jobs=options["threads"],
        groups=options["groups"] or (False if options["no_groups"] else None),
        **{name: options[name] for name in passed_on if options[name]},
    )
    click.echo(printable(str(comparison)), err="-" in (output, results))
    if results:
        write_table(comparison.results, results)
    if output:
        comparison.to_html(output)
