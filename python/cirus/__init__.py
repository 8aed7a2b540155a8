"""Rebalance imbalanced tables as they are: numbers and categories mixed, values missing, many classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cirus import errors
from cirus.errors import CirusError, CirusWarning

if TYPE_CHECKING:
    from cirus.classifiers.cnac import CNAC
    from cirus.classifiers.neighbours import KNeighborsClassifier, NearestNeighbors
    from cirus.distances import HEOM, HVDM, Gower
    from cirus.estimators import (
        CIRUS,
        SMOTE,
        CNNTomekLinks,
        CondensedNearestNeighbour,
        EditedNearestNeighbours,
        MajorCD,
        NearMiss,
        NeighbourhoodCleaningRule,
        OneSidedSelection,
        RandomUnderSampler,
        TomekLinks,
    )
    from cirus.graph import compact_sets, max_similarity_graph, pairwise_distances
    from cirus.io import read_table
    from cirus.resampling import Result, resample

__all__ = [
"read_table",
    "CIRUS",
    "CNAC",
    "HEOM",
    "HVDM",
    "SMOTE",
    "CNNTomekLinks",
    "CirusError",
    "CirusWarning",
    "CondensedNearestNeighbour",
    "EditedNearestNeighbours",
    "Gower",
    "KNeighborsClassifier",
    "MajorCD",
    "NearMiss",
    "NearestNeighbors",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "RandomUnderSampler",
    "Result",
    "TomekLinks",
    "compact_sets",
    "errors",
    "max_similarity_graph",
    "pairwise_distances",
    "resample",
]

# Names are imported on first use: scikit-learn alone takes longer to load than most tables take to balance.
_HOMES = {
    "io": ("read_table",),
    "classifiers.cnac": ("CNAC",),
    "classifiers.neighbours": ("KNeighborsClassifier", "NearestNeighbors"),
    "distances": ("HEOM", "HVDM", "Gower"),
    "graph": ("compact_sets", "max_similarity_graph", "pairwise_distances"),
    "resampling": ("Result", "resample"),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("cirus")
    if name not in __all__:
        raise AttributeError(f"module 'cirus' has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names), "estimators")
    globals()[name] = getattr(import_module(f"cirus.{home}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
