"""Types a grid's text. Where a column could be read in two ways, the other columns decide, or it is an error."""

import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import field
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirus import _core
from cirus._types import Ints, record
from cirus.errors import ColumnError, FileError, quote
from cirus.io import dates, numbers
from cirus.io.source import Grid, Parsed, ReadOptions, Source, clean, find_column
from cirus.runtime import INLINE, available_cores
from cirus.tables import arrow
from cirus.tables.schema import names_an_identifier

Spelling: TypeAlias = numbers.Spelling | dates.Spelling
Wish: TypeAlias = Literal["infer", "lenient", "carried", "number", "text"]


@record
class Cells:
    """A text column as its distinct cleaned texts, with null for the missing ones."""

    texts: pa.Array
    codes: Ints
    """Each row's text. The last text is always null."""

    @classmethod
    def of(cls, cells: pa.ChunkedArray, markers: list[str]) -> "Cells":
        ((codes, first),) = _core.factorize_text([cells.chunks], INLINE)
        codes[codes < 0] = len(first)
        # Levels mostly appear early, and taking from fewer chunks is quicker.
        texts = arrow.take(cells[: int(first.max(initial=0)) + 1], first).combine_chunks()
        if arrow.is_ascii(texts):
            texts = pc.ascii_trim_whitespace(texts)
        else:
            texts = arrow.from_strings([clean(text) for text in arrow.to_strings(texts)])
        return cls(pa.concat_arrays([_without(texts, markers), pa.nulls(1, pa.string())]), codes)

    def spread(self, values: pa.Array) -> pa.ChunkedArray:
        return pa.chunked_array([values.take(arrow.from_numpy(self.codes))])

    def as_categories(self) -> Parsed:
        merged = self.texts.dictionary_encode()
        indices = self.spread(merged.indices).chunk(0)
        return Parsed(pa.chunked_array([pa.DictionaryArray.from_arrays(indices, merged.dictionary, safe=False)]))


def _without(texts: pa.Array, markers: list[str]) -> pa.Array:
    marked = pc.is_in(texts, arrow.from_strings(markers, empty_is_null=False))
    return pc.if_else(marked, pa.nulls(1, pa.string())[0], texts) if pc.any(marked).as_py() else texts


@record
class Reading:
    """One column on its way to being typed."""

    name: str
    parsed: Parsed | None = None
    cells: Cells | None = None
    choices: dict[str, Spelling] = field(default_factory=dict)
    """The readings that fit every cell, by the convention that they assume."""
    shows: str | None = None
    """The convention that this column proves."""
    notes: list[str] = field(default_factory=list)


def _convention(spelling: Spelling) -> str:
    return spelling.decimal if isinstance(spelling, numbers.Spelling) else spelling.order


def _read(name: str, cells: pa.ChunkedArray, wish: Wish, grid: Grid, options: ReadOptions) -> Reading:
    if wish != "text" and options.decimal != "," and (plain := _plain(cells, options)) is not None:
        floats = pa.types.is_floating(plain.type)
        if floats and names_an_identifier(name) and numbers.is_lossy(cells, plain):
            wish = "text"  # Too many digits to stay distinct as floats.
        elif not (floats and options.decimal is None and numbers.could_be_grouped(cells)):
            return Reading(name, Parsed(plain), shows="." if floats and arrow.holds_any(cells[:1000], b".") else None)
    distinct = Cells.of(cells, options.markers)
    reading, present = Reading(name, cells=distinct), ~arrow.missing(distinct.texts)
    spellings: list[Spelling] = []
    if wish != "text" and present.any() and (wish == "number" or _has_digits(distinct.texts)):
        spellings += numbers.Spelling.candidates(distinct.texts, options.decimal or ".,")
        if not any(spelling.fits[present].all() for spelling in spellings):
            spellings += dates.Spelling.candidates(distinct.texts, options.date_order)
    reading.choices = {_convention(s): s for s in spellings if s.fits[present].all()}
    if len(reading.choices) == 1:
        reading.shows = next(iter(reading.choices))
    if not reading.choices or (wish == "carried" and len(reading.choices) > 1):
        if spellings and wish not in ("lenient", "carried"):
            _check_strays(reading, distinct, spellings, wish == "number", grid)
        reading.parsed = distinct.as_categories()
    return reading


def _has_digits(texts: pa.Array) -> bool:
    return any(character.isdigit() for text in arrow.to_strings(texts[:500]) for character in text[:12])


def _plain(cells: pa.ChunkedArray, options: ReadOptions) -> pa.ChunkedArray | None:
    """The quick way, for numbers as programs write them."""

    def tidy(texts: pa.ChunkedArray) -> pa.ChunkedArray:
        return _without(pc.ascii_trim_whitespace(texts), options.markers)

    with suppress(pa.ArrowInvalid):
        if numbers.plain_numbers(tidy(cells[:200])).null_count == min(len(cells), 200):
            return None
        if not options.missing and not options.not_missing and not arrow.holds_any(cells, b"nN"):
            with suppress(pa.ArrowInvalid):
                return numbers.plain_numbers(cells)
        return numbers.plain_numbers(tidy(cells))
    return None


def _check_strays(reading: Reading, cells: Cells, spellings: list[Spelling], must_fit: bool, grid: Grid) -> None:
    """A column of numbers or dates with a few other texts is a mistake more often than it is a category."""
    counts = np.bincount(cells.codes, minlength=len(cells.texts)) * ~arrow.missing(cells.texts)
    best = max(spellings, key=lambda spelling: counts[spelling.fits].sum())
    strays = (counts > 0) & ~best.fits
    wrong, total = int(counts[strays].sum()), int(counts.sum())
    if 2 * wrong >= total and not must_fit:
        return
    row = int(np.argmax(strays[cells.codes]))
    text, kind = (
        cells.texts[int(cells.codes[row])].as_py(),
        "numbers" if isinstance(best, numbers.Spelling) else "dates",
    )
    found = f"column {quote(reading.name)} holds {kind}, but line {grid.lines[row]} has {quote(text[:40])}"
    few = wrong <= max(1, total // 100) or (strays.sum() <= 3 and (best.fits.sum() > 50 or wrong <= total // 20))
    if must_fit or few:
        hint = "if that line gives units, delete it" if row == 0 else "mend it"
        raise FileError(
            f"{found}; {hint}, or pass missing=[{quote(text[:40])}] if it means no value, "
            f"or categorical=[{quote(reading.name)}] to take the column as categories"
        )
    reading.notes.append(f"{found}, and {wrong - 1:,} more cells are not {kind}, so it is taken as categories")


def _settle(reading: Reading, shown: set[str | None], grid: Grid) -> Parsed:
    assert reading.cells is not None
    values = {convention: spelling.values() for convention, spelling in reading.choices.items()}
    first, *others = values
    differ = bool(others) and not values[first].equals(values[others[0]])
    chosen = _choose(reading, shown, grid, values) if differ else first
    spelling = reading.choices[chosen]
    if isinstance(spelling, numbers.Spelling):
        unit = (spelling.prefix + spelling.suffix).strip()
        how = [f"numbers in {quote(unit)}"] if unit else []
        how += ["numbers with a decimal comma"] if chosen == "," else ["numbers with a decimal point"] * differ
    else:
        unit, how = "", [f"dates with the {'day' if chosen == 'dmy' else 'month'} first"] * bool(chosen)
    reading.notes += [f"read column {quote(reading.name)} as {way}" for way in how]
    return Parsed(reading.cells.spread(values[chosen]), not unit, spelling.spell, chosen == ",")


def _choose(reading: Reading, shown: set[str | None], grid: Grid, values: dict[str, pa.Array]) -> str:
    if len(proven := shown.intersection(values)) == 1:
        return str(proven.pop())
    spelling = next(iter(reading.choices.values()))
    if isinstance(spelling, dates.Spelling) and "." in spelling.format:
        return "dmy"  # Nobody puts the month first and writes points.
    if isinstance(spelling, numbers.Spelling) and not proven:
        # Those who write decimal commas separate with semicolons.
        separator = grid.dialect.separator if grid.dialect else None
        if separator == "," or (separator != ";" and not arrow.holds_any(spelling.bare, b",")):
            return "."
    assert reading.cells is not None
    one, other = (column.to_pylist() for column in values.values())
    row = int(np.argmax(np.array([a != b for a, b in zip(one, other, strict=True)])[reading.cells.codes]))
    code = int(reading.cells.codes[row])
    options = 'decimal="." or decimal=","' if "." in values else 'date_order="dmy" or date_order="mdy"'
    raise FileError(
        f"column {quote(reading.name)} is ambiguous: {quote(reading.cells.texts[code].as_py())} on line "
        f"{grid.lines[row]} could be {one[code]} or {other[code]}; pass {options}"
    )


def _near_twins(values: pa.ChunkedArray) -> tuple[str, str] | None:
    """Two levels that differ only in case, width or a final full stop."""
    seen: dict[str, str] = {}
    if pa.types.is_dictionary(values.type) and len(levels := values.chunk(0).dictionary) <= 1000:
        for level in arrow.to_strings(levels):
            twin = seen.setdefault(
                re.sub(r"\s+", " ", unicodedata.normalize("NFKC", level).casefold().rstrip(".")), level
            )
            if twin != level:
                return twin, level
    return None


def _names(header: list[str]) -> list[str]:
    names = [clean(name) for name in header]
    if names.count("") > 1:
        names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if seen.setdefault(name, at) != at:
            raise ColumnError(
                f"columns {seen[name] + 1} and {at + 1} are both named {quote(name)}; give each its own name"
            )
    return names


def _wishes(names: list[str], grid: Grid, options: ReadOptions) -> tuple[list[Wish], int | None]:
    wishes: list[Wish] = ["lenient" if names_an_identifier(name) else "infer" for name in names]
    target = None if options.target is None else find_column(names, options.target, "target")
    if target is not None:
        wishes[target] = "lenient"
    for at, kind in grid.declared.items():
        wishes[at] = "number" if kind == "numeric" else "infer" if str(kind).lower().startswith("date") else "text"
    stated: dict[str, Wish] = {"numeric": "number", "categorical": "text", "ignore": "carried"}
    for option, wish in stated.items():
        for name in getattr(options, option):
            wishes[find_column(names, name, f"{option}=")] = wish
    return wishes, target


def parse(grid: Grid, options: ReadOptions) -> Source:
    names = _names(grid.header)
    wishes, target = _wishes(names, grid, options)
    # In ARFF only "?" is missing, and the reader has already dealt with it.
    own = (
        ReadOptions(decimal=".", missing=options.missing, not_missing=ReadOptions().markers)
        if grid.declared
        else options
    )

    def read(at: int) -> Reading:
        return _read(names[at], (grid.exact or grid.columns)[at], wishes[at], grid, own)

    with ThreadPoolExecutor(available_cores()) as pool:
        readings = list((pool.map if len(grid.lines) > 10_000 else map)(read, range(len(names))))
    shown = {reading.shows for reading in readings}
    parsed = [reading.parsed or _settle(reading, shown, grid) for reading in readings]
    for at, reading in enumerate(readings):
        if wishes[at] not in ("text", "carried") and (twins := _near_twins(parsed[at].values)):
            found = f"column {quote(names[at])} has both {quote(twins[0])} and {quote(twins[1])}"
            if at == target:
                raise FileError(
                    f"{found}; spell each class one way, or pass categorical=[{quote(names[at])}] if they are two"
                )
            reading.notes.append(f"{found}, which are taken as different levels")
    notes = grid.notes + [note for reading in readings for note in reading.notes]
    return Source(pa.table([column.values for column in parsed], names), notes, grid, parsed)
