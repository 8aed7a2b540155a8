"""A raw table as the input that a given scikit-learn model can take."""

import warnings
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from cirus._types import Floats, Ints
from cirus.models.fitting import fit, library, unfitted
from cirus.runtime import Progress, Runtime
from cirus.tables.encoding import UNMATCHED, Encoded, fit_encoder
from cirus.tables.features import Features
from cirus.tables.frames import Frame, SparseFrame, wrap_like
from cirus.tables.labels import Labels
from cirus.tables.schema import Roles

_TREES = (
    DecisionTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
    ensemble.GradientBoostingClassifier,
)
# A level's rate counts as if it had this many more rows at the table's rate. With fewer rows, it has only that rate.
PRIOR_ROWS = 10
_ROWS_AT_ONCE = 1024
# The numbers of an unseen level, a missing one, false and true. Trees are quickest where most cells are 0.
_FLAG = np.array([-1.0, -1.0, 0.0, 1.0])


def threads_for_trees(runtime: Runtime, n_rows: int) -> int:
    """On a small table, handing trees to threads takes longer than growing them."""
    return runtime.threads if n_rows > 2_000 else 1


def _grows_single_trees(model: Any) -> bool:
    """Whether it is made of scikit-learn's trees, which work in single precision."""
    if isinstance(model, ensemble.AdaBoostClassifier):
        return model.estimator is None or _grows_single_trees(model.estimator)
    return isinstance(model, _TREES)


def _splits_by_thresholds(model: Any) -> bool:
    is_booster = isinstance(model, ensemble.HistGradientBoostingClassifier) or library(model) is not None
    return is_booster or _grows_single_trees(model)


class MatrixEncoder:
    """Complete numbers and sparse matrices stay as they are. Other tables are encoded to suit the model.

    Trees get one column for each of the table's: a level becomes its share of the smallest class, and a missing number
    lies below the others. Other models get standardised numbers and one-hot levels. A pipeline, or an estimator of
    ours, gets the table itself, unless `needs_matrix`.
    """

    def __init__(self, model: Any, roles: Roles, runtime: Runtime, *, needs_matrix: bool = False) -> None:
        takes_tables = isinstance(model, Pipeline) or type(model).__module__.startswith("cirus.")
        self._raw, self._for_trees = takes_tables and not needs_matrix, _splits_by_thresholds(model)
        self._roles, self._runtime = roles, runtime
        # scikit-learn's trees would otherwise convert the whole matrix again for each member.
        self._dtype = np.float32 if _grows_single_trees(model) else np.float64

    def fit_transform(self, frame: Frame, codes: Ints) -> Any:
        self._raw |= isinstance(frame, SparseFrame)
        if self._raw:
            return self.transform(frame)
        self._encoder, rows = fit_encoder(frame, self._roles, self._runtime, keep_levels=True)
        self._one_hot = None
        numeric = self._encoder.numeric
        plain = len(numeric) == len(frame.names) and all(own.is_plain for own in numeric)
        if self._for_trees or (plain and not np.isnan(rows.numbers).any()):
            self._fit_columns(rows, codes)
        else:
            self._features = Features(rows)
            self._one_hot = self._features.one_hot().fit(self._features.matrix(rows))
        return self._matrix(rows).astype(self._dtype, copy=False)

    def transform(self, frame: Frame) -> Any:
        if self._raw:
            return frame.native
        return self._matrix(self._encoder.encode(frame, self._runtime)).astype(self._dtype, copy=False)

    def _fit_columns(self, rows: Encoded, codes: Ints) -> None:
        numeric = self._encoder.numeric
        # Trees work in single precision, which would flatten a column of timestamps.
        self._origins = np.array([own.low if own.tick and own.range else 0 for own in numeric])
        below = np.array([own.low - own.range - 1 if own.low <= own.high else 0 for own in numeric]) - self._origins
        self._fills = below if self._for_trees else np.nanmean(rows.numbers, axis=0)
        counts = np.bincount(codes)
        rare = codes == np.where(counts > 0, counts, len(codes) + 1).argmin()
        self._rates = [
            _FLAG if own.levels == {False: 0, True: 1} else _rates(levels, own.count, rare)
            for own, levels in zip(self._encoder.categorical, rows.codes.T, strict=True)
        ]

    def _matrix(self, rows: Encoded) -> Floats:
        if self._one_hot is not None:
            return self._one_hot.transform(self._features.matrix(rows))
        numbers = rows.numbers - self._origins if self._origins.any() else rows.numbers
        missing = np.isnan(numbers)
        numbers = np.where(missing, self._fills, numbers) if missing.any() else numbers
        if numbers.shape[1] == len(self._encoder.schema):
            return numbers
        matrix = np.zeros((len(numbers), len(self._encoder.schema)), self._dtype)
        matrix[:, [own.position for own in self._encoder.numeric]] = numbers
        # All columns' levels are looked up in one table, for as many rows at a time as stay in the cache.
        table = np.concatenate([np.empty(0), *self._rates], dtype=self._dtype)
        starts = np.cumsum([0, *map(len, self._rates)])[:-1] - UNMATCHED
        positions = [own.position for own in self._encoder.categorical]
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            matrix[block, positions] = table.take(rows.codes[block] + starts)
        return matrix


def _rates(levels: Ints, n_levels: int, rare: Any) -> Floats:
    """Each level's smoothed share of rare rows, after those of an unseen level and a missing one."""
    hits, rows = (np.bincount(levels + 2, weights, n_levels + 2) for weights in (rare, None))
    rates = np.where(rows >= PRIOR_ROWS, (hits + PRIOR_ROWS * rare.mean()) / (rows + PRIOR_ROWS), rare.mean())
    # A small table has few rows of any level, so its levels are told apart by their order of appearance as well.
    first = np.full(n_levels + 2, len(levels))
    first[levels[::-1] + 2] = np.arange(len(levels))[::-1]
    return rates + 1e-4 * np.argsort(np.argsort(first, kind="stable")) * (rows > 0) * (n_levels <= 32)


def held_out_probabilities(
    model: Any, frame: Frame, labels: Labels, splitter: Any, roles: Roles, runtime: Runtime
) -> Floats:
    """Each row's probability of each class, from a copy of a model that was fitted to the other folds."""
    codes, shares = labels.codes.astype(np.int64), np.zeros((frame.n_rows, len(labels.classes)))
    with warnings.catch_warnings(), Progress("judging rows", frame.n_rows, runtime.progress) as progress:
        # A class with fewer rows than folds is simply absent from some of them.
        warnings.filterwarnings("ignore", "The least populated class")
        for train, test in splitter.split(codes, codes):
            encoder = MatrixEncoder(model, roles, runtime)
            X = encoder.fit_transform(wrap_like(frame.take(train), frame), codes[train])
            fitted = fit(unfitted(model), X, codes[train])
            shares[np.ix_(test, fitted.classes_)] = fitted.predict_proba(
                encoder.transform(wrap_like(frame.take(test), frame))
            )
            progress.advance(len(test))
    return shares
