"""The samplers, a file each, and the names by which `resample` and the command know them."""

from importlib import import_module
from typing import TYPE_CHECKING

from cirus.errors import ParameterError, suggest

if TYPE_CHECKING:
    from cirus.samplers.base import Sampler

# Each method's module and class. They are imported on use, so that listing them costs nothing.
METHODS = {
    "cirus": ("cirus", "CIRUS"),
    "random": ("random", "RandomUnderSampler"),
    "hardness": ("hardness", "HardnessSampler"),
    "tomek": ("tomek", "TomekLinks"),
    "enn": ("edited", "EditedNearestNeighbours"),
    "ncl": ("neighbourhood", "NeighbourhoodCleaningRule"),
    "cnn": ("condensed", "CondensedNearestNeighbour"),
    "oss": ("condensed", "OneSidedSelection"),
    "cnntl": ("condensed", "CNNTomekLinks"),
    "nearmiss": ("nearmiss", "NearMiss"),
    "majorcd": ("majorcd", "MajorCD"),
    "smote": ("smote", "SMOTE"),
}
# Other abbreviations that the literature uses.
_ALIASES = {"rus": "random", "tl": "tomek", "ncr": "ncl", "cnntomek": "cnntl"}


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower())).replace("neighbor", "neighbour")


def method_name(method: str) -> str:
    """The short name of a method, given that or its class's name, in any case and with any separators."""
    for short, (_, name) in METHODS.items():
        if _ALIASES.get(_plain(method), _plain(method)) in (short, _plain(name)):
            return short
    raise ParameterError(f"unknown method {method!r}; {suggest(method, METHODS)}")


def sampler_class(method: str) -> "type[Sampler]":
    module, name = METHODS[method_name(method)]
    return getattr(import_module(f"cirus.samplers.{module}"), name)
