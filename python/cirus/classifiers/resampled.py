"""A model that is fitted on resampled rows, and still predicts the original class rates."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from cirus._types import Array, Floats
from cirus.classifiers.base import read_classes
from cirus.classifiers.cnac import CNAC
from cirus.classifiers.deciding import DecidingClassifier
from cirus.classifiers.neighbours import KNeighborsClassifier
from cirus.errors import LabelError, MetricError, ParameterError, quote, suggest
from cirus.model.chances import Corrected
from cirus.model.interface import NOT_SAVED, PlainModel
from cirus.model.model import Model
from cirus.model.predictors import Blend, OnTable
from cirus.model.storage import Saved
from cirus.options import checked_weights, one_of, random_stream, whole_number
from cirus.sampling import Sampler
from cirus.sampling.folds import move_columns, read_sampler
from cirus.sampling.roles import metric_for
from cirus.search.distances import Metric, built_in
from cirus.tables.conforming import prototype_of
from cirus.tables.frames import Frame, as_frame
from cirus.tables.labels import Labels
from cirus.tables.schema import Roles, settled_roles
from cirus.training.copying import unfitted
from cirus.training.dataset import Dataset, Reading, read_dataset
from cirus.training.foreign import needs_a_matrix, with_estimators_roles
from cirus.training.learners import BY_NAME
from cirus.training.options import options_of
from cirus.training.resampling import Resampling
from cirus.training.weights import weight_arguments

_ON_A_DISTANCE = {"knn": KNeighborsClassifier, "cnac": CNAC}
MODELS = (*BY_NAME, *_ON_A_DISTANCE)
_KEPT_IN_A_PICKLE = ("sampling_strategy_", "schema_", "n_features_in_", "feature_names_in_")


class ResampledClassifier(MetaEstimatorMixin, DecidingClassifier):
    """Resample in `fit`, train one model on the result, and give true probabilities and decisions.

    Parameters
    ----------
    estimator : classifier or str
        A model, which is given the table's own rows, or one that takes any raw table: "boosting", "logistic",
        "forest", "tree", "bayes", "svm", "knn" or "cnac".
    sampler : sampler, str, list or None
        A sampler, a method's name, or a list of those to run in turn. None or "passthrough" keeps every row.
    calibrate : bool, default=True
        Also run the sampler and the model on `cv` folds, and fit a sigmoid to the rows that each left out.
    cv : int or splitter, default=3
        The folds for calibration, and for a goal in `decisions`.
    class_weight : "balanced" or dict, optional
        A dictionary multiplies `sample_weight` by a weight for each class, so probabilities follow it, but goals do
        not. "balanced" makes the classes count equally in training only, as a sampler would, so calibration undoes it.
    correction : {"auto", "weights", "offsets"}, default="auto"
        How `HardnessSampler`'s draw is undone: by weights in training, or by its pilot's offsets in prediction.
        "auto" takes offsets for gradient boosting that has no constraints and sees every column that the pilot does.
    metric : str, HEOM, Gower, HVDM, Euclidean or callable, optional
        The distance and the columns' roles, for a model or sampler that is given by name. The default is the sampler's.
    ignore : list of names or positions, optional
        Columns that neither the sampler nor the model sees.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and a sampler that is given by name.
    n_jobs : int or None, default=None
        The number of threads, for a model or sampler that is given by name. None means every core.
    {shared parameters}

    Attributes
    ----------
    estimator_ : classifier
        The fitted model. After offsets, it holds only what the pilot left over, so do not use it alone.
    sampler_ : sampler or None
        The fitted sampler. Its attributes with an entry for each row are left out of a pickle.
    correction_ : {"weights", "offsets", None}
        How the draw was undone, if it had to be.
    {shared attributes}

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(2000, weights=[0.9], random_state=0)
    >>> model = cirus.ResampledClassifier("logistic", "cirus", decisions={"flagged": 0.2}).fit(X, y)
    >>> round(float(model.predict(X).mean()), 1)
    0.2
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any = None,
        *,
        calibrate: bool = True,
        cv: Any = 3,
        decisions: Any = "probable",
        positive: Any = None,
        class_weight: Any = None,
        correction: str = "auto",
        metric: Any = None,
        ignore: Any = None,
        order_by: Hashable = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.order_by, self.n_jobs = order_by, n_jobs
        self.estimator, self.sampler, self.calibrate, self.cv = estimator, sampler, calibrate, cv
        self.decisions, self.positive, self.class_weight = decisions, positive, class_weight
        self.correction, self.metric, self.ignore, self.random_state = correction, metric, ignore, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to a table.

        `sample_weight`, and any other argument with an entry for each row, follows its rows to the model's `fit`.
        `groups` stay together in the folds: a value for each row, or the name of a column that is then no feature.
        `groups=False` stops a column from being taken for them.
        """
        if not isinstance(self.class_weight, Mapping):
            one_of("class_weight", self.class_weight, (None, "balanced"))
        one_of("correction", self.correction, ("auto", "weights", "offsets"))
        if isinstance(self.cv, Integral):
            whole_number("cv", self.cv, 2)
        frame, random = as_frame(X), random_stream(self.random_state)
        labels, classes = read_classes(y, frame.n_rows)
        goal, positive = self._goal_and_positive(labels, classes)
        counts = weights = checked_weights(sample_weight, frame.n_rows)
        if isinstance(self.class_weight, Mapping):
            sample_weight = weights = checked_weights(counts * _by_class(self.class_weight, labels), frame.n_rows)

        data, metric = self._read(frame, labels, weights, params)
        estimator, sampler = self._parts(frame, data, metric)
        arguments = self._model_arguments(estimator, None if sample_weight is None else weights, params)
        is_balanced = self.class_weight == "balanced"
        spec = Resampling(
            estimator, arguments, sampler, self.correction, is_balanced, self.calibrate, positive, self._runtime()
        )
        with settled_roles(data.roles):
            final, link, cut, held_out = spec.train(data, np.arange(data.n_rows), 0), None, None, None
            if self.calibrate or goal is not None:
                link, cut, held_out = spec.calibrate(final, data, self.cv, goal, counts, random)

        is_on_arrays = isinstance(final.scorer, Blend) or (
            isinstance(final.scorer, Corrected) and final.scorer.shares_rows
        )
        table = replace(data.table, prototype=None) if is_on_arrays else data.table
        if _warns_by_itself(estimator):
            table.usual = None
        as_trained = final.scorer.scorer if isinstance(final.scorer, Corrected) else final.scorer
        alone = Model(table, classes, as_trained, None, final.rates, labels.smallest[-1])
        self.estimator_ = PlainModel(alone) if final.estimator is None else final.estimator
        self.sampler_, self.correction_ = final.sampler, final.correction
        self._sample_counts, self._sampling_seconds = final.sample_counts, final.sampling_seconds
        rates = data.rates if self.calibrate else final.rates
        return self._keep(replace(alone, scorer=final.scorer, link=link, rates=rates, cut=cut), frame, data, held_out)

    def _read(self, frame: Frame, labels: Labels, weights: Floats, params: dict[str, Any]) -> tuple[Dataset, Metric]:
        """The table, and the metric for whatever is given by name."""
        sampler = read_sampler(self.sampler)
        metric = self.metric or (sampler.metric if isinstance(sampler, Sampler) else "heom")
        if "precomputed" in (metric, getattr(sampler, "metric", None)):
            raise MetricError('ResampledClassifier needs the features, so it cannot use metric="precomputed"')
        if isinstance(self.estimator, str) and self.estimator not in MODELS:
            raise ParameterError(f"unknown classifier {self.estimator!r}; {suggest(self.estimator, MODELS)}")
        roles, is_encoded = built_in(metric) or Roles(), self.estimator in BY_NAME
        if needs_a_matrix(self.estimator, frame, params):
            roles, is_encoded = with_estimators_roles(roles, self.estimator, params, frame), True
        reading = Reading(roles, self.ignore, params.get("groups"), self.order_by, is_for_estimator=not is_encoded)
        data = read_dataset(frame, labels, weights, reading, self._runtime())
        data.table.prototype = prototype_of(data.batch.table)
        return data, metric

    def _parts(self, frame: Frame, data: Dataset, metric: Metric) -> tuple[Any, Any]:
        """The model and the sampler for the visible columns, with what a name leaves open filled in."""
        estimator, sampler, visible = self.estimator, unfitted(read_sampler(self.sampler)), data.table.visible
        if isinstance(self.sampler, str | list | tuple) and sampler is not None:
            sampler.set_params(metric=metric, random_state=self.random_state, n_jobs=self.n_jobs)
        if isinstance(estimator, str) and estimator in _ON_A_DISTANCE:
            estimator = _ON_A_DISTANCE[estimator](metric=metric_for(metric, frame, visible), n_jobs=self.n_jobs)
        if data.table.hidden:
            move_columns(sampler, frame, visible, keeps_names=True)
        return estimator, sampler

    def _model_arguments(self, model: Any, weights: Floats | None, params: dict[str, Any]) -> dict[str, Any]:
        groups = params.get("groups")
        if isinstance(groups, str | int | None) or not (has_fit_parameter(model, "groups") or hasattr(model, "cv")):
            params = {name: value for name, value in params.items() if name != "groups"}
        stated = params if weights is None else params | {"sample_weight": weights}
        if isinstance(model, str):
            if params:
                raise ParameterError(f"the model {quote(model)} takes no argument {next(iter(params))}")
            return stated
        if get_config()["enable_metadata_routing"] and not isinstance(self.estimator, str):
            return dict(process_routing(self, "fit", **stated).estimator.fit)
        return params | weight_arguments(model, weights)

    def predict(self, X: Any) -> Array:
        """Each row's class, by `decisions`. Without calibration, the probable one is what your model predicts."""
        model = self._fitted()
        if (
            model.link is None
            and isinstance(model.scorer, OnTable)
            and self.decisions == "probable"
            and self.threshold_ is None
        ):
            batch = model.table.read(X, self._runtime(), type(self).__name__)
            predicted = np.ravel(self.estimator_.predict(batch.table.native)) if batch.n_rows else np.empty(0)
            return predicted.astype(self.classes_.dtype)
        return super().predict(X)

    def _saved(self) -> Saved:
        if self.estimator == "svm":
            raise ParameterError(NOT_SAVED)
        return super()._saved()

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if not isinstance(self.estimator, str):
            router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        splitter = StratifiedGroupKFold() if isinstance(self.cv, Integral) else check_cv(self.cv)
        return router.add(splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("sampler_") is not None:
            state["sampler_"] = unfitted(self.sampler_)
            vars(state["sampler_"]).update({k: v for k, v in vars(self.sampler_).items() if k in _KEPT_IN_A_PICKLE})
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, str):
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        else:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _warns_by_itself(estimator: Any) -> bool:
    """Whether it is one of our classifiers, or has one inside, which would give a batch a second warning."""
    parts = [estimator, *options_of(estimator).values()]
    return any(type(part).__module__.startswith(("cirus.classifiers", "cirus.ensemble")) for part in parts)


def _by_class(class_weight: Mapping[Any, float], labels: Labels) -> Floats:
    for label in class_weight:
        if label not in labels.classes:
            raise LabelError(f"class_weight names {quote(label)}, which is no class; {suggest(label, labels.classes)}")
    return np.array([class_weight.get(label, 1) for label in labels.classes], dtype=float)[labels.codes]
