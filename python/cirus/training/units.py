"""The rows that must share a fold, because one would give away another's class. Each such set is a unit."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph

from cirus._types import Array, Ints
from cirus.errors import ColumnError, ParameterError, quote
from cirus.features.times import days, holds_dates
from cirus.tables.encoding import Encoded, Encoder, doubtful_columns
from cirus.tables.frames import Frame, SparseFrame
from cirus.tables.labels import label_levels

# Classes are all but constant within units if rows differ from their unit this seldom, against chance.
_MOST_DISAGREEMENT = 0.1
# That is far beyond chance if chance would have made this many rows differ.
_LEAST_EXPECTED = 15
# With fewer levels, a column that fixes the class is a cause of it, and folds could not be made of them.
_FEWEST_GROUPS = 20
_FEWEST_MEASUREMENTS = 50
_MOST_COPIES = 10
_LARGEST_SHARE = 0.05
_LARGEST_DAY = 0.125


def read_groups(groups: Any, n_rows: int, column: Hashable = None) -> Ints:
    """A code for each row's group."""
    codes = label_levels(groups if column is not None else np.asarray(groups).ravel()).codes()
    if len(codes) != n_rows:
        raise ParameterError(f"groups must have an entry for each of the {n_rows} rows, not {len(codes)}")
    if codes.min() < 0:
        row = int(codes.argmin())
        if column is None:
            raise ParameterError(f"row {row} has no group", row=row)
        raise ColumnError(f"column {quote(column)} has no group in row {row}", row=row, column=column)
    return codes


def find_group_column(frame: Frame, codes: Ints) -> tuple[Hashable, Ints] | None:
    """A column that is named as an identifier, and whose repeated values each have one class: a patient's visits."""
    found = []
    for column in doubtful_columns(frame).values() if len(frame.names) > 1 else ():
        levels = column.as_levels().codes()
        units = _numbered(np.where(levels < 0, -1 - np.arange(len(levels)), levels))
        if units.max() + 1 >= _FEWEST_GROUPS and _share_their_class(units, codes):
            found.append((column.name, units))
    # The coarsest, as a patient is to an admission.
    return min(found, key=lambda entry: entry[1].max(), default=None)


def _share_their_class(units: Ints, codes: Ints) -> bool:
    """Whether the class is all but constant within units, far beyond chance."""
    sizes = np.bincount(units)[units]
    cells = _numbered(units.astype(np.int64) * (int(codes.max()) + 1) + codes)
    # For each row, the chance that another row of its unit has another class.
    observed = ((sizes - np.bincount(cells)[cells]) / np.maximum(sizes - 1, 1)).sum()
    expected = np.count_nonzero(sizes > 1) * (1 - ((np.bincount(codes) / len(codes)) ** 2).sum())
    return bool(expected >= _LEAST_EXPECTED and observed <= _MOST_DISAGREEMENT * expected)


def _numbered(keys: Array) -> Ints:
    """In order of first appearance, which does not depend on the type of the table."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def equal_rows(frame: Frame, rows: Encoded | None) -> Ints:
    """A number for each row, which rows share if they are equal in every measured column."""
    random = np.random.default_rng(0)
    if rows is None:
        if isinstance(frame, SparseFrame):
            return _numbered(frame.csr @ random.random(len(frame.names)))
        return np.arange(frame.n_rows)
    hashes = np.zeros(len(rows.numbers), np.uint64)
    for cells in (rows.numbers.view(np.uint64), rows.codes.view(np.uint32)):
        factors = random.integers(2**63, size=cells.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
        for start in range(0, len(cells), 4096):
            block = cells[start : start + 4096].astype(np.uint64)
            # A round number differs from another only in its high bits, which a product would push out.
            hashes[start : start + 4096] += (block ^ (block >> np.uint64(32))) @ factors
    in_order = np.sort(hashes)
    return _numbered(hashes) if (in_order[1:] == in_order[:-1]).any() else np.arange(len(hashes))


def copies(frame: Frame, rows: Encoded | None, codes: Ints) -> Ints | None:
    """Equal rows as units, unless the table has none, or so few possible rows that they are equal by chance."""
    units = equal_rows(frame, rows)
    sizes = np.bincount(units)[units]
    twins = sizes.mean() - 1
    if twins == 0 or (twins > _MOST_COPIES and not _share_their_class(units, codes)):
        return None
    if rows is not None:
        by_chance = len(units) * _chance_of_equal_rows(rows, units)
        if by_chance >= 1 or twins <= 2 * by_chance:
            return None
    # A row that fills so much of the table is bound to come again.
    is_common = sizes > max(_MOST_COPIES, _LARGEST_SHARE * len(units))
    return _numbered(np.where(is_common, -1 - np.arange(len(units)), units))


def _chance_of_equal_rows(rows: Encoded, units: Ints) -> float:
    """If the columns were independent."""
    chance, distinct = 1.0, np.unique(units, return_index=True)[1]
    for column in (*rows.numbers.T, *rows.codes.T):
        values, counts = np.unique(column, return_counts=True)
        if len(values) < _FEWEST_MEASUREMENTS or not (values % 1 > 0).any():
            chance *= ((counts / len(column)) ** 2).sum()
        else:
            # A measurement is seldom the same twice, so the copies themselves must not count.
            counts = np.unique(column[distinct], return_counts=True)[1]
            chance *= (counts * (counts - 1.0)).sum() / len(distinct) ** 2
        if chance * len(units) ** 2 < 0.01:
            return 0.0
    return chance


def joined_by_day(units: Ints | None, encoder: Encoder, rows: Encoded) -> Ints | None:
    """With the rows of one day in one unit too, for each column of dates that still leaves enough units for folds."""
    for place, column in enumerate(encoder.numeric):
        if holds_dates(column):
            row_days = days(rows.numbers[:, place], column)
            joined = _numbered(np.where(np.isnan(row_days), np.arange(len(row_days)) + 0.5, row_days))
            if units is not None:
                size = units.max() + joined.max() + 2
                links = coo_array((np.ones(len(units)), (units, units.max() + 1 + joined)), (size, size))
                joined = _numbered(csgraph.connected_components(links, directed=False)[1][units])
            if np.bincount(joined).max() <= _LARGEST_DAY * len(joined):
                units = joined
    return units
