"""Types a grid's text. Where a column could be read in two ways, the other columns decide, or it is an error."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Mask
from cirus.errors import CirusWarning, ColumnError, FileError, Option, quote
from cirus.io import dates, numbers
from cirus.io.source import Grid, Parsed, ReadOptions, Source, clean, find_column
from cirus.runtime import available_cores
from cirus.tables import arrow
from cirus.tables.schema import names_an_identifier
from cirus.tables.spelling import NO_NUMBER, folded, marked_numbers, merging_key

Spelling: TypeAlias = numbers.Spelling | dates.Spelling
Role: TypeAlias = Literal["feature", "target", "identifier", "numeric", "categorical", "ignore"]


def without(values: pa.Array, markers: Iterable[str]) -> pa.Array:
    """Text with null in place of some of its values."""
    marked = pc.is_in(values, arrow.from_strings(list(markers), empty_is_null=False))
    return pc.if_else(marked, pa.nulls(1, values.type)[0], values) if pc.any(marked).as_py() else values


class TextColumn:
    """One column on its way to being typed. All but plain numbers are typed by their distinct texts."""

    def __init__(self, name: str, cells: pa.ChunkedArray, role: Role, grid: Grid, options: ReadOptions) -> None:
        self.name, self.cells, self.role, self.grid, self.options = name, cells, role, grid, options
        self.parsed: Parsed | None = None
        self.choices: dict[str, Spelling] = {}  # The readings that fit every cell, by the convention that they assume.
        self.proves: str | None = None
        self.notes: list[CirusWarning] = []

    def _note(self, text: str, *parts: str | Option) -> None:
        self.notes.append(CirusWarning(f"column {quote(self.name)} {text}", *parts, column=self.name))

    def read(self) -> "TextColumn":
        if self.role != "categorical" and self._read_plain_numbers():
            return self
        coded = self.cells.dictionary_encode("encode").combine_chunks()
        self.codes, self.texts = arrow.to_numpy(coded.indices), pc.ascii_trim_whitespace(coded.dictionary)
        if not arrow.is_ascii(self.texts):
            self.texts = arrow.from_strings([clean(text) for text in arrow.to_strings(self.texts)])
        texts = without(self.texts, self.options.markers | (set(NO_NUMBER) - set(self.options.not_missing)))
        present, spellings = ~arrow.missing(texts), list[Spelling]()
        has_digits = any(re.search(r"\d", text[:12]) for text in arrow.to_strings(texts[:500]))
        if self.role != "categorical" and present.any() and (self.role == "numeric" or has_digits):
            spellings += numbers.Spelling.candidates(texts, self.options.decimal or ".,")
            if not any(spelling.fits[present].all() for spelling in spellings):
                spellings += dates.Spelling.candidates(texts, self.options.date_order)
        self.choices = {spelling.convention: spelling for spelling in spellings if spelling.fits[present].all()}
        if len(self.choices) == 1:
            (self.proves,) = self.choices
        if not self.choices and spellings and self.role in ("feature", "numeric"):
            self._check_strays(spellings, present)
        if not self.choices or (self.role == "ignore" and len(self.choices) > 1):
            self.parsed = self._levels()
        return self

    def _read_plain_numbers(self) -> bool:
        """The quick way, for numbers as programs write them, with a decimal point and perhaps some NA."""
        options, cells = self.options, self.cells
        with suppress(pa.ArrowInvalid):
            if len(cells) > 1000:  # Text shows itself in its first rows.
                numbers.plain_numbers(without(pc.ascii_trim_whitespace(cells[:200]), options.markers))
            if options.missing or arrow.holds_any(cells, b"nN? "):
                cells = without(pc.ascii_trim_whitespace(cells), options.markers)
            values = numbers.plain_numbers(cells)
            if values.null_count == len(values) or options.decimal == ",":
                return False
            if pa.types.is_floating(values.type) and options.decimal is None and numbers.could_be_grouped(cells):
                return False
            if (exact := numbers.without_loss(cells, values)) is not None:
                self.parsed = Parsed(exact, spell=partial(numbers.spelled_like, cells))
                self.proves = "." if arrow.holds_any(cells[:1000], b".") else None
        return self.parsed is not None

    def _spread(self, values: pa.Array) -> pa.ChunkedArray:
        return pa.chunked_array([values.take(arrow.from_numpy(self.codes))])

    def _first(self, chosen: Mask) -> tuple[int, str]:
        """The first cell that has one of the chosen texts: the text's code, and the text with its line."""
        row = np.argmax(chosen[self.codes])
        return self.codes[row], f"line {self.grid.lines[row]} has {quote(self.texts[self.codes[row]].as_py()[:40])}"

    def _check_strays(self, spellings: list[Spelling], present: Mask) -> None:
        """A column of numbers or dates with a few other texts is a mistake more often than it is a category."""
        counts = np.bincount(self.codes, minlength=len(present)) * present
        best = max(spellings, key=lambda spelling: counts[spelling.fits].sum())
        strays, kind = present & ~best.fits, "numbers" if isinstance(best, numbers.Spelling) else "dates"
        wrong, total, (code, found) = counts[strays].sum(), counts.sum(), self._first(strays)
        few = wrong <= max(1, total // 100) or (strays.sum() <= 3 and (best.fits.sum() > 50 or wrong <= total // 20))
        if self.role == "numeric" or (few and 2 * wrong < total):
            missing = Option("missing", [self.texts[code].as_py()[:40]])
            found = f"column {quote(self.name)} holds {kind}, but {found}; mend it, or pass "
            raise FileError(found, missing, " if it means no value, or ", Option("categorical", [self.name]))
        if 2 * wrong < total:
            self._note(f"holds {kind}, but {found}, and {wrong - 1:,} more cells are not, so it is taken as categories")

    def _levels(self) -> Parsed:
        if self.grid.objects is not None:
            self.texts = pc.replace_substring_regex(self.texts, r"^(-?\d+\.\d+)e0$", r"\1")  # See `excel.read`.
        is_as_written = self.options.is_for_a_model and self.role == "categorical"
        texts = without(self.texts, ["", *self.options.missing] if is_as_written else self.options.markers)
        if (
            not self.options.is_for_a_model
            and "NA" not in self.options.missing
            and pc.all(pc.match_substring_regex(texts, "^[A-Z]{2}$")).as_py()
        ):
            # North America or Namibia, among codes like it.
            before, texts = texts, without(self.texts, self.options.markers - {"NA"})
            if texts.null_count < before.null_count:
                self._note('has "NA" among other codes; if it means no value, pass ', Option("missing", ["NA"]))
        merged = self._merged(texts) if self.role in ("feature", "target") and len(texts) <= 10_000 else texts
        levels = merged.dictionary_encode()
        is_same = len(levels.dictionary) == len(merged)
        codes = arrow.from_numpy(self.codes) if is_same else self._spread(levels.indices).chunk(0)
        values = pa.DictionaryArray.from_arrays(codes, levels.dictionary, safe=False)
        return Parsed(pa.chunked_array([values]), lossless=merged is texts)

    def _merged(self, texts: pa.Array) -> pa.Array:
        """Texts that differ only in case, width, spacing or a final full stop, all in their commonest spelling."""
        levels, usual = arrow.to_strings(texts), dict[str, str]()
        beside_yes = "yes" in map(folded, levels)
        keys = [merging_key(level, beside_yes) for level in levels]
        if len(set(keys)) == len(set(levels)):
            return texts
        for code in np.argsort(-np.bincount(self.codes, minlength=len(levels)), kind="stable"):
            usual.setdefault(keys[code], levels[code])
        changed = {text: usual[key] for text, key in zip(levels, keys, strict=True) if usual[key] != text}
        pairs = [f"{quote(text)} as {quote(level)}" for text, level in changed.items()]
        found = ", ".join(pairs[:5]) + (", ..." if len(pairs) > 5 else "")
        self._note(f"counts {found}; to keep them apart, pass ", Option("categorical", [self.name]))
        return arrow.from_strings([usual[key] for key in keys])

    def settle(self, proven: set[str | None]) -> Parsed:
        """The typed column, given the conventions that any column proves."""
        if self.parsed is not None:
            return self.parsed
        spelling, *others = self.choices.values()
        ambiguous = bool(others) and not spelling.values.equals(others[0].values)
        if ambiguous:
            spelling = self.choices[self._choose(proven.intersection(self.choices), spelling, others[0])]
        if gaps := sorted(
            set(arrow.to_strings(self.texts.filter(arrow.from_numpy(~spelling.fits)))) - self.options.markers
        ):
            self._note(f"has {', '.join(map(quote, gaps))}, which is taken for no value")
        if isinstance(spelling, dates.Spelling):
            if spelling.convention:
                self._note(f"is read as dates with the {'day' if spelling.convention == 'dmy' else 'month'} first")
            return Parsed(self._spread(spelling.values), spell=spelling.spell)
        exact, unit = numbers.without_loss(spelling.plain, spelling.values), (spelling.prefix + spelling.suffix).strip()
        if exact is None and self.role != "numeric":
            if self.role == "feature":
                self._note("has codes that numbers would change; to measure it, pass ", Option("numeric", [self.name]))
            return self._levels()
        if unit:
            self._note(f"is read as numbers in {quote(unit)}")
        if ambiguous or spelling.convention == ",":
            self._note(f"is read as numbers with a decimal {'comma' if spelling.convention == ',' else 'point'}")
        values = self._spread(spelling.values if exact is None else exact)
        return Parsed(values, exact is not None and not unit, spelling.spell, spelling.convention == ",")

    def _choose(self, proven: set[str | None], one: Spelling, other: Spelling) -> str:
        if len(proven) == 1:
            return str(proven.pop())
        if isinstance(one, dates.Spelling) and "%d." in one.format:
            return "dmy"  # Nobody puts the month first and writes points.
        if isinstance(one, numbers.Spelling) and not proven:
            # Those who write decimal commas separate with semicolons.
            separator = self.grid.dialect.separator if self.grid.dialect else None
            if separator == "," or (separator != ";" and not arrow.holds_any(one.bare, b",")):
                return "."
        first, second = one.values.to_pylist(), other.values.to_pylist()
        code, found = self._first(np.array(first, object) != np.array(second, object))
        option = "decimal" if isinstance(one, numbers.Spelling) else "date_order"
        found = f"column {quote(self.name)} is ambiguous: {found}, which could be {first[code]} or {second[code]}"
        raise FileError(f"{found}; pass ", Option(option, one.convention), " or ", Option(option, other.convention))


def _without_marked_numbers(parsed: Parsed, options: ReadOptions) -> Parsed:
    codes = marked_numbers(options.missing)
    if not codes or not (pa.types.is_integer(parsed.values.type) or pa.types.is_floating(parsed.values.type)):
        return parsed
    is_marked = pc.is_in(parsed.values.cast(pa.float64(), safe=False), arrow.from_numpy(np.array(codes, float)))
    return replace(parsed, values=pc.if_else(is_marked, pa.nulls(1, parsed.values.type)[0], parsed.values))


def column_names(grid: Grid) -> list[str]:
    names = [clean(name) for name in grid.header] or [str(at + 1) for at in range(len(grid.columns))]
    if names.count("") > 1:
        names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if "\0" in name:
            raise FileError(f"the name of column {at + 1} has a NUL character, so the file may be damaged")
        if seen.setdefault(name, at) != at:
            raise ColumnError(f"columns {seen[name] + 1} and {at + 1} are both named {quote(name)}; rename one")
    return names


def stated_roles(names: list[str], options: ReadOptions) -> dict[int, Role]:
    roles: dict[int, Role] = dict.fromkeys(range(len(names)) if options.is_for_a_model else (), "ignore")
    if options.target is not None:
        roles[find_column(names, options.target, options.asker("target"))] = "target"
    for role in ("numeric", "categorical", "ignore"):
        roles |= {find_column(names, name, options.asker(role)): role for name in getattr(options, role)}
    return roles


def parse(grid: Grid, options: ReadOptions, exact: list[pa.ChunkedArray] | None = None) -> Source:
    """Type a grid. `exact` is text to parse in place of its own, where the file knows more than that shows."""
    names = column_names(grid)
    roles = stated_roles(names, options)
    columns = [
        TextColumn(name, cells, roles.get(at, "identifier" if names_an_identifier(name) else "feature"), grid, options)
        for at, (name, cells) in enumerate(zip(names, exact or grid.columns, strict=True))
    ]
    with ThreadPoolExecutor(available_cores()) as pool:
        proven = {column.proves for column in (pool.map if len(grid.lines) > 10_000 else map)(TextColumn.read, columns)}
    parsed = [_without_marked_numbers(column.settle(proven), options) for column in columns]
    notes = grid.notes + [note for column in columns for note in column.notes]
    return Source(pa.table([column.values for column in parsed], names), notes, grid, parsed)
