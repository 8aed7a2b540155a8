"""Laurikkala's neighbourhood cleaning rule."""

from dataclasses import dataclass

import numpy as np

from cirus._types import Ints
from cirus.options import amount, neighbour_count
from cirus.samplers.base import Task
from cirus.samplers.cleaning import CleaningSampler, Neighbourhoods
from cirus.search.votes import ROUNDING, outvoted


@dataclass(kw_only=True, eq=False, repr=False)
class NeighbourhoodCleaningRule(CleaningSampler):
    """Remove the targeted rows that lose their neighbours' vote, and those that cost a minority row its own.

    The second step takes only neighbours that hold at least half a vote, from classes larger than
    `threshold_cleaning` times the minority.
    """

    n_neighbors: int = 3
    threshold_cleaning: float = 0.5

    def _select(self, task: Task) -> Ints:
        labels = task.labels
        k = neighbour_count("n_neighbors", self.n_neighbors, len(labels.codes) - 1)
        targeted, minority = task.among(task.targets), task.among(labels.smallest)
        large = labels.counts > labels.counts.min() * amount("threshold_cleaning", self.threshold_cleaning)
        near, removed = Neighbourhoods(task.space(), labels.codes), []
        for arcs in near.arcs(k, targeted | minority):
            wrong = outvoted(arcs, near.labels, near.labels)
            harmed = np.isin(arcs.query, wrong[minority[near.labels[wrong]]], kind="table")
            culprits = arcs.neighbour[harmed & (arcs.share >= 0.5 - ROUNDING)]
            removed += [wrong[targeted[near.labels[wrong]]], culprits[(targeted & large)[near.labels[culprits]]]]
        return near.without(removed)
