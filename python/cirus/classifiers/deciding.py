"""What `ResampledClassifier` and the hardness ensemble share as scikit-learn estimators."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from cirus._types import Array
from cirus.docstrings import completed
from cirus.model.decisions import Goal, positive_code, read_rule
from cirus.model.interface import Deciding
from cirus.model.model import Model
from cirus.model.shapley import draw_background
from cirus.tables.frames import Frame, record_features
from cirus.tables.labels import Labels
from cirus.training.copying import holds, unfitted
from cirus.training.crossfit import HeldOut
from cirus.training.dataset import Dataset


class DecidingClassifier(Deciding, ClassifierMixin, BaseEstimator):
    """The base of the two classifiers.

    Parameters
    ----------
    decisions : str, float or dict, default="probable"
        What `predict` gives: the "probable" class; the "balanced" choice, which divides by the class rates first; the
        positive class from a threshold up; the threshold that meets ``{"precision": p}``, ``{"recall": r}`` or
        ``{"flagged": share}`` on held-out rows; or the least of ``{"costs": matrix}``, with true classes in its rows.
        A precision or a recall may come with a ``"confidence"`` that it holds on new rows. A cost may be the name of
        a column, and is then each row's own.
    positive : label, optional
        The class that a threshold is for. The default is the smallest.
    order_by : name or position, optional
        A column of dates or numbers, which is not a feature. Calibration and thresholds then come from rows that are
        later than those trained on.

    Attributes
    ----------
    classes_, class_rates_ : ndarray
        The classes, and their shares of the training rows.
    threshold_ : float or None
        The threshold that `predict` uses, if `decisions` has or sets one.
    schema_ : Schema
        The role of each column.
    group_column_ : name or None
        The column that was taken as `groups` without being named.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = completed(cls)

    def _fitted(self) -> Model:
        check_is_fitted(self, "_model")
        return self._model

    def _goal_and_positive(self, labels: Labels, classes: Array) -> tuple[Goal | None, int]:
        labels.require_two_classes()
        rule = read_rule(self.decisions, len(classes))
        return rule if isinstance(rule, Goal) else None, positive_code(classes, self.positive, labels.smallest[-1])

    def _keep(self, model: Model, frame: Frame, data: Dataset, held_out: HeldOut | None) -> Self:
        if model.table.prototype is None:
            model.background = draw_background(data.batch.encoded, data.weights)
        self._model, self.classes_, self.class_rates_ = model, model.classes, data.rates
        self.group_column_, self._held_out = data.group_column, held_out
        record_features(self, frame)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle does not grow with the rows."""
        return {name: None if name == "_held_out" else value for name, value in super().__getstate__().items()}

    def __sklearn_clone__(self) -> Self:
        return unfitted(self) if holds(self, "catboost") else super().__sklearn_clone__()
