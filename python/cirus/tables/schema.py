"""Each column's role: numeric, categorical, identifier or ignored."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal, Protocol, Self

from cirus._types import Cached
from cirus.errors import ColumnError, ParameterError, quote
from cirus.options import amount, as_names
from cirus.tables.columns import Kind
from cirus.tables.frames import Frame
from cirus.tables.levels import Order

Role = Literal["numeric", "categorical", "identifier", "ignored"]

IDENTIFIER_DISTINCT_SHARE = Fraction(9, 10)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_IDENTIFIER_ENDINGS = _ID_WORDS | {"key", "code", "number", "no"}
_CODE_ENDINGS = _ID_WORDS | {"key", "code", "zip", "zipcode", "postcode", "postalcode"}
_ROW_NUMBER = re.compile(r"row(number|num|no|nr|index|names?)|unnamed")
# Without a change of case or a separator, only a known noun tells "userid" from "paid".
_RUN_TOGETHER = re.compile(
    r"(account|case|client|customer|employee|item|loan|member|order|passenger|patient|person|policy|product|record|row"
    r"|sample|session|transaction|user)(id|key|code|number|no)"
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
                    message = f"column {quote(name)} is given two roles, {roles[at]} and {role}"
                    raise ColumnError(message, column=name)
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
        for name in frame.index_columns():
            if name in frame.names:
                roles.setdefault(frame.position(name, "the index"), "ignored")
        return roles, weights

    def moved(self, frame: Frame, sources: Sequence[int], keeps_names: bool = True) -> Self:
        """The roles that were stated for a table, for other columns: those made of its own at `sources`."""

        def renamed(option: str) -> dict[Hashable, Hashable]:
            stated = {frame.position(name, f"{option}="): name for name in as_names(getattr(self, option))}
            found = [(at, source) for at, source in enumerate(sources) if source in stated] if stated else []
            return {frame.names[source] if keeps_names and frame.named else at: stated[source] for at, source in found}

        roles: dict[str, Any] = {role: list(renamed(role)) for role in ("numeric", "categorical", "ignore")}
        if self.weights:
            roles["weights"] = {new: self.weights[old] for new, old in renamed("weights").items()}
        return replace(self, **roles)


def _words(name: Hashable) -> list[str]:
    """The words of a name, in lower case: `CustomerID` and `customer_id` have the same two."""
    words = [word.lower() for word in _WORD.findall(name)] if isinstance(name, str) else []
    run_together = _RUN_TOGETHER.fullmatch(words[-1]) if words else None
    return [*words[:-1], *run_together.groups()] if run_together else words


@lru_cache(maxsize=4096)
def names_an_identifier(name: Hashable) -> bool:
    """Whether distinct values under this name would be an identifier."""
    words = _words(name)
    if not words:
        return isinstance(name, str) and not name.strip()
    return words[0] in _ID_WORDS or words[-1] in _IDENTIFIER_ENDINGS or bool(_ROW_NUMBER.fullmatch("".join(words)))


@lru_cache(maxsize=4096)
def names_a_code(name: Hashable) -> bool:
    """Whether integers under this name stand for things, and not for quantities."""
    words = _words(name)
    return bool(words) and words[-1] in _CODE_ENDINGS


def name_decides(name: Hashable) -> bool:
    """Whether numbers under this name may have another role than numeric."""
    return names_an_identifier(name) or names_a_code(name)


class Contents(Protocol):
    """What a role depends on. A `Column` tells it, and so does a cluster's summary of one."""

    name: Hashable
    kind: Kind
    is_enum: bool

    @property
    def order(self) -> Order | None: ...

    def holds_text(self) -> bool: ...

    def holds_integers(self) -> bool: ...

    def count_values(self) -> tuple[int, int]: ...


_SETTLED: ContextVar[Mapping[Hashable, Role] | None] = ContextVar("settled roles", default=None)


@contextmanager
def settled_roles(roles: Mapping[Hashable, Role]) -> Iterator[None]:
    """Let the roles of the user's own table hold for every table that is made from it.

    Copying or dropping rows changes what looks like an identifier. A context reaches every later step, also through
    other libraries' pipelines and searches.
    """
    token = _SETTLED.set({**(_SETTLED.get() or {}), **roles})
    try:
        yield
    finally:
        _SETTLED.reset(token)


def _is_distinct(column: Contents) -> bool:
    distinct, present = column.count_values()
    return present > 0 and distinct >= IDENTIFIER_DISTINCT_SHARE * present


def infer_role(column: Contents) -> Role:
    """The role of a column that can be measured."""
    if names_an_identifier(column.name) and (column.holds_text() or column.holds_integers()):
        settled = (_SETTLED.get() or {}).get(column.name)
        if settled == "identifier" or (settled is None and _is_distinct(column)):
            return "identifier"
    if column.kind == "number":
        return "categorical" if names_a_code(column.name) and column.holds_integers() else "numeric"
    if column.kind == "time" or (not column.is_enum and column.order is not None):
        return "numeric"
    return "categorical"


class Schema(Cached, Mapping[Hashable, Role]):
    """A read-only mapping from each column's name to its role.

    A role is "numeric", "categorical", "identifier" or "ignored". Only the first two are measured.

    Parameters
    ----------
    roles : mapping
        The role of each column, in the table's order.

    Examples
    --------
    >>> import cirus
    >>> rows = [{"id": n, "age": 30 + n, "store_id": n % 2, "sold": n < 2} for n in range(6)]
    >>> schema = cirus.resample(rows, "sold", random_state=0).schema
    >>> schema["store_id"], schema.with_role("identifier")
    ('categorical', ['id'])
    """

    def __init__(self, roles: Mapping[Hashable, Role]) -> None:
        self.names, self._roles = list(roles), list(roles.values())

    @cached_property
    def _by_name(self) -> dict[Hashable, Role]:
        return dict(zip(self.names, self._roles, strict=True))

    def __getitem__(self, name: Hashable) -> Role:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self._roles)

    def with_role(self, role: Role) -> list[Hashable]:
        """The names of the columns that have a role."""
        return [name for name, own in self.items() if own == role]

    def __repr__(self) -> str:
        return f"Schema({self._by_name!r})"

    def __str__(self) -> str:
        roles: tuple[Role, ...] = ("numeric", "categorical", "identifier", "ignored")
        groups = {role: [str(name) or '""' for name in self.with_role(role)] for role in roles}
        return "\n".join(f"{role}: {', '.join(names)}" for role, names in groups.items() if names)
