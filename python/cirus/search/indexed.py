"""A space whose rows the core holds, dense or sparse, and the searches of its index."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cirus import _core
from cirus._types import Floats, Ints, Mask
from cirus.runtime import Progress
from cirus.search.space import Arcs, Crowds, Groups, Index, Search, Space, positions

ARCS_IN_A_BATCH = 2**20
# One pair of cells in a scan costs about this share of searching for one cell.
_SCAN_COST = 0.004


class CoreSpace(Space):
    @abstractmethod
    def _to_core(self) -> _core.Space: ...

    @property
    @abstractmethod
    def width(self) -> float:
        """The cells in a row, by which the cost of a job is judged."""

    @cached_property
    def core(self) -> _core.Space:
        return self._to_core()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "core"}

    def search_cost(self, n_queries: int, n_indexed: int) -> float:
        """In cells. Against a large index even a few queries may be slow enough to need interrupting."""
        return n_queries * self.width * max(1, n_indexed / 50_000)

    def runner(self) -> _core.Runner:
        return self.runtime.runner(self.n_rows * self.width)

    def index(self, labels: Ints | None = None) -> Index:
        return CoreIndex(self, labels)

    def compact_sets(self, parts: Sequence[Ints], limit: float) -> list[Ints]:
        total = sum(map(len, parts))
        with self.runtime.running("compact sets", total, self.search_cost(total, total)) as runner:
            return list(self.core.compact_sets([positions(part) for part in parts], limit, runner))

    def _scanning(self, n_queries: int, n_rows: int) -> AbstractContextManager[_core.Runner]:
        return self.runtime.running("distances", n_queries, n_queries * n_rows * self.width * _SCAN_COST)

    def fill_distances(self, others: Self, out: Floats) -> None:
        with self._scanning(self.n_rows, others.n_rows) as runner:
            others.core.matrix(self.core, out, runner)

    def core_groups(self, labels: Ints | None, arranged: bool) -> _core.Groups:
        return _core.Groups(self.core, None if labels is None else positions(labels), arranged, self.runner())

    def groups(self, labels: Ints | None = None, arranged: bool = True) -> Groups:
        """If `arranged`, similar groups get adjacent numbers."""
        return _groups(self.core_groups(labels, arranged))

    def similarities(self, queries: Self, classes: Sequence[Ints]) -> Floats:
        labels = np.zeros(self.n_rows, np.uint32)
        for code, rows in enumerate(classes):
            labels[rows] = code
        groups, asking = self.groups(labels, arranged=False), queries.groups(arranged=False)
        group_labels = labels[groups.first]
        ends = np.cumsum(np.bincount(group_labels, minlength=len(classes)))
        by_class = np.split(np.argsort(group_labels, kind="stable"), ends[:-1])
        counted = [(positions(groups.first[own]), groups.sizes[own].astype(np.float64)) for own in by_class]
        sums = np.zeros((len(asking), 2 * len(classes)))
        with self._scanning(len(asking), len(groups)) as runner:
            self.core.similarities(counted, queries.take(asking.first).core, sums, runner)
        return asking.spread(sums, 0.0).reshape(queries.n_rows, -1, 2)

    def farthest(self, queries: Self, k: int) -> Floats:
        groups, asking = self.groups(), queries.groups(arranged=False)
        rows = np.repeat(groups.first, np.minimum(groups.sizes, k))
        values = np.empty((len(asking), k))
        with self._scanning(len(asking), len(rows)) as runner:
            self.core.farthest(positions(rows), queries.take(asking.first).core, values, runner)
        return asking.spread(self.finish(values), np.inf)

    def condense(self, label: int, known: Arcs, k: int) -> Ints:
        runner = self.runtime.runner(self.n_rows**2 * self.width * _SCAN_COST / 10)
        return self.core.condense(label, known.for_core(), k, runner)


def _groups(source: _core.Groups | _core.Index) -> Groups:
    of_row, first, before = source.describe()
    return Groups(of_row, first, np.diff(before))


class CoreIndex(Index):
    def __init__(self, space: CoreSpace, labels: Ints | None) -> None:
        self.space, self._labels = space, labels
        self.core = _core.Index(space.core, None if labels is None else positions(labels), space.runner())
        self.groups = _groups(self.core)

    def __reduce__(self) -> tuple[type["CoreIndex"], tuple[CoreSpace, Ints | None]]:
        """An index is quick to build, so a pickle holds only the rows."""
        return CoreIndex, (self.space, self._labels)

    def search(self, queries: Space | None = None) -> Search:
        assert queries is None or isinstance(queries, CoreSpace)
        return CoreSearch(self, queries)


class CoreSearch(Search):
    def __init__(
        self, index: CoreIndex, queries: CoreSpace | None, labels: Ints | None = None, arrange: bool = True
    ) -> None:
        """Equal queries merge unless their `labels` differ. `arrange` puts similar ones together, for speed."""
        others = None if queries is None else queries.core_groups(labels, arrange)
        self._core, self._space = _core.Search(index.core, others), queries or index.space
        self.indexed = index.groups
        self.queries = index.groups if others is None else _groups(others)

    def _running(self, n_rows: int) -> AbstractContextManager[_core.Runner]:
        return self._space.runtime.running("nearest rows", n_rows, self._space.search_cost(n_rows, len(self.indexed)))

    def arcs(
        self, k: int, only: Ints | None = None, limit: float | Floats = math.inf, crowds: Crowds = "listed"
    ) -> Iterator[Arcs]:
        pending = positions(np.arange(len(self.queries)) if only is None else only)
        limits, runtime = np.atleast_1d(np.asarray(limit, np.float64)), self._space.runtime
        n_left = int(self.queries.sizes[pending].sum())
        # Ties can multiply the arcs, so a batch holds only a few times what the queries need without any.
        budget = min(max(4 * k * len(pending), ARCS_IN_A_BATCH // 64), ARCS_IN_A_BATCH)
        with Progress("nearest rows", n_left, runtime.progress) as progress:
            while len(pending):
                runner = runtime.runner(self._space.search_cost(len(pending), len(self.indexed)), progress)
                columns, pending = self._core.arcs(pending, k, limits, crowds, budget, runner)
                n_before, n_left = n_left, int(self.queries.sizes[pending].sum())
                progress.advance(n_before - n_left)
                arcs = Arcs(*columns)
                if len(arcs.query):
                    yield arcs

    def _list(self, distances: Floats, rows: NDArray[np.int64]) -> None:
        with self._running(len(rows)) as runner:
            self._core.list(distances, rows, runner)
        self._space.finish(distances)

    def pick(self, k: int, seeds: Ints, uniforms: Floats) -> Ints:
        with self._running(len(self.queries.of_row)) as runner:
            return self._core.pick(k, positions(seeds), uniforms, runner).astype(np.int64)

    def linked(self, targeted: Mask) -> Ints:
        with self._running(len(self.queries.of_row)) as runner:
            return self._core.linked(targeted, runner)
