"""What a pilot got wrong. A derived variable is added only if it explains some of that."""

from typing import NamedTuple

from cirus._types import Floats, Mask


class Residuals(NamedTuple):
    errors: Floats
    noise: Floats
    """Each error's variance."""

    @classmethod
    def of(cls, actual: Mask, predicted: Floats, weights: Floats) -> "Residuals":
        """`actual` marks the rows of one class, and `predicted` is its probability by a pilot that did not see them."""
        errors = actual - predicted
        # Half from the errors themselves, so that a pilot's false confidence does not pass for evidence.
        return cls(errors * weights, (predicted * (1 - predicted) + errors**2) / 2 * weights**2)
