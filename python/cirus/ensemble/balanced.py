"""What the ensembles with imbalanced-learn's names share: a raw table in, and members that see a matrix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cirus._types import Array, Floats, Ints, Mask
from cirus.classifiers.base import read_classes
from cirus.docstrings import completed
from cirus.errors import warn
from cirus.runtime import Runtime
from cirus.sampling.strategy import SamplingType, resolve_strategy
from cirus.tables.conforming import prototype_of
from cirus.tables.frames import Frame, SparseFrame, record_features
from cirus.tables.labels import Labels
from cirus.training.copying import unfitted
from cirus.training.dataset import Dataset, Reading, read_dataset
from cirus.training.foreign import translated
from cirus.training.matrices import TableMatrix, is_made_of_trees
from cirus.training.options import Inputs, for_codes, options_of, with_options


class OnEncodedRows:
    """Members are fitted to the encoded table and to the positions of the classes in `classes_`.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable
        The classes' sizes in each member's sample, as for the samplers.
    replacement : bool
        Let a row be drawn twice for a member.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.

    Attributes
    ----------
    classes_ : ndarray
        The classes.
    n_classes_, n_features_in_ : int
        The numbers of classes and of columns.
    feature_names_in_ : ndarray of str
        The columns' names, if all are text.
    """

    sampling_strategy: Any
    classes_: Array
    estimators_: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = completed(cls)

    def _fit_encoding(self, frame: Frame, y: Any, member: Any) -> tuple[Any, Dataset]:
        """The matrix that suits a member. A sparse one stays as it is."""
        labels, self.classes_ = read_classes(y, frame.n_rows)
        labels.require_two_classes()
        self.n_classes_, runtime = len(self.classes_), Runtime(getattr(self, "n_jobs", None))
        record_features(self, frame)
        reading = Reading(is_for_estimator=isinstance(frame, SparseFrame))
        data = read_dataset(frame, labels, np.ones(frame.n_rows), reading, runtime)
        if getattr(self, "warm_start", False) and hasattr(self, "_table"):
            return self._encode(frame), data  # The members so far know only that encoding.
        self._table, self._matrix = data.table, None
        if isinstance(frame, SparseFrame):
            self._table.prototype = prototype_of(frame)
            return frame.native, data
        self._matrix, matrix = (TableMatrix.for_trees if is_made_of_trees(member) else TableMatrix.for_any_model)(data)
        return matrix, data

    @property
    def _sources(self) -> Sequence[int]:
        return self._table.visible if self._matrix is None else self._matrix.sources

    def _translated(self, member: Any, sees_every_column: bool = True) -> Any:
        """A copy whose options name the matrix's columns and the classes' positions."""
        member = translated(unfitted(member), Inputs(self._table, self._sources, is_subset=not sees_every_column))
        return with_options(member, for_codes(options_of(member), self.classes_))

    def _member_strategy(self, labels: Labels, kind: SamplingType) -> Any:
        """The strategy in terms of the classes' positions."""
        targets = resolve_strategy(self.sampling_strategy, labels, kind)
        if isinstance(self.sampling_strategy, Mapping | list) or callable(self.sampling_strategy):
            return list(targets) if kind == "clean-sampling" else targets
        return self.sampling_strategy

    def _encode(self, X: Any) -> Any:
        """Later rows' matrix, or None if there are none."""
        check_is_fitted(self, "_table")
        batch = self._table.read(X, Runtime(getattr(self, "n_jobs", None)), type(self).__name__)
        if batch.n_rows == 0:
            return None
        return batch.table.native if self._matrix is None else self._matrix.of(batch.encoded)

    def _scores(self, method: Callable[[Any], Floats], X: Any) -> Floats:
        matrix = self._encode(X)
        return np.empty((0, self.n_classes_)) if matrix is None else method(matrix)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))  # type: ignore[attr-defined]

    def predict(self, X: Any) -> Array:
        """The class with the highest probability."""
        codes = self.predict_proba(X).argmax(axis=1)  # type: ignore[attr-defined]
        return self.classes_[codes]

    def _score_out_of_bag(self, data: Dataset, bags: Iterable[tuple[Ints, Callable[[Mask], Floats]]]) -> None:
        """Each member has a bag of rows, and scores those that are neither in it nor in a unit with one that is."""
        units, votes = (
            np.arange(data.n_rows) if data.kin is None else data.kin,
            np.zeros((data.n_rows, self.n_classes_)),
        )
        for rows, proba in bags:
            unseen = np.bincount(units[rows], minlength=units.max() + 1)[units] == 0
            if unseen.any():
                votes[unseen] += proba(unseen)
        totals = votes.sum(axis=1, keepdims=True)
        scored = totals[:, 0] > 0
        if not scored.all():
            warn("Some inputs do not have OOB scores, since every member saw them or their copies; use more members")
        self.oob_decision_function_ = votes / np.maximum(totals, 1e-300)
        score = self.oob_score if callable(self.oob_score) else accuracy_score  # type: ignore[attr-defined]
        codes = data.labels.codes[scored].astype(np.int64)
        self.oob_score_ = score(codes, votes[scored].argmax(axis=1)) if scored.any() else float("nan")

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, at: int) -> Any:
        return self.estimators_[at]

    def __bool__(self) -> bool:
        """Without this, `model or default` would ask an unfitted ensemble for its length."""
        return True

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags


class Delegated:
    """A fitted attribute of the scikit-learn ensemble that does the work."""

    def __set_name__(self, kind: type, name: str) -> None:
        self.name = name

    def __get__(self, ensemble: Any, kind: type | None = None) -> Any:
        return getattr(getattr(ensemble, "_ensemble", None), self.name)
