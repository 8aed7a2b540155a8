"""From arcs to decisions: the votes that each class holds among a query's nearest rows."""

from typing import NamedTuple

import numpy as np

from cirus._types import Floats, Ints
from cirus.search.space import Arcs, run_starts

# Votes are sums of fractions, so equal ones can differ by rounding.
ROUNDING = 1e-9


class Tally(NamedTuple):
    """An entry for each query and each class that it has votes for, by query and then by class."""

    query: Ints
    label: Ints
    votes: Floats


def tally(arcs: Arcs, labels: Ints) -> Tally:
    """Add up the votes by class, given the label of each indexed group."""
    keys = arcs.query.astype(np.int64) << 32 | labels[arcs.neighbour]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    return Tally(keys[starts] >> 32, keys[starts] & 0xFFFFFFFF, np.add.reduceat(arcs.votes[order], starts))


def winners(arcs: Arcs, labels: Ints) -> tuple[Ints, Ints]:
    """The queries, and the label with the most votes for each; the lowest if several tie."""
    query, label, votes = tally(arcs, labels)
    starts = run_starts(query)
    most = np.repeat(np.maximum.reduceat(votes, starts), np.diff(starts, append=len(query)))
    leading = np.flatnonzero(votes >= most - ROUNDING)
    first = leading[run_starts(query[leading])]
    return query[first], label[first]


def rival_votes(arcs: Arcs, labels: Ints, own: Ints) -> tuple[Ints, Floats, Floats]:
    """The queries, the votes of other classes than their `own`, and all their votes."""
    starts, votes = arcs.starts(), arcs.votes
    rivals = labels[arcs.neighbour] != own[arcs.query]
    return arcs.query[starts], np.add.reduceat(votes * rivals, starts), np.add.reduceat(votes, starts)


def outvoted(arcs: Arcs, labels: Ints, own: Ints) -> Ints:
    """The queries whose vote goes to another class than their `own`."""
    query, rivals, total = rival_votes(arcs, labels, own)
    # A clear majority for its own class needs no full count.
    doubtful = np.repeat(2 * rivals >= total - ROUNDING, np.diff(arcs.starts(), append=len(arcs.query)))
    query, winner = winners(arcs.where(doubtful), labels)
    return query[winner != own[query]]
