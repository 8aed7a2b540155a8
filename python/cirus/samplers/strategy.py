"""`sampling_strategy`: which classes to resample, and to what size."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from cirus.errors import StrategyError, quote, suggest
from cirus.tables.labels import Labels

SamplingType = Literal["under-sampling", "clean-sampling", "over-sampling"]
NAMES = ("auto", "majority", "minority", "not minority", "not majority", "all")


def resolve_strategy(strategy: Any, labels: Labels, kind: SamplingType) -> dict[int, int]:
    """The size that each targeted class is to have, by class code. Cleaning rules use only the keys."""
    if isinstance(strategy, str):
        size = int(labels.counts.max() if kind == "over-sampling" else labels.counts.min())
        return dict.fromkeys(_named_classes(strategy, labels, kind), size)
    if kind == "clean-sampling":
        if not isinstance(strategy, list | tuple | set | np.ndarray):
            raise StrategyError(
                "a cleaning rule cannot promise class sizes, so sampling_strategy must be a name or a list of "
                f"classes to clean, not {strategy!r}"
            )
        return dict.fromkeys(sorted(_code(label, labels) for label in strategy), int(labels.counts.min()))
    if isinstance(strategy, Mapping):
        return _stated_sizes(strategy, labels, kind)
    if isinstance(strategy, Real) and not isinstance(strategy, bool):
        return _ratio_sizes(float(strategy), labels, kind)
    raise StrategyError(f"sampling_strategy must be a name, a ratio or a dictionary of class sizes, not {strategy!r}")


def _named_classes(name: str, labels: Labels, kind: SamplingType) -> list[int]:
    growing = kind == "over-sampling"
    every, smallest, largest = set(range(len(labels.classes))), set(labels.smallest), {int(labels.counts.argmax())}
    choices = {"not minority": every - smallest, "not majority": every - largest, "all": every}
    choices |= {"minority": smallest} if growing else {"majority": largest - smallest}
    choices["auto"] = choices["not majority" if growing else "not minority"]
    if name not in NAMES:
        raise StrategyError(f"unknown sampling_strategy {name!r}; {suggest(name, choices)}")
    if name not in choices:
        raise StrategyError(
            f"sampling_strategy={name!r} cannot be used when rows are {'added' if growing else 'removed'}"
        )
    return sorted(choices[name])


def _code(label: Any, labels: Labels) -> int:
    if label not in labels.classes:
        raise StrategyError(
            f"sampling_strategy names the class {quote(label)}, which has no rows; {suggest(label, labels.classes)}"
        )
    return labels.classes.index(label)


def _stated_sizes(sizes: Mapping[Any, Any], labels: Labels, kind: SamplingType) -> dict[int, int]:
    targets = {}
    for label, size in sizes.items():
        code = _code(label, labels)
        asked = f"sampling_strategy asks for {size} rows of class {quote(label)}"
        if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 0:
            raise StrategyError(f"{asked}; a size must be a whole number of at least 0")
        if int(size) < labels.counts[code] if kind == "over-sampling" else int(size) > labels.counts[code]:
            only = "add" if kind == "over-sampling" else "remove"
            raise StrategyError(f"{asked}, which has {labels.counts[code]}; this sampler can only {only} rows")
        targets[code] = int(size)
    return dict(sorted(targets.items()))


def _ratio_sizes(ratio: float, labels: Labels, kind: SamplingType) -> dict[int, int]:
    if not 0 < ratio <= 1:
        hint = f"; for {ratio:g} majority rows to each minority row, pass {1 / ratio:.4g}" if 1 < ratio < np.inf else ""
        raise StrategyError(
            f"sampling_strategy={ratio:g} is the ratio minority / majority after resampling, "
            f"so it must be above 0 and at most 1{hint}"
        )
    counts = labels.counts.tolist()
    if kind == "over-sampling":
        return {code: max(counts[code], int(max(counts) * ratio)) for code in _named_classes("auto", labels, kind)}
    return {code: int(min(counts[code], min(counts) / ratio)) for code in _named_classes("auto", labels, kind)}
