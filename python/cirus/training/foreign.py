"""The user's own estimator, fitted so that it means what it would mean alone."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags

from cirus._types import Array, Floats
from cirus.errors import ParameterError
from cirus.features import views
from cirus.model.predictors import Blend, Estimator
from cirus.options import as_names
from cirus.tables.encoding import read_columns
from cirus.tables.frames import Frame, is_a
from cirus.tables.later import FittedTable
from cirus.tables.schema import Roles
from cirus.training import options
from cirus.training.copying import holds, library, prepared
from cirus.training.dataset import Dataset
from cirus.training.learners import as_blend
from cirus.training.matrices import TableMatrix
from cirus.training.options import CATEGORICAL, Inputs, options_of, stated, with_options
from cirus.training.sample import Sample
from cirus.training.weights import weight_arguments

_REFUSED_IN_A_NAME = re.compile(r'[][<>{}":,]')


class Adapted(ClassifierMixin, BaseEstimator):
    """A `model` that takes the user's table and gives the user's labels. Its fitted attributes show through."""

    def __init__(self, model: Any, matrix: TableMatrix | None, labels: Array | None) -> None:
        """`labels` are those of the model's 0, 1, 2 and so on, if it was fitted to those."""
        self.model, self.matrix, self.labels = model, matrix, labels

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)

    @property
    def classes_(self) -> Array:
        return self.model.classes_ if self.labels is None else np.sort(self.labels)

    def predict(self, X: Any) -> Array:
        predicted = np.ravel(self.model.predict(X if self.matrix is None else self.matrix(X)))
        return predicted if self.labels is None else self.labels[predicted]

    def predict_proba(self, X: Any) -> Floats:
        proba = self.model.predict_proba(X if self.matrix is None else self.matrix(X))
        return proba if self.labels is None else proba[:, np.argsort(self.labels)]


def fit_labels(model: Any, X: Any, y: Array, positive: Any, params: dict[str, Any], matrix: Any = None) -> Any:
    """Fit a model. XGBoost takes only 0, 1, 2 and so on, and of two classes its options are for 1: the positive one."""
    labels = np.unique(y) if holds(model, "xgboost") else None
    if labels is None or labels.tolist() == list(range(len(labels))):
        model.fit(X, y, **params)
        return model if matrix is None else Adapted(model, matrix, None)
    if len(labels) == 2 and labels[0] == positive:
        labels = labels[::-1]

    def codes(values: Any) -> Array:
        return np.argsort(labels)[np.searchsorted(np.sort(labels), values)]

    if params.get("eval_set"):
        params = params | {"eval_set": [(rows, codes(values)) for rows, values in params["eval_set"]]}
    return Adapted(model.fit(X, codes(y), **params), matrix, labels)


def with_estimators_roles(roles: Roles, estimator: Any, params: Mapping[str, Any], frame: Frame) -> Roles:
    """The roles, with those that the estimator is told of: its categories, and as numbers its constrained columns."""
    table, already = (
        FittedTable(list(frame.names), frame.named, range(len(frame.names)), None, None),
        roles.stated(frame)[0],
    )
    told = stated(options_of(estimator) | dict(params), CATEGORICAL)
    positions = {at for key, value in told.items() for at in options.columns_in(table, key, value)} - set(already)
    constraints = stated(options_of(estimator), options.MONOTONE)
    signs = [options.values_by_column(table, key, value) for key, value in constraints.items() if _is_for(table, value)]
    constrained = sorted(
        {at for by_column in signs for at, sign in by_column.items() if sign} - set(already) - positions
    )
    ordered = [column.name for column in read_columns(frame, constrained) if not column.holds_text()]
    categorical = [*as_names(roles.categorical), *(frame.names[at] for at in sorted(positions))]
    return replace(roles, categorical=categorical, numeric=[*as_names(roles.numeric), *ordered])


def _is_for(table: FittedTable, value: Any) -> bool:
    """A list may instead have an entry for each column that is not ignored."""
    return not isinstance(value, list | tuple | np.ndarray) or len(value) == len(table.names)


def needs_a_matrix(estimator: Any, frame: Frame, params: Mapping[str, Any] | None = None) -> bool:
    """Whether it is LightGBM, XGBoost or CatBoost, and might refuse the table, or a later one."""
    name, given = library(estimator), options_of(estimator) | dict(params or {})
    if name is None or stated(given, ("text_features", "embedding_features")):
        return False
    if name == "catboost" and stated(given, CATEGORICAL):
        return True
    if not is_a(frame.native, "pandas", "DataFrame"):
        return getattr(getattr(frame.native, "dtype", None), "kind", "O") not in "biuf"
    takes_categories = name == "lightgbm" or bool(given.get("enable_categorical"))

    def is_readable(dtype: Any) -> bool:
        if hasattr(dtype, "categories"):
            return takes_categories and dtype.categories.inferred_type in ("string", "integer")
        return isinstance(dtype, np.dtype) and dtype.kind in "biuf"

    has_plain_names = not any(_REFUSED_IN_A_NAME.search(str(name)) for name in frame.names)
    return not (has_plain_names and all(map(is_readable, frame.native.dtypes)))


def fit_on_table(estimator: Any, data: Dataset, positive: Any, params: dict[str, Any]) -> Any:
    """Give it the visible columns: as they are, or for a boosting library that would refuse them, as a matrix."""
    model, table, frame = prepared(estimator), data.table, data.batch.table
    if not needs_a_matrix(model, frame, params):
        if table.hidden:
            model, params = _translated(model, params, Inputs(table, table.visible, is_encoded=False))
        params = _with_validation_rows(params, lambda X: table.read(X).table.native)
        return fit_labels(model, frame.native, data.y, positive, params)
    matrix, X = TableMatrix.for_a_library(data, library(model) == "catboost")
    model, params = _translated(_without_categories(model), _unstated(params), Inputs(table, matrix.sources))
    if library(model) == "lightgbm":
        params["categorical_feature"] = matrix.categorical or "auto"
    elif library(model) == "catboost":
        model = with_options(model, {"cat_features": matrix.categorical or None})
    elif matrix.categorical and model.tree_method != "exact" and model.booster != "gblinear":
        kinds = ["c" if at in matrix.categorical else "q" for at in range(len(matrix.sources))]
        model.set_params(enable_categorical=True, feature_types=kinds)
    params = _with_validation_rows(params, lambda X: matrix(table.read(X).table))
    return fit_labels(model, X, data.y, positive, params, matrix)


def _unstated(params: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in params.items() if key not in CATEGORICAL}


def _without_categories(model: Any) -> Any:
    """They have become roles."""
    return with_options(model, dict.fromkeys(stated(options_of(model), CATEGORICAL)))


def _translated(model: Any, params: dict[str, Any], inputs: Inputs) -> tuple[Any, dict[str, Any]]:
    return translated(model, inputs), params | inputs.translated(params)


def translated(model: Any, inputs: Inputs) -> Any:
    """A fresh copy of an estimator, changed to suit its inputs."""
    changes = inputs.translated(options_of(model))
    if holds(model, "xgboost"):  # It takes positions only as text.
        changes |= {key: str(value) for key, value in stated(changes, ["interaction_constraints"]).items()}
    else:
        changes = {key: list(value) for key, value in changes.items()}
    return with_options(model, changes)


def _with_validation_rows(params: dict[str, Any], read: Callable[[Any], Any]) -> dict[str, Any]:
    """With each table of validation rows read as the training rows were."""
    changed = dict(params)
    for key, value in stated(params, ("eval_set", "eval_X", "X_val")).items():
        if not key.endswith("eval_set"):
            changed[key] = tuple(map(read, value)) if isinstance(value, tuple) else read(value)
        elif isinstance(value, list | tuple):
            pairs = value if isinstance(value, list) else [value]
            changed[key] = [(read(pair[0]), *pair[1:]) if isinstance(pair, tuple) else pair for pair in pairs]
    return changed


def monotone_option(estimator: Any) -> str:
    """The option by which an estimator can promise `monotone`."""
    if stated(options_of(estimator), options.MONOTONE):
        raise ParameterError("give the constraints either as monotone or to the estimator, not to both")
    if library(estimator) is None and "monotonic_cst" not in options_of(estimator):
        raise ParameterError(f"monotone needs an estimator that can promise it, unlike {type(estimator).__name__}")
    return "monotone_constraints" if library(estimator) else "monotonic_cst"


def as_a_member(sample: Sample, estimator: Any, positive: Any, monotone: Mapping[int, int]) -> Blend:
    """Fit it to the features of the ensemble's own boosting, on one thread."""
    model, name, data = _without_categories(prepared(estimator, sample.seed, 1)), library(estimator), sample.source.data
    given = options_of(model)
    # It stays quiet unless it was asked to speak.
    if name == "catboost":
        silence = {} if {"verbose", "silent", "logging_level"} & set(given) else {"verbose": False}
        model = with_options(model, {"allow_writing_files": False} | silence | given)
    elif name == "lightgbm" and not {"verbose", "verbosity"} & set(given):
        model.set_params(verbose=-1)
    takes_gaps = name is not None or get_tags(model).input_tags.allow_nan
    features, matrix = sample.inputs(
        (views.for_boosting if takes_gaps else views.smooth)(sample.variables, sample.encodings)
    )
    sources = [data.table.visible[sample.variables.sources[feature.variable][0]] for feature in features]
    model, classes = translated(model, Inputs(data.table, sources, has_plain_flags=False)), data.labels.plain_array()
    if monotone:
        # XGBoost's second class is the positive one, unless it takes the labels as they are.
        is_reversed = name == "xgboost" and classes.tolist() != [0, 1] and classes[0] == positive
        directions = [-direction if is_reversed else direction for direction in sample.directions(features, monotone)]
        model = with_options(model, {monotone_option(model): tuple(directions) if name == "xgboost" else directions})
    fitted = fit_labels(model, matrix, classes[sample.codes], positive, weight_arguments(model, sample.weights))
    return as_blend(sample, features, Estimator(fitted, classes[np.unique(sample.codes)], 1e-7), is_binary=False)
