"""The built-in distances. Each is a statement of column roles and weights, and fits itself to a table."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from cirus._types import Floats, Ints, record
from cirus.errors import ColumnError, MetricError, Option, quote, suggest
from cirus.runtime import require_memory
from cirus.tables.encoding import Encoded, Encoder
from cirus.tables.labels import Labels
from cirus.tables.schema import Roles
from cirus.tables.spelling import MISSING

# With the largest weight, the squares of a million such differences still add up to a finite number.
WIDEST_UNSCALED = 1e100


@record
class Terms:
    """A fitted distance, as the core takes it."""

    squared: bool
    """Whether the terms are a sum of squares, rather than a mean."""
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


@record
class Statistics:
    """What HVDM knows of some rows. Those of two parts of a table add up."""

    moments: Floats
    """For the numeric columns: their counts, means and sums of squared deviations."""
    counts: Sequence[Ints]
    """For each categorical column, the rows of each level and class."""

    def __add__(self, other: "Statistics") -> "Statistics":
        (n, mean, squares), (m, other_mean, other_squares) = self.moments, other.moments
        shift, share = other_mean - mean, m / np.maximum(n + m, 1)
        moments = np.array([n + m, mean + shift * share, squares + other_squares + shift**2 * n * share])
        return Statistics(moments, [a + b for a, b in zip(self.counts, other.counts, strict=True)])


@record
class Spreads:
    """How widely the stored values of each numeric column vary."""

    ranges: Floats
    units: Floats
    """What a stored 1 is in the user's terms."""
    deviations: Callable[[], Floats]
    """Gives the population standard deviations, which only some distances need."""
    name: Callable[[int], Hashable]


@dataclass(frozen=True, kw_only=True)
class Distance(Roles):
    """A built-in distance. The rest of cirus knows one only by what it says of itself here."""

    squared: ClassVar[bool] = True
    """Whether it is the root of a sum of squares, rather than a mean."""
    needs_labels: ClassVar[bool] = False
    """Whether it is fitted to `measure`, for which even a level that one row has counts."""

    def measure(self, encoder: Encoder, rows: Encoded, labels: Labels | None) -> Statistics | None:
        """What `terms` needs to know of some rows, beyond the ranges."""
        return None

    def scales(self, spreads: Spreads) -> Floats:
        """What turns a difference between each column's stored values into δ."""
        return _reciprocals(spreads.ranges)

    def terms(self, encoder: Encoder, statistics: Statistics | None) -> Terms:
        def deviations() -> Floats:
            assert statistics is not None
            counts, _, squares = statistics.moments
            return np.asarray(np.sqrt(squares / np.maximum(counts, 1)))

        columns = encoder.numeric
        ranges = np.array([column.range for column in columns])
        units = np.array([(column.tick / 1e9 if column.tick else 1) / column.factor for column in columns])
        scales = self.scales(Spreads(ranges, units, deviations, lambda place: encoder.name(columns[place])))
        numeric = [(scale, own.weight, own.weight) for scale, own in zip(scales.tolist(), columns, strict=True)]
        return Terms(self.squared, numeric, [column.weight for column in encoder.categorical])

    def required(self, labels: Labels | None) -> Labels:
        if labels is None:
            raise MetricError(
                f"{type(self).__name__} compares levels by their classes, so it needs labels; pass y=",
                options=[Option("y")],
            )
        return labels

    def __repr__(self) -> str:
        stated = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None and len(value))
        return f"{type(self).__name__}({', '.join(stated)})"


def _reciprocals(spreads: Floats) -> Floats:
    return np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)


@dataclass(frozen=True, kw_only=True, repr=False)
class HEOM(Distance):
    """The heterogeneous Euclidean-overlap metric: d² = Σ w·δ².

    δ is abs(a − b) / range for numbers, 0 or 1 for categories, and 1 where either value is missing.

    Parameters
    ----------
    categorical, numeric, ignore : sequence of column names or positions, default ()
        Columns whose role is not to be inferred.
    weights : mapping from column to float, optional
        Each column's w, which is otherwise 1. A weight of 0 ignores a column.

    References
    ----------
    Wilson and Martinez (1997), "Improved heterogeneous distance functions", JAIR 6.

    Examples
    --------
    >>> import cirus
    >>> rows = [[0, "a"], [3, "a"], [4, "b"]]
    >>> cirus.pairwise_distances(rows, metric=cirus.HEOM(weights={1: 3}))[0].tolist()
    [0.0, 0.75, 2.0]
    """


@dataclass(frozen=True, kw_only=True, repr=False)
class Euclidean(Distance):
    """`HEOM` without the ranges: δ is abs(a − b) for numbers, in seconds for times.

    It suits columns that already share a scale, such as embeddings and text features. On complete
    numbers it is the distance that scikit-learn and imbalanced-learn use by default.

    Parameters
    ----------
    categorical, numeric, ignore, weights
        As for `HEOM`.

    Examples
    --------
    >>> import cirus
    >>> cirus.pairwise_distances([[0, 0], [3, 4]], metric="euclidean")[0].tolist()
    [0.0, 5.0]
    """

    def scales(self, spreads: Spreads) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            too_wide = np.flatnonzero(spreads.ranges * spreads.units > WIDEST_UNSCALED)
        if len(too_wide):
            name = spreads.name(int(too_wide[0]))
            hint = Option("ignore", [name])
            raise ColumnError(
                f"column {quote(name)} has values more than {WIDEST_UNSCALED:g} apart, which is too far for the "
                f"Euclidean distance; rescale it, use HEOM, or pass {hint}",
                column=name,
                options=[hint],
            )
        return np.minimum(spreads.units, np.finfo(np.float64).max)


@dataclass(frozen=True, kw_only=True, repr=False)
class Gower(Distance):
    """The weighted mean of HEOM's δ over the columns that both rows have, or 1 if there are none.

    Parameters
    ----------
    categorical, numeric, ignore, weights
        As for `HEOM`.

    References
    ----------
    Gower (1971), "A general coefficient of similarity and some of its properties", Biometrics 27.

    Examples
    --------
    >>> import cirus
    >>> cirus.pairwise_distances([[0, "a"], [3, None], [4, "a"]], metric="gower")[0].tolist()
    [0.0, 0.75, 0.5]
    """

    squared: ClassVar[bool] = False


@dataclass(frozen=True, kw_only=True, repr=False)
class HVDM(Distance):
    """The heterogeneous value difference metric, which needs labels.

    As `HEOM`, but δ is abs(a − b) / 4σ for numbers, and for categories the Euclidean distance between
    the class distributions of the two levels.

    Parameters
    ----------
    categorical, numeric, ignore, weights
        As for `HEOM`.

    References
    ----------
    Wilson and Martinez (1997), "Improved heterogeneous distance functions", JAIR 6.

    Examples
    --------
    >>> import cirus
    >>> cirus.pairwise_distances([["a"], ["b"], ["c"]], metric="hvdm", y=[0, 0, 1])[0].round(2).tolist()
    [0.0, 0.0, 1.41]
    """

    needs_labels: ClassVar[bool] = True

    def scales(self, spreads: Spreads) -> Floats:
        return _reciprocals(4 * spreads.deviations())

    def measure(self, encoder: Encoder, rows: Encoded, labels: Labels | None) -> Statistics:
        labels = self.required(labels)
        moments, counts, n_classes = np.zeros((3, len(encoder.numeric))), [], len(labels.classes)
        for j, (column, values) in enumerate(zip(encoder.numeric, rows.numbers.T, strict=True)):
            values = values - column.low
            values = values[~np.isnan(values)]
            if len(values):
                moments[:, j] = len(values), values.mean(), values.var() * len(values)
        for category, codes in zip(encoder.categorical, rows.codes.T, strict=True):
            require_memory(24.0 * category.count * n_classes, "HVDM on so many levels and classes", "use HEOM")
            cells = (codes.astype(np.int64) + 1) * n_classes + labels.codes
            counts.append(np.bincount(cells, minlength=(category.count + 1) * n_classes).reshape(-1, n_classes)[1:])
        return Statistics(moments, counts)

    def terms(self, encoder: Encoder, statistics: Statistics | None) -> Terms:
        assert statistics is not None
        numeric, profiles = super().terms(encoder, statistics).numeric, []
        for category, counts in zip(encoder.categorical, statistics.counts, strict=True):
            profile = _profile(counts)
            # Of two classes' shares, one tells the other.
            profile, repeats = (profile[:, :1], 2) if counts.shape[1] == 2 else (profile, 1)
            width = profile.shape[1]
            numeric += [(1.0, category.weight * repeats, category.weight / width)] * width
            profiles.append(profile)
        return Terms(True, numeric, [0.0], profiles)


def _profile(counts: Ints) -> Floats:
    """Each level's class distribution, with NaN for levels without rows and in one extra row."""
    n_levels, n_classes = counts.shape
    counts = np.vstack([counts, np.zeros(n_classes, counts.dtype)])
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
NAMED: dict[str, type[Distance]] = {"heom": HEOM, "gower": Gower, "hvdm": HVDM, "euclidean": Euclidean}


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
    raise MetricError(
        f"unknown metric {metric!r}; {suggest(metric, [*NAMED, 'precomputed'])}", options=[Option("metric")]
    )


def needs_labels(metric: Metric) -> bool:
    distance = built_in(metric)
    return distance is not None and distance.needs_labels
