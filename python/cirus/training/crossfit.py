"""The one out-of-fold loop: models are trained on each fold, and score the rows that it held out."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cirus._types import Floats, Ints, Mask, record
from cirus.model.decisions import Goal, threshold_for
from cirus.model.predictors import Scorer, blocks
from cirus.runtime import Inline, Progress
from cirus.training.dataset import Dataset
from cirus.training.folds import Folds
from cirus.training.workers import in_threads, single_threaded

S = TypeVar("S", bound=Scorer)


class Workers(NamedTuple):
    random: "np.random.RandomState"
    threads: int | None = None
    """How many folds to train at once, on one thread each. None trains them in turn, as their models are set up."""
    progress: bool | None = False


class HeldOut(NamedTuple):
    """Held-out rows' probabilities of the positive class, and the threshold that meets a goal on them."""

    proba: Floats
    actual: Mask
    weights: Floats
    units: Ints
    threshold: float | None = None

    @classmethod
    def of(
        cls, data: Dataset, rows: Ints, proba: Floats, weights: Floats, positive: int, goal: Goal | None
    ) -> "HeldOut":
        actual, units = data.labels.codes[rows] == positive, rows if data.units is None else data.units[rows]
        return cls(proba, actual, weights, units, goal and threshold_for(goal, proba, actual, weights))


@record
class OutOfFold(Generic[S]):
    models: list[Sequence[S]]
    """Each fold's."""
    rows: Ints
    """The held-out rows, fold after fold."""
    scores: list[Floats]
    """For each of a fold's models, an entry for each of those rows."""


def cross_fit(
    fit: Callable[[Ints, int], Sequence[S]],
    data: Dataset,
    folds: Folds,
    workers: Workers,
    keep: Callable[[Floats, Ints], Floats] = lambda logits, rows: logits,
) -> OutOfFold[S]:
    """`fit` takes a fold's training rows and a seed. `keep` makes something smaller of some rows' logits."""

    def run(job: tuple[Ints, Ints, int]) -> tuple[Sequence[S], list[list[Floats]]]:
        train, test, seed = job
        models, scores = fit(train, seed), []
        for block in blocks(len(test), len(data.labels.classes)):
            batch = data.batch.take(test[block])
            scores.append([keep(model.logits(batch, Inline()), test[block]) for model in models])
        return models, scores

    jobs = [(train, test, int(workers.random.randint(2**31))) for train, test in folds]
    all_models, all_scores = [], []
    with (
        Progress("training", len(jobs), workers.progress, "folds") as progress,
        nullcontext() if workers.threads is None else single_threaded(),
    ):
        for models, scores in (
            map(run, jobs) if workers.threads in (None, 1) else in_threads(run, jobs, workers.threads)
        ):
            all_models.append(models)
            all_scores += scores
            progress.advance(1)
    rows = np.concatenate([test for _, test in folds])
    return OutOfFold(all_models, rows, [np.concatenate(parts) for parts in zip(*all_scores, strict=True)])
