"""The methods of every model that decides: the two classifiers, and a loaded one."""

import os
from collections.abc import Sequence
from typing import Any, Self

from cirus._types import Array, Floats, Ints
from cirus.errors import ParameterError
from cirus.model.archive import read_archive, write_archive
from cirus.model.decisions import Costs, Cut, Goal, Rule, decide, positive_code, read_rule
from cirus.model.explain import Explanation, explain, importances
from cirus.model.model import Model
from cirus.model.predictors import Blend
from cirus.model.recalibration import recalibrated
from cirus.model.storage import Saved, as_content, from_content
from cirus.options import one_of
from cirus.runtime import Runtime
from cirus.tables.later import complete_numbers, later_frame
from cirus.tables.schema import Schema

NOT_SAVED = (
    'only the ensemble with its own members, and ResampledClassifier with "boosting", "logistic", "forest" or "tree", '
    'can be saved; after a hardness draw with other roles, pass correction="weights". Keep any other model with '
    "pickle or skops, and load it with the same versions of its libraries"
)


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
        codes = self._decide(self.predict_proba(X), X)
        return self._model.classes[codes]

    def _decide(self, proba: Floats, X: Any) -> Ints:
        (rule, positive), threshold = self._question(), self.threshold_
        if threshold is not None:
            return decide(threshold, proba, self._model.rates, positive)
        if isinstance(rule, Goal):
            raise ParameterError(
                f"decisions={self.decisions!r} is met for one class on held-out rows, so fit again, or recalibrate"
            )
        if isinstance(rule, Costs):
            frame = later_frame(X) if rule.columns and len(proba) else None
            costs = {name: complete_numbers(frame, name, "costs") for name in rule.columns} if frame else {}
            return rule.expected(proba, costs).argmin(axis=1)
        return decide(rule, proba, self._model.rates, positive)

    def explain(self, X: Any, label: Any = None) -> Explanation:
        """Each column's Shapley value in each row's log-odds of the positive class, or of `label`."""
        model = self._fitted()
        code = positive_code(model.classes, self.positive, model.smallest)
        return explain(model, X, positive_code(model.classes, label, code, "label"), self._runtime())

    @property
    def feature_importances_(self) -> Floats:
        """Each column's mean absolute Shapley value, as a share of all columns' total."""
        model = self._fitted()
        if model.background is None:
            raise AttributeError("a model that reads the table itself has no importances; see those of its estimator_")
        if model.importances is None:
            model.importances = importances(model, self._runtime())
        return model.importances

    def recalibrate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Set the calibration and the threshold anew from recent rows, which the model was not trained on.

        Nothing is trained. Without `y`, only a threshold for a `flagged` share can be set. If this fails, the model
        stays as it was.
        """
        self._model = recalibrated(self._fitted(), X, y, sample_weight, *self._question(), self._runtime())
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that `cirus.load_model` reads, in this release and every later one."""
        write_archive(path, as_content(self._saved()))

    def _saved(self) -> Saved:
        model = self._fitted()
        if model.background is None or (isinstance(model.scorer, Blend) and model.scorer.estimators):
            raise ParameterError(NOT_SAVED)
        return Saved(model, self.decisions, self.positive, [])


class PlainModel(Deciding):
    """A fitted model without its training options."""

    def __init__(
        self, model: Model, decisions: Any = "probable", positive: Any = None, missing: Sequence[str] = ()
    ) -> None:
        self._model, self.decisions, self.positive, self.missing = model, decisions, positive, missing
        self.classes_ = model.classes
        self.n_jobs: int | None = None

    def _saved(self) -> Saved:
        return super()._saved()._replace(missing=list(self.missing))

    def set_params(self, **params: Any) -> Self:
        """Change `decisions`, `positive` or `n_jobs`, as on the estimator."""
        for name, value in params.items():
            one_of("an option of a loaded model", name, ("decisions", "positive", "n_jobs"))
            setattr(self, name, value)
        return self


def load_model(path: str | os.PathLike[str]) -> PlainModel:
    """Read a model that `save` or `cirus train` wrote. No code from the file is run, and scikit-learn is not imported.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    model
        It has `predict`, `predict_proba`, `explain`, `recalibrate`, `save`, `classes_`, `threshold_`, `schema_` and
        `feature_importances_`. Its `decisions`, `positive` and `n_jobs` may be changed.

    Examples
    --------
    >>> import cirus, tempfile
    >>> rows, labels = [{"amount": n} for n in range(100)], ["ok"] * 80 + ["fraud"] * 20
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirus.ResampledClassifier("logistic").fit(rows, labels).save(f"{folder}/fraud.cirus")
    ...     cirus.load_model(f"{folder}/fraud.cirus").predict({"amount": 97}).tolist()
    ['fraud']
    """
    return PlainModel(*read_archive(path, from_content))
