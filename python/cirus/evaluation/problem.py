"""One table of a comparison, read and checked: its features, its labels and its folds."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Ints
from cirus.errors import CirusError, ColumnError, LabelError, MetricError, quote
from cirus.evaluation.records import Setting
from cirus.io import read_table
from cirus.model.decisions import positive_code
from cirus.options import whole_number
from cirus.runtime import Runtime
from cirus.sampling.roles import metric_for, reading_options
from cirus.search.distances import Metric, built_in
from cirus.tables.frames import as_frame
from cirus.tables.labels import read_labels
from cirus.tables.schema import Roles
from cirus.training.dataset import Dataset, Reading, read_dataset
from cirus.training.folds import Folds, make_folds
from cirus.training.units import equal_rows


class Loaded(NamedTuple):
    """A table from a file, and the code that reads it."""

    table: Any
    reading: str


def reading_code(path: str | os.PathLike[str], options: dict[str, Any]) -> str:
    stated = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    return f"cirus.read_table({os.fspath(path)!r}{stated})"


def load(path: str | os.PathLike[str], target: Hashable, metric: Metric, for_other_libraries: bool) -> Loaded:
    options = reading_options(target, metric)
    table, reading = read_table(path, **options), reading_code(path, options)
    # Few other libraries take an Arrow table.
    if for_other_libraries and find_spec("pandas"):
        return Loaded(table.to_pandas(), f"{reading}.to_pandas()")
    return Loaded(table, reading)


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How every table is split."""

    cv: Any
    repeats: int
    groups: Hashable | None
    order_by: Hashable | None
    random: "np.random.RandomState"


class Problem:
    def __init__(
        self, name: str, table: Any, target: Hashable, metric: Metric, positive: Any, validation: Validation
    ) -> None:
        if metric == "precomputed":
            raise MetricError('compare needs the features, so it cannot use metric="precomputed"')
        table, reading = table if isinstance(table, Loaded) else (table, None)
        whole = as_frame(table)
        target_at = whole.position(target, "target")

        def among_features(option: str, column: Hashable) -> Hashable:
            """How a column is known once the target has been taken out."""
            if column is None or column is False:
                return column
            if (at := whole.position(column, option)) == target_at:
                raise ColumnError(
                    f"column {quote(target)} is the target, so it cannot also split the rows", column=target
                )
            return whole.names[at] if whole.named else at - (target_at < at)

        groups, order_by = among_features("groups", validation.groups), among_features("order_by", validation.order_by)
        metric = metric_for(metric, whole, [at for at in range(len(whole.names)) if at != target_at])
        self.name, self.features = name, whole.without({target_at})
        self.labels = read_labels(next(whole.columns([target_at])), whole.n_rows)
        self.labels.require_two_classes()
        self.rare = positive_code(self.labels.array(), positive, self.labels.smallest[-1])
        # The user's own models may read what we cannot, and ours will say what is wrong with it.
        how = Reading(built_in(metric) or Roles(), None, groups, order_by, is_for_estimator=True)
        data = read_dataset(self.features, self.labels, np.ones(whole.n_rows), how, Runtime(1))
        self.folds, self._units = self._folds(data, validation), data.units
        kinds = equal_rows(data.batch.table, data.batch.rows)
        self.setting = Setting(
            target=whole.names[target_at],
            class_sizes=dict(zip(self.labels.classes, self.labels.counts.tolist(), strict=True)),
            rare_class=self.labels.classes[self.rare],
            averaged=positive is None and len(self.labels.classes) > 2,
            groups=groups,
            found_groups=data.group_column,
            order_by=order_by,
            metric=metric,
            twins=float(np.concatenate([np.isin(kinds[test], kinds[train]) for train, test in self.folds]).mean()),
            reading=reading,
            library=type(table).__module__.partition(".")[0],
        )

    def _folds(self, data: Dataset, validation: Validation) -> Folds:
        is_random = isinstance(validation.cv, Integral | None) and data.times is None
        repeats = whole_number("repeats", validation.repeats) if is_random else 1
        try:
            return [fold for _ in range(repeats) for fold in make_folds(data, validation.cv, validation.random)]
        except CirusError:
            raise
        except ValueError as error:
            raise LabelError(f"table {quote(self.name)} cannot be split into folds: {error}") from None

    def groups_of(self, rows: Ints) -> Any:
        """What a model is given as `groups` when it is fitted to some rows."""
        return self._units[rows] if self.setting.has_groups and self._units is not None else self.setting.groups
