"""The estimator for a combination, which is both measured and recommended, and the code that builds and fits it."""

from dataclasses import MISSING, fields
from typing import Any, NamedTuple

from cirus.classifiers.resampled import ResampledClassifier
from cirus.ensemble.hardness import HardnessEnsembleClassifier
from cirus.evaluation.records import CLASS_WEIGHTS, ENSEMBLE, Setting
from cirus.options import as_names
from cirus.search.distances import Distance, built_in
from cirus.training.copying import unfitted

# Calibration keeps the order of the scores. It would change what any other measure saw.
_RANKINGS = ("average_precision", "auc", "roc_auc")
_SPLITS = {"pandas": "table.drop(columns={0!r})", "polars": "table.drop({0!r})"}


class Recipe(NamedTuple):
    kind: type
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def build(self) -> Any:
        return unfitted(self.kind(*self.arguments, **self.options))


def is_ensemble(classifier: Any) -> bool:
    return classifier == ENSEMBLE or isinstance(classifier, HardnessEnsembleClassifier)


def _ensemble_options(classifier: Any, roles: Distance | None, seed: int) -> dict[str, Any]:
    """The arguments of an ensemble that was named, with the roles of a distance, or of the user's own."""
    if not isinstance(classifier, str):
        defaults = HardnessEnsembleClassifier().get_params(deep=False)
        return {name: value for name, value in classifier.get_params(deep=False).items() if value is not defaults[name]}
    stated = {role: as_names(getattr(roles, role, None)) for role in ("numeric", "categorical", "ignore")}
    return {role: names for role, names in stated.items() if names} | {"random_state": seed}


def recipe(classifier: Any, sampler: Any, setting: Setting, measure: str, seed: int) -> Recipe:
    smallest = min(reversed(setting.class_sizes), key=setting.class_sizes.__getitem__)
    if is_ensemble(classifier):
        options = _ensemble_options(classifier, built_in(setting.metric), seed)
        kind: type = HardnessEnsembleClassifier
        arguments: tuple[Any, ...] = ()
    else:
        kind, options = ResampledClassifier, {"random_state": seed} if seed else {}
        arguments = (classifier, None if sampler == CLASS_WEIGHTS else sampler)
        if sampler == CLASS_WEIGHTS:
            options["class_weight"] = "balanced"
        if measure not in _RANKINGS:
            options["calibrate"] = False
        if _spelled(built_in(setting.metric)) != "cirus.HEOM()":
            options["metric"] = setting.metric
        elif hasattr(sampler, "metric"):
            options["metric"] = "heom"  # A named model was not given the sampler's own.
    if measure == "shifted_non_error_rate":
        options["decisions"] = "balanced"
    if setting.has_groups:
        options["ignore"] = [*as_names(options.get("ignore")), setting.groups]
    if setting.order_by is not None:
        options["order_by"] = setting.order_by
    if setting.rare_class != smallest:
        options["positive"] = setting.rare_class
    return Recipe(kind, arguments, options)


def _spelled(value: Any) -> str | None:
    """A value as code, if that needs no import but cirus."""
    if isinstance(value, Distance):
        plain = {field.name: () if field.default is MISSING else field.default for field in fields(value)}
        stated = {name: getattr(value, name) for name in plain if getattr(value, name) not in (plain[name], [])}
        return f"cirus.{type(value).__name__}({', '.join(f'{name}={given!r}' for name, given in stated.items())})"
    if isinstance(value, list | tuple):
        return repr(value) if all(isinstance(part, str | int) for part in value) else None
    return repr(value) if isinstance(value, str | int | float | None) else None


def code(made: Recipe, setting: Setting, table: str | None) -> str:
    """Lines that fit the estimator to the whole table. `table` is its name, if the comparison has several."""
    values = [_spelled(value) for value in (*made.arguments, *made.options.values())]
    if None in values:
        model = f"comparison.best_estimator({'' if table is None else repr(table)})"
    else:
        names = [""] * len(made.arguments) + [f"{name}=" for name in made.options]
        model = f"cirus.{made.kind.__name__}({', '.join(map('{}{}'.format, names, values))})"
    lines = [] if setting.reading is None else ["import cirus", f"table = {setting.reading}"]
    if setting.library in ("pandas", "polars", "pyarrow"):
        features = _SPLITS.get(setting.library, "table.drop_columns({0!r})").format(setting.target)
        lines.append(f"X, y = {features}, table[{setting.target!r}]")
    column = f":, {setting.groups!r}" if setting.library == "numpy" else repr(setting.groups)
    groups = f", groups=X[{column}]" if setting.has_groups else ", groups=False" if setting.groups is False else ""
    return "\n".join([*lines, f"model = {model}", f"model.fit(X, y{groups})"])
