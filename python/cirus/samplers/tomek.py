"""Tomek links: pairs of rows of different classes that are each other's nearest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cirus._types import Ints, Mask
from cirus.samplers.base import Task
from cirus.samplers.cleaning import CleaningSampler, Neighbourhoods
from cirus.search.space import Arcs, Space
from cirus.search.votes import ROUNDING, rival_votes


@dataclass(kw_only=True, eq=False, repr=False)
class TomekLinks(CleaningSampler):
    """Remove the targeted member of each Tomek link.

    Where several rows tie for nearest, a linked row goes only if at least half of its nearest rows
    are of another class.
    """

    def _select(self, task: Task) -> Ints:
        return without_links(task.space(), task.labels.codes, task.among(task.targets))


class Crossings(NamedTuple):
    pairs: Ints
    """The arcs that join two classes, each as query × 2³² + neighbour."""
    exposed: Ints
    """The queries with at least half of their nearest rows in other classes."""


def crossings(arcs: Arcs, labels: Ints) -> Crossings:
    query, rivals, total = rival_votes(arcs, labels, labels)
    across = labels[arcs.query] != labels[arcs.neighbour]
    pairs = arcs.query[across].astype(np.int64) << 32 | arcs.neighbour[across]
    return Crossings(pairs, query[2 * rivals >= total - ROUNDING])


def linked(found: list[Crossings], labels: Ints, targeted: Mask) -> Ints:
    """The groups to remove, given the crossings of all groups."""
    pairs = np.sort(np.concatenate([np.empty(0, np.int64), *(part.pairs for part in found)]))
    exposed = np.zeros(len(labels), bool)
    for part in found:
        exposed[part.exposed] = True
    query, neighbour = pairs >> 32, pairs & 0xFFFFFFFF
    eligible = exposed[query] & targeted[labels[query]]
    reverse = np.sort(neighbour[eligible] << 32 | query[eligible])
    mutual = pairs.take(np.searchsorted(pairs, reverse), mode="clip") == reverse
    return reverse[mutual] & 0xFFFFFFFF


def without_links(space: Space, codes: Ints, targeted: Mask) -> Ints:
    near = Neighbourhoods(space, codes)
    return near.without([linked([crossings(arcs, near.labels) for arcs in near.arcs(1)], near.labels, targeted)])
