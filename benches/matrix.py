"""Every job, interface and shape of table, at several sizes, beside its peer and with peak memory.

jobs         each sampler, classifier, ensemble and neighbour call on each of --tables
interfaces   each of --jobs on the mixed table, from each kind of frame, and the samplers from the command line
shapes       compact sets of each generated shape, beside the fastest library

A job's peer is its counterpart in imbalanced-learn or scikit-learn, given a ready matrix. A peer is stopped once it has
taken --patience seconds and --lead times as long as cirus; its ratio is then a lower bound, marked >. Each side runs in
a process of its own.
"""

import subprocess
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cirus
import numpy as np
import pandas as pd
import peers
import polars as pl
import pyarrow as pa
from cirus.sampling.methods import METHODS
from common import ONCE_SECONDS, in_a_child, measure, parser, report, timed
from jobs import JOBS, Job, Problem
from pyarrow import parquet
from shapes import SHAPES, TABLES, UNTUNED, mixed

# No index can prune these, so their time is quadratic.
QUADRATIC = ("wide numeric", "uniform noise")
# Those of the part and size that are being timed.
RATIOS: list[float] = []
FRAMES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "pandas": lambda table: table,
    "categories": lambda table: table.astype(dict.fromkeys(table.select_dtypes("str"), "category")),
    "Arrow-backed": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda table: table.astype(dict.fromkeys(table.select_dtypes("str"), object)),
    "Arrow": pa.table,
    "Polars": lambda table: pl.from_arrow(pa.table(table)),
    "NumPy objects": lambda table: table.to_numpy(object),
}


def show(name: str, ours: Any, peer: str, theirs: Any, bound: bool = False) -> None:
    if not isinstance(ours, tuple):
        print(f"{name:42}{'over the limit' if ours is None else f'refused: {ours}'}", flush=True)
        return
    (seconds, memory), verdict = ours, peer
    if isinstance(theirs, Exception):
        verdict = f"{peer:36}refused: {theirs}"
    elif theirs:
        RATIOS.append(theirs / seconds)
        verdict = f"{peer:36}{theirs:9.4f} s {'>' if bound else ' '}{theirs / seconds:.2f}x"
    print(f"{name:42}{seconds:8.4f} s {memory / 1e6:5.0f} MB   {verdict}", flush=True)


def time_peer(job: Job, problem: Problem, ours: Any, args: Namespace) -> tuple[Any, bool]:
    """Its time, and whether that is only a lower bound."""
    if job.theirs is None or not isinstance(ours, tuple):
        return None, False
    patience = max(args.patience, args.lead * ours[0])

    def attempt() -> Any:
        # The runs before the last take under a twentieth of a second together.
        return in_a_child(lambda: timed(partial(job.theirs, problem), 0.05)[0], patience + 0.1)

    seconds = attempt()
    if not isinstance(seconds, Exception) and ours[0] < ONCE_SECONDS:
        seconds = min(filter(None, [seconds, attempt()]), default=None)
    return (patience, True) if seconds is None else (seconds, False)


def chosen_jobs(args: Namespace) -> Iterator[tuple[str, Job]]:
    for name, job in JOBS.items():
        if not args.jobs or name in args.jobs:
            job.load()
            yield name, job


def jobs(n_rows: int, args: Namespace) -> None:
    for table in args.tables:
        print(f"\n{table}, {n_rows:,} rows")
        problem = Problem.of((TABLES | UNTUNED)[table](n_rows))
        ready = problem.as_matrix()
        for name, job in chosen_jobs(args):
            ours = in_a_child(partial(measure, partial(job.ours, problem)), args.limit)
            show(name, ours, job.peer, *time_peer(job, ready, ours, args))


def _through(convert: Callable[[pd.DataFrame], Any], job: Job, problem: Problem) -> tuple[float, int]:
    # In the child, because Polars' threads do not survive a fork.
    return measure(partial(job.ours, Problem(convert(problem.X), problem.y, convert(problem.queries))))


def interfaces(n_rows: int, args: Namespace) -> None:
    print(f"\ninterfaces, {n_rows:,} rows")
    problem, methods = Problem.of(mixed(n_rows)), {name: method for method, (_, name) in METHODS.items()}
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        parquet.write_table(pa.table(problem.X.assign(y=problem.y)), source)
        # The command's peer is a program too, which has to start, import and read before its call.
        script = f"import imblearn, pandas; pandas.read_parquet({str(source)!r})"
        around = timed(partial(subprocess.run, [sys.executable, "-c", script], check=True), 3)[0]
        ready = problem.as_matrix()
        for name, job in chosen_jobs(args):
            found = {
                frame: in_a_child(partial(_through, convert, job, problem), args.limit)
                for frame, convert in FRAMES.items()
            }
            if name in methods:
                command = [sys.executable, "-m", "cirus", "resample", source, "-t", "y", "-m", methods[name], "-o", out]
                run = partial(subprocess.run, command, check=True, capture_output=True)
                found["command"] = in_a_child(partial(measure, run), args.limit)
            theirs, bound = time_peer(job, ready, found["pandas"], args)
            for frame, ours in found.items():
                is_program = frame == "command" and isinstance(theirs, float)
                show(f"{name}, {frame}", ours, job.peer, theirs + around if is_program else theirs, bound)


def shapes(n_rows: int, args: Namespace) -> None:
    print(f"\nshapes, {n_rows:,} rows")
    for name, make in SHAPES.items():
        if args.everything or n_rows <= 50_000 or name not in QUADRATIC:
            table = make(n_rows)
            ours = in_a_child(partial(measure, partial(cirus.compact_sets, table)))
            show(name, ours, *in_a_child(partial(peers.compact_sets, table)))
    table, n_classes = mixed(n_rows), min(300, n_rows // 25)
    y, sizes = np.arange(n_rows) % n_classes, dict.fromkeys(range(n_classes), 5)
    ours = in_a_child(partial(measure, partial(cirus.CIRUS(sampling_strategy=sizes).fit, table, y)))
    peer, one_class = in_a_child(partial(peers.compact_sets, table[y == 1]))
    show(f"{n_classes} classes", ours, peer, one_class * n_classes)


def main() -> None:
    parts = {part.__name__: part for part in (jobs, interfaces, shapes)}
    options = parser(__doc__, tables=False)
    options.add_argument("parts", nargs="*", default=list(parts))
    options.add_argument("--sizes", nargs="+", type=int, default=[500, 50_000])
    options.add_argument("--tables", nargs="+", choices=TABLES | UNTUNED, default=list(TABLES))
    options.add_argument("--jobs", nargs="+", choices=JOBS, metavar="JOB", help="the default is all of them")
    options.add_argument("--patience", type=float, default=20)
    options.add_argument("--lead", type=float, default=1.5)
    options.add_argument("--limit", type=float, help="give up a job of ours after this many seconds")
    options.add_argument("--everything", action="store_true", help=f"run {' and '.join(QUADRATIC)} at every size too")
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for part in args.parts:
        for n_rows in args.sizes:
            RATIOS.clear()
            parts[part](n_rows, args)
            if RATIOS:
                report(f"worst of {len(RATIOS)} ratios", min(RATIOS), at_least=1)


if __name__ == "__main__":
    main()
