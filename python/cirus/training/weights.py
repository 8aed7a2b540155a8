"""Getting weights to any scikit-learn model."""

from typing import Any

from sklearn import get_config
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from cirus.errors import ParameterError


def weight_argument(estimator: Any) -> str | None:
    """The name under which an estimator's `fit` takes weights, if it does."""
    routing = get_config()["enable_metadata_routing"]
    if isinstance(estimator, VotingClassifier | StackingClassifier) and not routing:
        members = [member for _, member in estimator.estimators if member != "drop"]
        return "sample_weight" if all(weight_argument(member) == "sample_weight" for member in members) else None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if routing:
        return "sample_weight" if get_routing_for_object(estimator).consumes("fit", ["sample_weight"]) else None
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return None if inner is None else f"{name}__{inner}"
    # A search passes its arguments on to the model that it tunes.
    return weight_argument(estimator.estimator) if hasattr(estimator, "refit") else None


def declines_weights(estimator: Any) -> bool:
    """Whether metadata routing has been told that an estimator is to have none."""
    if not get_config()["enable_metadata_routing"]:
        return False
    requests = getattr(getattr(get_routing_for_object(estimator), "fit", None), "requests", {})
    return requests.get("sample_weight") is False


def weight_arguments(estimator: Any, weights: Any) -> dict[str, Any]:
    """What to pass to an estimator's `fit` for it to have these weights, if there are any."""
    if weights is None:
        return {}
    name = weight_argument(estimator)
    if name is None:
        raise ParameterError(f"{type(estimator).__name__} does not take sample_weight")
    return {name: weights}
