"""Mani and Zhang's NearMiss."""

from dataclasses import dataclass

import numpy as np

from cirus._types import Floats, Ints
from cirus.errors import warn
from cirus.options import neighbour_count, one_of, whole_number
from cirus.samplers.base import Sampler, Task, lowest
from cirus.search.space import Space


@dataclass(kw_only=True, eq=False, repr=False)
class NearMiss(Sampler):
    """Keep rows by their mean distance to `n_neighbors` minority rows.

    `version=1` keeps those closest to their nearest minority rows, and `2` those closest to their
    farthest. `3` shortlists the `n_neighbors_ver3` nearest rows of each minority row, and keeps those
    farthest from their nearest minority rows. `random_state` decides between tied rows.
    """

    version: int = 1
    n_neighbors: int = 3
    n_neighbors_ver3: int = 3

    def _select(self, task: Task) -> Ints:
        one_of("version", self.version, (1, 2, 3))
        space, labels, rows = task.space(), task.labels, task.minority()
        minority = space.take(rows[~space.take(rows).empty()])
        k = neighbour_count(
            "n_neighbors", self.n_neighbors, minority.n_rows, f"usable rows of class {labels.name(labels.smallest[0])}"
        )
        pools = {code: labels.members[code] for code in task.shrinking()}
        if not pools:
            return task.keeping({})
        if self.version == 3:
            pools = {code: self._shortlist(task, space, minority, pool) for code, pool in pools.items()}
        scores = self._scores(minority, space.take(np.concatenate(list(pools.values()))), k)
        chosen, ends = {}, np.cumsum([len(pool) for pool in pools.values()])
        for (code, pool), own in zip(pools.items(), np.split(scores, ends[:-1]), strict=True):
            if len(pool) < task.targets[code]:
                warn(
                    f"NearMiss shortlisted only {len(pool)} rows of class {labels.name(code)}, fewer than the "
                    f"{task.targets[code]} wanted; raise n_neighbors_ver3"
                )
            chosen[code] = pool[lowest(own, task.targets[code], task.random)]
        return task.keeping(chosen)

    def _shortlist(self, task: Task, space: Space, minority: Space, pool: Ints) -> Ints:
        k = min(whole_number("n_neighbors_ver3", self.n_neighbors_ver3), len(pool))
        # Tied rows are listed by position, so shuffling lets the seed choose among them.
        pool = task.random.permutation(pool)
        nearest = np.unique(space.take(pool).index().search(minority).nearest(k)[1])
        return np.sort(pool[nearest[nearest >= 0]])

    def _scores(self, minority: Space, pool: Space, k: int) -> Floats:
        """Lower is kept first. Rows without values come last."""
        distances = minority.farthest(pool, k) if self.version == 2 else minority.index().search(pool).nearest(k)[0]
        return np.einsum("ij->i", distances) * (-1 if self.version == 3 else 1)
