"""A table as the matrix for an estimator that is not ours, and the same for later rows."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from cirus._types import Array, record
from cirus.features import views
from cirus.features.matrix import FeatureMap
from cirus.runtime import Inline
from cirus.tables.encoding import Encoded, Encoder
from cirus.tables.later import later_frame
from cirus.training.copying import library
from cirus.training.dataset import Dataset
from cirus.training.sample import Sample, Source

_TREES = (
    DecisionTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
    ensemble.GradientBoostingClassifier,
    ensemble.HistGradientBoostingClassifier,
)


def is_made_of_trees(model: Any) -> bool:
    if isinstance(model, ensemble.AdaBoostClassifier):
        return model.estimator is None or is_made_of_trees(model.estimator)
    return isinstance(model, _TREES) or library(model) is not None


@record
class TableMatrix:
    encoder: Encoder
    features: FeatureMap
    sources: list[int]
    """For each of the matrix's columns, the position in the user's table of the column that it comes from."""
    places: list[int]
    """Where the features go. The other columns stand for those that are not measured, and hold 0."""
    categorical: list[int]
    is_exact: bool = False
    """Whether the table is all plain numbers, which stay in double precision."""
    is_for_catboost: bool = False

    @classmethod
    def for_trees(cls, data: Dataset) -> tuple["TableMatrix", Array]:
        """A column for each of the table's, without gaps. Also the training rows' matrix."""
        sample = _whole(data)
        return cls._of(sample, views.one_for_each_column(sample.variables, sample.encodings), keeps_places=True)

    @classmethod
    def for_any_model(cls, data: Dataset) -> tuple["TableMatrix", Array]:
        """Complete numbers as they are, and any other table standardised and one-hot."""
        sample, encoder, numbers = _whole(data), data.encoder, data.batch.encoded.numbers
        is_plain = len(encoder.numeric) == len(encoder.schema) and all(column.is_plain for column in encoder.numeric)
        if not is_plain or np.isnan(numbers).any():
            return cls._of(sample, views.one_hot(sample.variables, sample.encodings), keeps_places=False)
        matrix = cls._of(sample, views.means_for_gaps(sample.variables), keeps_places=True)[0]
        matrix.is_exact = True
        return matrix, numbers

    @classmethod
    def for_a_library(cls, data: Dataset, is_catboost: bool) -> tuple["TableMatrix", Any]:
        """A column for each of the table's, with its gaps, and with levels as codes."""
        sample = _whole(data)
        matrix = cls._of(sample, views.one_for_each_column(sample.variables, None), keeps_places=True)[0]
        matrix.categorical = [column.position for column in data.encoder.categorical if not column.is_flag]
        matrix.is_for_catboost = is_catboost
        return matrix, matrix.of(sample.rows)

    @classmethod
    def _of(cls, sample: Sample, view: views.View, keeps_places: bool) -> tuple["TableMatrix", Array]:
        features, values = sample.inputs(view)
        table, variables = sample.source.data.table, sample.variables
        positions = [variables.sources[feature.variable][0] for feature in features]
        sources = list(table.visible) if keeps_places else [table.visible[at] for at in positions]
        places = positions if keeps_places else list(range(len(features)))
        matrix = cls(variables.encoder, FeatureMap(variables.items, features), sources, places, [])
        return matrix, matrix._placed(values)

    def __call__(self, X: Any) -> Any:
        return self.of(self.encoder.encode(later_frame(X), Inline()))

    def of(self, rows: Encoded) -> Any:
        if self.is_exact:
            gaps = np.isnan(rows.numbers)
            return np.where(gaps, self.features(rows), rows.numbers) if gaps.any() else rows.numbers
        matrix = self._placed(self.features(rows))
        if not (self.is_for_catboost and self.categorical):
            return matrix
        import pandas as pd  # CatBoost needs it anyway, and takes categories only as integers or text.

        return (
            pd.DataFrame(matrix)
            .fillna(dict.fromkeys(self.categorical, -1))
            .astype(dict.fromkeys(self.categorical, int))
        )

    def _placed(self, values: Array) -> Array:
        if len(self.places) == len(self.sources):
            return values
        matrix = np.zeros((len(values), len(self.sources)), np.float32)
        matrix[:, self.places] = values
        return matrix


def _whole(data: Dataset) -> Sample:
    return Source(data, np.random.RandomState(0)).whole(0, is_strict=True)
