"""The ensemble's derived variables, which are added where they explain a pilot's errors."""

from collections.abc import Collection

import numpy as np

from cirus._types import Floats, Ints
from cirus.features.crosses import MOST_VALUES, Folded, find_crosses, find_uneven_numbers
from cirus.features.levels import FEW_LEVELS, N_PARTS
from cirus.features.matrix import slots
from cirus.features.pairs import find_pairs
from cirus.features.residuals import Residuals
from cirus.features.times import holds_dates
from cirus.sampling.draws import capped_chances
from cirus.training.sample import Source

_ROWS_FOR_PAIRS, _ROWS_FOR_CROSSES = 4_000, 30_000
_FEWEST_RARE_ROWS = 30
_PERIODS = 10


def derive(
    source: Source, pilot: Floats, rare: int, kept_plain: Collection[int], random: "np.random.RandomState"
) -> None:
    """Nothing is made of the columns at the positions `kept_plain`."""
    data, variables = source.data, source.variables
    if data.labels.counts[rare] < _FEWEST_RARE_ROWS:
        return
    actual, predicted, weights = data.labels.codes == rare, pilot[:, rare], data.weights / data.weights.mean()

    def hard_rows(count: int) -> tuple[Ints, Residuals]:
        merit = np.abs(actual - predicted) + predicted * (1 - predicted) + 1e-4
        chances = capped_chances(merit, count) if data.n_rows > count else np.ones(data.n_rows)
        rows = np.flatnonzero(random.random_sample(data.n_rows) < chances)
        return rows, Residuals.of(actual[rows], predicted[rows], weights[rows] / chances[rows])

    free = [variable for variable, sources in enumerate(variables.sources) if sources[0] not in kept_plain]
    rows, residuals = hard_rows(_ROWS_FOR_CROSSES)
    found = slots(variables.items, data.batch.encoded.take(rows))
    discrete = [at for at in free if at in variables.levels or 0 < len(variables.numbers[at].edges) < MOST_VALUES]
    parts = source.parts[rows] if data.times is None else _periods(data.times[rows])
    folded = Folded(residuals, parts, N_PARTS if data.times is None else _PERIODS, in_time=data.times is not None)
    crosses = find_crosses({at: found[:, at] for at in discrete}, len(variables.items), folded)
    many_valued = [at for at in free if at in variables.numbers and len(variables.numbers[at].edges) > FEW_LEVELS]
    many_valued = [at for at in many_valued if not getattr(variables.columns[at], "clock", None)]
    crosses += [(at, at) for at in find_uneven_numbers({at: found[:, at] for at in many_valued}, folded)]
    for first, second in crosses:
        variables.add_cross(first, second, data.batch.encoded)

    rows, residuals = hard_rows(_ROWS_FOR_PAIRS)
    columns = {place: column for place, column in enumerate(data.encoder.numeric) if column.position not in kept_plain}
    units = {place: column.tick if holds_dates(column) else 0 for place, column in columns.items()}
    for pair in find_pairs(data.batch.encoded.numbers[rows], units, residuals, random):
        variables.add_pair(pair)


def _periods(times: Floats) -> Ints:
    """About equally full. Equal times share one."""
    return np.searchsorted(np.sort(times), times) * _PERIODS // len(times)
