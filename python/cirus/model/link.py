"""Maps the scores of one model or several to probabilities: softmax(Σ slope · score + offset).

Each model has a slope, and each class an offset. For one model and two classes this is Platt's sigmoid.
At the best fit each class's mean probability equals its rate. No slope is negative, so no model's order is reversed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cirus._types import Floats, Ints

# Keeps the fit finite where the scores separate the classes, and matters nowhere else.
_RIDGE = 0.01
# How firmly several models are held to equal shares of the blend. It counts when rare rows are few.
_PULL = 25.0
_CELLS_IN_A_BLOCK = 2**18
_CELLS_IN_ALL_STEPS = 2**28
_FEW_CLASSES = 20

Logits = Sequence[Floats]
"""For each model, a row of scores for each row and a column for each class."""


def softmax(logits: Floats) -> Floats:
    # By class and row, since NumPy reduces a short axis fastest when it is not the last.
    powers = np.array(logits.T, order="C")
    powers -= powers.max(axis=0)
    np.exp(powers, out=powers)
    powers /= powers.sum(axis=0)
    return np.ascontiguousarray(powers.T)


def _blocks(logits: Logits) -> Iterator[slice]:
    n_rows, n_classes = logits[0].shape
    step = max(_CELLS_IN_A_BLOCK // n_classes, 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


class Link(NamedTuple):
    slopes: Floats
    offsets: Floats

    def __call__(self, logits: Logits) -> Floats:
        proba = np.empty(logits[0].shape)
        for rows in _blocks(logits):
            terms = (slope * scores[rows] for slope, scores in zip(self.slopes, logits, strict=True))
            proba[rows] = softmax(sum(terms, self.offsets))
        return proba

    def mean(self, logits: Logits, weights: Floats) -> Floats:
        return weights @ self(logits) / weights.sum()

    def shifted_to(self, rates: Floats, logits: Logits, weights: Floats) -> "Link":
        """With the offsets that give some rows these mean probabilities."""
        shifted = self
        for _ in range(100):
            step = np.log((rates + 1e-12) / (shifted.mean(logits, weights) + 1e-12))
            shifted = Link(self.slopes, shifted.offsets + step)
            if np.abs(step).max() < 1e-4:
                break
        return shifted

    @classmethod
    def fit(cls, logits: Logits, codes: Ints, weights: Floats, steepest: float | None = None) -> "Link":
        """The most likely fit to held-out rows.

        `steepest` limits the slopes, for scores that are already log-probabilities. Without it, the faintest
        differences between a model's scores may be magnified without end.
        """
        from scipy.optimize import minimize

        # Centring uncouples the slopes from a few classes' offsets. With many it would couple them.
        is_centred = steepest is None or logits[0].shape[1] <= _FEW_CLASSES
        loss = _Loss(logits, codes, weights, is_centred)
        most = np.inf if steepest is None or not loss.scale else steepest / loss.scale
        least, first = 1e-3 * min(most, 1) / len(logits), min(most, 1) / len(logits)
        offsets = np.log(loss.rates + 1e-12)
        if not is_centred and loss.scale:  # The plain mean of log-probabilities is nearly right.
            first, offsets = 1 / loss.scale / len(logits), np.where(loss.rates > 0, 0, offsets)
        start = np.concatenate([[first] * len(logits), offsets / loss.offset_scales])
        bounds = [(least, most)] * len(logits) + [(-np.inf, np.inf)] * len(loss.rates)
        # With very many classes, later steps move only offsets that rest on a few rows each.
        steps = int(np.clip(_CELLS_IN_ALL_STEPS // (len(logits) * logits[0].size), 12, 200))
        options = {"ftol": 1e-9, "gtol": 1e-6, "maxiter": 200 if is_centred else steps}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        return cls(*loss.unscaled(best))


class _Loss:
    """The penalised log loss and its gradient. In standard units, the optimiser's steps suit any model's scores."""

    def __init__(self, logits: Logits, codes: Ints, weights: Floats, is_centred: bool) -> None:
        self.logits, self.codes = logits, codes
        self.shares, self.n_rows = weights / weights.sum(), int(np.count_nonzero(weights))
        self.rates = np.bincount(codes, self.shares, logits[0].shape[1])
        self.centres = np.array([self.shares @ scores for scores in logits]) * is_centred
        variances = [self._centred(rows).var(axis=1) @ self.shares[rows] for rows in _blocks(logits)]
        spread = float(np.sqrt(np.sum(variances, axis=0).mean() * 2))
        self.scale = 0.0 if spread < 1e-9 else 1 / spread if is_centred else 1.0
        self.offset_scales = 1 / np.sqrt(self.rates + 0.1 / self.n_rows)
        # A sample with weights stands for a larger table, whose rows are what the pull has to be weighed against.
        self.pull = _PULL * min(self.rates[self.rates > 0].min() / np.bincount(codes)[np.unique(codes)].min(), 1)

    def _centred(self, rows: slice) -> Floats:
        """By model, class and row. NumPy reduces a short axis fastest when it is not the last."""
        block = np.empty((len(self.logits), len(self.rates), len(self.codes[rows])))
        for place, scores in enumerate(self.logits):
            np.subtract(scores[rows].T, self.centres[place, :, None], out=block[place])
        return block

    def unscaled(self, point: Floats) -> tuple[Floats, Floats]:
        slopes = point[: len(self.logits)] * self.scale
        return slopes, point[len(self.logits) :] * self.offset_scales - slopes @ self.centres

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        standard, offsets = np.split(point, [len(self.logits)])
        slopes = standard * self.scale
        astray = slopes - slopes.mean()
        loss = _RIDGE / self.n_rows * standard @ standard + self.pull * astray @ astray
        by_slope = 2 * _RIDGE / self.n_rows * standard + 2 * self.pull * self.scale * astray
        by_offset = np.zeros(len(offsets))
        for rows in _blocks(self.logits):
            block, shares = self._centred(rows), self.shares[rows]
            truth = (self.codes[rows], np.arange(len(shares)))
            blend = np.tensordot(slopes, block, 1) + (offsets * self.offset_scales)[:, None]
            blend -= blend.max(axis=0)
            errors = np.exp(blend)
            totals = errors.sum(axis=0)
            loss += shares @ (np.log(totals) - blend[truth])
            errors *= shares / totals
            errors[truth] -= shares
            by_slope += self.scale * np.tensordot(block, errors, 2)
            by_offset += errors.sum(axis=1)
        return float(loss), np.concatenate([by_slope, by_offset * self.offset_scales])
