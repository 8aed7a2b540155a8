"""What the cleaning rules share: every row's neighbours among all the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cirus._types import Ints, Mask
from cirus.samplers.base import Sampler
from cirus.samplers.strategy import SamplingType
from cirus.search.space import Arcs, Space


@dataclass(kw_only=True, eq=False, repr=False)
class CleaningSampler(Sampler):
    """Removes the rows that a rule picks out, so it cannot promise class sizes."""

    _sampling_type: ClassVar[SamplingType] = "clean-sampling"


class Neighbourhoods:
    """Rows grouped by their values and class, and the arcs between those groups."""

    def __init__(self, space: Space, codes: Ints) -> None:
        self._search = space.index(codes).search()
        self.labels = codes[self._search.indexed.first]
        """The class of each group."""

    def arcs(self, k: int, classes: Mask | None = None) -> Iterator[Arcs]:
        """The arcs from the groups of some classes."""
        return self._search.arcs(k, None if classes is None else np.flatnonzero(classes[self.labels]))

    def without(self, removed: list[Ints]) -> Ints:
        """The rows outside some groups."""
        kept = np.ones(len(self.labels), bool)
        for groups in removed:
            kept[groups] = False
        return np.flatnonzero(self._search.indexed.spread(kept, True))
