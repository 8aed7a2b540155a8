"""The built-in distances. Each is a statement of column roles and weights, and fits itself to a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from cirus._types import Floats
from cirus.errors import MetricError, suggest
from cirus.runtime import require_memory
from cirus.tables.encoding import MISSING, Encoded, Encoder
from cirus.tables.labels import Labels
from cirus.tables.schema import Roles


@dataclass(frozen=True)
class Terms:
    """A fitted distance, as the core takes it."""

    mean: bool
    numeric: list[tuple[float, float, float]]
    """For each numeric column: the scale of a difference, its weight, and the cost of a missing value."""
    categorical: list[float]
    profiles: list[Floats] | None = None
    """For each categorical column, the coordinates that stand in for each level, then for none."""

    @property
    def measured(self) -> int:
        """The numeric columns that are not coordinates of levels."""
        return len(self.numeric) - sum(profile.shape[1] for profile in self.profiles or [])

    def embed(self, rows: Encoded) -> Encoded:
        if self.profiles is None:
            return rows
        require_memory(16.0 * len(rows.numbers) * len(self.numeric), "HVDM on so many classes", "use HEOM")
        parts = [
            profile[np.maximum(codes, MISSING)] for profile, codes in zip(self.profiles, rows.codes.T, strict=True)
        ]
        # An unseen level has no coordinates, so one weightless column says whether the row has values.
        present = np.where(rows.empty(), MISSING, 0).astype(np.int32)
        return Encoded(np.ascontiguousarray(np.hstack([rows.numbers, *parts])), present[:, None].copy())


@dataclass(frozen=True, kw_only=True)
class Distance(Roles):
    _mean: ClassVar[bool] = False

    def terms(self, encoder: Encoder, rows: Encoded, labels: Labels | None) -> Terms:
        numeric = [(_reciprocal(column.range), column.weight, column.weight) for column in encoder.numeric]
        return Terms(self._mean, numeric, [column.weight for column in encoder.categorical])

    def __repr__(self) -> str:
        stated = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None and len(value))
        return f"{type(self).__name__}({', '.join(stated)})"


def _reciprocal(spread: float) -> float:
    return 1 / spread if spread > 0 else 0.0


@dataclass(frozen=True, kw_only=True, repr=False)
class HEOM(Distance):
    """The heterogeneous Euclidean-overlap metric: d² = Σ w·δ².

    δ is |a − b| / range for numbers, 0 or 1 for categories, and 1 where either value is missing.
    `categorical`, `numeric` and `ignore` list columns whose role is not to be inferred, and
    `weights` maps columns to w, which is otherwise 1.
    """


@dataclass(frozen=True, kw_only=True, repr=False)
class Gower(Distance):
    """The weighted mean of HEOM's δ over the columns that both rows have, or 1 if there are none.

    Takes the same arguments as `HEOM`.
    """

    _mean: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True, repr=False)
class HVDM(Distance):
    """The heterogeneous value difference metric, which needs labels.

    As `HEOM`, and with the same arguments, but δ is |a − b| / 4σ for numbers, and for categories the
    Euclidean distance between the class distributions of the two levels.
    """

    def terms(self, encoder: Encoder, rows: Encoded, labels: Labels | None) -> Terms:
        if labels is None:
            raise MetricError("HVDM compares levels by their classes, so it needs labels; pass y=")
        numeric = []
        for column, values in zip(encoder.numeric, rows.numbers.T, strict=True):
            spread = 4 * float(np.nanstd(values - column.low)) if column.range else 0.0
            numeric.append((_reciprocal(spread), column.weight, column.weight))
        profiles = []
        for category, codes in zip(encoder.categorical, rows.codes.T, strict=True):
            profile = _profile(codes, category.count, labels)
            # Of two classes' shares, one tells the other.
            profile, repeats = (profile[:, :1], 2) if len(labels.classes) == 2 else (profile, 1)
            width = profile.shape[1]
            numeric += [(1.0, category.weight * repeats, category.weight / width)] * width
            profiles.append(profile)
        return Terms(False, numeric, [0.0], profiles)


def _profile(codes: Any, n_levels: int, labels: Labels) -> Floats:
    """Each level's class distribution, with NaN for levels without rows and in one extra row."""
    n_classes, present = len(labels.classes), codes >= 0
    require_memory(24.0 * n_levels * n_classes, "HVDM on so many levels and classes", "use HEOM")
    cells = codes[present].astype(np.int64) * n_classes + labels.codes[present]
    counts = np.bincount(cells, minlength=(n_levels + 1) * n_classes).reshape(-1, n_classes)
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
    seen = counts.any(axis=1)
    if n_classes <= max(n_levels, 16) or not seen.any():
        return shares
    # Few levels span few dimensions, however many classes there are.
    distinct, which = np.unique(shares[seen], axis=0, return_inverse=True)
    reduced = np.full((len(shares), len(distinct)), np.nan)
    reduced[seen] = np.asarray(np.linalg.qr(distinct.T, mode="r")).T[which]
    return reduced


Metric: TypeAlias = str | Distance | Callable[[Any, Any], Any]
NAMED: dict[str, type[Distance]] = {"heom": HEOM, "gower": Gower, "hvdm": HVDM}


def built_in(metric: Metric) -> Distance | None:
    """The built-in distance that `metric` means, or None for a function or "precomputed"."""
    if isinstance(metric, type) and issubclass(metric, Distance):
        return metric()
    if isinstance(metric, Distance):
        return metric
    if callable(metric) or metric == "precomputed":
        return None
    if isinstance(metric, str) and metric.lower() in NAMED:
        return NAMED[metric.lower()]()
    raise MetricError(f"unknown metric {metric!r}; {suggest(metric, [*NAMED, 'precomputed'])}")
