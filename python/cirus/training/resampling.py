"""One model after a sampler: the draw, the weights or offsets that undo it, and the calibration on folds."""

import re
import time
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from cirus._types import Floats, Ints, record
from cirus.errors import CirusWarning, ParameterError, warn
from cirus.model.chances import Corrected
from cirus.model.decisions import Cut, Goal, threshold_flagging
from cirus.model.link import Link, softmax
from cirus.model.predictors import Estimator, OnTable, Scorer
from cirus.runtime import Runtime
from cirus.sampling.folds import follow_rows, follows_rows, resampled, sampler_for
from cirus.tables.frames import wrap_like
from cirus.tables.labels import read_labels, take_rows
from cirus.tables.later import Batch
from cirus.training.copying import library
from cirus.training.crossfit import HeldOut, Workers, cross_fit
from cirus.training.dataset import Dataset
from cirus.training.folds import Folds, make_folds, require_mixed_classes
from cirus.training.foreign import fit_on_table, needs_a_matrix
from cirus.training.learners import by_name, learn
from cirus.training.options import is_restricted, options_of
from cirus.training.sample import Source
from cirus.training.weights import weight_argument

# About this many rows tell the mean of a model's probabilities well enough. A threshold in their tail needs more.
_PROBE_ROWS = 20_000
_PROBE_ROWS_FOR_A_GOAL = 200_000
_MOST_PROBE_CELLS = 2**21
_WEIGHTS_CLASSES = re.compile("class_weight|scale_pos_weight|is_unbalance|unbalance")
_VALIDATION_ROWS = {"eval_set", "eval_X", "X_val"}
_UNMEASURED = ("ignored", "identifier")


@record
class Trained:
    """One sampler and one model, fitted to some rows."""

    scorer: Scorer
    estimator: Any
    """The user's own, fitted."""
    sampler: Any
    correction: str | None
    rates: Floats
    """The class rates that the scores stand for."""
    sample_counts: Ints
    sampling_seconds: float


@record
class Resampling:
    """What to train."""

    estimator: Any
    """A name among the learners', or the user's own."""
    arguments: dict[str, Any]
    """For its `fit`, with the user's weights if there are any."""
    sampler: Any
    correction: str
    is_balanced: bool
    is_calibrated: bool
    positive: int
    runtime: Runtime

    def train(self, data: Dataset, rows: Ints, seed: int) -> Trained:
        part, start = data if len(rows) == data.n_rows else data.take(rows), time.perf_counter()
        sampler: Any = None if self.sampler is None else sampler_for(self.sampler, data.labels, rows)
        sample, draw_weights = (part, None) if sampler is None else self._draw(sampler, part)
        seconds, arguments = time.perf_counter() - start, self._arguments_for(data, rows, sampler)

        name = "sample_weight" if isinstance(self.estimator, str) else weight_argument(self.estimator)
        weights = np.asarray(arguments.get(name or "", np.ones(sample.n_rows)), dtype=float)
        undone = weights if draw_weights is None else weights * draw_weights
        totals = np.bincount(sample.labels.codes, undone, len(data.labels.classes))
        correction = None if draw_weights is None else "weights"
        if self._takes_offsets(data, sampler):
            correction = "offsets"
        elif draw_weights is not None:
            weights = undone
        if self.is_balanced:
            weights = (
                weights * totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)[sample.labels.codes]
            )
            totals = np.sign(totals)
        if correction == "weights" or self.is_balanced:
            if name is None:
                reason = f"{type(sampler).__name__}'s rows" if correction == "weights" else "class weights"
                raise ParameterError(
                    f"{type(self.estimator).__name__} does not take sample_weight, which {reason} need"
                )
            arguments[name] = weights

        scorer, fitted = self._fit(replace(sample, weights=weights), arguments, seed)
        if correction == "offsets":
            shares_rows = part is data and fitted is None and sampler.offsets_.encoder.schema == data.encoder.schema
            scorer = Corrected(np.zeros(len(totals)), scorer, sampler.offsets_, shares_rows)
        return Trained(scorer, fitted, sampler, correction, totals / totals.sum(), sample.labels.counts, seconds)

    def _draw(self, sampler: Any, data: Dataset) -> tuple[Dataset, Floats | None]:
        """The resampled rows, and their weights if a model needs them."""
        X, y, weights = resampled(sampler, data.batch.table.native, data.y)
        frame, labels = wrap_like(X, data.batch.table), read_labels(y, len(y)).among(data.labels.classes)
        is_encoded = isinstance(self.estimator, str) or needs_a_matrix(self.estimator, frame, self.arguments)
        batch = Batch(frame, data.encoder.encode(frame, self.runtime) if is_encoded else None)
        # A copy or a made row belongs with its seed.
        seeds = getattr(sampler, "sample_indices_", None)
        units = seeds if seeds is None or data.units is None else data.units[seeds]
        times = None if seeds is None or data.times is None else data.times[seeds]
        return replace(data, batch=batch, labels=labels, weights=np.ones(len(y)), units=units, times=times), weights

    def _arguments_for(self, data: Dataset, rows: Ints, sampler: Any) -> dict[str, Any]:
        arguments = dict(self.arguments)
        for name, value in self.arguments.items():
            if follows_rows(name, value, data.n_rows):
                value = take_rows(value, rows)
                arguments[name] = value if sampler is None else follow_rows(sampler, name, value)
        return arguments

    def _takes_offsets(self, data: Dataset, sampler: Any) -> bool:
        """By default, if the model is gradient boosting, which learns what a pilot left over, and the pilot may share
        in its answers. It may not if the model is kept from some columns, as any pipeline might be, or is under
        constraints that the pilot does not know, or stops early on rows that were not drawn."""
        model, offsets = self.estimator, getattr(sampler, "offsets_", None)
        if self.correction == "offsets" and (
            offsets is None or not (isinstance(model, str) or hasattr(model, "predict_proba"))
        ):
            raise ParameterError(
                'correction="offsets" needs a model with predict_proba, and HardnessSampler with its own pilot on a '
                "dense table of at most ten classes"
            )
        if self.correction != "auto" or offsets is None:
            return self.correction == "offsets"
        is_boosting = isinstance(model, HistGradientBoostingClassifier | GradientBoostingClassifier) or library(model)
        if not (is_boosting or model == "boosting") or is_restricted(model) or _VALIDATION_ROWS & set(self.arguments):
            return False
        if any(value is not None and _WEIGHTS_CLASSES.search(name) for name, value in options_of(model).items()):
            return False
        roles = zip(data.encoder.schema.values(), offsets.encoder.schema.values(), strict=True)
        return all(of_pilot in _UNMEASURED for of_model, of_pilot in roles if of_model in _UNMEASURED)

    def _fit(self, sample: Dataset, arguments: dict[str, Any], seed: int) -> tuple[Scorer, Any]:
        floor, classes = 1e-4 if self.is_calibrated else 1e-30, sample.labels.plain_array()
        if not isinstance(self.estimator, str):
            fitted = fit_on_table(self.estimator, sample, classes[self.positive], arguments)
            return OnTable(np.zeros(len(classes)), Estimator(fitted, classes, floor)), fitted
        source = Source(sample.without_frame(), np.random.RandomState(seed))
        return learn(lambda rows: by_name(rows, self.estimator, floor, self.runtime.threads), source.whole(seed)), None

    def calibrate(
        self, final: Trained, data: Dataset, cv: Any, goal: Goal | None, counts: Floats, random: "np.random.RandomState"
    ) -> tuple[Link | None, Cut | None, HeldOut | None]:
        """Repeat the training on folds, and take the link and the threshold from their held-out rows.

        The final model saw more rows and another draw, so its scores sit at another level than the folds' did. On their
        own training rows all are equally optimistic, so there the levels are matched. `counts` are the rows that each
        stands for in a goal.
        """
        try:
            with warnings.catch_warnings(action="ignore", category=CirusWarning):  # The final fit has given them.
                folds = _folds_with_every_class(data, cv, random)
                held_out = cross_fit(
                    lambda rows, seed: [self.train(data, rows, seed).scorer], data, folds, Workers(random)
                )
        except ParameterError as error:
            # The whole table was fine, so a fold had too few rows.
            if goal is not None:
                raise ParameterError(f"a goal in decisions needs held-out rows, but {error}") from None
            warn(f"cannot calibrate on folds ({error}), so probabilities are only shifted to the class rates")
            return (
                Link(np.ones(1), np.log((data.rates + 1e-12) / np.where(final.rates > 0, final.rates, 1))),
                None,
                None,
            )

        size = min(_PROBE_ROWS if goal is None else _PROBE_ROWS_FOR_A_GOAL, _MOST_PROBE_CELLS // len(data.rates))
        is_probe = (random.random_sample(data.n_rows) * np.count_nonzero(data.weights) < size) & (data.weights > 0)
        probe, seen = np.flatnonzero(is_probe), [train[is_probe[train]] for train, _ in folds]
        of_final = self._logits(final.scorer, data, probe)
        of_folds = np.concatenate(
            [self._logits(model, data, rows) for (model,), rows in zip(held_out.models, seen, strict=True)]
        )
        seen_rows, codes = np.concatenate(seen), data.labels.codes[held_out.rows]
        fold_link = final_link = None
        if self.is_calibrated:
            fold_link = Link.fit(held_out.scores, codes, data.weights[held_out.rows])
            level = fold_link.mean([of_folds], data.weights[seen_rows])
            final_link = fold_link.shifted_to(level, [of_final], data.weights[probe])

        def positive_proba(link: Link | None, logits: Floats) -> Floats:
            return (softmax(logits) if link is None else link([logits]))[:, self.positive]

        proba = positive_proba(fold_link, held_out.scores[0])
        judged = HeldOut.of(data, held_out.rows, proba, counts[held_out.rows], self.positive, goal)
        if goal is None or judged.threshold is None:
            return final_link, None, judged
        flagged = float(np.average(positive_proba(fold_link, of_folds) >= judged.threshold, weights=counts[seen_rows]))
        threshold = _nearest_flagging(judged.threshold, flagged, positive_proba(final_link, of_final), counts[probe])
        return final_link, Cut(goal, self.positive, threshold), judged

    def _logits(self, scorer: Scorer, data: Dataset, rows: Ints) -> Floats:
        with warnings.catch_warnings(action="ignore", category=CirusWarning):
            return scorer.logits(data.batch.take(rows), self.runtime) if len(rows) else np.empty((0, len(data.rates)))


def _nearest_flagging(threshold: float, share: float, proba: Floats, weights: Floats) -> float:
    """The nearest threshold that flags about this share of the rows.

    A model that memorises leaves a gap between its training rows' classes, where the share alone would not settle it.
    """
    slack = np.sqrt(share * (1 - share) / len(proba)) / 4
    lowest, highest = (threshold_flagging(end, proba, weights) for end in np.clip([share + slack, share - slack], 0, 1))
    return float(np.clip(threshold, lowest, highest))


def _folds_with_every_class(data: Dataset, cv: Any, random: "np.random.RandomState") -> Folds:
    labels, least = data.labels, data.labels.smallest[0]
    if isinstance(cv, Integral) and labels.counts[least] < cv:
        raise ParameterError(f"class {labels.name(least)} has {labels.counts[least]} rows, too few for {cv} folds")
    folds = make_folds(data, cv, random)
    require_mixed_classes(data, folds)
    for rows, _ in folds:
        counts = labels.take(rows).counts
        if not counts.all():
            raise ParameterError(f"a fold has no row of class {labels.name(int(counts.argmin()))}")
    return folds
