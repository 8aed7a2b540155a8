"""The hardness ensemble's training: a pilot, a sample for each fold, members on it, and their blend."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from cirus._types import Floats, Ints, record
from cirus.errors import LabelError
from cirus.model.chances import chances_by_class
from cirus.model.decisions import Cut, Goal, threshold_flagging
from cirus.model.link import Link
from cirus.model.predictors import Blend
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoded
from cirus.tables.later import Batch
from cirus.training import learners
from cirus.training.crossfit import HeldOut, OutOfFold, Workers, cross_fit
from cirus.training.dataset import Dataset
from cirus.training.deriving import derive
from cirus.training.draws import HardnessDraw
from cirus.training.folds import Folds, covers_every_row, deal, make_folds, require_mixed_classes
from cirus.training.foreign import as_a_member
from cirus.training.learners import Learner, learn
from cirus.training.options import is_restricted
from cirus.training.pilot import by_learner, run_pilot
from cirus.training.sample import Sample, Source

KINDS = ("boosting", "network", "forest", "linear")
MOST_BOOSTED_CLASSES = 50
"""Boosting grows a tree for each class."""
_PILOT_ROWS = (3_000, 8_000)
# The fewest rows that a large class gives: to the members, to their blend, and to a threshold.
_TO_TRAIN, _TO_BLEND, _TO_SET_A_THRESHOLD = 5_000, 6_000, 100_000
# Beyond a sample of this size, these kinds cost more than they add.
_LARGEST_SAMPLE = {"forest": 7_000, "linear": 15_000}
# On a small table the members spend most of their time in Python, where threads only wait for each other.
CELLS_FOR_A_THREAD = 200_000
# A kind with less of the blend than this is not worth its time in prediction.
_LEAST_SHARE = 0.02
# The members give log-probabilities, so a steeper slope would only magnify their noise.
_STEEPEST = 3.0
_MOST_TREES = 120


@record
class Blended:
    scorer: Blend
    link: Link
    shares: dict[str, float]
    """Each kind's part in the blend."""
    held_out: HeldOut
    cut: Cut | None


@record
class Blending:
    """What to train."""

    estimator: Any
    """The user's own, in place of the built-in boosting."""
    kinds: Sequence[Any] | None
    monotone: Mapping[int, int]
    """The directions of the second class, by the positions of the visible columns."""
    cv: Any
    positive: int
    goal: Goal | None
    runtime: Runtime

    def train(self, data: Dataset, random: "np.random.RandomState") -> Blended:
        folds = make_folds(data, self.cv, random, at_most=True)
        require_mixed_classes(data, folds)
        data, folds = _without_weightless(data.without_frame(), folds)
        n_cells = data.n_rows * len(data.encoder.measured)
        workers = Workers(random, min(self.runtime.threads, 1 + n_cells // CELLS_FOR_A_THREAD))

        cap = int(np.clip(3 * _rarest(data)[1], *_PILOT_ROWS))
        kept_plain: Collection[int] = (
            range(len(data.encoder.schema)) if is_restricted(self.estimator) else self.monotone
        )
        source = Source(data, random, cap, kept_plain)
        pilot = _pilot(source, cap, workers)
        derive(source, pilot, _rarest(data)[0], kept_plain, random)

        to_train = HardnessDraw(data.labels, pilot, _TO_TRAIN)
        n_tested = _TO_BLEND if self.goal is None else data.n_rows if self.goal.confidence else _TO_SET_A_THRESHOLD
        to_test = HardnessDraw(data.labels, pilot, n_tested)
        kinds = self._learners(data, pilot, to_train.chances.sum())

        def fit(train: Ints, seed: int) -> list[Blend]:
            drawn = to_train.among(train, np.random.RandomState(seed))
            sample = Sample(
                source, train, drawn, seed, chances_by_class(to_train.rules, pilot[train[drawn]]), is_screened=True
            )
            return [learn(learner, sample) for learner in kinds.values()]

        every_row = np.arange(data.n_rows)
        on_all_rows: Folds = [] if covers_every_row(folds, data.n_rows) else [(every_row, every_row[:0])] * 2
        folds = [(train, test[to_test.among(test, random)]) for train, test in folds]
        held_out = cross_fit(fit, data, folds + on_all_rows, workers._replace(progress=self.runtime.progress))
        codes, weights = data.labels.codes[held_out.rows], (data.weights / to_test.chances)[held_out.rows]
        if len(np.unique(codes)) < 2:
            raise LabelError("the folds held out rows of fewer than two classes, so nothing can be calibrated")

        slopes, link = _weigh_kinds(held_out.scores, codes, weights)
        of_folds = [_blend([models], slopes) for models in held_out.models[: len(folds)]]
        final = _blend(held_out.models[len(folds) :] or held_out.models, slopes)
        shares = {list(kinds)[kind]: slope / sum(slopes.values()) for kind, slope in slopes.items()}
        proba = link([held_out.scores[kind] for kind in slopes])[:, self.positive]
        judged = HeldOut.of(data, held_out.rows, proba, weights, self.positive, self.goal)
        blended = Blended(final, Link(np.ones(1), link.offsets), shares, judged, None)
        if self.goal is not None:
            threshold = self._threshold(self.goal, blended, of_folds, data.batch.encoded.take(held_out.rows), random)
            blended.cut = Cut(self.goal, self.positive, threshold)
        return blended

    def _learners(self, data: Dataset, pilot: Floats, sample_size: float) -> dict[str, Learner]:
        leaves = _leaves(data, pilot)
        trees = min(40 + 3 * leaves, _MOST_TREES)
        boosting: Learner = partial(learners.boosting, leaves=leaves, trees=trees, monotone=self.monotone)
        if self.estimator is not None:
            positive = data.labels.plain_array()[self.positive]
            boosting = partial(as_a_member, estimator=self.estimator, positive=positive, monotone=self.monotone)
        every: dict[str, Learner] = {
            "boosting": boosting,
            "network": learners.network,
            "forest": learners.extra_trees,
            "linear": learners.broken_lines,
        }
        if is_restricted(self.estimator) or self.monotone:
            names: Sequence[str] = ["boosting"]  # The others would undo the constraints.
        elif self.kinds is not None:
            names = self.kinds
        elif len(data.rates) > MOST_BOOSTED_CLASSES and self.estimator is None:
            names = ["network", "forest"]
        else:
            names = [name for name in KINDS if sample_size <= _LARGEST_SAMPLE.get(name, np.inf)]
        return {name: learner for name, learner in every.items() if name in names}

    def _threshold(
        self, goal: Goal, blended: Blended, of_folds: list[Blend], rows: Encoded, random: "np.random.RandomState"
    ) -> float:
        """The blend's own, given that of the single folds on the `rows` that they held out.

        The mean of several folds varies less than one, so at the same threshold it would flag too few. Its own is
        where it flags as many new rows as the single folds do.
        """
        proba, _, weights, _, threshold = blended.held_out
        if goal.name == "precision" or not threshold:
            return threshold or 0.0
        new = Batch(None, _crossed(rows, proba, random))
        *alone, together = (
            blended.link([blend.logits(new, self.runtime)])[:, self.positive] for blend in [*of_folds, blended.scorer]
        )
        flagged = float(np.average(np.mean(np.array(alone) >= threshold, axis=0), weights=weights))
        return threshold_flagging(flagged, together, weights) if flagged else threshold


def _without_weightless(data: Dataset, folds: Folds) -> tuple[Dataset, Folds]:
    if data.weights.all():
        return data, folds
    kept, places = data.weights > 0, np.cumsum(data.weights > 0) - 1
    data = data.take(np.flatnonzero(kept))
    if np.count_nonzero(data.labels.counts) < 2:
        raise LabelError("only one class has rows with any weight; at least two are needed")
    folds = [(places[train[kept[train]]], places[test[kept[test]]]) for train, test in folds]
    return data, [(train, test) for train, test in folds if len(train)]


def _rarest(data: Dataset) -> tuple[int, int]:
    """The code and the size of the smallest class that has rows."""
    counts = data.labels.counts
    size = int(counts[counts > 0].min())
    return int(np.flatnonzero(counts == size)[-1]), size


def _pilot(source: Source, cap: int, workers: Workers) -> Floats:
    """Each row's probabilities, from a few boosted trees on the other half of the rows."""
    data = source.data
    halves = deal(data.labels, data.units, 2, workers.random)
    if len(data.rates) > MOST_BOOSTED_CLASSES or np.ptp(halves) == 0:
        return np.broadcast_to(data.rates, (data.n_rows, len(data.rates)))
    folds: Folds = [(np.flatnonzero(halves != half), np.flatnonzero(halves == half)) for half in (0, 1)]
    learner = partial(learners.boosting, leaves=15, trees=20, rate=0.3, columns=0.5)
    held_out: OutOfFold[Blend] = run_pilot(by_learner(learner, source), data, folds, cap, workers)
    return held_out.scores[0][np.argsort(held_out.rows)]


def _leaves(data: Dataset, pilot: Floats) -> int:
    """A boosted tree's size. It grows with the evidence that the pilot found, so noisy tables get few, small trees."""
    codes, weights = data.labels.codes, data.weights / data.weights.mean()
    evidence = weights @ np.log((pilot[np.arange(data.n_rows), codes] + 1e-9) / data.rates[codes])
    return int(np.clip(0.7 * np.sqrt(max(evidence, 0) / (len(data.rates) - 1)), 7, 32))


def _weigh_kinds(logits: list[Floats], codes: Ints, weights: Floats) -> tuple[dict[int, float], Link]:
    """The slopes of the kinds that are worth keeping, and their link, from their logits for held-out rows."""
    kept = list(range(len(logits)))
    while True:
        link = Link.fit([logits[kind] for kind in kept], codes, weights, _STEEPEST)
        slopes = dict(zip(kept, (link.slopes + 1e-12).tolist(), strict=True))
        kept = [kind for kind, slope in slopes.items() if slope >= _LEAST_SHARE * sum(slopes.values())]
        if len(kept) == len(slopes):
            return slopes, link


def _blend(folds: Sequence[Sequence[Blend]], slopes: dict[int, float]) -> Blend:
    """Each kind's mean over some folds, times its slope."""
    members = [models[kind] for models in folds for kind in slopes]
    return Blend.of(members, [slope / len(folds) for _ in folds for slope in slopes.values()])


def _crossed(rows: Encoded, proba: Floats, random: "np.random.RandomState") -> Encoded:
    """Rows that no member has seen, but like these: each takes a quarter of its values from the one ranked below.

    Rows of equal rank are passed over. They are mostly copies, which would give a training row again.
    """
    order = np.argsort(proba, kind="stable")
    partners = order[np.searchsorted(proba[order], proba) - 1]
    return Encoded(*(np.where(random.random_sample(part.shape) < 0.25, part[partners], part) for part in rows))
