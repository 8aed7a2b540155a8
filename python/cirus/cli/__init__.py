"""The `cirus` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import click

from cirus.cli.common import Commands
from cirus.cli.compare import compare
from cirus.cli.describe import describe
from cirus.cli.resample import resample


@click.group(
    cls=Commands, commands=[resample, describe, compare], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="cirus")
def main() -> None:
    """Rebalance imbalanced tables as they are: mixed columns, missing values, many classes.

    \b
    Examples:
      cirus describe customers.csv --target churn
      cirus resample customers.csv --target churn -o balanced.csv --seed 0
      cirus compare customers.csv --target churn -o report.html
    """
