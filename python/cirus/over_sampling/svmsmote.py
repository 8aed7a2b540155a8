"""SVM-SMOTE: seeds among a class's support vectors."""

from typing import Any

import numpy as np

from cirus._types import Mask
from cirus.errors import SamplingError
from cirus.over_sampling.borderline import danger_and_safety
from cirus.over_sampling.smote import SMOTE
from cirus.sampling.options import Amount, FittedNeighbours, Neighbours, count_of
from cirus.sampling.oversampler import draw_parents, or_every_row, possible_parents
from cirus.sampling.points import Points, variances
from cirus.sampling.task import Task
from cirus.tables.interpolation import Parents
from cirus.tables.made import MadeRows

# An SVM's time grows with the square of its rows.
MOST_ROWS_OF_A_CLASS = 10_000


class SVMSMOTE(SMOTE):
    """As `SMOTE`, but seeds are a class's support vectors, apart from those with only other classes near them.

    The paper moves a safe seed away from its partner. Here it moves at most `out_step` of the way towards it, so that
    no value lies outside its parents. The SVM sees scaled numbers and one-hot levels.

    Parameters
    ----------
    m_neighbors : int or neighbours estimator, default=10
        The number of nearest rows that decide whether a seed is safe, in danger or noise.
    svm_estimator : estimator or None, default=None
        A classifier that has `support_`. None is `SVC()`, on a weighted sample of at most 10,000 rows of each class
        that does not grow.
    out_step : float, default=0.5
        The greatest step from a safe seed.
    {shared parameters}

    Attributes
    ----------
    svm_estimator_ : estimator
        The fitted SVM.
    nn_m_ : estimator
        A neighbours estimator with the count `m_neighbors` and this metric.
    {shared attributes}

    References
    ----------
    Nguyen, Cooper and Kamei, "Borderline Over-sampling for Imbalanced Data Classification", International Journal
    of Knowledge Engineering and Soft Data Paradigms, 2011.

    Examples
    --------
    {example table}
    >>> X_res, y_res = cirus.SVMSMOTE(random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist()
    [450, 450]
    """

    m_neighbors: Neighbours = 10
    svm_estimator: Any = None
    out_step: Amount = 0.5

    nn_m_ = FittedNeighbours("m_neighbors")

    def _make(self, task: Task) -> MadeRows:
        self._supports = self._support_vectors(task)
        return super()._make(task)

    def _support_vectors(self, task: Task) -> Mask:
        from sklearn.base import clone
        from sklearn.svm import SVC

        from cirus.training.options import for_codes
        from cirus.training.workers import in_threads

        labels, sampled, weights = task.labels, {}, {}
        if self.svm_estimator is None:
            for code in set(np.flatnonzero(labels.counts > MOST_ROWS_OF_A_CLASS).tolist()) - set(task.growing()):
                sampled[code] = task.random.choice(labels.members[code], MOST_ROWS_OF_A_CLASS, replace=False)
                weights[code] = labels.counts[code] / MOST_ROWS_OF_A_CLASS
        rows = task.keeping(sampled)
        matrix = Points.of(task).matrix(rows)
        # scikit-learn's own gamma would depend on where each column's zero is.
        default = SVC(gamma=1 / (variances(matrix).sum() or 1), class_weight=weights or None)
        model = default
        if self.svm_estimator is not None:
            model = clone(self.svm_estimator).set_params(**for_codes(self.svm_estimator.get_params(), labels.array()))
        # In a thread of its own, since libsvm does not stop for Ctrl-C.
        (self.svm_estimator_,) = in_threads(lambda svm: svm.fit(matrix, labels.codes[rows]), [model], 1)
        if not hasattr(model, "support_"):
            raise SamplingError(
                f"svm_estimator must have support_ once it is fitted, which {type(model).__name__} lacks"
            )
        return np.bincount(rows[model.support_], minlength=len(labels.codes)) > 0

    def _parents(self, task: Task, code: int, count: int) -> Parents:
        k = count_of(self.k_neighbors)
        rows = possible_parents(task, code, k)
        in_danger, safe = danger_and_safety(task, code, rows, count_of(self.m_neighbors))
        weights = or_every_row(self._supports[rows] & (in_danger | safe), task, code, "a support vector among its own")
        seeds, partners, steps = draw_parents(task, rows, k, count, weights)
        return Parents(seeds, partners, steps * np.where(np.isin(seeds, rows[safe]), min(self.out_step, 1), 1))
