"""`cirus predict`."""

import warnings
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from cirus.cli.common import check_outputs, flag, naming_lines, read_with, reading_options, say, threads_option
from cirus.errors import CirusError, CirusWarning

if TYPE_CHECKING:
    import pyarrow as pa

    from cirus.io import Source
    from cirus.io.writing import Excerpt
    from cirus.model.interface import PlainModel


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("path", metavar="IN")
@click.option("-o", "--output", required=True, metavar="OUT", help="The file to write, or - for standard output.")
@click.option(
    "--reasons", type=click.IntRange(1), metavar="K", help="Add each row's K leading columns, and their effects."
)
@click.option("--format", "form", metavar="NAME", help="csv, tsv, parquet, arrow, xlsx or arff, if OUT does not say.")
@threads_option
@reading_options
def predict(model_path: str, path: str, output: str, **options: Any) -> None:
    """Write the table IN with a saved model's probability and prediction for each row.

    Rows and cells come out as they went in. With more than two classes there is a probability for each.

    \b
    Examples:
      cirus predict fraud.cirus march.csv -o scored.csv
      cirus predict fraud.cirus march.xlsx -o scored.xlsx --reasons 3
    """
    check_outputs([model_path, path], [output])
    from cirus.io.writing import STREAMED, format_of, write_all
    from cirus.model.interface import load_model

    form, model = format_of(output, options["form"]), load_model(model_path)
    model.n_jobs = options["threads"]
    parts = _parts(path, model, options, may_stream=form in STREAMED)
    write_all({output: (_scored(model, parts, options["reasons"]), form)})


def _parts(path: str, model: "PlainModel", options: dict[str, Any], may_stream: bool) -> Iterator["Source"]:
    """The file, with its cells read as the model's columns were. Parquet comes a part at a time."""
    from cirus.io import columnar
    from cirus.io.source import FittedOptions, ReadOptions

    numeric, text = _numbers_and_text(model)
    stated = {option.name: options[option.name] for option in fields(ReadOptions) if option.name in options}
    stated["missing"] = [*stated["missing"], *model.missing]
    # A column that is known to be there tells the header from a title, and the right sheet from the others.
    known = next((name for name in [*text, *numeric] if not name.isdecimal()), None)
    reading = FittedOptions(**stated, target=known, numeric=numeric, categorical=text)
    if may_stream and not reading.skip_footer and columnar.is_parquet(path):
        return columnar.read_in_parts(path, reading)
    return iter([read_with(path, reading)])


def _cost_columns(model: "PlainModel") -> list[str]:
    return getattr(model._question()[0], "columns", [])


def _numbers_and_text(model: "PlainModel") -> tuple[list[str], list[str]]:
    """The columns that must be numbers or dates, and those whose levels are text. Any other is typed if it can be."""
    encoder = model._model.table.encoder
    if encoder is None or not encoder.named:
        return [], []
    numeric = [form for form in encoder.numeric if form.order is None and form.low <= form.high]
    # Flags, times of day and durations are the model's to parse.
    numeric = [
        form for form in numeric if (form.low, form.high) != (0, 1) and form.clock not in ("times of day", "durations")
    ]
    levels = [(form, form.order) for form in encoder.numeric if form.order] + [
        (one, one.levels) for one in encoder.categorical
    ]
    text = [column for column, values in levels if all(isinstance(value, str) for value in values or ())]
    return [*(str(encoder.name(form)) for form in numeric), *_cost_columns(model)], [
        str(encoder.name(column)) for column in text
    ]


def _scored(model: "PlainModel", parts: Iterator["Source"], n_reasons: int | None) -> Iterator["Excerpt"]:
    import numpy as np

    from cirus.io.writing import Excerpt

    start, has_warned = 0, False
    for source in parts:
        with naming_lines(source), warnings.catch_warnings(record=True) as caught:
            try:
                added = _added_columns(model, _with_the_models_names(model, source), n_reasons)
            except CirusError as error:
                if not start or error.row is None:
                    raise
                raise type(error)(error.reworded(flag, f"row {start + error.row}")) from None
        drift = [said.message for said in caught if isinstance(said.message, CirusWarning)]
        if drift and not has_warned:
            say("Warning", drift[0].within(f"among the rows from {start:,} on, ") if start else drift[0])
            has_warned = True
        start += source.table.num_rows
        yield Excerpt(source, np.arange(source.table.num_rows), added=added)


def _with_the_models_names(model: "PlainModel", source: "Source") -> "pa.Table":
    """A file may spell a name in another case. The model's unused columns need not be there."""
    import pyarrow as pa

    if not model._model.table.named:
        return source.table
    used = [name for name, role in model.schema_.items() if role in ("numeric", "categorical")]
    names = list(dict.fromkeys(map(str, [*used, *_cost_columns(model)])))
    return pa.table([source.table[source.column(name, "the model")] for name in names], names)


def _added_columns(model: "PlainModel", X: "pa.Table", n_reasons: int | None) -> dict[str, Any]:
    import numpy as np
    import pyarrow as pa

    proba, labels = model.predict_proba(X), model.classes_.tolist()
    codes, positive = model._decide(proba, X), model._question()[1]
    added: dict[str, Any] = {"probability": proba[:, positive].copy()}
    if len(labels) > 2:
        added = {f"probability_{label}": proba[:, code].copy() for code, label in enumerate(labels)}
    is_mixed = len(set(map(type, labels))) > 1
    added["prediction"] = pa.array(list(map(str, labels)) if is_mixed else labels).take(codes)
    if n_reasons is None:
        return added
    # With more than two classes, a row's reasons are for the one that it is given.
    subjects = codes if len(labels) > 2 else np.full(len(codes), positive)
    values = np.zeros((len(codes), len(model.schema_)))
    for code in np.unique(subjects).tolist():
        values[subjects == code] = model.explain(X.filter(subjects == code), labels[code]).values
    names, order = pa.array(list(map(str, model.schema_))), np.argsort(-np.abs(values), axis=1, kind="stable")
    for rank, columns in enumerate(order.T[:n_reasons], 1):
        effects = values[np.arange(len(values)), columns]
        added[f"reason_{rank}"] = names.take(pa.array(columns, mask=effects == 0))
        added[f"effect_{rank}"] = effects.round(4)
    return added
