"""What gives rows their logits: trees and networks as arrays, which the core walks, or an estimator as it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from cirus import _core
from cirus._types import Array, Cached, Floats, record
from cirus.errors import ParameterError
from cirus.features.matrix import Feature, FeatureMap, Variable
from cirus.model.link import softmax
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoded
from cirus.tables.later import Batch

_MOST_ROWS_IN_A_BLOCK = 2**14
_MOST_SCORES_IN_A_BLOCK = 2**20
# Scoring a row costs each member about as much as searching this many cells.
_COST = 2


class Trees(NamedTuple):
    """A sum of trees, with an entry for each split. A negative child or root is a leaf, and ~child is its number."""

    features: Array
    thresholds: Array
    """Greater values go right."""
    missing_goes_right: Array
    children: Array
    roots: Array
    leaves: Array
    """A row for each leaf. With only one column, the trees take the outputs in turn."""
    floors: Array
    """If there are any, the outputs are the logarithms of the sums plus these."""


class Network(NamedTuple):
    """Dense layers with a rectifier between them. A layer's last row is its bias, and a linear model has one layer."""

    layers: list[Array]


class Estimator(NamedTuple):
    """Any fitted classifier. Its outputs are for `labels`."""

    model: Any
    labels: Array
    floor: float
    """Trees and votes give probabilities of exactly 0, whose logarithm would decide a whole calibration."""

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba") or not hasattr(self.model, "decision_function")

    def scores(self, X: Any) -> Floats:
        """A column for each label, even those that the model never saw."""
        places = {label: place for place, label in enumerate(self.labels.tolist())}
        seen = [places[label] for label in np.asarray(self.model.classes_).tolist()]
        if hasattr(self.model, "predict_proba"):
            given = np.asarray(self.model.predict_proba(X))
        elif self.gives_probabilities:
            given = np.asarray(self.model.predict(X))[:, None] == self.model.classes_
        else:
            given = np.asarray(self.model.decision_function(X))
            given = np.column_stack([-given, given]) / 2 if given.ndim == 1 else given
        # Some models give two columns for a single class.
        if given.shape[1] != len(seen) > 1:
            kind = type(self.model).__name__
            raise ParameterError(f"{kind} gave {given.shape[1]} scores a row for {len(seen)} classes")
        scores = np.zeros((len(given), len(places)))
        if not self.gives_probabilities:
            scores += given.min(axis=1, keepdims=True) - 10
        scores[:, seen] = given[:, : len(seen)]
        return scores

    def logits(self, X: Any) -> Floats:
        return np.log(self.scores(X) + self.floor) if self.gives_probabilities else self.scores(X)


class Member(NamedTuple):
    features: list[Feature]
    predictor: Trees | Network | Estimator
    classes: list[int]
    """The class to whose logit each of the predictor's outputs is added."""
    weight: float = 1.0


def blocks(n_rows: int, n_classes: int) -> Iterator[slice]:
    step = max(min(_MOST_ROWS_IN_A_BLOCK, _MOST_SCORES_IN_A_BLOCK // n_classes), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


@record
class Scorer(ABC):
    offsets: Floats
    """Added to every row's logits."""

    @abstractmethod
    def logits(self, batch: Batch, runtime: Runtime) -> Floats:
        """A row for each row, and a column for each class."""

    def proba(self, batch: Batch, runtime: Runtime) -> Floats:
        """Without any calibration."""
        return softmax(self.logits(batch, runtime))

    def shifted(self, offsets: Floats) -> Self:
        return replace(self, offsets=self.offsets + offsets)


@record
class Blend(Cached, Scorer):
    """The weighted sum of some members' logits."""

    variables: list[Variable]
    members: list[Member]

    @classmethod
    def of(cls, blends: Sequence["Blend"], weights: Sequence[float]) -> "Blend":
        """The weighted sum of blends that share their variables."""
        weighted = list(zip(blends, weights, strict=True))
        members = [one._replace(weight=one.weight * weight) for blend, weight in weighted for one in blend.members]
        return cls(np.sum([blend.offsets * weight for blend, weight in weighted], axis=0), blends[0].variables, members)

    @cached_property
    def core(self) -> _core.Blend:
        as_arrays = [member for member in self.members if not isinstance(member.predictor, Estimator)]
        return _core.Blend(self.variables, as_arrays, len(self.offsets))

    @cached_property
    def estimators(self) -> list[tuple[Member, Estimator]]:
        return [(member, member.predictor) for member in self.members if isinstance(member.predictor, Estimator)]

    def logits(self, batch: Batch, runtime: Runtime) -> Floats:
        rows = batch.encoded
        logits = np.empty((len(rows.numbers), len(self.offsets)))
        logits[:] = self.offsets
        self.core.add_logits(rows, logits, runtime.runner(len(logits) * len(self.members) * _COST))
        for member, estimator in self.estimators:
            for block in blocks(*logits.shape):
                matrix = FeatureMap(self.variables, member.features)(Encoded(rows.numbers[block], rows.codes[block]))
                logits[block, member.classes] += member.weight * estimator.logits(matrix)
        return logits


@record
class OnTable(Scorer):
    """An estimator that reads the user's table itself."""

    estimator: Estimator

    def logits(self, batch: Batch, runtime: Runtime) -> Floats:
        return self.estimator.logits(batch.table.native) + self.offsets

    def proba(self, batch: Batch, runtime: Runtime) -> Floats:
        if self.estimator.gives_probabilities and not self.offsets.any():
            return self.estimator.scores(batch.table.native)
        return super().proba(batch, runtime)
