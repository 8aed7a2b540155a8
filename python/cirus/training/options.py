"""The options of the user's own estimator that name columns or labels, for the inputs that it is really given."""

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from cirus._types import Array, record
from cirus.errors import ColumnError, ParameterError, quote, suggest
from cirus.tables.later import FittedTable
from cirus.training.copying import library

MONOTONE = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")
CATEGORICAL = (
    "cat_features",
    "cat_feature",
    "cat_column",
    "categorical_features",
    "categorical_feature",
    "categorical_column",
)
_FACTORS = ("feature_weights", "feature_contri", "feature_contrib", "feature_penalty", "fc", "fp")
_PENALTIES = (
    "cegb_penalty_feature_lazy",
    "cegb_penalty_feature_coupled",
    "first_feature_use_penalties",
    "per_object_feature_penalties",
)
# Options with a value for each column, and the value that says nothing.
_FOR_EACH_COLUMN = dict.fromkeys((*MONOTONE, *_PENALTIES), 0) | dict.fromkeys(_FACTORS, 1) | {"max_bin_by_feature": 255}
_LISTS = (*CATEGORICAL, "ignored_features", "text_features", "embedding_features")
_GROUPS = ("interaction_constraints", "interaction_cst")
_UNTRANSLATED = re.compile(
    r"forced_?(splits|bins)\w*|fs|per_float_feature_quantization|feature_(types|names?)|transformers"
)
# These keep a model from some columns, or from some functions of them.
_RESTRICTING = (*_FOR_EACH_COLUMN, *_GROUPS, "ignored_features")
_KEYWORDS = ("auto", "from_dtype", "pairwise", "no_interactions", "")


def options_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def stated(options: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The options, at any depth, that have one of some names and a value that names columns."""
    found = {key: value for key, value in options.items() if key.rpartition("__")[2] in names and value is not None}
    return {key: value for key, value in found.items() if not (isinstance(value, str) and value in _KEYWORDS)}


def is_restricted(estimator: Any) -> bool:
    return bool(stated(options_of(estimator), _RESTRICTING))


def with_options(estimator: Any, changes: Mapping[str, Any]) -> Any:
    """A fresh copy, changed. CatBoost cannot have an option unset."""
    if library(estimator) == "catboost":
        return type(estimator)(**estimator.get_params() | dict(changes))
    return estimator.set_params(**changes) if changes else estimator


def _parsed(value: Any) -> Any:
    """The libraries also take text, such as "(1,0,-1)", "[0,1],[2]", "debt:1,age:-1" and "name:a,b"."""
    if not isinstance(value, str):
        return value
    if "[" in value:
        return json.loads(value if value.replace(" ", "").startswith("[[") else f"[{value}]")

    def typed(text: str) -> Any:
        return json.loads(text) if re.fullmatch(r"\s*-?[\d.]+\s*", text) else text.strip()

    items = value.removeprefix("name:").strip("() ").split(",")
    if ":" in items[0]:
        return {typed(name): typed(number) for name, _, number in (item.rpartition(":") for item in items)}
    return [typed(item) for item in items]


def columns_in(table: FittedTable, option: str, value: Any) -> list[int]:
    """The positions of the columns that an option lists, by name, by position or as a mask."""
    columns = list(_parsed(value))
    if columns and all(isinstance(flag, bool | np.bool_) for flag in columns):
        return [at for at, flag in values_by_column(table, option, columns).items() if flag]
    return [_position(table, option, column) for column in columns]


def values_by_column(table: FittedTable, option: str, value: Any) -> dict[int, Any]:
    value = _parsed(value)
    if isinstance(value, Mapping):
        return {_position(table, option, column): entry for column, entry in value.items()}
    for positions in (range(len(table.names)), table.visible):
        if len(value) == len(positions):
            return dict(zip(positions, value, strict=True))
    raise ParameterError(f"{option} has {len(value)} entries, but the table has {len(table.names)} columns")


def _position(table: FittedTable, option: str, column: Hashable) -> int:
    if isinstance(column, Integral) and -len(table.names) <= int(column) < len(table.names):
        return int(column) % len(table.names)
    if column not in table.names:
        found = f"{option} names the column {quote(column)}, which is not in the table"
        raise ColumnError(f"{found}; {suggest(column, table.names)}", column=column)
    return table.names.index(column)


@record
class Inputs:
    """What an estimator is given in place of the user's table."""

    table: FittedTable
    sources: Sequence[int]
    """For each input, the position in the user's table of the column that it comes from."""
    is_encoded: bool = True
    has_plain_flags: bool = True
    is_subset: bool = False
    """Whether the estimator is given only a random part of them, as in bagging."""

    def translated(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The new values of those options that name columns. One that cannot be translated is refused."""
        changes: dict[str, Any] = {}
        for key, value in stated(options, list(_FOR_EACH_COLUMN)).items():
            by_column, neutral = values_by_column(self.table, key, value), _FOR_EACH_COLUMN[key.rpartition("__")[2]]
            if key.endswith(MONOTONE) and self.is_encoded:
                require_ordered(
                    self.table, key, [at for at, direction in by_column.items() if direction], self.has_plain_flags
                )
            changes[key] = tuple(by_column.get(source, neutral) for source in self.sources)
        for key, value in stated(options, _LISTS).items():
            changes[key] = self.of(columns_in(self.table, key, value))
        for key, value in stated(options, _GROUPS).items():
            groups = [self.of(columns_in(self.table, key, group)) for group in _parsed(value)]
            changes[key] = [group for group in groups if group]
        for key, value in options.items():
            is_stated = isinstance(value, str | list | tuple) and len(value) > 0
            if is_stated and _UNTRANSLATED.fullmatch(key.rpartition("__")[2]) and self._would_misapply(key, value):
                raise ParameterError(
                    f"{key} names columns, and cannot be translated for the inputs that the estimator is given here; "
                    "prepare the table yourself, and pass it to ResampledClassifier without ignore"
                )
        if changes and self.is_subset:
            refuse_for_subsets(next(iter(changes)))
        return changes

    def _would_misapply(self, key: str, value: Any) -> bool:
        if key.endswith("feature_name") and value == "auto":
            return False
        is_moved = list(self.sources) != list(range(len(self.sources)))
        return self.is_encoded or (is_moved and _has_positions(key, value))

    def of(self, positions: Sequence[int]) -> list[int]:
        """The inputs that come from some columns."""
        return [at for at, source in enumerate(self.sources) if source in positions]


def refuse_for_subsets(option: str) -> NoReturn:
    raise ParameterError(
        f"{option} names columns, but each member is given other ones; leave out max_features and bootstrap_features"
    )


def _has_positions(key: str, value: Any) -> bool:
    """A `ColumnTransformer` that selects only by name or by type does not mind which columns are hidden."""
    if not key.endswith("transformers"):
        return True
    selections = [columns for _, _, columns in value if not callable(columns)]
    return not all(isinstance(name, str) for columns in selections for name in np.ravel(np.array(columns, object)))


def require_ordered(table: FittedTable, option: str, positions: Sequence[int], takes_flags: bool = False) -> None:
    """Refuse a constraint on a column of levels, unless they are false and true and those are given as 0 and 1."""
    for column in table.encoder.categorical if table.encoder else ():
        position = table.visible[column.position]
        if position in positions and not (takes_flags and column.is_flag):
            name = table.names[position]
            raise ColumnError(f"{option} constrains column {quote(name)}, whose levels have no order", column=name)


def for_codes(options: Mapping[str, Any], classes: Array) -> dict[str, Any]:
    """The new values of those options that name labels, for an estimator that sees positions in `classes`."""
    codes = {label: code for code, label in enumerate(classes.tolist())}
    changes: dict[str, Any] = {}
    for key, value in stated(options, ("class_weight", "class_weights", "sampling_strategy")).items():
        if isinstance(value, Mapping) and all(label in codes for label in value):
            changes[key] = {codes[label]: entry for label, entry in value.items()}
        elif key.endswith("sampling_strategy") and isinstance(value, list) and all(label in codes for label in value):
            changes[key] = [codes[label] for label in value]
    return changes
