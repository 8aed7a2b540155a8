"""The features that suit each kind of model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from cirus._types import Array, Floats, Ints
from cirus.features.levels import FEW_LEVELS, Encoding, commonest
from cirus.features.matrix import FIRST_SLOT, MISSING_SLOT, UNSEEN_SLOT, Feature, FeatureMap, indicator
from cirus.features.numbers import MOST_BINS
from cirus.features.variables import Variables
from cirus.tables.encoding import Encoded
from cirus.tables.numeric import NumericColumn

View: TypeAlias = Sequence[Feature | Encoding]

MOST_ONE_HOT = 32
_BINS_PER_LOGIT = 24
_ROWS_FOR_AN_INDICATOR = 200
_RAMPS_IN_A_NETWORK, _MOST_RAMPS, _OUTERMOST_RANK = 160, 8, 2.7
_FEWEST_ROWS_FOR_RAMPS = 1_500
_MOST_LEVELS_IN_A_NETWORK = 50
_FEWEST_ROWS_IN_A_LEAF = 20
_KNOTS = (-1.5, -0.5, 0.5, 1.5)
# A number that is this many times its range from 0 would be flattened by single precision.
_FAR_FROM_ZERO = 100


def training_matrix(variables: Variables, view: View, rows: Encoded) -> tuple[list[Feature], Array]:
    """The features, and the matrix to train on. Each variable's first feature comes first, in the table's order."""
    firsts: dict[int, Feature | Encoding] = {}
    others = [item for item in view if firsts.setdefault(item.variable, item) is not item]
    items = [firsts[variable] for variable in sorted(firsts)] + others
    # Every model needs an input, even where nothing varies.
    items = items or [indicator(0, variables.items[0].n_slots)]
    features = [Feature("lookup", item.variable, item.table) if isinstance(item, Encoding) else item for item in items]
    matrix = FeatureMap(variables.items, features)(rows)
    for at, item in enumerate(items):
        if isinstance(item, Encoding):
            matrix[:, at] = item.in_training
    return features, matrix


def for_boosting(variables: Variables, encodings: list[Encoding], random: "np.random.Generator | None" = None) -> View:
    """Whole numbers that fit a byte. With `random`, fine bins are merged in threes, from a random start.

    Fewer bins are quicker, and each fold merges different ones, so that the folds' mean is still smooth.
    """
    features = []
    for variable, number in variables.numbers.items():
        bins = np.arange(len(number.edges) + 1)
        if random is not None and len(bins) > 200:
            bins = (bins + random.integers(3)) // 3
        if number.varies or number.has_gaps:
            features.append(Feature("lookup", variable, np.append([np.nan] * FIRST_SLOT, bins)))
    return [*features, *map(_in_bins, encodings)]


def with_indicators(variables: Variables, view: View) -> View:
    """For trees on a draw, which leaves the levels' rates too alike to order them by."""
    return [*view, *_indicators(variables, FEW_LEVELS, _FEWEST_ROWS_IN_A_LEAF, fewest_levels=4)]


def _in_bins(encoding: Encoding) -> Encoding:
    low = min(encoding.table.min(), encoding.in_training.min())
    high = max(encoding.table.max(), encoding.in_training.max())
    # Wider bins are quicker. A few levels each keep their own, since their effects may differ where their rates do not.
    narrowest = 1 / _BINS_PER_LOGIT if len(encoding.table) > MOST_BINS // 4 else 1e-9
    width = max(narrowest, (high - low) / (MOST_BINS - 1))
    table, in_training = (np.rint((values - low) / width) for values in (encoding.table, encoding.in_training))
    return Encoding(encoding.variable, table, in_training)


def for_a_forest(variables: Variables, encodings: list[Encoding]) -> View:
    varying = {variable: number for variable, number in variables.numbers.items() if number.varies}
    ranks = [Feature("lookup", variable, number.normal_scores) for variable, number in varying.items()]
    return [*ranks, *encodings, *_gaps(variables)]


def smooth(variables: Variables, encodings: list[Encoding], most_levels: int = FEW_LEVELS) -> View:
    """In standard units, with indicators for the commonest levels."""
    varying = {variable: number for variable, number in variables.numbers.items() if number.varies}
    sizes = [Feature("squashed", variable, number.robust_scale) for variable, number in varying.items()]
    fewest_rows = max(3, len(variables.sample.numbers) // _ROWS_FOR_AN_INDICATOR)
    return [*sizes, *encodings, *_indicators(variables, most_levels, fewest_rows), *_gaps(variables)]


def for_a_network(variables: Variables, encodings: list[Encoding]) -> View:
    """With each number's rank, also as a row of ramps, from which a network learns a bend in few steps."""
    ranks, features = _continuous_ranks(variables), []
    n_ramps = min(_RAMPS_IN_A_NETWORK // max(len(ranks), 1), _MOST_RAMPS)
    n_ramps = n_ramps if len(variables.sample.numbers) >= _FEWEST_ROWS_FOR_RAMPS else 0
    for variable, scores in ranks.items():
        present = scores[FIRST_SLOT:].clip(-_OUTERMOST_RANK, _OUTERMOST_RANK)
        knots = np.linspace(present[0], present[-1], min(n_ramps, len(present) - 1) + 1)
        ramps = [((scores - low) / (high - low)).clip(0, 1) for low, high in pairwise(knots)]
        features += [Feature("lookup", variable, table) for table in (scores, *ramps)]
    return [*smooth(variables, encodings, _MOST_LEVELS_IN_A_NETWORK), *features]


def for_broken_lines(variables: Variables, encodings: list[Encoding]) -> View:
    ramps = [
        Feature("lookup", variable, 0.7 * (scores - knot).clip(-0.5, 0.5))
        for variable, scores in _continuous_ranks(variables).items()
        for knot in _KNOTS
    ]
    return [*smooth(variables, encodings), *ramps]


def one_hot(variables: Variables, encodings: list[Encoding]) -> View:
    """Standardised numbers and indicators, as any model expects. Levels beyond those have only their encodings."""
    varying = {variable: number for variable, number in variables.numbers.items() if number.varies}
    numbers = [Feature("scaled", variable, number.standard_scale) for variable, number in varying.items()]
    of_many = [encoding for encoding in encodings if len(variables.levels[encoding.variable][0]) > MOST_ONE_HOT]
    return [*numbers, *_indicators(variables, MOST_ONE_HOT, 1), *_gaps(variables), *of_many]


def one_hot_axes(codes: Ints) -> Array:
    """The same indicators for one column of codes, for methods that need points and keep no model."""
    levels = commonest(codes)[0]
    return (codes[:, None] == levels[levels >= 0][:MOST_ONE_HOT]).astype(np.float32)


def one_for_each_column(variables: Variables, encodings: list[Encoding] | None) -> View:
    """Numbers as they are, and levels by their rank in frequency.

    With `encodings` it suits scikit-learn's trees: many levels get their log-odds, and nothing is missing. Without,
    it suits the boosting libraries, which take ranks as categories and NaN as missing.
    """
    log_odds = {encoding.variable: encoding for encoding in reversed(encodings or [])}
    view: list[Feature | Encoding] = []
    for variable, column in variables.columns.items():
        if isinstance(column, NumericColumn) and encodings is not None and not variables.numbers[variable].varies:
            view.append(indicator(variable, MISSING_SLOT))
        elif isinstance(column, NumericColumn):
            view.append(_plain_number(variable, column, fills_gaps=encodings is not None))
        elif variable in log_odds and len(variables.levels[variable][0]) > FEW_LEVELS:
            view.append(log_odds[variable])
        else:
            view.append(_ranked_levels(variables, variable, column.is_flag, np.nan if encodings is None else -1))
    return view


def means_for_gaps(variables: Variables) -> View:
    """Complete numbers as they are. A later gap gets the mean."""
    return [Feature("scaled", at, np.array([0, 1, number.present.mean()])) for at, number in variables.numbers.items()]


def _plain_number(variable: int, column: NumericColumn, fills_gaps: bool) -> Feature:
    low = column.low if column.low <= column.high else 0.0
    origin = low if column.tick or abs(low) > _FAR_FROM_ZERO * column.range > 0 else 0.0
    unit = column.range if column.range > 1e30 or 0 < column.range < 1e-30 else 1.0
    below_all = (low - origin - column.range) / unit - 1
    return Feature("scaled", variable, np.array([origin, unit, below_all if fills_gaps else np.nan]))


def _ranked_levels(variables: Variables, variable: int, is_flag: bool, absent: float) -> Feature:
    table, slots = np.full(variables.items[variable].n_slots, absent, float), variables.levels[variable][0]
    # Trees are quickest where most cells are 0.
    present = [FIRST_SLOT, FIRST_SLOT + 1] if is_flag else slots[slots > UNSEEN_SLOT]
    table[present] = np.arange(len(present))
    return Feature("lookup", variable, table)


def _continuous_ranks(variables: Variables) -> dict[int, Floats]:
    return {variable: number.normal_scores for variable, number in variables.numbers.items() if number.is_continuous}


def _gaps(variables: Variables) -> list[Feature]:
    return [indicator(variable, MISSING_SLOT) for variable, number in variables.numbers.items() if number.has_gaps]


def _indicators(variables: Variables, most: int, fewest_rows: int, fewest_levels: int = 2) -> list[Feature]:
    features = []
    for variable, (slots, counts) in variables.levels.items():
        if getattr(variables.columns.get(variable), "is_flag", False) and len(slots) == 2 and slots.min() >= FIRST_SLOT:
            slots = np.array([FIRST_SLOT + 1, FIRST_SLOT])  # True is 1, whichever is commoner.
        # Of two levels, one tells the other.
        count = 0 if len(slots) < fewest_levels else 1 if len(slots) == 2 else most
        features += [indicator(variable, slot) for slot in slots[:count][counts[:count] >= fewest_rows].tolist()]
    return features
