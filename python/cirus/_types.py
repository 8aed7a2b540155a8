"""Array types, named by what they hold, and two light kinds of class."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass with only `__init__`. Generating the other methods was a tenth of the command's start-up."""
    return dataclass(eq=False, repr=False)(cls)


class Cached:
    """Leaves its cached properties out of a pickle. They can be made again, and some cannot be pickled."""

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
