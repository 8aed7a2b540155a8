"""How hard each row of a sampler's table is, by a pilot."""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from cirus._types import Floats, Ints
from cirus.errors import ColumnError, ParameterError
from cirus.features import views
from cirus.features.matrix import FeatureMap
from cirus.model.predictors import Blend
from cirus.sampling.task import Task
from cirus.tables.frames import SparseFrame
from cirus.training import learners
from cirus.training.crossfit import Workers
from cirus.training.dataset import Reading, read_dataset
from cirus.training.folds import make_folds
from cirus.training.foreign import needs_a_matrix
from cirus.training.pilot import by_estimator, by_learner, run_pilot
from cirus.training.sample import Sample, Source, capped
from cirus.training.sparse import SparseLogistic

# Boosting grows a tree for each class, while a forest serves them all at once.
_MOST_BOOSTED_CLASSES = 10
_ROWS_OF_A_CLASS = (2_000, 20_000)
_MOST_TRAINING_ROWS = 100_000
_SMALL_TABLE = 5_000
_MOST_AXES = 6


class Hardness:
    """`values` has one minus the probability of each row's own class, and NaN in the classes that are not to be cut."""

    def __init__(self, task: Task, estimator: Any, n_folds: int) -> None:
        if not (estimator is None or hasattr(estimator, "predict_proba")):
            raise ParameterError(f"estimator must have predict_proba, which {type(estimator).__name__} lacks")
        if estimator is None and isinstance(task.frame, SparseFrame):
            estimator = _sparse_pilot(task, task.frame)
        labels, sizes = task.labels, task.shrinking()
        reading = Reading(
            task.roles(), is_for_estimator=estimator is not None and not needs_a_matrix(estimator, task.frame)
        )
        data = read_dataset(task.frame, labels, np.ones(task.frame.n_rows), reading, task.runtime)
        wanted = int(np.clip(3 * max(sizes.values(), default=0), *_ROWS_OF_A_CLASS))
        self._cap = max(min(wanted, _MOST_TRAINING_ROWS // len(labels.classes)), 2)
        self.values = np.full(data.n_rows, np.nan)
        self.source = Source(data.without_frame(), task.random, self._cap) if estimator is None else None
        self.pilot: Blend | None = None
        """The mean of the folds' models, if they are boosted."""
        if not sizes:
            return

        is_cut, is_boosted = task.among(sizes)[labels.codes], len(labels.classes) <= _MOST_BOOSTED_CLASSES
        folds = make_folds(data, n_folds, task.random, at_most=True)
        folds = [(train, test[is_cut[test]]) for train, test in folds]
        workers = Workers(task.random, None, task.runtime.progress)
        if self.source is None:
            held_out: Any = run_pilot(
                by_estimator(estimator, data, False), data, folds, self._cap, workers, labels.codes
            )
        else:
            learner = partial(learners.plain_boosting, trees=40, rate=0.15) if is_boosted else learners.extra_trees
            workers = workers._replace(threads=task.runtime.threads if data.n_rows > _SMALL_TABLE else 1)
            fit = by_learner(learner, self.source)
            held_out = run_pilot(fit, self.source.data, folds, self._cap, workers, labels.codes)
            if is_boosted:
                self.pilot = Blend.of([model for (model,) in held_out.models], [1 / len(folds)] * len(folds))
        # Single precision hides the last bits, which can differ with the number of threads.
        self.values[held_out.rows] = (1 - held_out.scores[0]).astype(np.float32)

    def layout(self, code: int, rows: Ints) -> Floats:
        """Coordinates for a class's rows, given in order of hardness: their ranks in it, and in the columns
        that set the class apart, each in proportion to how much it does."""
        assert self.source is not None
        data = self.source.data
        known = capped(data.labels, np.arange(data.n_rows), self._cap, np.random.RandomState(0))
        sample = Sample(self.source, known, np.arange(len(known)), 0)
        features, matrix = sample.inputs(views.for_boosting(sample.variables, sample.encodings))
        ranks, is_own = _ranks(matrix), sample.codes == code
        effects = np.abs(ranks[~is_own].mean(axis=0) - ranks[is_own].mean(axis=0))
        top = np.argsort(-effects, kind="stable")[:_MOST_AXES]
        axes = FeatureMap(sample.variables.items, [features[at] for at in top])(data.batch.encoded.take(rows))
        return np.column_stack([np.linspace(0, 1.5, len(rows)), _ranks(axes) * effects[top] / max(effects.max(), 1e-9)])


def _ranks(matrix: Floats) -> Floats:
    # Column by column, so that Ctrl-C is heard on a wide table.
    return np.column_stack([rankdata(np.nan_to_num(column, nan=-np.inf)) for column in matrix.T]) / len(matrix)


def _sparse_pilot(task: Task, frame: SparseFrame) -> SparseLogistic:
    ignored, rows = [at for at, role in task.roles().stated(frame)[0].items() if role == "ignored"], frame.csr
    if len(infinite := np.flatnonzero(np.isinf(rows.data) & ~np.isin(rows.indices, ignored))):
        row, column = int(np.searchsorted(rows.indptr, infinite[0], side="right")) - 1, int(rows.indices[infinite[0]])
        message = f"column {column} has an infinite value in row {row}; replace it with a missing value"
        raise ColumnError(message, row=row, column=column)
    return SparseLogistic(ignored)
