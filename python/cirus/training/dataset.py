"""A training table, read once: its roles, its encoded rows, its classes, and the rows that belong together."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Array, Floats, Ints, record
from cirus.errors import ColumnError, Option, TableError, quote
from cirus.options import as_names
from cirus.runtime import Runtime
from cirus.tables import arrow
from cirus.tables.drift import usual_shares
from cirus.tables.encoding import Encoded, Encoder, doubtful_roles, fit_encoder, read_columns
from cirus.tables.frames import Frame, SparseFrame
from cirus.tables.labels import Labels
from cirus.tables.later import Batch, FittedTable
from cirus.tables.schema import Role, Roles, settled_roles
from cirus.training.units import copies, find_group_column, joined_by_day, read_groups


class Reading(NamedTuple):
    """How a table is to be read. Columns are given by their names or positions in it."""

    roles: Roles = Roles()
    hidden: Any = None
    """Columns that neither a sampler nor a model is shown."""
    groups: Any = None
    """A value for each row, or a column's name, or False for no guess."""
    order_by: Hashable = None
    is_for_estimator: bool = False
    """Whether the table goes to an estimator as it is, which may well read what we cannot."""


@record
class Dataset:
    table: FittedTable
    batch: Batch
    """The visible columns."""
    labels: Labels
    weights: Floats
    units: Ints | None
    """Rows with one number share a fold."""
    times: Array | None
    roles: dict[Hashable, Role]
    """The roles that depend on the rows, and that a sampler must not change."""
    group_column: Hashable = None
    """The column that was taken as groups without being named."""
    kin: Ints | None = None
    """The units without the days, which every bag of an ensemble would hold."""

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    @property
    def encoder(self) -> Encoder:
        assert self.table.encoder is not None
        return self.table.encoder

    @cached_property
    def rates(self) -> Floats:
        return np.bincount(self.labels.codes, self.weights, len(self.labels.classes)) / self.weights.sum()

    @property
    def y(self) -> Array:
        return self.labels.plain_array()[self.labels.codes]

    def take(self, rows: Ints) -> "Dataset":
        units, times, kin = (None if values is None else values[rows] for values in (self.units, self.times, self.kin))
        labels, weights = self.labels.take(rows), self.weights[rows]
        return replace(
            self, batch=self.batch.take(rows), labels=labels, weights=weights, units=units, times=times, kin=kin
        )

    def without_frame(self) -> "Dataset":
        """For models that read only encoded rows, which are quicker to take."""
        return replace(self, batch=Batch(None, self.batch.rows))


def read_dataset(frame: Frame, labels: Labels, weights: Floats, reading: Reading, runtime: Runtime) -> Dataset:
    hidden = {frame.position(name, "ignore=") for name in as_names(reading.hidden)}
    units, times, group_column = None, None, None
    if reading.order_by is not None:
        hidden.add(at := frame.position(reading.order_by, "order_by"))
        times = _read_times(frame, at)
    if reading.groups is None:
        group_column, units = find_group_column(frame, labels.codes) or (None, None)
    elif isinstance(reading.groups, str | int) and reading.groups is not False:
        hidden.add(at := frame.position(reading.groups, "groups"))
        units = read_groups(next(frame.columns([at])), frame.n_rows, frame.names[at])
    elif reading.groups is not False:
        units = read_groups(reading.groups, frame.n_rows)

    positions = [at for at in range(len(frame.names)) if at not in hidden] if hidden else range(len(frame.names))
    visible, stated = frame.without(hidden), reading.roles.moved(frame, positions) if hidden else reading.roles
    roles: dict[Hashable, Role] = dict(doubtful_roles(visible))
    if group_column is not None:
        roles[group_column] = "identifier"
    with settled_roles(roles):
        encoder, rows = _encode(visible, stated, runtime, reading.is_for_estimator)
    if units is None and times is None:
        units = _copies_with_weight(visible, rows, labels.codes, weights)
    table = FittedTable(frame.names, frame.named, positions, encoder, rows and usual_shares(rows, units))
    kin = units
    if times is None and encoder is not None and rows is not None:
        units = joined_by_day(units, encoder, rows)
    return Dataset(table, Batch(visible, rows), labels, weights, units, times, roles, group_column, kin)


def _encode(frame: Frame, roles: Roles, runtime: Runtime, leniently: bool) -> tuple[Encoder | None, Encoded | None]:
    if not leniently:
        return fit_encoder(frame, roles, runtime, keep_levels=True)
    stated = roles.stated(frame)[0]
    while not isinstance(frame, SparseFrame):
        try:
            return fit_encoder(frame, roles, runtime, keep_levels=True)
        except ColumnError as error:
            if frame.position(error.column, "the table") in stated:
                raise
            roles = replace(roles, ignore=[*as_names(roles.ignore), error.column])
        except TableError:  # No column is left.
            break
    return None, None


def _copies_with_weight(frame: Frame, rows: Encoded | None, codes: Ints, weights: Floats) -> Ints | None:
    """A row of weight 0 has no say in the others' folds."""
    if weights.all() or rows is None:
        return copies(frame, rows, codes)
    kept, units = np.flatnonzero(weights), len(weights) + np.arange(len(weights))
    found = copies(frame, rows.take(kept), codes[kept])
    if found is None:
        return None
    units[kept] = found
    return units


def _read_times(frame: Frame, position: int) -> Array:
    (column,), option = read_columns(frame, [position]), Option("order_by")
    if column.kind not in ("number", "time"):
        found = f"{option} needs dates or numbers, but column {quote(column.name)} holds other values"
        raise ColumnError(f"{found}; convert it first", column=column.name, options=[option])
    if column.missing().any():
        row = int(column.missing().argmax())
        raise ColumnError(f"column {quote(column.name)} has no time in row {row}", row=row, column=column.name)
    return arrow.to_numpy(column.as_numbers())
