"""Array types, named by what they hold, and a light kind of dataclass."""

from dataclasses import dataclass, field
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
