"""Categories as numbers: the log-odds of the classes within each level, and how common the level is."""

from typing import NamedTuple

import numpy as np

from cirus._types import Floats, Ints, Mask

N_PARTS = 5
"""The training rows are dealt into this many parts, and a row's numbers come from the other parts."""
FEW_LEVELS = 12
"""With this few levels, a training row's own class hardly moves its level's log-odds."""
_RARE_ROWS_IN_A_LARGE_LEVEL = 10
_MOST_CONTRASTS = 3
_MOST_LEVELS_IN_A_CONTRAST = 256
_PRIOR_ROWS = (3, 20)


class Targets(NamedTuple):
    """The rows that a target encoding is learned from."""

    codes: Ints
    weights: Floats
    parts: Ints
    n_classes: int
    is_strict: bool = False
    """Whether the model's own training rows will be scored, as they are out of bag."""


class Encoding(NamedTuple):
    variable: int
    table: Floats
    """A number for each slot."""
    in_training: Floats
    """The numbers that the model's own training rows get in its place."""


def commonest(slots: Ints) -> tuple[Ints, Ints]:
    """The levels, and their rows. Ties go by first appearance, since codes depend on the type of the table."""
    levels, first, counts = np.unique(slots, return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))
    return levels[order], counts[order]


def target_encode(variable: int, slots: Ints, n_slots: int, targets: Targets, drawn: Ints) -> list[Encoding]:
    """The log-odds of up to three splits of the classes, and for many levels the logarithm of their rows.

    The model will be trained on the rows at the places `drawn`. One of a small level, among many, gets no number that
    depends on its own class or weight, nor on those of the rows in its part.
    """
    cells = targets.parts * n_slots + slots

    def by_part(weights: Floats | Mask | None) -> Floats:
        return np.bincount(cells, weights, N_PARTS * n_slots).reshape(N_PARTS, n_slots).astype(float)

    def from_other_parts(sums: Floats) -> Floats:
        return (sums.sum(axis=0) - sums).clip(min=0).ravel()[cells[drawn]]

    counts, totals = by_part(None), by_part(targets.weights)
    n_levels = np.count_nonzero(counts.any(axis=0))
    if n_levels in (1, len(slots)):
        return []  # All rows share one level, or no two do.
    encodings = []
    for contrast in _contrasts(slots, targets):
        is_hit = contrast[targets.codes]
        hits = by_part(targets.weights * is_hit)
        rate = np.clip(hits.sum() / totals.sum(), 1e-9, 1 - 1e-9)
        prior_rows = _prior_rows(np.bincount(slots, is_hit, n_slots).astype(float), counts.sum(axis=0))
        table = _log_odds(hits.sum(axis=0), totals.sum(axis=0), rate, prior_rows)
        in_training = table[slots[drawn]]
        if n_levels > FEW_LEVELS:
            from_others = _log_odds(from_other_parts(hits), from_other_parts(totals), rate, prior_rows)
            # A model can tell a large level by other means, and would read classes from its parts' differences.
            is_large = counts.sum(axis=0) * min(is_hit.mean(), 1 - is_hit.mean()) >= _RARE_ROWS_IN_A_LARGE_LEVEL
            in_training = (
                from_others if targets.is_strict else np.where(is_large[slots[drawn]], in_training, from_others)
            )
        encodings.append(Encoding(variable, table, in_training))
    if n_levels > FEW_LEVELS:
        rows = counts.sum(axis=0)
        # A level whose rows are all in one part would be new to the others.
        others = np.where(from_other_parts(counts) > 0, rows[slots[drawn]] - 1, 0)
        encodings.append(Encoding(variable, np.log1p(rows), np.log1p(others)))
    return encodings


def _prior_rows(hits: Floats, counts: Floats) -> float:
    """How firmly a level is drawn to the overall rate: the less, the more alike two rows of one level are.

    At most it is 20 rows, or enough to hold two of the rarer side.
    """
    rate = np.clip(hits.sum() / counts.sum(), 1e-9, 1 - 1e-9)
    products = (hits - counts * rate) ** 2 - hits * (1 - rate) ** 2 - (counts - hits) * rate**2
    pairs = counts * (counts - 1)
    # Each level counts in step with its rows, and not with its pairs.
    correlation = (
        (products / np.maximum(counts, 1)).sum() / ((pairs / np.maximum(counts, 1)).sum() + 1) / (rate * (1 - rate))
    )
    most = max(_PRIOR_ROWS[1], 2 / min(rate, 1 - rate))
    return float(np.clip(1 / max(correlation, 1e-9) - 1, _PRIOR_ROWS[0], most))


def _log_odds(hits: Floats, totals: Floats, rate: float, prior_rows: float) -> Floats:
    """Over those of all rows, towards which a level is drawn."""
    shares = ((hits + prior_rows * rate) / (totals + prior_rows)).clip(1e-12, 1 - 1e-12)
    return np.log(shares / (1 - shares)) - np.log(rate / (1 - rate))


def _contrasts(slots: Ints, targets: Targets) -> list[Mask]:
    """The splits of the classes in two that the levels tell the most about, by correspondence analysis."""
    if targets.n_classes == 2:
        return [np.array([False, True])]
    levels = commonest(slots)[0]
    places = np.zeros(levels.max() + 1, np.intp)
    places[levels] = np.arange(len(levels)) % _MOST_LEVELS_IN_A_CONTRAST
    n_cells = (places.max() + 1) * targets.n_classes
    table = np.bincount(places[slots] * targets.n_classes + targets.codes, None, n_cells).reshape(-1, targets.n_classes)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(slots)
    directions = np.linalg.svd((table - expected) / np.sqrt(expected + 1e-9), full_matrices=False)[2]
    count = min(_MOST_CONTRASTS, targets.n_classes - 1, len(levels) - 1)
    return [direction * np.sign(direction[np.abs(direction).argmax()]) > 0 for direction in directions[:count]]
