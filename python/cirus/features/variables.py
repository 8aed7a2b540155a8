"""A table's variables: one for each measured column, in the table's order, and then those derived from them."""

import numpy as np

from cirus._types import Floats, Ints
from cirus.features.levels import commonest
from cirus.features.matrix import CALENDAR_LEVELS, Variable, slots
from cirus.features.numbers import Distribution
from cirus.features.pairs import Pair
from cirus.tables.encoding import CategoricalColumn, Encoded, Encoder
from cirus.tables.numeric import NumericColumn

_NANOSECONDS_IN_AN_HOUR = 3600e9


class Variables:
    """Fitted to a sample of the training rows, without their classes."""

    def __init__(self, encoder: Encoder, sample: Encoded) -> None:
        self.encoder, self.sample = encoder, sample
        self.items: list[Variable] = []
        self.sources: list[tuple[int, ...]] = []
        """The positions of the table's columns that each variable comes from."""
        self.numbers: dict[int, Distribution] = {}
        self.levels: dict[int, tuple[Ints, Ints]] = {}
        """The slots of each variable that has levels, commonest first, and their rows in the sample."""
        self.columns: dict[int, NumericColumn | CategoricalColumn] = {}
        """The variables that are the table's own columns."""
        places: list[tuple[int, NumericColumn | CategoricalColumn]] = [
            *enumerate(encoder.numeric),
            *enumerate(encoder.categorical),
        ]
        for place, column in sorted(places, key=lambda entry: entry[1].position):
            self.columns[len(self.items)] = column
            if isinstance(column, NumericColumn):
                self._add_number(Variable("number", place), sample.numbers[:, place], (column.position,))
            else:
                self._add_levels(Variable("category", place, column.count), (column.position,))

    def _add_number(self, variable: Variable, values: Floats, sources: tuple[int, ...]) -> None:
        distribution = self.numbers[len(self.items)] = Distribution(values)
        self.items.append(variable._replace(values=distribution.edges))
        self.sources.append(sources)

    def _add_levels(self, variable: Variable, sources: tuple[int, ...]) -> None:
        self.levels[len(self.items)] = commonest(slots([variable], self.sample)[:, 0])
        self.items.append(variable)
        self.sources.append(sources)

    def add_pair(self, pair: Pair) -> None:
        sources = (self.encoder.numeric[pair.first].position, self.encoder.numeric[pair.second].position)
        self._add_number(Variable(pair.operation, pair.first, pair.second), pair(self.sample.numbers), sources)

    def add_calendar(self, place: int) -> None:
        column = self.encoder.numeric[place]
        hours_in_a_unit = column.tick / _NANOSECONDS_IN_AN_HOUR
        to_hours = np.array([hours_in_a_unit / column.factor, hours_in_a_unit * column.origin])
        for part in CALENDAR_LEVELS:
            self._add_levels(Variable(part, place, values=to_hours), (column.position,))

    def level_slots(self, rows: Encoded) -> dict[int, Ints]:
        found = slots(self.items, rows) if self.levels else np.empty((0, 0), np.uint32)
        return {variable: found[:, variable].copy() for variable in self.levels}
