"""A table's variables: one for each measured column, in the table's order, and then those derived from them."""

from collections.abc import Mapping, Sequence

import numpy as np

from cirus._types import Floats, Ints
from cirus.features.levels import commonest
from cirus.features.matrix import Variable, slots
from cirus.features.numbers import Distribution
from cirus.features.pairs import Pair
from cirus.features.times import calendar
from cirus.tables.encoding import CategoricalColumn, Encoded, Encoder
from cirus.tables.numeric import NumericColumn

_MOSTLY_NEW = 0.9


class Variables:
    """Fitted to a sample of the training rows, which may have more of the rare classes."""

    def __init__(
        self, encoder: Encoder, sample: Encoded, time_parts: Mapping[int, Sequence[str]], unseen: Floats
    ) -> None:
        """`time_parts` has what may be taken from each number that holds dates, and `unseen` each category's share of
        held-out rows with a new level."""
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
                values = sample.numbers[:, place]
                if "value" not in time_parts.get(place, ["value"]):
                    values = values * 0  # Only whether it is missing is left.
                self._add_number(Variable("number", place), values, (column.position,))
            else:
                # Of names and notes, too, only that is of any use.
                n_levels = column.count if unseen[place] < _MOSTLY_NEW else 0
                self._add_levels(Variable("category", place, n_levels), (column.position,))
        for place, parts in time_parts.items():
            for kind in (part for part in parts if part != "value"):
                self._add_levels(calendar(kind, place, encoder.numeric[place]), (encoder.numeric[place].position,))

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

    def add_cross(self, first: int, second: int, rows: Encoded) -> None:
        """Its levels are the cells that two or more of the training `rows` have."""
        found = self._slots_of([first, second], rows).astype(np.int64)
        cells, counts = np.unique(found[:, 0] * self.items[second].n_slots + found[:, 1], return_counts=True)
        self.levels[len(self.items)] = np.empty(0, int), np.empty(0, int)  # No cell gets an indicator.
        self.items.append(Variable("cross", first, second, cells[counts > 1].astype(float)))
        self.sources.append(self.sources[first] + self.sources[second])

    def _slots_of(self, wanted: list[int], rows: Encoded) -> Ints:
        # A number that is not needed is spared its search among the edges.
        crossed = {at for item in self.items if item.kind == "cross" for at in (item.first, item.second)}
        unneeded = set(self.numbers) - crossed - set(wanted)
        items = [Variable("number", item.first) if at in unneeded else item for at, item in enumerate(self.items)]
        return slots(items, rows)[:, wanted]

    def level_slots(self, rows: Encoded) -> dict[int, Ints]:
        if not self.levels:
            return {}
        return dict(zip(self.levels, np.ascontiguousarray(self._slots_of(list(self.levels), rows).T), strict=True))
