"""Cross-validation for imbalanced classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, StratifiedKFold

from cirus._types import Ints
from cirus.errors import LabelError, quote, warn
from cirus.options import whole_number
from cirus.runtime import Runtime
from cirus.tables.frames import as_frame
from cirus.tables.labels import read_labels
from cirus.tables.schema import Roles
from cirus.training.crossfit import Workers
from cirus.training.folds import make_folds
from cirus.training.pilot import held_out_proba, read_for

__all__ = ["InstanceHardnessCV"]


class InstanceHardnessCV(BaseCrossValidator):
    """Folds that each get their share of every class's easy and hard rows, so that scores vary less between them.

    Each class's rows are sorted by a model's out-of-fold probability, and dealt to the folds in turn.

    Parameters
    ----------
    estimator : classifier
        A model with `predict_proba`. A pipeline or one of cirus's estimators is given the table's own rows, and any
        other model gets them encoded.
    n_splits : int, default=5
        The number of folds.
    pos_label : label or None, default=None
        The class whose probability sorts the rows. None is the greater of two, or with more, each row's own.

    Examples
    --------
    >>> from cirus.model_selection import InstanceHardnessCV
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> [int(y[test].sum()) for _, test in InstanceHardnessCV(LogisticRegression()).split(X, y)]
    [10, 10, 10, 10, 10]
    """

    def __init__(self, estimator: Any, *, n_splits: int = 5, pos_label: Any = None) -> None:
        self.estimator, self.n_splits, self.pos_label = estimator, n_splits, pos_label

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The positions of each fold's training and test rows."""
        if groups is not None:
            warn("The groups parameter is ignored by InstanceHardnessCV")
        frame = as_frame(X)
        labels = read_labels(y, frame.n_rows)
        labels.require_two_classes()
        if self.pos_label is not None and self.pos_label not in labels.classes:
            raise LabelError(f"pos_label={quote(self.pos_label)} is not among the labels")
        splitter = StratifiedKFold(whole_number("n_splits", self.n_splits, 2))
        data, random = read_for(self.estimator, frame, labels, Roles(), Runtime()), np.random.RandomState(0)
        sorting_class = labels.codes if len(labels.classes) > 2 else np.ones_like(labels.codes)
        if self.pos_label is not None:
            sorting_class = np.full_like(labels.codes, labels.classes.index(self.pos_label))
        proba = held_out_proba(self.estimator, data, make_folds(data, splitter, random), Workers(random), sorting_class)
        order = np.lexsort((proba, labels.codes))
        fold_of_row = np.argsort(order) % self.n_splits
        for fold in range(self.n_splits):
            yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits
