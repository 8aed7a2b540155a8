"""What the benchmarks share: tables, timing, and figures beside their targets."""

import argparse
import multiprocessing
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

# Work that takes less is run again: a first run may be the first to touch some of a virtual machine's memory.
ONCE_SECONDS = 3.0


def parser(description: str | None, tables: bool = True) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if tables:
        options.add_argument("folder", type=Path, help="Parquet tables, each with its labels in a column named target")
    return options


def load(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_parquet(folder / f"{name}.parquet")
    return table.drop(columns="target"), table["target"]


def every_table(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.parquet"))


def timed(work: Callable[[], Any], seconds: float = 0.5, most: int = 7) -> tuple[float, Any]:
    """The best time of as many runs as fit, and the last result."""
    times: list[float] = []
    while len(times) < most and sum(times) < seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_memory(work: Callable[[], Any], process: psutil.Process | None = None) -> int:
    """How far a process's resident memory rises during some work, sampled every two milliseconds."""
    process, done = process or psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(*sizes, process.memory_info().rss) - sizes[0]


def in_a_child(work: Callable[[], Any], patience: float | None = None) -> Any:
    """So that no case inherits another's warm allocator. None if it takes too long, and the error if it fails."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        try:
            sender.send(work())
        except (ValueError, TypeError, RuntimeError, MemoryError) as refusal:
            sender.send(ValueError(str(refusal)[:70]))

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    result = receiver.recv() if receiver.poll(patience) else None
    for process in [*psutil.Process(child.pid).children(recursive=True), child]:
        process.kill()
    child.join()
    return result


def measure(work: Callable[[], Any]) -> tuple[float, int]:
    """In a fresh child: the best time, and the first run's extra memory."""
    # The system's own record of the peak, since a thread that watched would take time from the work.
    before, first = psutil.Process().memory_info().rss, timed(work, most=1)[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (first if first > ONCE_SECONDS else min(first, timed(work, 0.1)[0])), peak - before


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def report(what: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    met = value >= at_least if at_least is not None else value <= at_most
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:.3g}"
    print(f"{what}: {value:.3g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
