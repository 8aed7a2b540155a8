"""Threads that train several models side by side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from sklearn import get_config, set_config
from threadpoolctl import ThreadpoolController

from cirus.runtime import Runtime

T = TypeVar("T")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def threads_for_trees(runtime: Runtime, n_rows: int) -> int:
    """On a small table, handing trees to threads takes longer than growing them."""
    return runtime.threads if n_rows > 2_000 else 1


class _OneThreadEach:
    """BLAS has one limit for the whole process, so the first pool sets it, and the last to end restores it."""

    def __init__(self) -> None:
        self._lock, self._pools = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._pools:
                self._limits = _libraries().select(user_api="blas").limit(limits=1)
            self._pools += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._pools -= 1
            if not self._pools:
                self._limits.restore_original_limits()


_ONE_THREAD_EACH = _OneThreadEach()


@contextmanager
def single_threaded() -> Iterator[None]:
    """OpenMP and BLAS on one thread. That is the quickest for many small models, and makes their sums repeatable."""
    with _libraries().select(user_api="openmp").limit(limits=1), _ONE_THREAD_EACH:
        yield


def in_threads(work: Callable[[Any], T], items: Sequence[Any], count: int) -> Iterator[T]:
    """The results in order. Ctrl-C returns at once and drops the waiting jobs; a running one ends by itself."""
    settings = get_config()

    def start() -> None:
        set_config(**settings)
        _libraries().select(user_api="openmp").limit(limits=1)

    executor = ThreadPoolExecutor(count, initializer=start)
    try:
        yield from map(_result, [executor.submit(work, item) for item in items])
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _result(future: "Future[T]") -> T:
    # An endless wait does not hear Ctrl-C on Windows, nor anywhere if it arrives just as the wait begins.
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()
