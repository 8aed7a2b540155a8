"""The `cirus` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys

import click

from cirus.cli.common import Commands
from cirus.cli.compare import compare
from cirus.cli.describe import describe
from cirus.cli.predict import predict
from cirus.cli.resample import resample
from cirus.cli.train import train


@click.group(
    cls=Commands,
    commands=[resample, describe, compare, train, predict],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cirus")
def main() -> None:
    """Rebalance imbalanced tables as they are: mixed columns, missing values, many classes.

    \b
    Examples:
      cirus describe customers.csv --target churn
      cirus resample customers.csv --target churn -o balanced.csv --seed 0
      cirus compare customers.csv --target churn -o report.html
      cirus train customers.csv --target churn -o churn.cirus --flagged 0.1
      cirus predict churn.cirus march.csv -o scored.csv --reasons 3
    """


def run() -> None:
    """The program's entry point. On a small table, most of the time goes on starting and stopping."""
    # Imports make many objects and no garbage, and nothing needs collecting on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if "compare" not in sys.argv:
        # OpenBLAS would start threads that spin on the cores which the reader and the search need.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    main(prog_name="cirus")
