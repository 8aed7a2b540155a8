"""Each column's role: numeric, categorical, identifier or ignored."""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cirus.errors import ColumnError, ParameterError, quote
from cirus.options import amount, as_names
from cirus.tables import arrow
from cirus.tables.columns import Column
from cirus.tables.frames import Frame

Role = Literal["numeric", "categorical", "identifier", "ignored"]

IDENTIFIER_DISTINCT_SHARE = 0.9
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
# Without a change of case or a separator, only a known noun tells "userid" from "paid".
_RUN_TOGETHER = re.compile(
    r"(account|case|client|customer|employee|item|loan|member|order|passenger|patient|person|product|record|row"
    r"|sample|session|transaction|user)id|row(number|num|no|nr|index|names?)|unnamed"
)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns whose role or weight the user sets, by name or by position."""

    categorical: Sequence[Hashable] = ()
    numeric: Sequence[Hashable] = ()
    ignore: Sequence[Hashable] = ()
    weights: Mapping[Any, float] | None = None

    def stated(self, frame: Frame) -> tuple[dict[int, Role], dict[int, float]]:
        """The stated roles and weights, by position."""
        roles: dict[int, Role] = {}
        options: dict[str, Role] = {"categorical": "categorical", "numeric": "numeric", "ignore": "ignored"}
        for option, role in options.items():
            for name in as_names(getattr(self, option)):
                at = frame.position(name, f"{option}=")
                if roles.setdefault(at, role) != role:
                    raise ColumnError(f"column {quote(name)} is given two roles, {roles[at]} and {role}")
        if not isinstance(self.weights, Mapping | None):
            raise ParameterError(f"weights must map columns to numbers, such as {{'age': 2}}, not {self.weights!r}")
        weights = {}
        for name, weight in (self.weights or {}).items():
            at = frame.position(name, "weights=")
            weights[at] = amount(f"the weight of column {quote(name)}", weight)
            if not (weights[at] == 0 or 1e-100 <= weights[at] <= 1e100):
                raise ParameterError(f"the weight of column {quote(name)} must be 0, or from 1e-100 to 1e100")
            if weights[at] == 0:
                roles[at] = "ignored"
        for name in frame.index_columns().intersection(frame.names):
            roles.setdefault(frame.position(name, "the index"), "ignored")
        return roles, weights


@lru_cache(maxsize=4096)
def names_an_identifier(name: Hashable) -> bool:
    if not isinstance(name, str):
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return not name.strip()
    return words[0] in _ID_WORDS or words[-1] in _ID_WORDS or bool(_RUN_TOGETHER.fullmatch("".join(words)))


def could_identify(column: Column) -> bool:
    """Whether a column holds text or integers. pandas keeps integers with a gap as floats."""
    if column.values is None:
        return column.kind == "text"
    kind = column.values.type
    if pa.types.is_dictionary(kind):
        return arrow.is_text(kind.value_type) or pa.types.is_integer(kind.value_type)
    if column.kind == "number" and not pa.types.is_integer(kind):
        numbers = arrow.to_numpy(column.as_numbers())[~column.missing()]
        return bool(np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all())
    return column.kind in ("text", "number")


def _is_identifier(column: Column) -> bool:
    if not (names_an_identifier(column.name) and could_identify(column)):
        return False
    if column.kind == "number":
        # Sorting counts distinct numbers several times faster than hashing does.
        values = np.sort(arrow.to_numpy(column.as_numbers())[~column.missing()])
        return mostly_distinct(1 + int(np.count_nonzero(values[1:] != values[:-1])), len(values))
    counts = np.bincount(column.as_levels().codes() + 1)[1:]
    return mostly_distinct(int(np.count_nonzero(counts)), int(counts.sum()))


def mostly_distinct(distinct: int, present: int) -> bool:
    return present > 0 and distinct >= math.ceil(IDENTIFIER_DISTINCT_SHARE * present - 1e-9)


def infer_role(column: Column) -> Role:
    if column.kind == "unusable":
        column.refuse()
    if _is_identifier(column):
        return "identifier"
    return "numeric" if column.kind in ("number", "time") else "categorical"


class Schema(Mapping[Hashable, Role]):
    """Maps each column's name to its role."""

    def __init__(self, roles: Mapping[Hashable, Role]) -> None:
        self._roles = dict(roles)

    def __getitem__(self, name: Hashable) -> Role:
        return self._roles[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._roles)

    def __len__(self) -> int:
        return len(self._roles)

    def with_role(self, role: Role) -> list[Hashable]:
        return [name for name, own in self._roles.items() if own == role]

    def __repr__(self) -> str:
        return f"Schema({self._roles!r})"

    def __str__(self) -> str:
        roles: tuple[Role, ...] = ("numeric", "categorical", "identifier", "ignored")
        groups = {role: [str(name) or '""' for name in self.with_role(role)] for role in roles}
        return "\n".join(f"{role}: {', '.join(names)}" for role, names in groups.items() if names)
