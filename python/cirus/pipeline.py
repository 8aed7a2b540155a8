"""A scikit-learn pipeline whose steps may be samplers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn import clone, get_config, pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_memory

from cirus._types import Floats
from cirus.errors import ParameterError
from cirus.sampling.chain import as_sampler
from cirus.sampling.folds import follow_rows, follows_rows, is_foreign, resampled
from cirus.tables.encoding import doubtful_roles
from cirus.tables.frames import wrap
from cirus.tables.schema import Schema, settled_roles
from cirus.training.weights import declines_weights, weight_argument

__all__ = ["Pipeline", "make_pipeline"]

Arguments: TypeAlias = dict[str, dict[str, Any]]
"""For each step, the arguments that it is fitted with."""


def _is_sampler(step: Any) -> bool:
    return isinstance(step, list) or hasattr(step, "fit_resample")


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _ends_with(*methods: str, or_nothing: bool = True) -> Any:
    def check(self: "Pipeline") -> bool:
        last = self.steps[-1][1]
        last = as_sampler(last) if isinstance(last, list) else last
        return (or_nothing and _is_skipped(last)) or any(hasattr(last, method) for method in methods)

    return available_if(check)


class Pipeline(pipeline.Pipeline):
    """scikit-learn's `Pipeline`, with samplers among its steps. They act only while it is fitted.

    An argument of `fit` with an entry for each row follows its rows through the samplers. Where a sampler's rows need
    their weights, those go to every later step that takes `sample_weight`, and the last step must.

    Parameters
    ----------
    steps : list of (str, estimator)
        Transformers and samplers in any order, and then any estimator. A list of samplers is a chain.
    transform_input : list of str or None, default=None
        Arguments of `fit`, such as a validation set, to pass through the transformers before the step that takes
        them. They are not resampled. It needs metadata routing. None is scikit-learn's default, which
        from 1.10 is `X_val`.
    memory : str, joblib.Memory or None, default=None
        Where to cache the fitted transformers and samplers.
    verbose : bool, default=False
        Print each step's time.

    Attributes
    ----------
    named_steps : Bunch
        The steps by name.
    classes_ : ndarray
        The last step's classes.
    n_features_in_ : int
        The number of columns that the first step saw.
    feature_names_in_ : ndarray of str
        Their names.

    Examples
    --------
    >>> import cirus
    >>> from cirus.pipeline import Pipeline
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(500, 4, weights=[0.9], random_state=0)
    >>> model = Pipeline([("sample", cirus.SMOTE(random_state=0)), ("model", LogisticRegression())]).fit(X, y)
    >>> model.predict(X).shape
    (500,)
    """

    steps: list[tuple[str, Any]]

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        transform_input: list[str] | None = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        # Stated here because scikit-learn's default for `transform_input` depends on its version.
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)

    def _iter(self, with_final: bool = True, filter_passthrough: bool = True) -> Iterator[tuple[int, str, Any]]:
        """Every method but the fitting ones goes through this, and so passes over the samplers."""
        return (entry for entry in super()._iter(with_final, filter_passthrough) if not _is_sampler(entry[2]))

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit each step on the result of the one before. Unless routed, `params` are `step__parameter`."""
        with self._last_step("fit", X, y, params) as (last, X, y, arguments, weights):
            if _is_sampler(last):
                last.fit(X, y, **arguments)
            elif not _is_skipped(last):
                last.fit(X, y, **_with_weights(last, arguments, weights, required=True))
        return self

    @_ends_with("transform", "fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the resampled rows as the last step transforms them."""
        with self._last_step("fit_transform", X, y, params) as (last, X, y, arguments, weights):
            _refuse_to_drop(weights)
            return X if _is_skipped(last) else _fit_transform(last, X, y, arguments)[1]

    @_ends_with("fit_predict", or_nothing=False)
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's predictions for the resampled rows."""
        with self._last_step("fit_predict", X, y, params) as (last, X, y, arguments, weights):
            return last.fit_predict(X, y, **_with_weights(last, arguments, weights, required=True))

    @_ends_with("fit_resample")
    def fit_resample(self, X: Any, y: Any = None, *, return_weights: bool = False, **params: Any) -> tuple[Any, ...]:
        """Fit, and return the rows and labels of a pipeline that ends in a sampler, and if asked the needed weights."""
        with self._last_step("fit", X, y, params) as (last, X, y, arguments, weights):
            if not _is_skipped(last):
                _, X, y, own = _resample(last, X, y, arguments, Schema({}))
                weights = _combined(last, weights, own)
        if return_weights:
            return X, y, np.ones(len(y)) if weights is None else weights
        _refuse_to_drop(weights)
        return X, y

    def get_metadata_routing(self) -> MetadataRouter:
        """scikit-learn's routing, and that to any of imbalanced-learn's samplers which asks for metadata."""
        router = super().get_metadata_routing()
        for name, step in self.steps[:-1]:
            if hasattr(step, "set_fit_resample_request"):
                mapping = MethodMapping()
                for caller in ("fit", "fit_transform", "fit_predict"):
                    mapping.add(caller=caller, callee="fit_resample")
                router.add(method_mapping=mapping, **{name: step})
        return router

    @contextmanager
    def _last_step(
        self, method: str, X: Any, y: Any, params: dict[str, Any]
    ) -> Iterator[tuple[Any, Any, Any, dict[str, Any], Floats | None]]:
        """Fit the other steps, and give the last with its rows, labels, arguments and needed weights."""
        self._check_steps()
        memory, arguments, weights = check_memory(self.memory), self._arguments(method, params), None
        roles = Schema({})
        for at, (name, step) in enumerate(self.steps[:-1]):
            own = arguments.pop(name)
            # A cache is keyed by the step, so what it is given must be unfitted.
            step = step if getattr(memory, "location", "") is None or _is_skipped(step) else clone(step)
            with self._timed(at):
                if _is_sampler(step):
                    n_rows, roles = len(y), Schema({**_roles_of(X), **roles})
                    step, X, y, needed = memory.cache(_resample)(step, X, y, own, roles)
                    weights = _combined(step, weights, needed)
                    self._resample_arguments(arguments, step, n_rows)
                elif not _is_skipped(step):
                    step, X = memory.cache(_fit_transform)(
                        step, X, y, _with_weights(step, own, weights, required=False)
                    )
                    self._transform_arguments(arguments, step)
            self.steps[at] = name, step
        name, last = self.steps[-1]
        with self._timed(-1), settled_roles(roles):
            yield last, X, y, arguments[name], weights

    def _check_steps(self) -> None:
        self._validate_params()
        self.steps = [(name, as_sampler(step) if isinstance(step, list) else step) for name, step in self.steps]
        names = [name for name, _ in self.steps]
        for name in names:
            if names.count(name) > 1 or "__" in name or name in self.get_params(deep=False):
                raise ValueError(
                    f"a step cannot be named {name!r}; each needs its own name, without __, that is no parameter"
                )
        for name, step in self.steps[:-1]:
            if _is_sampler(step) and hasattr(step, "transform"):
                raise TypeError(
                    f"step {name!r} implements both transform and fit_resample; it must do one or the other"
                )
            if isinstance(step, pipeline.Pipeline) and any(_is_sampler(inner) for _, inner in step.steps):
                raise TypeError(f"step {name!r} is a pipeline with a sampler; put its steps in this one")
            transforms = hasattr(step, "transform") and (hasattr(step, "fit") or hasattr(step, "fit_transform"))
            if not (transforms or _is_sampler(step) or _is_skipped(step)):
                raise TypeError(f"step {name!r} must be a transformer or a sampler, which {step!r} is not")
        last = self.steps[-1][1]
        if not (hasattr(last, "fit") or _is_skipped(last)):
            raise TypeError(f"the last step must have fit, or be 'passthrough', unlike {last!r}")

    def _arguments(self, method: str, params: dict[str, Any]) -> Arguments:
        arguments: Arguments = {name: {} for name, _ in self.steps}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **params)
            for name, own in arguments.items():
                for callee in ("fit", "fit_transform", "fit_predict", "fit_resample"):
                    own |= routed.get(name, {}).get(callee, {})
            return arguments
        if self.transform_input:
            raise ParameterError("transform_input needs sklearn.set_config(enable_metadata_routing=True)")
        for key, value in params.items():
            name, _, parameter = key.partition("__")
            if name not in arguments or not parameter:
                raise ParameterError(
                    f"Pipeline.fit does not accept the {key} parameter. Name the step that it is for, as in "
                    f"{self.steps[-1][0]}__{parameter or key}"
                )
            arguments[name][parameter] = value
        return arguments

    def _transformed_arguments(self) -> Sequence[str]:
        if self.transform_input is not None or not get_config()["enable_metadata_routing"]:
            return self.transform_input or ()
        return pipeline.Pipeline([]).transform_input or ()

    def _resample_arguments(self, arguments: Arguments, sampler: Any, n_rows: int) -> None:
        for own in arguments.values():
            for name, value in own.items():
                if name not in self._transformed_arguments() and follows_rows(name, value, n_rows):
                    own[name] = follow_rows(sampler, name, value)

    def _transform_arguments(self, arguments: Arguments, transformer: Any) -> None:
        for own in arguments.values():
            for name in own.keys() & set(self._transformed_arguments()):
                value = own[name]
                own[name] = (
                    tuple(map(transformer.transform, value))
                    if isinstance(value, tuple)
                    else transformer.transform(value)
                )

    @contextmanager
    def _timed(self, at: int) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.verbose:
            place = f"step {at % len(self.steps) + 1} of {len(self.steps)}"
            print(f"[Pipeline] ({place}) Processing {self.steps[at][0]}, total={time.perf_counter() - start:6.1f}s")


def _resample(
    sampler: Any, X: Any, y: Any, arguments: dict[str, Any], roles: Schema
) -> tuple[Any, Any, Any, Floats | None]:
    if not arguments:
        with settled_roles(roles):
            return sampler, *resampled(sampler, X, y)
    if not is_foreign(sampler):
        raise ParameterError(f"{type(sampler).__name__} takes no argument {next(iter(arguments))} when it is fitted")
    X, y = sampler.fit_resample(X, y, **arguments)
    return sampler, X, y, None


def _roles_of(X: Any) -> Schema:
    """Those that resampling could change. Only names make such roles."""
    has_names = hasattr(X, "columns") or (isinstance(X, list) and len(X) > 0 and isinstance(X[0], dict))
    return doubtful_roles(wrap(X)) if has_names else Schema({})


def _fit_transform(transformer: Any, X: Any, y: Any, arguments: dict[str, Any]) -> tuple[Any, Any]:
    if hasattr(transformer, "fit_transform"):
        return transformer, transformer.fit_transform(X, y, **arguments)
    return transformer, transformer.fit(X, y, **arguments).transform(X)


def _combined(sampler: Any, earlier: Floats | None, own: Floats | None) -> Floats | None:
    """The needed weights of a sampler's rows, given those of the rows that it chose from."""
    if earlier is None:
        return own
    return follow_rows(sampler, "the weights", earlier) * (1.0 if own is None else own)


def _with_weights(step: Any, arguments: dict[str, Any], weights: Floats | None, *, required: bool) -> dict[str, Any]:
    if weights is None:
        return arguments
    name = weight_argument(step)
    if name is None and required:
        raise ParameterError(
            f"a sampler's rows are biased without their weights, and {type(step).__name__} does not take "
            "sample_weight; use another model or sampler"
        )
    if name is None or (not required and declines_weights(step)):
        return arguments
    return arguments | {name: weights if arguments.get(name) is None else weights * np.asarray(arguments[name])}


def _refuse_to_drop(weights: Floats | None) -> None:
    if weights is not None:
        raise ParameterError(
            "a sampler's rows are biased without their weights; end the pipeline with the model, or call fit_resample "
            "with return_weights=True"
        )


def make_pipeline(
    *steps: Any, memory: Any = None, transform_input: list[str] | None = None, verbose: bool = False
) -> Pipeline:
    """A `Pipeline` whose steps are named for their classes.

    Parameters
    ----------
    *steps : estimators
        Transformers and samplers, and then any estimator. A list of samplers is a chain.
    memory, transform_input, verbose
        As in `Pipeline`.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> import cirus
    >>> from cirus.pipeline import make_pipeline
    >>> list(make_pipeline(cirus.TomekLinks(), cirus.KNeighborsClassifier()).named_steps)
    ['tomeklinks', 'kneighborsclassifier']
    """
    named = pipeline.make_pipeline(*(as_sampler(step) if isinstance(step, list) else step for step in steps)).steps
    return Pipeline(named, memory=memory, transform_input=transform_input, verbose=verbose)
