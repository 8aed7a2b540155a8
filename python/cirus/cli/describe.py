"""`cirus describe`."""

from typing import Any

import click

from cirus.cli.common import load, naming_lines, printable, table_options, target_option


@click.command()
@click.argument("source", metavar="IN")
@target_option
@table_options
def describe(source: str, **options: Any) -> None:
    """Show a table's classes and their compact sets, its columns' roles, and its duplicates.

    \b
    Examples:
      cirus describe customers.csv --target churn
      cirus describe survey.xlsx -t answer --sheet 2026 --categorical zip
    """
    from cirus.description import describe as describe_table

    loaded, target, metric = load(source, options)
    with naming_lines(loaded):
        click.echo(printable(describe_table(loaded.table, target, metric, options["threads"])))
