"""Goals that hold on new rows with a stated confidence, by exact binomial bounds."""

import math

import numpy as np

from cirus._types import Floats, Ints
from cirus.errors import ParameterError


def effective_rows(weights: Floats, squares: Floats) -> Floats:
    """As many equal rows as would tell as much as some weighted ones, given their summed weights and squares."""
    return weights**2 / np.maximum(squares, 1e-300)


def lower_bound(shares: Floats, n_rows: Floats, risk: float) -> Floats:
    """Clopper and Pearson's: the true share is below it with a chance of at most `risk`."""
    from scipy.special import betaincinv

    hits = np.clip(shares, 0, 1) * n_rows
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), n_rows - hits + 1, risk), 0)


def interval(share: float, n_rows: float) -> tuple[float, float]:
    """Of 95%."""
    low, complement = lower_bound(np.array([share, 1 - share]), np.full(2, n_rows), 0.025).tolist()
    return low, 1 - complement


def require_enough_rows(name: str, level: float, confidence: float, n_rows: float) -> None:
    """Even without one miss, fewer rows could not show the level."""
    needed = math.ceil(math.log(1 - confidence) / math.log(level) - 1e-9)
    if n_rows < needed - 1e-6:
        raise ParameterError(
            f"a {name} of {level:g} with a confidence of {confidence:g} needs at least {needed:,} held-out rows of the "
            f"positive class, and there are {n_rows:,.0f}; lower one of the two, or give more rows"
        )


def sure_precisions(level: float, confidence: float, precisions: Floats, n_rows: Floats) -> Ints:
    """The cuts, from the highest down, whose precision is surely at the level.

    Of many cuts, one would pass by luck. So they are tested in a fixed order until one fails, from a few starts that
    share the risk (Angelopoulos and others, "Learn then Test"). The starts depend only on how many rows a cut flags.
    """
    fewest = math.log(1 - confidence) / math.log(level)
    starts = np.unique(np.searchsorted(n_rows, np.minimum(fewest * np.array([2, 6, 18, 54]), n_rows[-1])))
    passes = lower_bound(precisions, n_rows, (1 - confidence) / len(starts)) >= level
    failures = np.append(np.flatnonzero(~passes), len(passes))
    return np.concatenate([np.arange(start, failures[np.searchsorted(failures, start)]) for start in starts])
