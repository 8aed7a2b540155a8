"""Wilson's edited nearest neighbours."""

from dataclasses import dataclass

from cirus._types import Ints
from cirus.options import neighbour_count, one_of
from cirus.samplers.base import Task
from cirus.samplers.cleaning import CleaningSampler, Neighbourhoods
from cirus.search.space import Arcs
from cirus.search.votes import ROUNDING, outvoted, rival_votes


@dataclass(kw_only=True, eq=False, repr=False)
class EditedNearestNeighbours(CleaningSampler):
    """Remove the targeted rows that their `n_neighbors` nearest rows disagree with.

    With `kind_sel="all"`, a row goes when other classes hold more than half a vote among them; with
    `"mode"`, when another class wins the vote.
    """

    n_neighbors: int = 3
    kind_sel: str = "all"

    def _select(self, task: Task) -> Ints:
        k = self.checked_k(task)
        near = Neighbourhoods(task.space(), task.labels.codes)
        return near.without([self.rejected(arcs, near.labels) for arcs in near.arcs(k, task.among(task.targets))])

    def checked_k(self, task: Task) -> int:
        one_of("kind_sel", self.kind_sel, ("all", "mode"))
        return neighbour_count("n_neighbors", self.n_neighbors, len(task.labels.codes) - 1)

    def rejected(self, arcs: Arcs, labels: Ints) -> Ints:
        if self.kind_sel == "mode":
            return outvoted(arcs, labels, labels)
        query, rivals, _ = rival_votes(arcs, labels, labels)
        return query[rivals > 0.5 + ROUNDING]
