"""Column roles belong to a metric. These give a metric the roles that were stated elsewhere."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from cirus.errors import MetricError, Option
from cirus.options import as_names
from cirus.search.distances import Metric, built_in
from cirus.tables.encoding import read_columns
from cirus.tables.frames import Frame, wrap
from cirus.tables.schema import Schema, infer_role, names_an_identifier

ROLE_OPTIONS = ("numeric", "categorical", "ignore")


def with_roles(metric: Metric, **roles: Any) -> Metric:
    """A built-in metric with more columns in its `numeric`, `categorical` or `ignore`."""
    stated = {role: as_names(names) for role, names in roles.items() if as_names(names)}
    if not stated:
        return metric
    distance = built_in(metric)
    if distance is None:
        option = Option(next(iter(stated)))
        raise MetricError(f"{option} applies only to the built-in metrics", options=[option])
    merged: dict[str, Any] = {role: [*as_names(getattr(distance, role)), *names] for role, names in stated.items()}
    return replace(distance, **merged)


def roles_of(metric: Metric) -> dict[str, list[Hashable]]:
    distance = built_in(metric)
    return {role: as_names(getattr(distance, role, None)) for role in ROLE_OPTIONS}


def by_name(metric: Metric, table: Frame, target: Hashable) -> Metric:
    """A metric for a table's features, from one whose positions count in the whole table, target included."""
    distance, target_at = built_in(metric), table.position(target, "target")
    if distance is None or not (distance.weights or any(roles_of(metric).values())):
        return metric

    def names(option: str, given: Any) -> dict[Hashable, Hashable]:
        positions = {name: table.position(name, f"{option}=") for name in as_names(given)}
        return {name: table.names[at] for name, at in positions.items() if at != target_at}

    roles: dict[str, Any] = {role: list(names(role, given).values()) for role, given in roles_of(metric).items()}
    if isinstance(distance.weights, Mapping):
        roles["weights"] = {own: distance.weights[name] for name, own in names("weights", distance.weights).items()}
    return replace(distance, **roles)


def with_roles_in(metric: Metric, table: Frame) -> Metric:
    """A metric for a resampled copy of a table. Copying or dropping rows changes what looks like an identifier, so
    the table itself decides that."""
    distance = built_in(metric)
    if distance is None or not table.named:
        return metric
    stated = distance.stated(table)[0]
    doubtful = [at for at, name in enumerate(table.names) if names_an_identifier(name) and at not in stated]
    roles = {column.name: infer_role(column) for column in read_columns(table, doubtful) if column.kind != "unusable"}
    schema = Schema(roles)
    return with_roles(
        metric,
        numeric=schema.with_role("numeric"),
        categorical=schema.with_role("categorical"),
        ignore=schema.with_role("identifier"),
    )


@contextmanager
def roles_as_before(step: Any, table: Any, unsampled: Any) -> Iterator[None]:
    """While one of our estimators is fitted to a resampled table, give its metric the roles from before that."""
    has_metric = type(step).__module__.startswith("cirus.") and getattr(step, "metric", None) is not None
    have_names = hasattr(table, "columns") and hasattr(unsampled, "columns")
    if table is unsampled or not (has_metric and have_names) or wrap(table).names != wrap(unsampled).names:
        yield
        return
    stated = step.metric
    step.metric = with_roles_in(stated, wrap(unsampled))
    try:
        yield
    finally:
        step.metric = stated


def reading_options(target: Hashable, metric: Metric) -> dict[str, Any]:
    """What `read_table` is to be told. It knows columns only by name."""
    roles = {role: [name for name in names if isinstance(name, str)] for role, names in roles_of(metric).items()}
    return {"target": target if isinstance(target, str) else None, **roles}
