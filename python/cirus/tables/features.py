"""Encoded rows as a plain matrix, for models that know nothing of tables."""

from typing import Any

import numpy as np

from cirus._types import Floats, Ints
from cirus.tables.encoding import UNMATCHED, Encoded

# Gradient boosting takes at most 255 levels, and one is kept for all the rare ones.
MOST_LEVELS = 254
MOST_ONE_HOT = 32


def _ranks(codes: Ints) -> Floats:
    """Each level's rank by frequency, then by first appearance, so that it does not depend on the frame type.

    The last two entries are for unmatched and missing levels.
    """
    levels, first, counts = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
    common = levels[np.lexsort((first, -counts))[:MOST_LEVELS]]
    ranks = np.full(max(int(codes.max()), 0) + 3, float(MOST_LEVELS))
    ranks[common], ranks[-1] = np.arange(len(common)), np.nan
    return ranks


class Features:
    """Fitted to some rows. Columns that never vary there are left out, since some models fail on them."""

    def __init__(self, rows: Encoded) -> None:
        self._ranks = [_ranks(codes) for codes in rows.codes.T]
        every = self._matrix(rows)
        varies = (every != every[0]) & ~(np.isnan(every) & np.isnan(every[0]))
        self._kept = varies.any(axis=0)
        self.categorical = (np.arange(every.shape[1]) >= rows.numbers.shape[1])[self._kept]

    def _matrix(self, rows: Encoded) -> Floats:
        matrix = np.empty((len(rows.numbers), rows.numbers.shape[1] + len(self._ranks)))
        matrix[:, : rows.numbers.shape[1]] = rows.numbers
        for at, (ranks, codes) in enumerate(zip(self._ranks, rows.codes.T, strict=True), rows.numbers.shape[1]):
            matrix[:, at] = ranks[np.where(codes < len(ranks) - 2, codes, UNMATCHED)]
        return matrix

    def matrix(self, rows: Encoded) -> Floats:
        """Numbers as they are and levels as ranks, with NaN where missing."""
        matrix = self._matrix(rows)
        return matrix if self._kept.all() else matrix[:, self._kept]

    def one_hot(self) -> Any:
        """A scikit-learn transformer from that matrix to standardised numbers and indicator columns."""
        from sklearn.compose import make_column_transformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
        levels = OneHotEncoder(max_categories=MOST_ONE_HOT, handle_unknown="infrequent_if_exist", sparse_output=False)
        return make_column_transformer((numbers, ~self.categorical), (levels, self.categorical))
