"""Copying any scikit-learn model, with the allowances that CatBoost and SVC need."""

from typing import Any

from sklearn.base import clone


def library(model: Any) -> str | None:
    """The boosting library that a model's class comes from, found without importing any."""
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((name for name in ("lightgbm", "xgboost", "catboost") if name in packages), None)


def holds(estimator: Any, name: str) -> bool:
    """Whether a model from that library is the estimator, or is anywhere inside it."""
    inside = (
        estimator.get_params().values() if hasattr(estimator, "get_params") and not isinstance(estimator, type) else ()
    )
    return any(library(part) == name for part in (estimator, *inside))


def unfitted(estimator: Any) -> Any:
    """A copy to be fitted. CatBoost copies its `cat_features`, for which `clone` refuses it."""
    if type(estimator) in (list, tuple):
        return type(estimator)(map(unfitted, estimator))
    if not holds(estimator, "catboost"):
        return clone(estimator, safe=False)
    return type(estimator)(**{name: unfitted(value) for name, value in estimator.get_params(deep=False).items()})


def prepared(estimator: Any, seed: int | None = None, threads: int | None = None) -> Any:
    """A copy to be fitted, with a seed and a number of threads wherever the estimator leaves them open."""
    model = unfitted(estimator)
    stated = model.get_params()
    changes: dict[str, Any] = {}
    for name, value in stated.items():
        option = name.rpartition("__")[2]
        if option == "random_state" and value is None and seed is not None:
            changes[name] = seed
        # An SVC's scores are otherwise for pairs of classes. It is trained the same either way.
        if option == "decision_function_shape":
            changes[name] = "ovr"
    model = model.set_params(**changes) if changes else model
    if library(model) == "catboost":
        if seed is not None and not {"random_seed", "random_state"} & set(stated):
            model.set_params(random_seed=seed)
        if threads is not None and "thread_count" not in stated:
            model.set_params(thread_count=threads)
    elif library(model) and threads is not None and stated["n_jobs"] is None:
        model.set_params(n_jobs=threads)
    return model
