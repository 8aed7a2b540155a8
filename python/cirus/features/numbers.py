"""What a model needs to know of a number's values: its bins, its ranks and its scale."""

from functools import cached_property

import numpy as np

from cirus._types import Floats
from cirus.features.matrix import FIRST_SLOT
from cirus.tables.columns import distinct

# With the missing ones, a number's bins fit a byte.
MOST_BINS = 255


def bin_edges(in_order: Floats, most_bins: int = MOST_BINS) -> Floats:
    """Points between some sorted values that cut them into about equally full bins."""
    values = distinct(in_order)
    between = values[:-1] / 2 + values[1:] / 2
    if len(values) <= most_bins:
        return between
    quantiles = in_order[np.arange(1, most_bins) * len(in_order) // most_bins]
    return between[distinct(np.searchsorted(values, quantiles).clip(max=len(between) - 1))]


class Distribution:
    """Of one number, in a sample of the training rows."""

    def __init__(self, values: Floats) -> None:
        self.present = np.sort(values[~np.isnan(values)])
        self.edges, self.has_gaps = bin_edges(self.present), 0 < len(self.present) < len(values)

    @property
    def varies(self) -> bool:
        return len(self.edges) > 0

    @property
    def is_continuous(self) -> bool:
        """Whether it has enough values for a curve to be fitted to it."""
        return len(self.edges) >= 4

    @cached_property
    def normal_scores(self) -> Floats:
        """For each slot, the rank of its bin on a normal scale. A missing value has 0."""
        from scipy.special import ndtri

        at_most = np.append(np.searchsorted(self.present, self.edges, side="right"), len(self.present))
        shares = np.diff(at_most, prepend=0) / len(self.present)
        scores = ndtri((np.cumsum(shares) - shares / 2).clip(1e-6, 1 - 1e-6))
        scores -= shares @ scores
        return np.append(np.zeros(FIRST_SLOT), scores / max(np.sqrt(shares @ scores**2), 0.5))

    @cached_property
    def robust_scale(self) -> Floats:
        """A centre and a spread that the outer hundredths do not sway, and 0 for a missing value."""
        outer = len(self.present) // 100
        low, high = self.present[outer], self.present[-1 - outer]
        trimmed = self.present.clip(low, high) if low < high else self.present
        return np.array([trimmed.mean(), trimmed.std() or 1, 0])

    @cached_property
    def standard_scale(self) -> Floats:
        """The mean and the standard deviation, and the median in those units for a missing value."""
        mean, deviation = self.present.mean(), self.present.std() or 1
        return np.array([mean, deviation, (self.present[len(self.present) // 2] - mean) / deviation])
