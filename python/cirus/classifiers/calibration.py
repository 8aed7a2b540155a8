"""Maps a model's scores to probabilities: softmax(slope · score + offset), with an offset for each class.

For two classes this is Platt's sigmoid. At the best fit, each class's mean probability equals its
rate, and the shared slope keeps the order of the model's scores.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cirus._types import Floats, Ints

# Trees and votes give probabilities of exactly 0, whose logarithm would decide the whole fit.
_FLOOR = 1e-4
# Keeps the fit finite where the scores separate the classes, and matters nowhere else.
_RIDGE = 0.01


def as_logits(scores: Floats, probable: bool) -> Floats:
    return np.log(scores + _FLOOR) if probable else scores


@dataclass(frozen=True)
class Calibration:
    slope: float
    offsets: Floats

    def __call__(self, logits: Floats) -> Floats:
        return softmax(self.slope * logits + self.offsets, axis=1)

    def mean(self, logits: Floats, weights: Floats) -> Floats:
        return weights @ self(logits) / weights.sum()

    def shifted_to(self, rates: Floats, logits: Floats, weights: Floats) -> "Calibration":
        """With the offsets that give some rows these mean probabilities."""
        shifted = self
        for _ in range(100):
            step = np.log((rates + 1e-12) / (shifted.mean(logits, weights) + 1e-12))
            shifted = Calibration(self.slope, shifted.offsets + step)
            if np.abs(step).max() < 1e-4:
                break
        return shifted

    @classmethod
    def fit(cls, logits: Floats, codes: Ints, weights: Floats) -> "Calibration":
        shares, rows = weights / weights.sum(), np.arange(len(codes))
        rates, ridge = np.bincount(codes, shares, logits.shape[1]), _RIDGE / np.count_nonzero(weights)
        # In standard units, the optimiser's steps suit any model's scores.
        centred = logits - logits.mean(axis=1, keepdims=True)
        centre = shares @ centred
        spread = float(np.sqrt(shares @ ((centred - centre) ** 2).sum(axis=1)))
        standard = np.asfortranarray((centred - centre) / (spread if spread > 1e-12 else np.inf))
        observed = shares @ standard[rows, codes]

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(point[0] * standard + point[1:], axis=1)
            expected = np.exp(logs)
            by_slope = shares @ (expected * standard).sum(axis=1) - observed + 2 * ridge * point[0]
            return -shares @ logs[rows, codes] + ridge * point[0] ** 2, np.append(by_slope, shares @ expected - rates)

        start = np.append(1.0, np.log(rates + 1e-12))
        bounds = [(1e-3, None)] + [(None, None)] * len(rates)
        best = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-9}
        ).x
        slope = best[0] / spread if spread > 1e-12 else 0.0
        return cls(float(slope), best[1:] - slope * centre)
