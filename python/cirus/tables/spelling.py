"""Which fitted level a later value means, however a file or a library has spelled it."""

import datetime as dt
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from cirus._types import Cached, Ints
from cirus.errors import ColumnError, quote
from cirus.tables.levels import Levels, level_key

MISSING = -1
UNMATCHED = -2
"""The code of a level that is present, but equal to no other row's."""

_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MARKERS = frozenset(
    ("", "?", "NA", "n/a", "N/A", "NaN", "nan", "null", "NULL", "<null>", "<NA>", "\\N", *_SHEET_ERRORS)
)
"""Texts that mean no value."""
NO_NUMBER = frozenset(("na", "Na", "n.a.", "N.A.", "NAN", "NaT", "Null", ".", "-", "--"))
"""These mean no value only among numbers or dates."""

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def folded(text: str) -> str:
    """Without its case, width, spacing and final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def merging_key(text: str, beside_yes: bool) -> str:
    """What the spellings of one level share. Case tells short codes apart, as in m and M. Beside yes, no is a word."""
    key = folded(text)
    return key if len(key) > 2 or (beside_yes and key == "no") else text


def means_no_number(value: Any) -> bool:
    return isinstance(value, str) and (value.strip() in MARKERS or value.strip() in NO_NUMBER)


def marked_numbers(markers: Iterable[str]) -> list[float]:
    """The whole numbers among texts that are stated to mean no value. They do so in any spelling, such as -999.0."""
    return [float(text) for text in markers if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text)]


def as_number(value: Any) -> float:
    """The number that a value spells, where true is 1. Anything else is a ValueError or a TypeError."""
    if isinstance(value, str) and folded(value) in ("false", "true"):
        return float(folded(value) == "true")
    return np.nan if means_no_number(value) else float(value)


def _meanings(value: Any, beside_yes: bool) -> list[Hashable]:
    """Two values spell each other if they share a meaning."""
    if isinstance(value, bool | np.bool_):
        return [str(value).lower(), Decimal(int(value))]
    if isinstance(value, Integral):
        return [Decimal(int(value))]
    if isinstance(value, Real | Decimal):
        return [value if isinstance(value, Decimal) else Decimal(repr(float(value)))]
    if isinstance(value, dt.date):
        return [value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())]
    text = unicodedata.normalize("NFC", str(value)).strip()
    if _NUMBER.fullmatch(text):
        return [Decimal(text)]
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            return [level_key(dt.datetime.fromisoformat(text))]
    return [merging_key(text, beside_yes)]


class KnownLevels(Cached):
    """A fitted column's levels. A level's code is its place among them."""

    def __init__(self, values: Sequence[Hashable]) -> None:
        self.values = list(values)
        self.markers: Sequence[str] = ()
        """Further texts that meant no value in training."""

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def exact(self) -> dict[Hashable, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _has_yes(self) -> bool:
        return any(isinstance(value, str) and folded(value) == "yes" for value in self.values)

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[int]]:
        codes: dict[Hashable, list[int]] = {}
        for code, value in enumerate(self.values):
            for meaning in _meanings(value, self._has_yes):
                codes.setdefault(meaning, []).append(code)
        return codes

    @cached_property
    def _short_codes(self) -> dict[str, list[int]]:
        """Case may tell fitted codes apart, as in m and M. If only one of them was fitted, the other spells it."""
        codes: dict[str, list[int]] = {}
        for code, value in enumerate(self.values):
            if isinstance(value, str) and 0 < len(folded(value)) <= 2:
                codes.setdefault(folded(value), []).append(code)
        return codes

    def spelled_by(self, value: Hashable) -> list[int]:
        """The codes that a value may have, if it equals no level."""
        if str(value).strip() in self.markers or value in marked_numbers(self.markers):
            return [MISSING]
        if isinstance(value, str) and value.strip() in MARKERS:
            return [self.exact.get(value.strip(), MISSING)]
        meanings = _meanings(value, self._has_yes)
        codes = sorted({code for meaning in meanings for code in self._by_meaning.get(meaning, ())})
        if not codes and isinstance(value, str):
            codes = self._short_codes.get(folded(value), [])
        return list(codes) or [UNMATCHED]

    def recode(self, found: Levels, column: Hashable) -> Ints:
        """The code of each of a later column's levels: the one that it equals, or else the one that it spells."""
        values = found.comparable()
        codes = np.array([self.exact.get(value, UNMATCHED) for value in values], np.int32)
        for at in np.flatnonzero(codes == UNMATCHED).tolist():
            codes[at], *others = self.spelled_by(values[at])
            if others and len(rows := np.flatnonzero(found.codes() == at)):
                row, first, second = int(rows[0]), self.values[codes[at]], self.values[others[0]]
                raise ColumnError(
                    f"column {quote(column)} has {quote(values[at])} in row {row}, which could be the fitted level "
                    f"{quote(first)} or {quote(second)}; read the column as text, and spell it as in training",
                    row=row,
                    column=column,
                )
        return codes
