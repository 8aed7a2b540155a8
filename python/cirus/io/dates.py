"""Dates and timestamps in their common spellings."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Mask, record
from cirus.tables import arrow

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?"
_TIMES = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
# Each shape's formats, by the order of day and month that they assume.
_SHAPES = {
    r"\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?": {"": "%Y{a}%m{a}%d"},
    r"\d\d?(?P<a>[-/.])\d\d?(?P=a)(?P<y>\d{4}|\d\d)": {"dmy": "%d{a}%m{a}{y}", "mdy": "%m{a}%d{a}{y}"},
    r"\d\d?(?P<a>\.? |-)[A-Za-z]{3,9}(?P<b>,? |-)(?P<y>\d{4}|\d\d)": {"": "%d{a}%b{b}{y}"},
    r"[A-Za-z]{3,9}(?P<a>[ -])\d\d?(?P<b>,? |-)(?P<y>\d{4})": {"": "%b{a}%d{b}{y}"},
}
_TIME = r"( \d\d?:\d\d(:\d\d)?( [AaPp][Mm])?)?"


@record
class Spelling:
    """One way to read a column's distinct texts as dates."""

    order: str
    """"dmy" or "mdy" where the format needs one."""
    format: str
    parsed: pa.Array
    fits: Mask

    @classmethod
    def candidates(cls, texts: pa.Array, order: str | None) -> "list[Spelling]":
        sample = [text for text in arrow.to_strings(texts[:500]) if text]
        if any(re.fullmatch(_ISO, text) for text in sample) and (parsed := _iso(texts)) is not None:
            return [cls("", "", parsed, ~arrow.missing(parsed))]
        shapes = Counter(formats for text in sample if (formats := _formats(text)))
        spellings = []
        for own_order, form in shapes.most_common(1)[0][0] if shapes else ():
            if order is None or own_order in ("", order):
                parsed = _strptime(texts, form)
                spellings.append(cls(own_order, form, parsed, ~arrow.missing(parsed)))
        return spellings

    def values(self) -> pa.Array:
        return self.parsed

    def spell(self, values: pa.Array) -> pa.Array:
        if not self.format:
            return values.cast(pa.string())
        form = self.format + ("" if pa.types.is_date(values.type) else _TIMES[1])
        return arrow.from_strings([value.strftime(form) for value in values.to_pylist()])


def _formats(text: str) -> tuple[tuple[str, str], ...]:
    for shape, formats in _SHAPES.items():
        if match := re.fullmatch(shape + _TIME, text):
            parts = match.groupdict() | {"y": "%y" if len(match.groupdict().get("y", "")) == 2 else "%Y"}
            return tuple((order, form.format(**parts)) for order, form in formats.items())
    return ()


def _iso(texts: pa.Array) -> pa.Array | None:
    units = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("s", "us", "ns")]
    for kind in (pa.date32(), *units):
        try:
            texts[:200].cast(kind)
            return texts.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _strptime(texts: pa.Array, form: str) -> pa.Array:
    timed = arrow.holds_any(texts, b":")
    parsed = pc.coalesce(
        *(pc.strptime(texts, form + time, "s", error_is_null=True) for time in _TIMES[: 5 if timed else 1])
    )
    # strptime rolls 31 February over into March, and takes 24 for the year 24.
    day = pc.struct_field(pc.extract_regex(texts, _day_pattern(form)), "day").cast(pa.int64())
    real = arrow.true(pc.equal(pc.day(parsed), day))
    parsed = arrow.from_numpy(arrow.to_numpy(parsed), ~real).view(parsed.type)
    return parsed if timed else parsed.cast(pa.date32())


def _day_pattern(form: str) -> str:
    fields = {"%d": r"(?P<day>\d\d?)", "%m": r"\d\d?", "%Y": r"\d{4}", "%y": r"\d\d", "%b": "[A-Za-z]+"}
    return "^" + re.sub(r"%\w", lambda match: fields[match[0]], form.replace(".", r"\.")) + r"\b"
