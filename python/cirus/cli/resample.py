"""`cirus resample`."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from cirus.cli.common import (
    check_outputs,
    load,
    naming_lines,
    printable,
    say,
    seed_option,
    table_options,
    target_option,
)
from cirus.errors import ParameterError, StrategyError
from cirus.samplers import METHODS, sampler_class

if TYPE_CHECKING:
    from cirus.samplers.base import Sampler

WEIGHT_COLUMN = "sample_weight"


class Strategy:
    """`--strategy`, whose class names are matched to the labels once those are known."""

    def __init__(self, text: str) -> None:
        self.text = text

    def resolve(self, classes: list[Any]) -> Any:
        from cirus.samplers.strategy import NAMES

        if (name := self.text.lower().replace("-", " ").replace("_", " ")) in NAMES:
            return name
        spelled = {str(label): label for label in classes}
        spelled |= {str(int(label)): label for label in classes if isinstance(label, float)}
        if self.text.startswith("only:"):
            return [spelled.get(name.strip(), name) for name in self.text.removeprefix("only:").split(",")]
        try:
            if "=" not in self.text:
                return float(self.text)
            sizes = (part.rpartition("=") for part in self.text.split(","))
            return {spelled.get(name.strip(), name): int(size) for name, _, size in sizes}
        except ValueError:
            raise StrategyError(
                f"--strategy {self.text!r} is not a name ({', '.join(NAMES)}), a ratio such as 0.5, "
                "sizes such as no=500,yes=200, or classes such as only:no,maybe"
            ) from None


def _sampler(options: dict[str, Any]) -> "Sampler":
    sampler = sampler_class(options["method"])(random_state=options["seed"], n_jobs=options["threads"])
    known = {option.name for option in fields(sampler)}
    renamed = {"n_neighbors": "k_neighbors"} if "k_neighbors" in known else {}
    for name in ("n_neighbors", "replacement", "min_similarity", "kind_sel", "version"):
        if options[name] is not None:
            if renamed.get(name, name) not in known:
                raise ParameterError(f"--method {options['method']} does not take that option: {name}")
            setattr(sampler, renamed.get(name, name), options[name])
    return sampler


@click.command()
@click.argument("source", metavar="IN")
@target_option
@click.option("-o", "--output", required=True, metavar="OUT", help="The file to write, or - for standard output.")
@click.option("-m", "--method", default="cirus", show_default=True, metavar="NAME", help=f"{', '.join(METHODS)}.")
@click.option(
    "--strategy",
    "--sampling-strategy",
    default="auto",
    metavar="TEXT",
    help="A ratio of minority to majority (0.5), class sizes (no=500,yes=200), classes to clean (only:no), "
    "or a name: majority, not-minority, all. The default balances all classes.",
)
@seed_option
@click.option("--n-neighbors", type=int, metavar="K", help="For the methods that take one.")
@click.option("--replacement", is_flag=True, default=None, help="Let a row be drawn twice (cirus, random).")
@click.option("--min-similarity", type=float, metavar="X", help="Leave out arcs with 1/distance below this (cirus).")
@click.option("--kind-sel", type=click.Choice(["all", "mode"]), help="How neighbours must agree (enn).")
@click.option("--nearmiss-version", "version", type=click.IntRange(1, 3), metavar="1|2|3", help="(nearmiss)")
@click.option(
    "--weights/--no-weights", default=None, help="Add a column of weights (random; on by default for hardness)."
)
@click.option("--weight-column", metavar="NAME", help=f"Its name, if not {WEIGHT_COLUMN}. Implies --weights.")
@click.option("--positions", metavar="FILE", help="Also write the kept rows' positions, counting data rows from 0.")
@click.option("--dropped", metavar="FILE", help="Also write the rows that were left out.")
@click.option("--format", "form", metavar="NAME", help="csv, tsv, parquet, arrow, xlsx or arff, if OUT does not say.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, or on 'local'. IN and OUT are Parquet.")
@table_options
def resample(source: str, output: str, **options: Any) -> None:
    """Write a rebalanced copy of the table IN. Kept rows come out as they went in.

    IN is CSV, TSV, Parquet, Arrow, xlsx, ARFF or KEEL, compressed or not, or - for standard input.
    A summary, and anything that had to be guessed, goes to standard error.

    \b
    Examples:
      cirus resample sales.xlsx --target churn -o balanced.xlsx --seed 0
      cirus resample in.csv -t y -o out.parquet --strategy 0.5 --ignore note
      cirus resample in.csv -t y -o out.csv --method tomek --dropped gone.csv
      zcat in.csv.gz | cirus resample - -t y -o - --method hardness
    """
    check_outputs([source], [path for path in (output, options["positions"], options["dropped"]) if path])
    sampler = _sampler(options)
    weighted = options["weights"] or options["weight_column"] or (options["weights"] is None and sampler._needs_weights)
    if weighted and not sampler._gives_weights:
        raise ParameterError(f"--method {options['method']} gives no weights; only random and hardness do")
    if sampler._needs_weights and not weighted:
        say("Warning", "a model trained on these rows without their weights is biased")
    weight_column = (options["weight_column"] or WEIGHT_COLUMN) if weighted else None
    run = _on_one_machine
    if options["scheduler"]:
        from cirus.cli.cluster import on_a_cluster as run
    click.echo(printable(run(source, output, sampler, weight_column, options)), err=True)


def _on_one_machine(
    path: str, output: str, sampler: "Sampler", weight_column: str | None, options: dict[str, Any]
) -> str:
    import numpy as np

    from cirus.io.writing import Excerpt, format_of, positions_excerpt, write_all
    from cirus.resampling import Result, select
    from cirus.tables.frames import as_frame
    from cirus.tables.labels import read_labels

    formats = {name: format_of(name) for name in (options["positions"], options["dropped"]) if name}
    formats[output] = format_of(output, options["form"])
    source, target, sampler.metric = load(path, options)
    with naming_lines(source):
        frame = as_frame(source.table)
        labels = read_labels(source.table[target], frame.n_rows)
        sampler.sampling_strategy = Strategy(options["strategy"]).resolve(labels.classes)
        task, selection = select(frame, target, sampler, labels)
    added = {weight_column: selection.weights} if weight_column and selection.weights is not None else {}
    excerpts = {output: Excerpt(source, selection.rows, selection.recipes or {}, added)}
    if options["dropped"]:
        excerpts[options["dropped"]] = Excerpt(source, np.delete(np.arange(frame.n_rows), selection.rows))
    if options["positions"]:
        excerpts[options["positions"]] = positions_excerpt(selection.rows)
    write_all({name: (excerpt, formats[name]) for name, excerpt in excerpts.items()})
    advice = f"\nTrain with the column {weight_column} as the sample weight." if added else ""
    return f"{Result.of(None, task, selection)}{advice}"
