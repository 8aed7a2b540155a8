"""The methods of every model that decides: the two classifiers, and a model without scikit-learn."""

from typing import Any

from cirus._types import Array, Floats
from cirus.errors import ParameterError
from cirus.model.decisions import Cut, Goal, Rule, decide, positive_code, read_rule
from cirus.model.model import Model
from cirus.runtime import Runtime
from cirus.tables.schema import Schema


class Deciding:
    """`decisions` and `positive` are read at each call, so they may be changed after fitting."""

    decisions: Any
    positive: Any
    _model: Model

    def _fitted(self) -> Model:
        return self._model

    def _runtime(self) -> Runtime:
        return Runtime(getattr(self, "n_jobs", None))

    def _question(self) -> tuple[Rule, int]:
        """The rule, and the code of the positive class."""
        model = self._fitted()
        return read_rule(self.decisions, len(model.classes)), positive_code(
            model.classes, self.positive, model.smallest
        )

    @property
    def schema_(self) -> Schema:
        """The role of each column."""
        return self._fitted().table.schema

    @property
    def threshold_(self) -> float | None:
        """The threshold that `predict` uses, if any. Setting it holds until `decisions` or `positive` change."""
        (rule, positive), cut = self._question(), self._model.cut
        if cut is not None and (cut.rule, cut.positive) == (rule, positive):
            return cut.threshold
        return rule if isinstance(rule, float) else None

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        self._model.cut = Cut(*self._question(), float(threshold))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, for a table, a list of dictionaries, or one row as a dictionary or a Series."""
        model, runtime = self._fitted(), self._runtime()
        return model.proba(model.table.read(X, runtime, type(self).__name__), runtime)

    def predict(self, X: Any) -> Array:
        """Each row's class, by `decisions`."""
        (rule, positive), threshold = self._question(), self.threshold_
        if threshold is not None:
            rule = threshold
        elif isinstance(rule, Goal):
            raise ParameterError(f"decisions={self.decisions!r} is met for one class on held-out rows, so fit again")
        return self._model.classes[decide(rule, self.predict_proba(X), self._model.rates, positive)]


class PlainModel(Deciding):
    """A fitted model without its training options."""

    def __init__(self, model: Model, decisions: Any = "probable", positive: Any = None) -> None:
        self._model, self.decisions, self.positive = model, decisions, positive
        self.classes_ = model.classes
