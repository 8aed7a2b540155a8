"""The machine's side of a run: threads, progress and memory."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

from cirus import _core
from cirus._types import record
from cirus.errors import Option, ParameterError, TooLargeError

# Below this many cells a job ends before threads could take it over.
SMALL_JOB = 6_000
QUIET_SECONDS = 2.0
INLINE = _core.Runner(0)

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# For each version's memory controller: its folder, its files of limit and usage, and its name for cache it can drop.
_MEMORY_CONTROLLERS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


@cache
def _quota() -> int:
    """The cores within a cgroup's CPU quota. Reading that takes longer than a small search, so it is read once."""
    return _core.available_cores()


def available_cores() -> int:
    """The cores that we may use. joblib and Dask set OMP_NUM_THREADS so that workers do not multiply threads."""
    cores = min(len(os.sched_getaffinity(0)), _quota()) if hasattr(os, "sched_getaffinity") else _quota()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(cores, int(cap)) if cap.isdecimal() and int(cap) > 0 else cores


class Progress:
    """A bar on standard error: at once if `show` is true; if it is None, on a terminal once the job proves slow."""

    def __init__(self, label: str, total: int, show: bool | None, unit: str = "rows") -> None:
        self._options = {"desc": label, "total": total, "unit": f" {unit}", "unit_scale": total > 9999}
        self._show = show
        self._start = time.monotonic()
        self._bar: Any = None
        self._finished = 0

    def __enter__(self) -> "Progress":
        self.report(0)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._bar is not None:
            if failure is None:
                self._bar.update(self._bar.total - self._bar.n)
            self._bar.close()

    def report(self, done: int) -> None:
        """Show how far the current step has come."""
        if self._bar is None and self._is_due():
            from tqdm.auto import tqdm

            self._bar = tqdm(**self._options, leave=bool(self._show))
        if self._bar is not None:
            # A search that changes its method counts some rows twice.
            self._bar.update(min(self._finished + done, self._bar.total) - self._bar.n)

    def advance(self, done: int) -> None:
        """Record a finished step."""
        self._finished += done
        self.report(0)

    def _is_due(self) -> bool:
        if self._show is not None:
            return self._show
        slow = time.monotonic() - self._start > QUIET_SECONDS
        return slow and sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@record
class Runtime:
    """How the core is to run. It is resolved at each call, so a pickled model suits the machine that loads it."""

    n_jobs: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            option = Option("n_jobs")
            raise ParameterError(f"{option} must be a whole number other than 0, not {self.n_jobs!r}", options=[option])

    @property
    def threads(self) -> int:
        n_jobs = -1 if self.n_jobs is None else int(self.n_jobs)
        return min(n_jobs, 1024) if n_jobs > 0 else max(available_cores() + 1 + n_jobs, 1)

    def runner(self, cells: float, progress: Progress | None = None) -> _core.Runner:
        """A runner for work that costs about as much as searching a table of that many cells."""
        return INLINE if cells < SMALL_JOB else _core.Runner(self.threads, progress.report if progress else None)

    @contextmanager
    def running(self, label: str, rows: int, cells: float) -> Iterator[_core.Runner]:
        with Progress(label, rows, self.progress) as progress:
            yield self.runner(cells, progress)


class Inline(Runtime):
    """For short steps in a thread that is already one of several."""

    def runner(self, cells: float, progress: Progress | None = None) -> _core.Runner:
        return INLINE


def _left_in_cgroups() -> Iterator[int]:
    """What is left under each memory limit of this process's cgroup and those above it."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller not in _MEMORY_CONTROLLERS:
            continue
        limit_file, usage_file, droppable = _MEMORY_CONTROLLERS[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = CGROUPS / controller / group
            # A level may have no limit ("max"), or be hidden from a container.
            with suppress(OSError, ValueError):
                limit, usage = int((folder / limit_file).read_text()), int((folder / usage_file).read_text())
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield limit - usage + int(statistics.get(droppable, 0))


def free_memory() -> int:
    """The bytes that we could still fill, within `ulimit -v` and a cgroup's limit."""
    import psutil

    left = [psutil.virtual_memory().available, *_left_in_cgroups()]
    if sys.platform == "linux":
        process = psutil.Process()
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            left.append(address_space - process.memory_info().vms)
    return max(min(left), 0)


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse an allocation that the system would grant, and then kill the process for using."""
    if size > 2**27 and size > (free := free_memory()):
        raise TooLargeError(f"{what} needs {size / 2**30:,.1f} GiB, but {free / 2**30:,.1f} GiB is free; {advice}")
