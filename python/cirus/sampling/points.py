"""A table's rows as points, for methods that need coordinates: clustering, SVMs, means and principal axes."""

from typing import Any, Self

import numpy as np

from cirus._types import Floats, Ints, record
from cirus.features.views import one_hot_axes
from cirus.sampling.task import Task
from cirus.search.distances import HEOM, Distance, Spreads
from cirus.tables import synthesis
from cirus.tables.frames import SparseFrame
from cirus.tables.made import MadeRows, stack_rows

# Wider sparse rows are folded to this many columns before a method that keeps dense centres sees them.
FOLDED_WIDTH = 1024
CLUSTERS_AT_ONCE = 256


@record
class Points:
    """Numbers are scaled as the metric scales them, so Euclidean distances are close to the metric's own."""

    task: Task
    numbers: Any
    """The numeric columns, with NaN where missing; for a sparse table, all columns, in a sparse matrix."""
    ranges: Floats
    """Of those columns, as scaled."""
    codes: Ints
    level_weights: list[float]

    @classmethod
    def of(cls, task: Task) -> Self:
        distance = task.roles()
        # Levels get axes of their own here, so a distance that would place them by class gives only its roles.
        distance = HEOM(**vars(distance)) if distance.needs_labels else distance
        if isinstance(task.frame, SparseFrame):
            return cls._of_sparse(task, task.frame, distance)
        encoder, rows = task.features()
        terms = distance.terms(encoder, None)
        scales = np.array([scale * weight**0.5 for scale, weight, _ in terms.numeric])
        origins = np.array(
            [own.low if own.range and scale != 1 else 0 for own, scale in zip(encoder.numeric, scales, strict=True)]
        )
        ranges = np.array([own.range for own in encoder.numeric]) * scales
        return cls(task, (rows.numbers - origins) * scales, ranges, rows.codes, terms.categorical)

    @classmethod
    def _of_sparse(cls, task: Task, frame: SparseFrame, distance: Distance) -> Self:
        low, high = frame.extremes()
        ranges = np.nan_to_num(high - low)
        scales = distance.scales(Spreads(ranges, np.ones(len(ranges)), lambda: ranges, lambda at: at))
        scales[np.array(task.space.schema.with_role("ignored"), int)] = 0
        numbers = frame.csr.astype(np.float64)
        numbers.data = np.nan_to_num(numbers.data) * scales[numbers.indices]
        return cls(task, numbers, ranges * scales, np.empty((frame.n_rows, 0), np.int32), [])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    def filled(self, rows: Ints) -> Any:
        """Some rows' numbers, with their mean in place of a missing one."""
        numbers = self.numbers[rows]
        if self.is_sparse or not (missing := np.isnan(numbers)).any():
            return numbers
        return np.where(missing, np.nansum(numbers, axis=0) / np.maximum((~missing).sum(axis=0), 1), numbers)

    def matrix(self, rows: Ints, *, folded: bool = False) -> Any:
        """Some rows as scikit-learn takes them. `folded` keeps the distances between sparse rows only roughly."""
        numbers = self.filled(rows)
        if self.is_sparse:
            return _for_scikit_learn(numbers, folded)
        if not self.level_weights:
            return numbers
        sides = [(weight / 2) ** 0.5 for weight in self.level_weights]
        axes = [one_hot_axes(codes) * side for codes, side in zip(self.codes[rows].T, sides, strict=True)]
        return np.hstack([numbers, *axes], dtype=np.float32)

    def shifts_to_means(self, rows: Ints, clusters: Any, chosen: Ints, seeds: Ints) -> Any:
        """From each seed to the mean of its `chosen` cluster. `clusters` is sparse, and marks members among `rows`."""
        members = self.numbers[rows]
        if not self.is_sparse:
            with np.errstate(invalid="ignore"):
                means = (clusters @ np.nan_to_num(members)) / (clusters @ (1.0 - np.isnan(members)))
            return means[chosen] - self.numbers[seeds]
        parts = [members[:0]]
        for start in range(0, len(seeds), CLUSTERS_AT_ONCE):
            batch = slice(start, start + CLUSTERS_AT_ONCE)
            some, own = clusters[chosen[batch]], self.numbers[seeds[batch]]
            # Only what a seed stores can move, and a whole mean would be nearly dense.
            parts.append((some @ members) * (own != 0) * (1 / some.sum(axis=1))[:, None] - own)
        return stack_rows(parts)

    def moved(self, seeds: list[Ints], shifts: list[Any]) -> MadeRows:
        """Rows that copy their seeds, with their numbers shifted."""
        shares = stack_rows(shifts) * (1 / np.where(self.ranges > 0, self.ranges, np.inf))
        task = self.task
        assert task.schema is not None
        moves = synthesis.Moves(np.concatenate(seeds), shares.tocsr() if self.is_sparse else shares)
        return synthesis.move(task.frame, task.schema, moves, task.runtime)


def variances(matrix: Any) -> Floats:
    """Of each column of a dense or sparse matrix."""
    if isinstance(matrix, np.ndarray):
        return matrix.var(axis=0, dtype=np.float64)
    return np.maximum((matrix * matrix).mean(axis=0) - matrix.mean(axis=0) ** 2, 0)


def _for_scikit_learn(rows: Any, folded: bool) -> Any:
    """With 32-bit indices. Folding adds up columns with random signs, which keeps distances in the mean."""
    from scipy import sparse

    values, columns, width = rows.data, rows.indices, rows.shape[1]
    if folded and width > FOLDED_WIDTH:
        slots = np.random.RandomState(0).randint(2 * FOLDED_WIDTH, size=width)[columns]
        values, columns, width = values * (1 - 2 * (slots % 2)), slots // 2, FOLDED_WIDTH
    matrix = sparse.csr_array((values, columns.astype(np.int32), rows.indptr.astype(np.int32)), (rows.shape[0], width))
    matrix.sum_duplicates()
    return matrix
