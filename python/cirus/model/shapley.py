"""Shapley values of a model's log-odds, against background rows.

A mixed row takes some columns from the row to explain, and the others from a background row. The values are sums of
differences between mixed rows' log-odds, so they add up to the row's own less the background's mean.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from cirus._types import Array, Floats, Mask
from cirus.tables.encoding import Encoded

BACKGROUND_ROWS = 64
MOST_EXACT_COLUMNS = 6
_CELLS_AT_ONCE = 2**21


def draw_background(rows: Encoded, weights: Floats) -> Encoded:
    """Each column is drawn apart, so that no row of the table is kept."""
    random, ends = np.random.default_rng(0), np.cumsum(weights)

    def draw(part: Array) -> Array:
        chosen = np.searchsorted(ends, random.random((BACKGROUND_ROWS, part.shape[1])) * ends[-1], side="right")
        return np.take_along_axis(part, chosen, axis=0)

    return Encoded(draw(rows.numbers), draw(rows.codes))


def shapley_values(log_odds: Callable[[Encoded], Floats], rows: Encoded, background: Encoded, used: Mask) -> Floats:
    """A row for each row, and a column for each encoded column. Those that are not `used` get 0."""
    values, players = np.zeros((len(rows.numbers), len(used))), np.flatnonzero(used)
    is_exact, random = len(players) <= MOST_EXACT_COLUMNS, np.random.default_rng(0)
    n_background = len(background.numbers)
    step = max(_CELLS_AT_ONCE // (len(used) * (2 ** len(players) if is_exact else 2 * len(players))), 1)
    for first in range(0, n_background, step):
        others = background.take(np.arange(first, min(first + step, n_background)))
        plan = (_EverySubset if is_exact else _Orders)(len(players), len(others.numbers), random)
        from_row = np.zeros((*plan.masks.shape[:2], len(used)), bool)
        from_row[:, :, players] = plan.masks
        rows_at_once = max(step // len(others.numbers), 1)
        for start in range(0, len(values), rows_at_once):
            block = np.arange(start, min(start + rows_at_once, len(values)))
            scores = log_odds(_mixed(rows.take(block), others, from_row)).reshape(len(block), *plan.masks.shape[:2])
            values[np.ix_(block, players)] += plan.gains(scores).sum(axis=1) / n_background
    return values


def _mixed(rows: Encoded, others: Encoded, from_row: Mask) -> Encoded:
    """By row, background row and mask."""
    n_mixed, n_numbers = len(rows.numbers) * from_row[..., 0].size, rows.numbers.shape[1]
    numbers = np.where(from_row[..., :n_numbers], rows.numbers[:, None, None], others.numbers[:, None])
    codes = np.where(from_row[..., n_numbers:], rows.codes[:, None, None], others.codes[:, None])
    return Encoded(numbers.reshape(n_mixed, n_numbers), codes.reshape(n_mixed, rows.codes.shape[1]))


class _EverySubset:
    """The definition itself."""

    def __init__(self, n_players: int, n_others: int, _: "np.random.Generator") -> None:
        subsets = (np.arange(2**n_players)[:, None] >> np.arange(n_players)) % 2 == 1
        self.masks = np.broadcast_to(subsets, (n_others, *subsets.shape))
        sizes = subsets.sum(axis=1, keepdims=True) - subsets
        shares = np.array([1 / (n_players * comb(n_players - 1, size)) for size in range(n_players)])
        self._weights = np.where(subsets, 1, -1) * shares[sizes]

    def gains(self, scores: Floats) -> Floats:
        """By row, background row and player."""
        return np.einsum("rbm,mp->rbp", scores, self._weights)


class _Orders:
    """For each background row, one order of the columns and its reverse. That is exact for effects of one or two."""

    def __init__(self, n_players: int, n_others: int, random: "np.random.Generator") -> None:
        self._turns = np.array([random.permutation(n_players) for _ in range(n_others)])
        # The columns join one by one, and then leave in the same order, which is the reverse order run backwards.
        joined = self._turns[:, None, :] < np.arange(n_players)[:, None]
        self.masks = np.concatenate([joined, ~joined], axis=1)

    def gains(self, scores: Floats) -> Floats:
        on_joining, on_leaving = np.split(np.roll(scores, -1, axis=2) - scores, 2, axis=2)
        return np.take_along_axis((on_joining - on_leaving) / 2, self._turns[None], axis=2)
