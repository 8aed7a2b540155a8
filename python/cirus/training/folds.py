"""All folds, in the models and in `compare`: stratified, by unit, forward in time, or a splitter's."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from cirus._types import Array, Ints
from cirus.errors import Option, ParameterError
from cirus.options import whole_number
from cirus.tables.labels import Labels
from cirus.training.dataset import Dataset

Folds = list[tuple[Ints, Ints]]
"""Each fold's training rows and held-out rows."""

# A fold that should hold this many rows of a class does not lack them by chance.
_SURELY_PRESENT = 15


def make_folds(data: Dataset, cv: Any, random: "np.random.RandomState", at_most: bool = False) -> Folds:
    """`cv` is a number of folds, a splitter, or None for scikit-learn's five. With `at_most`, few rows get fewer."""
    if cv is not None and not isinstance(cv, Integral):
        return _split(data, cv)
    count = 5 if cv is None else whole_number("cv", cv, 2)
    if data.times is not None:
        return _forward_in_time(data, data.times, count, random)
    n_units = data.n_rows if data.units is None else int(np.count_nonzero(np.bincount(data.units)))
    available = min(n_units, int(data.labels.counts.max()))
    count = max(min(count, available), 2) if at_most else count
    if available < count:
        what = "groups" if n_units < count <= data.n_rows else "rows in the largest class"
        raise ParameterError(f"there are too few {what} for {count} folds; lower cv", options=[Option("cv")])
    fold_of_row = deal(data.labels, data.units, count, random)
    return [(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(count)]


def deal(labels: Labels, units: Ints | None, count: int, random: "np.random.RandomState") -> Ints:
    """Each row's fold. Units are dealt in turn: those of the rarest class first, and of those the largest."""
    units = np.arange(len(labels.codes)) if units is None else np.unique(units, return_inverse=True)[1]
    n_units, rarity = int(units.max()) + 1, np.argsort(np.argsort(labels.counts, kind="stable"))[labels.codes]
    rarest = np.full(n_units, len(labels.classes))
    np.minimum.at(rarest, units, rarity)
    sizes = np.bincount(units, rarity == rarest[units]).astype(np.int64)
    shuffled = random.permutation(n_units)
    keys = rarest * (sizes.max() + 1) - sizes
    order = shuffled[np.argsort(keys[shuffled], kind="stable")]
    fold_of_unit = np.empty(n_units, np.intp)
    fold_of_unit[order] = np.arange(n_units) % count
    return fold_of_unit[units]


def _forward_in_time(data: Dataset, times: Array, count: int, random: "np.random.RandomState") -> Folds:
    """The rows are cut into `count` + 1 periods, and each is held out after training on those before it.

    Equal times stay in one period.
    """
    order = np.argsort(times, kind="stable")
    in_order = times[order]
    starts = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
    wanted = np.linspace(0, len(order), count + 2)[1:-1]
    cuts = sorted({int(starts[np.abs(starts - place).argmin()]) for place in wanted}) if len(starts) else []
    folds: Folds = []
    for start, end in zip(cuts, [*cuts[1:], len(order)], strict=False):
        train, test = order[:start], order[start:end]
        if data.units is not None:
            # A unit that is on both sides of the cut keeps one of them.
            on_both = np.intersect1d(data.units[train], data.units[test])
            held_out, trained = np.array_split(random.permutation(on_both), 2)
            train, test = train[~np.isin(data.units[train], held_out)], test[~np.isin(data.units[test], trained)]
        if len(test) and np.count_nonzero(data.labels.take(train).counts) > 1:
            folds.append((train, test))
    if not folds:
        option = Option("order_by")
        raise ParameterError(f"by {option}, no period comes after rows of two classes", options=[option])
    return folds


def _split(data: Dataset, cv: Any) -> Folds:
    """With times, a splitter is given the rows in their order."""
    order = np.arange(data.n_rows) if data.times is None else np.argsort(data.times, kind="stable")
    rows = data if data.times is None else data.take(order)
    with warnings.catch_warnings():
        # A class with fewer rows than folds is simply absent from some of them.
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ignored")
        splits = check_cv(cv).split(rows.batch.table.native, rows.y, rows.units)
        return [(order[train], order[test]) for train, test in splits]


def covers_every_row(folds: Folds, n_rows: int) -> bool:
    """Whether each row is trained on by some fold, as is not so in time order."""
    return bool(np.bincount(np.concatenate([train for train, _ in folds]), minlength=n_rows).all())


def require_mixed_classes(data: Dataset, folds: Folds) -> None:
    """Refuse folds that part the rows by class. Their models would be calibrated on rates that they never saw."""
    if data.units is not None or not covers_every_row(folds, data.n_rows):
        return
    for _, test in folds:
        expected = data.labels.counts * len(test) / data.n_rows
        lacking = np.flatnonzero((data.labels.take(test).counts == 0) & (expected >= _SURELY_PRESENT))
        if len(lacking):
            raise ParameterError(
                f"a fold of cv holds out no row of class {data.labels.name(int(lacking[0]))}, as when the rows are "
                "sorted by class; give a number of folds, or a splitter that shuffles or stratifies",
                options=[Option("cv")],
            )
