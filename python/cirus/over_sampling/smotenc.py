"""SMOTE with its categorical columns stated as imbalanced-learn states them."""

from collections.abc import Hashable
from dataclasses import field
from typing import Any

import numpy as np

from cirus.over_sampling.smote import SMOTE
from cirus.sampling.options import UnusedEncoder
from cirus.sampling.roles import with_roles
from cirus.sampling.task import Task
from cirus.search.distances import Metric
from cirus.tables.frames import Frame, wrap_like
from cirus.tables.labels import Labels
from cirus.tables.schema import Role
from cirus.tables.summary import Moments, summarise


class SMOTENC(SMOTE):
    """`SMOTE` with some columns stated to be categorical. `SMOTE` itself infers that, and gives the same rows.

    Parameters
    ----------
    categorical_features : "auto" or array-like, default="auto"
        Columns to take as categories, by name, by position or as a mask. The others' roles are inferred.
    categorical_encoder : estimator or None, default=None
        Not used, since levels are compared as they are.
    {shared parameters}

    Attributes
    ----------
    categorical_features_, continuous_features_ : ndarray of int
        The positions of the categorical and of the numeric columns.
    categorical_encoder_ : estimator
        A copy of `categorical_encoder`, or a `OneHotEncoder`. It is not fitted.
    median_std_ : dict
        For each growing class, the median of the numeric columns' standard deviations. imbalanced-learn weighs a
        mismatch by it; we do not.
    n_features_ : int
        The number of columns.
    {shared attributes}

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic Minority Over-sampling Technique", Journal of Artificial
    Intelligence Research, 2002.

    Examples
    --------
    >>> import cirus
    >>> X = [[0.5, 101], [1.5, 990], [7.0, 101], [8.0, 205], [9.0, 307]]
    >>> cirus.SMOTENC([1], k_neighbors=1, random_state=0).fit_resample(X, [1, 1, 0, 0, 0])[0][-1][1] in (101, 990)
    True
    """

    categorical_features: Any = field(default="auto", kw_only=False)
    categorical_encoder: Any = None

    categorical_encoder_ = UnusedEncoder("OneHotEncoder")

    def effective_metric(self, frame: Frame) -> Metric:
        stated = self.categorical_features
        if isinstance(stated, str) and stated == "auto":
            return super().effective_metric(frame)
        names = [frame.names[at] for at in frame.positions(stated, "categorical_features")]
        return with_roles(super().effective_metric(frame), categorical=names)

    def _set_up(self, task: Task) -> None:
        roles = np.array(list(task.space.schema.values()))
        self.categorical_features_ = np.flatnonzero(roles == "categorical")
        self.continuous_features_ = np.flatnonzero(roles == "numeric")
        self.n_features_ = len(roles)
        self.median_std_ = {task.labels.classes[code]: _median_deviation(task, code) for code in task.targets}


def _median_deviation(task: Task, code: int) -> float:
    rows = wrap_like(task.frame.take(task.labels.members[code]), task.frame)
    numeric: dict[Hashable, Role] = {
        name: role if role == "numeric" else "ignored" for name, role in task.space.schema.items()
    }
    columns = summarise(rows, numeric, Labels([code], np.zeros(rows.n_rows, np.uint32))).values()
    variances = [own.squares[0] / max(own.present[0], 1) for own in columns if isinstance(own, Moments)]
    return float(np.median(np.sqrt(variances or [0])))
