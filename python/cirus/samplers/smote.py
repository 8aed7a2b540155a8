"""SMOTE on mixed, incomplete tables."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from cirus._types import Array, Floats, Ints
from cirus.errors import ParameterError
from cirus.options import whole_number
from cirus.runtime import require_memory
from cirus.samplers.base import Sampler, Selection, Task
from cirus.samplers.strategy import SamplingType
from cirus.search.space import Arcs, Groups, Space
from cirus.search.votes import winners
from cirus.tables import arrow
from cirus.tables.columns import Column
from cirus.tables.encoding import CategoricalColumn, Encoded, Encoder, read_columns
from cirus.tables.frames import Frame, Recipe
from cirus.tables.labels import sort_order

CELLS_IN_A_PIECE = 2**13


class Parents(NamedTuple):
    """For each new row: its seed row, the neighbour that it moves towards, and how far."""

    seeds: Ints
    partners: Ints
    steps: Floats
    donors: Ints
    """For each categorical column and new row, a row with the level that the seed's neighbours vote for."""


@dataclass(kw_only=True, eq=False, repr=False)
class SMOTE(Sampler):
    """Add rows between each small class's rows and their `k_neighbors` nearest rows of that class.

    Numbers are interpolated and keep their type; categories take the vote of the seed row's neighbours.
    Where either parent's cell is missing, and in columns that are not measured, a new row copies its
    seed row. New rows come last, and `sample_indices_` gives their seeds. A pandas result gets a fresh index.
    """

    k_neighbors: int = 5

    _sampling_type: ClassVar[SamplingType] = "over-sampling"

    def _select(self, task: Task) -> Selection:
        k, labels, n_rows = whole_number("k_neighbors", self.k_neighbors), task.labels, task.frame.n_rows
        encoder, encoded = task.features(keep_levels=True)
        space = task.space_of(encoder, encoded)
        total = n_rows + sum(size - int(labels.counts[code]) for code, size in task.targets.items())
        require_memory(24.0 * total * len(task.frame.names), f"a table of {total:,} rows", "lower sampling_strategy")
        ranks = [_ranks(column) for column in encoder.categorical]
        nobody = np.empty(0, np.int64)
        families = [Parents(nobody, nobody, np.empty(0), np.empty((len(ranks), 0), np.int64))]
        for code, size in task.targets.items():
            if size > labels.counts[code]:
                rows = labels.members[code][~space.take(labels.members[code]).empty()]
                if len(rows) <= k:
                    raise ParameterError(
                        f"class {labels.name(code)} has {len(rows)} usable rows, but k_neighbors={k} needs at least "
                        f"{k + 1}; lower k_neighbors, or leave the class out of sampling_strategy"
                    )
                levels = [rank[codes] for rank, codes in zip(ranks, encoded.codes[rows].T, strict=True)]
                families.append(_parents(space, rows, levels, size - int(labels.counts[code]), k, task.random))
        parents = Parents._make(np.concatenate(parts, axis=-1) for parts in zip(*families, strict=True))
        rows, matrix = np.concatenate([np.arange(n_rows), parents.seeds]), task.frame.matrix()
        if matrix is not None and len(encoder.numeric) == matrix.shape[1]:
            return Selection(rows, recipes={}, made=_new_rows(matrix, parents))
        return Selection(rows, recipes=_recipes(task.frame, encoder, encoded, parents))


def _new_rows(matrix: Array, parents: Parents) -> Array:
    made = matrix[parents.seeds]
    # In pieces, so that the intermediate values stay in the cache.
    for start in range(0, len(made), size := CELLS_IN_A_PIECE // matrix.shape[1] + 1):
        piece = slice(start, start + size)
        moved = _interpolate(made[piece], matrix[parents.partners[piece]], parents.steps[piece, None])
        np.copyto(made[piece], moved, where=~np.isnan(moved))
    return made


def _recipes(frame: Frame, encoder: Encoder, encoded: Encoded, parents: Parents) -> dict[int, Recipe]:
    (seeds, partners, steps, donors), old, recipes = parents, np.arange(frame.n_rows), {}
    known = encoded.codes >= 0
    for column, both, own in zip(encoder.categorical, (known[seeds] & known[partners]).T, donors, strict=True):
        recipes[column.position] = Recipe(np.concatenate([old, np.where(both, own, seeds)]))
    known, all_new = ~np.isnan(encoded.numbers), np.arange(frame.n_rows + len(seeds))
    positions = [column.position for column in encoder.numeric]
    for at, values, both in zip(
        positions, read_columns(frame, positions), (known[seeds] & known[partners]).T, strict=True
    ):
        moved = slice(None) if (complete := both.all()) else np.flatnonzero(both)
        extra = _between(values, seeds[moved], partners[moved], steps[moved])
        if extra is None:
            # Text or categories that are measured as numbers can only take the nearer parent's value.
            recipes[at] = Recipe(np.concatenate([old, np.where(both & (steps >= 0.5), partners, seeds)]))
        elif complete:
            recipes[at] = Recipe(all_new, extra)
        else:
            recipes[at] = Recipe(
                np.concatenate([old, np.where(both, frame.n_rows - 1 + np.cumsum(both), seeds)]), extra
            )
    return recipes


def _ranks(column: CategoricalColumn) -> Ints:
    """Each level's place in sorted order, which settles a tied vote; −1 for a missing one."""
    return np.append(np.argsort(sort_order(list(column.levels or ()))), -1).astype(np.int64)


def _parents(
    space: Space, rows: Ints, levels: list[Ints], count: int, k: int, random: "np.random.RandomState"
) -> Parents:
    seeds, (picks, steps) = random.randint(len(rows), size=count), random.random_sample((2, count))
    search = space.take(rows).index().search()
    groups = search.indexed
    asking = groups.of_row[seeds]
    partners, elected = np.empty(count, np.int64), np.zeros((len(levels), len(groups)), np.int64)
    for arcs in search.arcs(k, np.flatnonzero(np.bincount(asking))):
        _pick(arcs, groups, asking, picks * k, partners)
        for winner, level in zip(elected, levels, strict=True):
            level = level[groups.first]
            query, won = winners(arcs.where(level[arcs.neighbour] >= 0), level)
            winner[query] = won
    donors = np.empty((len(levels), count), np.int64)
    for donor, winner, level in zip(donors, elected, levels, strict=True):
        holders = np.zeros(level.max() + 2, np.int64)
        holders[level] = rows
        donor[:] = holders[winner][asking]
    return Parents(rows[seeds], rows[partners], steps, donors)


def _pick(arcs: Arcs, groups: Groups, asking: Ints, picks: Floats, partners: Ints) -> None:
    """Choose a neighbour for each seed among these arcs' queries, with a chance in step with its votes."""
    # By position, because the order of groups depends on the order of the columns.
    arcs = arcs.where(np.argsort(groups.first[arcs.query].astype(np.int64) << 32 | groups.first[arcs.neighbour]))
    starts, reached = arcs.starts(), np.cumsum(arcs.votes)
    place = np.full(len(groups), -1)
    place[arcs.query[starts]] = np.arange(len(starts))
    here = np.flatnonzero(place[asking] >= 0)
    runs = place[asking[here]]
    start, last = starts[runs], np.append(starts[1:], len(reached))[runs] - 1
    chosen = np.searchsorted(reached, reached[start] - arcs.votes[start] + picks[here], side="right")
    partners[here] = groups.first[arcs.neighbour[np.clip(chosen, start, last)]]


def _between(column: Column, a: Ints, b: Ints, steps: Floats) -> pa.Array | None:
    """Values of the column's own type, part of the way from the rows `a` to the rows `b`."""
    if column.values is None or column.kind not in ("number", "time"):
        return None
    kind = column.values.type
    if pa.types.is_decimal(kind):
        pairs = zip(
            arrow.take(column.values, a).to_pylist(), arrow.take(column.values, b).to_pylist(), steps, strict=True
        )
        with localcontext(prec=100):
            return pa.array([round(x + (y - x) * Decimal(step), kind.scale) for x, y, step in pairs], kind)
    numbers = arrow.to_numpy(column.as_numbers())
    unit = dt.timedelta(days=1) // dt.timedelta(milliseconds=1) if kind == pa.date64() else 1
    values = _interpolate(numbers[a], numbers[b], steps, unit)
    if values.dtype.kind == "f":
        return arrow.from_numpy(values.astype(f"f{kind.byte_width}", copy=False))
    return arrow.from_numpy(values).view(kind)


def _interpolate(x: Array, y: Array, steps: Floats, unit: int = 1) -> Array:
    """Numbers of the same type between `x` and `y`. Integers move by whole units."""
    low, high = np.minimum(x, y), np.maximum(x, y)
    if x.dtype.kind == "f":
        return np.minimum(np.maximum((x * (1 - steps) + y * steps).astype(x.dtype, copy=False), low), high)
    # Unsigned arithmetic wraps, so the gap between any two integers is exact.
    gap = high.astype(np.uint64) - low.astype(np.uint64)
    way = np.minimum(np.rint(gap / unit * np.where(x <= y, steps, 1 - steps)) * unit, 2.0**64 - 2048).astype(np.uint64)
    return (low.astype(np.uint64) + np.minimum(way, gap)).astype(x.dtype)
