"""The rows that one model is trained on, and the variables that it may read."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from cirus._types import Array, Floats, Ints, record
from cirus.features import views
from cirus.features.levels import N_PARTS, Encoding, Targets, target_encode
from cirus.features.matrix import Feature
from cirus.features.times import helpful_parts, holds_dates
from cirus.features.variables import Variables
from cirus.tables.labels import Labels
from cirus.training.dataset import Dataset
from cirus.training.folds import deal

MOST_REFERENCE_ROWS = 50_000
_FEWEST_SCREENED = 100


def capped(labels: Labels, rows: Ints, cap: int, random: "np.random.RandomState") -> Ints:
    """The places, among some rows, of a uniform sample with at most `cap` of each class."""
    members = labels.take(rows).members
    return np.sort(np.concatenate([own if len(own) <= cap else random.choice(own, cap, False) for own in members]))


class Source:
    """A dataset with its variables, which give all its samples their features."""

    def __init__(
        self,
        data: Dataset,
        random: "np.random.RandomState",
        cap: int = MOST_REFERENCE_ROWS,
        kept_plain: Collection[int] = (),
    ) -> None:
        """The variables are fitted to at most `cap` rows of each class. Dates at `kept_plain` get no calendar."""
        self.data = data
        reference = capped(data.labels, np.arange(data.n_rows), cap, random)
        time_parts = {}
        for place, column in enumerate(data.encoder.numeric):
            if holds_dates(column):
                parts = helpful_parts(data.batch.encoded, place, column, data.labels)
                time_parts[place] = [part for part in parts if part == "value" or column.position not in kept_plain]
        assert data.table.usual is not None
        unseen = data.table.usual.unseen[len(data.encoder.numeric) :]
        self.variables = Variables(data.encoder, data.batch.encoded.take(reference), time_parts, unseen)
        # Whatever their classes, so that a row's part tells nothing. A unit stays in one part, or its rows would tell
        # each other's classes through any level that they share.
        self.parts = deal(Labels([0], np.zeros(data.n_rows, np.uint32)), data.units, N_PARTS, random)
        self._slots: dict[int, Ints] = {}

    @property
    def level_slots(self) -> dict[int, Ints]:
        """Every row's, for each variable that has levels."""
        if self._slots.keys() != self.variables.levels.keys():
            self._slots = self.variables.level_slots(self.data.batch.encoded)
        return self._slots

    def whole(self, seed: int, is_strict: bool = False) -> "Sample":
        rows = np.arange(self.data.n_rows)
        return Sample(self, rows, rows, seed, None, is_strict)


@record
class Sample:
    source: Source
    train: Ints
    """The rows that the levels are encoded from."""
    drawn: Ints
    """The places among those of the rows that the model sees."""
    seed: int
    chances: Floats | None = None
    """For each drawn row and each class, the chance that the row would have been drawn if it were of that class."""
    is_strict: bool = False
    is_screened: bool = False
    """Whether a model is spared the weakest variables, where there are far too many for the rows."""

    def __post_init__(self) -> None:
        data, rows = self.source.data, self.train[self.drawn]
        self.variables, self.rates = self.source.variables, data.rates
        self.rows, self.codes = data.batch.encoded.take(rows), data.labels.codes[rows]
        self.stated_weights = self.weights = data.weights[rows]
        if self.chances is not None:
            self.weights = self.stated_weights / self.chances[np.arange(len(rows)), self.codes]

    @cached_property
    def encodings(self) -> list[Encoding]:
        data, train = self.source.data, self.train
        weights = data.weights[train] / (data.weights[train].mean() or 1)
        targets = Targets(data.labels.codes[train], weights, self.source.parts[train], len(self.rates), self.is_strict)
        encodings = []
        for variable, slots in self.source.level_slots.items():
            n_slots = self.variables.items[variable].n_slots
            encodings += target_encode(variable, slots[train], n_slots, targets, self.drawn)
        return encodings

    def inputs(self, view: views.View) -> tuple[list[Feature], Array]:
        most = max(_FEWEST_SCREENED, len(self.codes) // 2)
        if self.is_screened and len(self.variables.items) > most:
            strongest = set(self._ranked_variables[:most])
            view = [item for item in view if item.variable in strongest]
        return views.training_matrix(self.variables, view, self.rows)

    @cached_property
    def _ranked_variables(self) -> list[int]:
        """By how much of a feature's variance lies between the classes of these rows."""
        view = views.for_a_forest(self.variables, self.encodings)
        features, matrix = views.training_matrix(self.variables, view, self.rows)
        matrix -= matrix.mean(axis=0)
        between = sum(
            matrix[self.codes == code].sum(axis=0) ** 2 / (self.codes == code).sum() for code in np.unique(self.codes)
        )
        order = np.argsort(-between / ((matrix**2).sum(axis=0) + 1e-9), kind="stable")
        return list(dict.fromkeys(features[at].variable for at in order))

    def directions(self, features: list[Feature], monotone: Mapping[int, int]) -> list[int]:
        """For each feature, that of its column. Nothing is derived from a column that has one."""
        return [monotone.get(self.variables.sources[feature.variable][0], 0) for feature in features]
