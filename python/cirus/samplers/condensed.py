"""Hart's condensed nearest neighbour rule, and the two samplers that follow condensing with Tomek links."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cirus._types import Ints
from cirus.options import whole_number
from cirus.runtime import Progress
from cirus.samplers.base import Task
from cirus.samplers.cleaning import CleaningSampler
from cirus.samplers.tomek import without_links
from cirus.search.space import Space
from cirus.search.votes import outvoted

# So few candidates are quicker to try one by one than to index a store for.
ROW_BY_ROW = 192


@dataclass(kw_only=True, eq=False, repr=False)
class CondensedNearestNeighbour(CleaningSampler):
    """Keep only the rows that are needed to classify the others.

    For each targeted class, a store starts with the minority and `n_seeds_S` random rows of the class,
    and grows by each row, in the table's order, that its `n_neighbors` nearest rows misclassify.
    """

    n_neighbors: int | None = None
    n_seeds_S: int = 1

    _then_tomek: ClassVar[bool] = False

    def _select(self, task: Task) -> Ints:
        k = whole_number("n_neighbors", 1 if self.n_neighbors is None else self.n_neighbors)
        n_seeds = whole_number("n_seeds_S", self.n_seeds_S)
        space, labels = task.space(), task.labels
        empty, minority, chosen = space.empty(), task.minority(), {}
        classes = [code for code in task.targets if code not in labels.smallest]
        with Progress("condensing", int(labels.counts[classes].sum()), self.progress) as progress:
            for code in classes:
                rows = labels.members[code][~empty[labels.members[code]]]
                seeds = np.unique(task.random.randint(len(rows), size=n_seeds)) if len(rows) else rows
                store = Store(space.quietly(), labels.codes, k, progress)
                added = self._added(store, np.concatenate([minority, rows[seeds]]), np.delete(rows, seeds))
                chosen[code] = np.concatenate([rows[seeds], added])
        kept = task.keeping(chosen)
        if self._then_tomek:
            return kept[without_links(space.take(kept), labels.codes[kept], task.among(task.targets))]
        return kept

    def _added(self, store: "Store", start: Ints, candidates: Ints) -> Ints:
        return store.grow(start, candidates)


@dataclass(kw_only=True, eq=False, repr=False)
class CNNTomekLinks(CondensedNearestNeighbour):
    """`CondensedNearestNeighbour`, then `TomekLinks` on what it keeps."""

    _then_tomek: ClassVar[bool] = True


@dataclass(kw_only=True, eq=False, repr=False)
class OneSidedSelection(CNNTomekLinks):
    """Keep the rows that the minority and `n_seeds_S` random rows of their class misclassify; then `TomekLinks`."""

    def _added(self, store: "Store", start: Ints, candidates: Ints) -> Ints:
        return store.errors(start, candidates)[0]


@dataclass
class Store:
    """Classifies candidates of one class by a store that only that class is added to.

    More rows of its own class never turn a right vote wrong. So one pass is enough, and a candidate
    that an early store gets right needs no second look.
    """

    space: Space
    codes: Ints
    k: int
    progress: Progress

    def errors(self, store: Ints, candidates: Ints) -> tuple[Ints, Ints, Ints]:
        """The misclassified candidates, and the groups of the store that they are near: a row of each, and its size."""
        if not len(candidates):
            return candidates, candidates, candidates
        search = self.space.take(store).index(self.codes[store]).search(self.space.take(candidates))
        labels = self.codes[store[search.indexed.first]]
        own = np.full(len(search.queries), self.codes[candidates[0]])
        wrong, near = np.zeros(len(search.queries), bool), np.zeros(len(labels), bool)
        for arcs in search.arcs(self.k):
            wrong[outvoted(arcs, labels, own)] = True
            near[arcs.neighbour[wrong[arcs.query]]] = True
        mistaken = candidates[search.queries.spread(wrong, False)]
        self.progress.advance(len(candidates) - len(mistaken))
        return mistaken, store[search.indexed.first[near]], search.indexed.sizes[near]

    def grow(self, store: Ints, candidates: Ints) -> Ints:
        """The candidates that Hart's rule adds."""
        candidates, near, sizes = self.errors(store, candidates)
        if len(candidates) <= ROW_BY_ROW:
            rows = np.concatenate([near, candidates])
            self.progress.advance(len(candidates))
            return (
                rows[self.space.take(rows).condense(sizes, self.codes[rows], self.k)] if len(candidates) else candidates
            )
        # Only the nearest rows so far can matter to these candidates later, so the store stays small.
        store = np.repeat(near, sizes)
        early, late = np.split(candidates, [max(len(candidates) // 3, ROW_BY_ROW // 2)])
        added = self.grow(store, early)
        return np.concatenate([added, self.grow(np.concatenate([store, added]), late)])
