"""Column roles belong to a metric. These give a metric the roles that were stated elsewhere."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cirus.errors import MetricError, Option
from cirus.options import as_names
from cirus.search.distances import Distance, Metric, built_in
from cirus.tables.frames import Frame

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


def metric_for(metric: Metric, table: Frame, visible: Sequence[int]) -> Metric:
    """A metric whose columns were stated for a whole table, for some of its columns."""
    return metric.moved(table, visible) if isinstance(metric, Distance) else metric


def reading_options(target: Hashable, metric: Metric) -> dict[str, Any]:
    """What `read_table` is to be told. It knows columns only by name."""
    roles = {role: [name for name in names if isinstance(name, str)] for role, names in roles_of(metric).items()}
    return {"target": target if isinstance(target, str) else None, **roles}
