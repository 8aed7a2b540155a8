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
}


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower())).replace("neighbor", "neighbour")


def sampler_class(method: str) -> "type[Sampler]":
    """The sampler with this short name or class name, in any case and with any separators."""
    for short, (module, name) in METHODS.items():
        if _plain(method) in (_plain(short), _plain(name)):
            return getattr(import_module(f"cirus.samplers.{module}"), name)
    raise ParameterError(f"unknown method {method!r}; {suggest(method, METHODS)}")
