"""The samplers as scikit-learn estimators. Their logic is in `cirus.samplers`."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, TargetTags

from cirus.samplers import cirus, condensed, edited, hardness, majorcd, nearmiss, neighbourhood, random, smote, tomek


@dataclass
class SamplerTags:
    sample_indices: bool = True


@dataclass
class _InputTags(InputTags):
    dataframe: bool = True


@dataclass
class _Tags(Tags):
    """With the extra fields that imbalanced-learn looks for."""

    sampler_tags: SamplerTags | None = None


class _Estimator(OneToOneFeatureMixin, BaseEstimator):
    metric: Any
    _estimator_type = "sampler"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__bases__[0].__doc__

    def __sklearn_tags__(self) -> Tags:
        inputs = _InputTags(
            sparse=True, categorical=True, string=True, allow_nan=True, pairwise=self.metric == "precomputed"
        )
        return _Tags("sampler", TargetTags(required=True), input_tags=inputs, sampler_tags=SamplerTags())


class CIRUS(cirus.CIRUS, _Estimator):
    pass


class RandomUnderSampler(random.RandomUnderSampler, _Estimator):
    pass


class TomekLinks(tomek.TomekLinks, _Estimator):
    pass


class EditedNearestNeighbours(edited.EditedNearestNeighbours, _Estimator):
    pass


class NeighbourhoodCleaningRule(neighbourhood.NeighbourhoodCleaningRule, _Estimator):
    pass


class CondensedNearestNeighbour(condensed.CondensedNearestNeighbour, _Estimator):
    pass


class OneSidedSelection(condensed.OneSidedSelection, _Estimator):
    pass


class CNNTomekLinks(condensed.CNNTomekLinks, _Estimator):
    pass


class NearMiss(nearmiss.NearMiss, _Estimator):
    pass


class MajorCD(majorcd.MajorCD, _Estimator):
    pass


class SMOTE(smote.SMOTE, _Estimator):
    pass


class HardnessSampler(hardness.HardnessSampler, _Estimator):
    pass
