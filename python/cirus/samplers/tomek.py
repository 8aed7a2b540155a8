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
    query: Ints
    neighbour: Ints
    """The arcs that join two classes."""
    exposed: Ints
    """The queries with at least half of their nearest rows in other classes."""


def crossings(arcs: Arcs, labels: Ints) -> Crossings:
    query, rivals, total = rival_votes(arcs, labels, labels)
    across = labels[arcs.query] != labels[arcs.neighbour]
    return Crossings(arcs.query[across], arcs.neighbour[across], query[2 * rivals >= total - ROUNDING])


def linked(found: list[Crossings], labels: Ints, targeted: Mask) -> Ints:
    """The groups to remove, given the crossings of all groups."""
    if not found:
        return np.empty(0, np.int64)
    query, neighbour, exposed = (np.concatenate(parts).astype(np.uint64) for parts in zip(*found, strict=True))
    eligible = np.zeros(len(labels), bool)
    eligible[exposed] = targeted[labels[exposed]]
    pairs, reverse = np.sort(query << 32 | neighbour), np.sort((neighbour << 32 | query)[eligible[query]])
    return reverse[pairs.take(np.searchsorted(pairs, reverse), mode="clip") == reverse] & 0xFFFFFFFF


def without_links(space: Space, codes: Ints, targeted: Mask) -> Ints:
    near = Neighbourhoods(space, codes)
    return near.without([linked([crossings(arcs, near.labels) for arcs in near.arcs(1)], near.labels, targeted)])
