"""Samplers one after another, as one sampler."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Self

import numpy as np

from cirus._types import Ints
from cirus.errors import ParameterError
from cirus.sampling.methods import sampler_class
from cirus.sampling.sampler import Sampler
from cirus.sampling.selection import Selection
from cirus.sampling.task import Task
from cirus.tables.encoding import doubtful_roles
from cirus.tables.frames import as_frame, wrap_like
from cirus.tables.labels import Labels
from cirus.tables.schema import settled_roles


def as_sampler(method: Any) -> Sampler:
    """The sampler that a `method` argument stands for.

    Parameters
    ----------
    method : str, sampler, sampler class or list
        A list is of steps to run in turn.

    Returns
    -------
    Sampler
        The same object, if it was given one.

    Examples
    --------
    >>> from cirus.sampling import as_sampler
    >>> as_sampler(["smote", "tomek"])
    Chain(steps=[SMOTE(), TomekLinks()])
    """
    if isinstance(method, Sampler):
        return method
    if isinstance(method, str):
        return sampler_class(method)()
    if isinstance(method, list | tuple) and method:
        return Chain([as_sampler(step) for step in method])
    if isinstance(method, type) and issubclass(method, Sampler):
        return method()
    if hasattr(method, "fit_resample"):
        raise ParameterError(
            f"{type(method).__module__}.{type(method).__name__} is not one of cirus's samplers, and cannot say which "
            "rows it keeps. Use the class of that name in cirus, or call its own fit_resample"
        )
    raise ParameterError(f"expected a sampler, a method's name or a list of them, not {method!r}")


class CompositeSampler(Sampler):
    """Runs the samplers that `_steps` gives, each on the result of the one before."""

    @abstractmethod
    def _steps(self) -> Sequence[Sampler]:
        """Fresh samplers, which are fitted in place."""

    def _select(self, task: Task) -> Selection:
        first, *rest = self._steps()
        own = first.prepare(task.frame, task.labels)
        selection, task.targets, task.schema = first.run(own), own.targets, own.schema
        with settled_roles(doubtful_roles(task.frame)):
            for step in rest:
                frame = as_frame(wrap_like(selection.apply(task.frame), task.frame))
                own = step.prepare(frame, _present(task.labels.take(selection.rows)))
                selection = selection.then(step.run(own), task.frame.n_rows)
                task.schema = task.schema or own.schema
        return selection

    def _warn_of_losses(self, labels: Labels, rows: Ints) -> None:
        """The steps have."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Text works, but imbalanced-learn takes this tag to promise that every level survives, even in pure noise.
        tags.input_tags.string = False
        return tags


def _present(labels: Labels) -> Labels:
    """Without the classes that have no rows left."""
    codes = np.cumsum(labels.counts > 0, dtype=np.uint32) - np.uint32(1)
    return Labels(
        [label for label, count in zip(labels.classes, labels.counts, strict=True) if count], codes[labels.codes]
    )


class Chain(CompositeSampler):
    """Run samplers one after another. Wherever a sampler is taken, a list of them means this.

    Positions, weights and made rows compose, so they refer to the first table. A shared parameter goes to each
    step that has not been given its own, and `sampling_strategy` to the first.

    Parameters
    ----------
    steps : list of samplers or names
        The samplers, in order.
    {shared parameters}

    Attributes
    ----------
    steps_ : list of samplers
        The fitted copies of the steps.
    sample_weight_ : ndarray of float
        The product of the steps' weights, if any has them.
    {shared attributes}

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95, 0.05], flip_y=0, random_state=0)
    >>> chain = cirus.Chain([cirus.SMOTE(sampling_strategy=0.2), cirus.CIRUS()], random_state=0)
    >>> len(chain.fit_resample(X, y)[0])
    380
    """

    steps: Sequence[Any] = field(default=(), kw_only=False)

    _sampling_type = "bypass"

    @property
    def gives_weights(self) -> bool:  # type: ignore[override]
        return any(as_sampler(step).gives_weights for step in self.steps)

    @property
    def needs_weights(self) -> bool:  # type: ignore[override]
        return any(as_sampler(step).needs_weights for step in self.steps)

    def for_rows(self, labels: Labels, rows: Ints) -> Self:
        fresh = super().for_rows(labels, rows)
        fresh.steps = [as_sampler(step).for_rows(labels, rows) for step in self.steps]
        return fresh

    def _steps(self) -> Sequence[Sampler]:
        if not self.steps:
            raise ParameterError("a chain needs at least one sampler")
        self.steps_ = [self.adopt(as_sampler(step)) for step in self.steps]
        if self.steps_[0].sampling_strategy == "auto":
            self.steps_[0].sampling_strategy = self.sampling_strategy
        return self.steps_
