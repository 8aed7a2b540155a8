"""The `cirus` command."""

from pathlib import Path

import click


@click.group()
def main() -> None:
    """Rebalance imbalanced tables."""


@main.command()
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--target", required=True)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--method", default="cirus")
@click.option("--seed", type=int)
def resample(source: Path, target: str, output: Path, method: str, seed: int | None) -> None:
    """Balance a CSV or Parquet file."""
    from pyarrow import csv, parquet

    import cirus

    options = csv.ConvertOptions(strings_can_be_null=True)
    table = parquet.read_table(source) if source.suffix == ".parquet" else csv.read_csv(source, convert_options=options)
    try:
        result = cirus.resample(table, target, method, random_state=seed)
    except cirus.CirusError as error:
        raise click.ClickException(str(error)) from None
    (parquet.write_table if output.suffix == ".parquet" else csv.write_csv)(result.table, output)
    click.echo(result, err=True)
