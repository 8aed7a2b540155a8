"""A model as the content of a file, in format version 1. Every later release must read what this writes."""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cirus._types import Array
from cirus.errors import ParameterError
from cirus.features.matrix import Feature, Variable
from cirus.model.chances import ChanceRule, Corrected, Offsets
from cirus.model.decisions import Cut, as_decisions, positive_code, read_rule
from cirus.model.link import Link
from cirus.model.model import Model
from cirus.model.predictors import Blend, Member, Network, Scorer, Trees
from cirus.runtime import Inline, require_memory
from cirus.tables.drift import UsualShares
from cirus.tables.encoding import CategoricalColumn, Encoded, Encoder
from cirus.tables.labels import Labels
from cirus.tables.later import Batch, FittedTable
from cirus.tables.numeric import NumericColumn
from cirus.tables.schema import Schema
from cirus.tables.spelling import KnownLevels

_TREE_DTYPES = {
    "features": "u4",
    "thresholds": "f4",
    "missing_goes_right": "u1",
    "children": "i4",
    "roots": "i4",
    "leaves": "f4",
    "floors": "f4",
}
_READ_VALUE: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "decimal": Decimal,
    "datetime": dt.datetime.fromisoformat,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "microseconds": lambda count: dt.timedelta(microseconds=count),
}
# The most that the core prepares for a tree, and for a cross.
_BYTES_FOR_A_TREE, _BYTES_FOR_A_CROSS = 2**11, 2**16


class Saved(NamedTuple):
    model: Model
    decisions: Any
    positive: Any
    missing: list[str]
    """The texts that the training file was told mean no value."""


def as_content(saved: Saved) -> dict[str, Any]:
    model, rule = saved.model, read_rule(saved.decisions, len(saved.model.classes))
    assert model.background is not None
    positive = positive_code(model.classes, saved.positive, model.smallest)
    is_cut = model.cut is not None and (model.cut.rule, model.cut.positive) == (rule, positive)
    corrected = model.scorer if isinstance(model.scorer, Corrected) else None
    return {
        "schema": _table_content(model.table, _blends(model.scorer)),
        "missing": saved.missing,
        "classes": [_value_content(label, is_label=True) for label in model.classes.tolist()],
        "rates": model.rates,
        "smallest": model.smallest,
        "decisions": as_decisions(rule),
        "positive": None if saved.positive is None else positive,
        "threshold": model.cut.threshold if model.cut and is_cut else None,
        "link": model.link and {"slopes": model.link.slopes, "offsets": model.link.offsets},
        "blend": _blend_content(_blends(model.scorer)[0]),
        "draw": corrected and {"pilot": _blend_content(corrected.draw.pilot), "rules": np.array(corrected.draw.rules)},
        "background": {"numbers": model.background.numbers, "codes": model.background.codes},
    }


def from_content(content: dict[str, Any]) -> Saved:
    table, classes = (
        _table(content["schema"]),
        Labels(list(map(_value, content["classes"])), np.empty(0, np.uint32)).array(),
    )
    by_class, encoder = (len(classes),), table.encoder
    assert encoder is not None
    scorer: Scorer = _blend(content["blend"], len(classes))
    if (draw := content["draw"]) is not None:
        rules = [ChanceRule(*rule) for rule in _array(draw["rules"], "f8", (len(classes), 2)).tolist()]
        offsets = Offsets(encoder, _blend(draw["pilot"], len(classes)), rules)
        scorer = Corrected(np.zeros(by_class), scorer, offsets, shares_rows=True)
    link = content["link"] and Link(
        _array(content["link"]["slopes"], "f8", (1,)), _array(content["link"]["offsets"], "f8", by_class)
    )
    n_rows = len(content["background"]["numbers"])
    background = Encoded(
        _array(content["background"]["numbers"], "f8", (n_rows, len(encoder.numeric))),
        _array(content["background"]["codes"], "i4", (n_rows, len(encoder.categorical))),
    )
    smallest = range(len(classes))[content["smallest"]]
    model = Model(
        table, classes, scorer, link or None, _array(content["rates"], "f8", by_class), smallest, None, background
    )
    rule = read_rule(content["decisions"], len(classes))
    positive = None if content["positive"] is None else classes.tolist()[content["positive"]]
    if content["threshold"] is not None:
        model.cut = Cut(rule, positive_code(classes, positive, smallest), float(content["threshold"]))
    # The core checks every index as it takes the arrays.
    with np.errstate(all="ignore"):
        if len(classes) < 2 or not np.isfinite(model.proba(Batch(None, background.take(np.arange(1))), Inline())).all():
            raise ValueError("it gives no probabilities")
    missing = list(map(str, content["missing"]))
    model.table.mark_missing(missing)
    return Saved(model, content["decisions"], positive, missing)


def _array(stored: Array, dtype: str, shape: tuple[int, ...] | None = None) -> Array:
    """An aligned copy in this machine's byte order."""
    if stored.dtype.str[1:] != dtype or shape not in (None, stored.shape):
        raise ValueError("an array has another type or shape than it must")
    return stored.astype(dtype)


def _value_content(value: Any, is_label: bool = False) -> Any:
    """Text, flags and whole numbers are JSON's own. Any other level is matched by its text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | bool | Integral):
        return value
    if isinstance(value, Real | Decimal):
        return {"decimal" if isinstance(value, Decimal) else "float": str(value)}
    if isinstance(value, dt.date | dt.time):
        return {"datetime" if isinstance(value, dt.datetime) else type(value).__name__: value.isoformat()}
    if isinstance(value, dt.timedelta):
        return {"microseconds": value // dt.timedelta(microseconds=1)}
    if is_label:
        raise ParameterError(
            f"a saved model's classes and column names are text, numbers, flags or times, unlike {value!r}"
        )
    return str(value)


def _value(content: Any) -> Any:
    if isinstance(content, str | int):
        return content
    ((kind, text),) = content.items()
    return _READ_VALUE[kind](text)


def _blends(scorer: Scorer) -> list[Blend]:
    blends = [scorer.scorer, scorer.draw.pilot] if isinstance(scorer, Corrected) else [scorer]
    return [blend for blend in blends if isinstance(blend, Blend)]


def _table_content(table: FittedTable, blends: list[Blend]) -> dict[str, Any]:
    assert table.encoder is not None
    assert table.usual is not None
    columns: list[dict[str, Any]] = [
        {"name": _value_content(name, is_label=True), "role": role} for name, role in table.schema.items()
    ]
    for at in table.hidden:
        columns[at]["role"] = "hidden"
    for form in table.encoder.numeric:
        order = None if form.order is None else list(map(_value_content, form.order))
        extremes = [form.low, form.high] if form.low <= form.high else None
        stored = {"tick": form.tick, "clock": form.clock, "origin": form.origin, "factor": form.factor}
        columns[table.visible[form.position]] |= stored | {"order": order, "range": extremes}
    # Levels that no member reads, such as names and notes, would only give the training rows away.
    read = {item.first for blend in blends for item in blend.variables if item.kind == "category" and item.second}
    unseen = table.usual.unseen.copy()
    for place, category in enumerate(table.encoder.categorical):
        levels = list(category.levels or ()) if place in read else []
        columns[table.visible[category.position]]["levels"] = list(map(_value_content, levels))
        if place not in read:
            unseen[len(table.encoder.numeric) + place] = 1 - 1e-9
    return {"named": table.named, "columns": columns, "usual_gaps": table.usual.gaps, "usual_unseen": unseen}


def _table(content: dict[str, Any]) -> FittedTable:
    names, named = [_value(column["name"]) for column in content["columns"]], bool(content["named"])
    visible = [at for at, column in enumerate(content["columns"]) if column["role"] != "hidden"]
    columns = [content["columns"][at] for at in visible]
    if len(set(names)) < len(names) or {column["role"] for column in columns} - {
        "numeric",
        "categorical",
        "identifier",
        "ignored",
    }:
        raise ValueError("its columns' names or roles are wrong")
    roles = {
        names[at] if named else place: column["role"]
        for place, (at, column) in enumerate(zip(visible, columns, strict=True))
    }
    encoder = Encoder(Schema(roles), named, [], [])
    for position, column in enumerate(columns):
        if column["role"] == "categorical":
            levels = KnownLevels(list(map(_value, column["levels"])))
            encoder.categorical.append(CategoricalColumn(position, 1.0, len(levels), levels))
        elif column["role"] == "numeric":
            order = None if column["order"] is None else tuple(map(_value, column["order"]))
            low, high = map(float, column["range"] or (math.inf, -math.inf))
            stored = int(column["origin"]), float(column["factor"]), low, high
            encoder.numeric.append(NumericColumn(position, 1.0, int(column["tick"]), order, column["clock"], *stored))
    usual = (_array(content[name], "f8", (len(encoder.measured),)) for name in ("usual_gaps", "usual_unseen"))
    return FittedTable(names, named, visible, encoder, UsualShares(*usual))


def _blend_content(blend: Blend) -> dict[str, Any]:
    members = []
    for features, predictor, classes, weight in blend.members:
        arrays = {"layers": predictor.layers} if isinstance(predictor, Network) else {"trees": predictor._asdict()}
        members.append({"features": features, "classes": classes, "weight": weight, **arrays})
    return {"offsets": blend.offsets, "variables": blend.variables, "members": members}


def _blend(content: dict[str, Any], n_classes: int) -> Blend:
    n_trees = sum(len(member["trees"]["roots"]) for member in content["members"] if "trees" in member)
    n_crosses = sum(kind == "cross" for kind, *_ in content["variables"])
    require_memory(_BYTES_FOR_A_TREE * n_trees + _BYTES_FOR_A_CROSS * n_crosses, "the model", "it may be damaged")
    members = []
    for member in content["members"]:
        features = [Feature(form, variable, _array(values, "f8")) for form, variable, values in member["features"]]
        predictor: Trees | Network
        if "trees" in member:
            predictor = Trees(**{name: _array(member["trees"][name], dtype) for name, dtype in _TREE_DTYPES.items()})
        else:
            predictor = Network([_array(layer, "f4") for layer in member["layers"]])
        members.append(Member(features, predictor, member["classes"], member["weight"]))
    variables = [
        Variable(kind, first, second, _array(values, "f8")) for kind, first, second, values in content["variables"]
    ]
    return Blend(_array(content["offsets"], "f8", (n_classes,)), variables, members)
