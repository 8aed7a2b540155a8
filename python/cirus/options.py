"""Checks of options that several entry points share."""

from collections.abc import Collection, Hashable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from cirus._types import Floats
from cirus.errors import Option, ParameterError


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(
            f"{name} must be a whole number of at least {least}, not {value!r}", options=[Option(name)]
        )
    return int(value)


def neighbour_count(name: str, value: Any, available: int, what: str = "other rows") -> int:
    k = whole_number(name, value)
    if k > available:
        raise ParameterError(f"{name}={k} is more than the {available} {what}; lower it", options=[Option(name)])
    return k


def amount(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ParameterError(f"{name} must be a number of at least 0, not {value!r}", options=[Option(name)])
    return float(value)


def as_names(names: Any) -> list[Hashable]:
    """A list, from none, one or several."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def one_of(name: str, value: Any, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        raise ParameterError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}", options=[Option(name)]
        )


def random_stream(random_state: Any) -> "np.random.RandomState":
    """scikit-learn's convention, without importing it: None follows `numpy.random.seed`."""
    if random_state is None:
        return np.random.RandomState(np.random.get_bit_generator())  # type: ignore[attr-defined]
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return np.random.RandomState(int(random_state))
    raise ParameterError(
        f"random_state must be None, a RandomState or a seed from 0 to 2**32 - 1, not {random_state!r}"
    )


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A caller's `sample_weight`, or ones."""
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ParameterError(f"sample_weight must have {n_rows} finite weights of at least 0, and not all zero")
    return weights
