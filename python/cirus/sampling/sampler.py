"""The base of every sampler. A sampler itself only declares its options, and maps a `Task` to rows."""

import copy
import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform, overload

import numpy as np

from cirus._types import Floats, Ints
from cirus.docstrings import completed
from cirus.errors import Option, ParameterError, warn
from cirus.runtime import Runtime
from cirus.sampling.estimator import Estimator
from cirus.sampling.options import check_option, metric_of
from cirus.sampling.roles import roles_of, with_roles
from cirus.sampling.selection import Selection
from cirus.sampling.strategy import SamplingType, resolve_strategy, strategy_for_rows
from cirus.sampling.task import Task
from cirus.search.distances import Metric, built_in
from cirus.tables.frames import Frame, as_frame, record_features
from cirus.tables.labels import Labels, read_labels

TINY_CLASS = 10

ClusterNeeds = Literal["labels", "neighbours"] | None
Table = TypeVar("Table")
Target = TypeVar("Target")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class _Declarative(Estimator):
    """A subclass's annotated attributes become its keyword arguments, as in a dataclass."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if any("ClassVar" not in str(annotation) for annotation in inspect.get_annotations(cls).values()):
            dataclass(kw_only=True, eq=False, repr=False)(cls)
        if cls.__doc__ is not None:
            cls.__doc__ = completed(cls)


class Sampler(_Declarative, ABC):
    """The base of every sampler, and of your own.

    A subclass declares its options as annotated attributes, and implements `_select`, which maps a `Task` to the
    sorted positions of the rows to keep, or to a `Selection`.

    Parameters
    ----------
    sampling_strategy : str, float, dict, list or callable, default="auto"
        Which classes to resample, and to what size: a name such as "majority" or "all", the ratio of minority to
        majority, or a size for each class. A cleaning rule takes a name or a list of classes.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.
    metric : str, HEOM, Gower, HVDM, Euclidean or callable, default="heom"
        The distance between rows. A built-in one also holds the columns' roles and weights.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one on a terminal once the job proves slow.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The position in the input of each resulting row; for a made row, that of its seed.
    sampling_strategy_ : dict
        The size of each targeted class, or for an oversampler the number of rows to add.
    schema_ : Schema
        The role of each column, if the features were read.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Examples
    --------
    >>> from cirus.sampling import Sampler
    >>> class Latest(Sampler):
    ...     def _select(self, task):
    ...         members = task.labels.members
    ...         return task.keeping({code: members[code][-size:] for code, size in task.shrinking().items()})
    >>> Latest().fit_resample([[1], [2], [3], [4]], ["no", "yes", "no", "no"])
    ([[2], [4]], ['yes', 'no'])
    """

    sampling_strategy: Any = "auto"
    random_state: Any = None
    metric: Metric = "heom"
    n_jobs: int | None = None
    progress: bool | None = None

    # imbalanced-learn reads this one by name.
    _sampling_type: ClassVar[SamplingType] = "under-sampling"
    gives_weights: ClassVar[bool] = False
    needs_weights: ClassVar[bool] = False
    """Whether a model learns the wrong thing from the rows without their weights."""
    on_cluster: ClassVar[ClusterNeeds] = None
    """All that `_select` needs, if a cluster has it: the labels, or also the compact sets and the neighbourhoods."""

    @abstractmethod
    def _select(self, task: Task) -> Ints | Selection:
        """The rows to keep, in the table's order."""

    @overload
    def fit_resample(self, X: Table, y: Target, *, return_weights: Literal[False] = False) -> tuple[Table, Target]: ...
    @overload
    def fit_resample(self, X: Table, y: Target, *, return_weights: Literal[True]) -> tuple[Table, Target, Floats]: ...
    def fit_resample(self, X: Any, y: Any, *, return_weights: bool = False) -> tuple[Any, ...]:
        """Resample a table and its labels.

        Parameters
        ----------
        X : table
            A pandas, Polars or Arrow table, a dense or sparse matrix, or a list of rows.
        y : array-like
            The class of each row.
        return_weights : bool, default=False
            Also return the number of input rows that each resulting row stands for, or ones if that is unknown.

        Returns
        -------
        X_res, y_res : the types of X and y
            The kept rows in their order, followed by any made rows.
        weights : ndarray of float
            Only with `return_weights=True`.
        """
        self.require_weights(taken=return_weights)
        frame = as_frame(X)
        selection = self.run(self.prepare(frame, y))
        resampled = selection.apply(frame), selection.follow(y)
        return (*resampled, selection.weights_or_ones()) if return_weights else resampled

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows and set the fitted attributes, without building the resampled table."""
        self.run(self.prepare(as_frame(X), y))
        return self

    def require_weights(self, *, taken: bool) -> None:
        """Refuse to hand out rows that mislead without their weights, unless those are taken too."""
        if self.needs_weights and not taken:
            raise ParameterError(
                f"a model that is trained on {type(self).__name__}'s rows without their weights is biased. Pass "
                "return_weights=True and train with them, or let cirus.ResampledClassifier or cirus.pipeline do that"
            )

    def for_rows(self, labels: Labels, rows: Ints) -> Self:
        """An unfitted copy for some of a table's rows, such as a fold. Stated class sizes shrink in proportion."""
        fresh = type(self)(**copy.deepcopy(self.get_params(deep=False)))
        fresh.sampling_strategy = strategy_for_rows(self.sampling_strategy, labels, rows)
        return fresh

    def adopt(self, step: "Sampler") -> "Sampler":
        """A copy of a sampler that runs as a step of this one, with our shared options wherever it has none."""
        step = copy.copy(step)
        for name in ("random_state", "n_jobs", "progress"):
            if getattr(step, name) is None:
                setattr(step, name, getattr(self, name))
        if step.metric == "heom":
            step.metric = self.metric
        elif built_in(step.metric):
            step.metric = with_roles(step.metric, **roles_of(self.metric))
        return step

    def prepare(self, frame: Frame, y: Any) -> Task:
        """Check the options and the labels, and work out each class's size."""
        for option in fields(self):
            check_option(option.name, getattr(self, option.name), option.type)
        labels = y if isinstance(y, Labels) else read_labels(y, frame.n_rows)
        labels.require_two_classes()
        targets = resolve_strategy(self.sampling_strategy, labels, self._sampling_type)
        runtime = Runtime(self.n_jobs, self.progress)
        return Task(
            type(self).__name__, frame, labels, targets, self.effective_metric(frame), self.random_state, runtime
        )

    def effective_metric(self, frame: Frame) -> Metric:
        """The metric to use on a table: a neighbours estimator's, if one was given with a metric of its own."""
        built_in(self.metric)
        estimators = [value for value in self.get_params(deep=False).values() if hasattr(value, "kneighbors")]
        return next(filter(None, map(metric_of, estimators)), self.metric)

    def run(self, task: Task) -> Selection:
        """Select, and set the fitted attributes."""
        chosen, labels = self._select(task), task.labels
        selection = chosen if isinstance(chosen, Selection) else Selection(chosen)
        # As in imbalanced-learn, an oversampler reports the rows that it adds.
        present = labels.counts if self._sampling_type == "over-sampling" else np.zeros_like(labels.counts)
        self.sampling_strategy_ = {
            labels.classes[code]: size - int(present[code]) for code, size in task.targets.items()
        }
        self.sample_indices_ = selection.rows
        record_features(self, task.frame)
        if task.schema is not None:
            self.schema_ = task.schema
        if selection.weights is not None:
            self.sample_weight_ = selection.weights
        self._warn_of_losses(labels, self.sample_indices_)
        return selection

    def _warn_of_losses(self, labels: Labels, rows: Ints) -> None:
        least, sizes_were_stated = int(labels.counts.min()), not isinstance(self.sampling_strategy, str | float | int)
        if least < TINY_CLASS and len(rows) * 10 <= len(labels.codes) and not sizes_were_stated:
            warn(
                f"class {labels.name(labels.smallest[0])} has only {least} {'row' if least == 1 else 'rows'}, so "
                f"{type(self).__name__} keeps {len(rows)} of {len(labels.codes):,} rows; drop or merge that class, "
                "or set each class's size in sampling_strategy",
                [Option("sampling_strategy")],
            )


class CleaningSampler(Sampler):
    """The base of samplers that remove the rows which a rule picks out, and so cannot promise class sizes.

    Parameters
    ----------
    {shared parameters}

    Attributes
    ----------
    {shared attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from cirus.sampling import CleaningSampler
    >>> class EveryOther(CleaningSampler):
    ...     def _select(self, task):
    ...         return task.without(np.arange(task.frame.n_rows) % 2 == 1)
    >>> EveryOther().fit_resample([[1], [2], [3], [4]], ["no", "yes", "no", "no"])[0]
    [[1], [2], [3]]
    """

    _sampling_type = "clean-sampling"

    def _warn_of_losses(self, labels: Labels, rows: Ints) -> None:
        for code in np.flatnonzero(labels.take(rows).counts == 0).tolist():
            warn(
                f"{type(self).__name__} removed every row of class {labels.name(code)}; "
                "leave that class out of sampling_strategy to keep it",
                [Option("sampling_strategy")],
            )
