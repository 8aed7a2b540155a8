"""Undersampling that keeps the rows which a model finds easiest."""

from typing import Any

import numpy as np

from cirus._types import Floats, Ints
from cirus.errors import ParameterError
from cirus.sampling.draws import lowest
from cirus.sampling.options import Folds
from cirus.sampling.sampler import Sampler
from cirus.sampling.task import Task


class InstanceHardnessThreshold(Sampler):
    """Keep the rows to whose own class a model, trained on other folds, gives the highest probability.

    It removes the hard rows, where `HardnessSampler` favours them. Classes get exactly their size, and
    `random_state` decides between tied rows.

    Parameters
    ----------
    estimator : classifier or None, default=None
        A model with `predict_proba`. None is a random forest of 100 trees, each on half of the rows if there are
        categories. A pipeline or one of cirus's estimators is given the table's own rows, and any other model gets
        them encoded. Our `random_state` replaces its own.
    cv : int, default=5
        The number of folds.
    {shared parameters}

    Attributes
    ----------
    estimator_ : classifier
        The model, unfitted.
    {shared attributes}

    References
    ----------
    Smith, Martinez and Giraud-Carrier, "An Instance Level Analysis of Data Complexity", Machine Learning, 2014.

    Examples
    --------
    {example table}
    >>> X_res, y_res = cirus.InstanceHardnessThreshold(cv=2, random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist()
    [50, 50]
    """

    estimator: Any = None
    cv: Folds = 5

    def _select(self, task: Task) -> Ints:
        from sklearn.ensemble import RandomForestClassifier

        from cirus.training.copying import unfitted
        from cirus.training.workers import threads_for_trees

        if not (self.estimator is None or hasattr(self.estimator, "predict_proba")):
            raise ParameterError(f"estimator must have predict_proba, which {type(self.estimator).__name__} lacks")
        schema = task.space.schema
        if self.estimator is None:
            threads = threads_for_trees(task.runtime, task.frame.n_rows)
            # A column of levels takes longer to split than one-hot columns do.
            share = 0.5 if schema.with_role("categorical") else None
            self.estimator_ = RandomForestClassifier(max_samples=share, n_jobs=threads, random_state=task.seed())
        else:
            self.estimator_ = unfitted(self.estimator)
            names = sorted(name for name in self.estimator_.get_params() if name.endswith("random_state"))
            self.estimator_.set_params(**{name: task.random.randint(2**31 - 1) for name in names})
        if not task.shrinking():
            return task.keeping({})
        members, ease = task.labels.members, self._own_probabilities(task)
        return task.keeping(
            {
                code: members[code][lowest(-ease[members[code]], size, task.random)]
                for code, size in task.shrinking().items()
            }
        )

    def _own_probabilities(self, task: Task) -> Floats:
        from sklearn.model_selection import StratifiedKFold

        from cirus.training.crossfit import Workers
        from cirus.training.folds import make_folds
        from cirus.training.pilot import held_out_proba, read_for

        labels = task.labels
        data, count = (
            read_for(self.estimator_, task.frame, labels, task.roles(), task.runtime),
            min(self.cv, int(labels.counts.max())),
        )
        # imbalanced-learn's own folds, unless some rows must stay together.
        cv = StratifiedKFold(count, shuffle=True, random_state=task.random) if data.units is None else count
        workers = Workers(np.random.RandomState(0), None, task.runtime.progress)
        return held_out_proba(self.estimator_, data, make_folds(data, cv, task.random), workers, labels.codes)
