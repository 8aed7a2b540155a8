"""How time and memory grow with the rows, the threads and the file, on a generated table.

rows        100,000 against a million rows, their memory, and a million equal rows
threads     one thread against two on a million rows
large       a million against ten million rows
ties        each method that uses the index, on tables in which half of the rows tie
smoteenn    100,000 against a million rows at 1:50
interrupts  how long each job takes to stop after Ctrl-C, on a wide table
command     the whole command on a million-row CSV, and its start-up
"""

import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cirus
import numpy as np
import pyarrow as pa
from common import in_a_child, measure, parser, peak_memory, report, timed
from jobs import JOBS, Problem
from pyarrow import csv
from shapes import huge_value, labels_for, mixed, tie_heavy

MILLION = 1_000_000
INDEXED = [
    "CIRUS",
    "TomekLinks",
    "EditedNearestNeighbours",
    "NeighbourhoodCleaningRule",
    "CondensedNearestNeighbour",
    "OneSidedSelection",
    "NearMiss",
    "SMOTE",
    "BorderlineSMOTE",
    "ADASYN",
    "SMOTEENN",
    "NearestNeighbors",
    "KNeighborsClassifier",
    "AllKNN",
    "RepeatedEditedNearestNeighbours",
    "CNNTomekLinks",
    "SAUS",
    "SafeLevelSMOTE",
    "ADOMS",
    "SMOTEN",
    "SMOTENC",
    "SMOTETomek",
    "gower",
    "hvdm",
]


def seconds(n_rows: int, **options: int) -> float:
    return timed(partial(cirus.compact_sets, mixed(n_rows), **options), 6, 3)[0]


def rows() -> None:
    table = mixed(MILLION)
    extra = peak_memory(lambda: cirus.compact_sets(table))
    report("extra memory over the table's size as float64", extra / (8 * table.size), at_most=3)
    small, large = seconds(MILLION // 10), seconds(MILLION)
    report(f"a million rows ({large:.2f} s) over 100,000 ({small:.3f} s)", large / small, at_most=15)
    equal = timed(partial(cirus.compact_sets, table.iloc[np.zeros(MILLION, int)]))[0]
    report(f"a million equal rows ({equal:.3f} s) over a million others", equal / large, at_most=1)


def threads() -> None:
    one, two = seconds(MILLION, n_jobs=1), seconds(MILLION, n_jobs=2)
    report(f"one thread ({one:.2f} s) over two ({two:.2f} s)", one / two, at_least=1.7)


def large() -> None:
    one, ten = seconds(MILLION), seconds(10 * MILLION)
    report(f"ten million rows ({ten:.1f} s) over a million ({one:.2f} s)", ten / one, at_most=15)


def _measure_indexed(make: Callable[[int], Any], n_rows: int) -> list[tuple[float, int]]:
    problem = Problem.of(make(n_rows))
    return [in_a_child(partial(measure, partial(JOBS[name].ours, problem))) for name in INDEXED]


def ties(sizes: tuple[int, ...] = (20_000, 200_000, 2 * MILLION)) -> None:
    for name in INDEXED:
        JOBS[name].load()
    for make in (tie_heavy, huge_value):
        # Each size in a child of its own, or memory that a larger table has freed would hide what a job takes.
        by_size = [in_a_child(partial(_measure_indexed, make, n_rows)) for n_rows in sizes]
        for name, *found in zip(INDEXED, *by_size, strict=True):
            times, memories = zip(*found, strict=True)
            what = f"{make.__name__}, {name}, {', '.join(f'{seconds:.3f}' for seconds in times)} s"
            report(f"{what}; worst tenfold step", max(np.divide(times[1:], times[:-1])), at_most=20)
            report(f"    extra MB at {sizes[1]:,} rows", memories[1] / 1e6, at_most=300)


def smoteenn() -> None:
    tables = mixed(MILLION // 10), mixed(MILLION)
    small, large = (timed(partial(cirus.SMOTEENN().fit_resample, X, labels_for(X, 1 / 51)), 12, 3)[0] for X in tables)
    report(f"SMOTEENN, a million rows ({large:.1f} s) over 100,000 ({small:.2f} s)", large / small, at_most=15)


def _seconds_to_stop(work: Callable[[], object], after: float) -> float:
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    start = time.perf_counter()
    try:
        timer.start()
        work()
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - start - after
    return 0.0


def interrupts(after: float = 0.7) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    problem = Problem.of(mixed(100_000, numeric=200))
    for name, job in JOBS.items():
        job.load()
        waited = in_a_child(partial(_seconds_to_stop, partial(job.ours, problem), after), after + 2.5)
        if isinstance(waited, Exception):
            print(f"{name} refused the table: {waited}")
        else:
            report(f"{name}, seconds to stop", math.inf if waited is None else waited, at_most=1)


def _run(*arguments: object) -> float:
    return timed(lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True), 3, 9)[0]


def command() -> None:
    program = Path(sys.executable).with_name("cirus")
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        bare = _run(sys.executable, "-c", "import numpy, pyarrow")
        report(f"--help over importing numpy and pyarrow ({bare:.3f} s)", _run(program, "--help") / bare, at_most=2)
        penguins = Path(__file__).parents[1] / "examples" / "penguins.csv"
        report(
            "a small resample over the same",
            _run(program, "resample", penguins, "-t", "species", "-o", out) / bare,
            at_most=2,
        )
        # The second table is quick to search, so that the reader and the writer have nowhere to hide.
        for name, X in {"mixed": mixed(MILLION), "narrow": mixed(MILLION, numeric=3, levels=(2, 3, 5, 12))}.items():
            csv.write_csv(pa.table(X.round(4).assign(y=labels_for(X))), source)
            reading, table = timed(
                lambda: csv.read_csv(source, convert_options=csv.ConvertOptions(strings_can_be_null=True)), 2
            )
            calling, result = timed(partial(cirus.resample, table, "y"), 2)
            parts = reading + calling + timed(partial(csv.write_csv, result.table, out))[0]
            whole = _run(program, "resample", source, "-t", "y", "-o", out)
            report(
                f"{name}: the command ({whole:.2f} s) over pyarrow and the call ({parts:.2f} s)",
                whole / parts,
                at_most=1.5,
            )


def main() -> None:
    parts = {part.__name__: part for part in (rows, threads, large, ties, smoteenn, interrupts, command)}
    options = parser(__doc__, tables=False)
    options.add_argument("parts", nargs="*", default=list(parts))
    warnings.simplefilter("ignore")
    for name in options.parse_args().parts:
        failure = in_a_child(parts[name])
        if failure:
            raise failure


if __name__ == "__main__":
    main()
