"""What reading a file gives, and the options that steer it."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import pyarrow as pa

from cirus._types import Array, Ints, record
from cirus.errors import CirusWarning, ColumnError, FileError, Option, quote, suggest
from cirus.options import as_names, one_of, whole_number
from cirus.tables.spelling import MARKERS


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. `read_table` describes each option."""

    target: str | None = None
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    header_line: int | None = None
    skip_footer: int | None = None
    sheet: str | None = None

    is_for_a_model: ClassVar[bool] = False

    def __post_init__(self) -> None:
        # A lone text would otherwise be taken letter by letter, so that missing="-999" made every 9 missing.
        for option in ("numeric", "categorical", "ignore", "missing", "not_missing"):
            object.__setattr__(self, option, [str(text) for text in as_names(getattr(self, option))])
        object.__setattr__(self, "target", None if self.target is None else str(self.target))
        one_of("decimal", self.decimal, (None, ".", ","))
        one_of("date_order", self.date_order, (None, "dmy", "mdy"))
        whole_number("header_line", self.header_line or 0, least=0)
        whole_number("skip_footer", self.skip_footer or 0, least=0)

    def asker(self, option: str) -> str | Option:
        """Who named a column, for the message if it is not found."""
        return "the model" if self.is_for_a_model else Option(option)

    @property
    def markers(self) -> set[str]:
        return {*MARKERS, *self.missing} - set(self.not_missing)


class FittedOptions(ReadOptions):
    """For rows that a model will score. It has no use for the unnamed columns, and matches levels itself, so what a
    cell means does not depend on the others."""

    is_for_a_model = True


@record
class Dialect:
    separator: str = ","
    line_end: str = "\n"
    byte_order_mark: bool = False
    encoding: str | None = None


@record
class Grid:
    """A file's cells as text, with null for an empty one."""

    columns: list[pa.ChunkedArray]
    lines: Ints
    """The line of the file, or the row of the sheet, on which each row starts."""
    header: list[str] = field(default_factory=list)
    """Empty if the file has none."""
    dialect: Dialect | None = None
    declared: list[str | list[str]] = field(default_factory=list)
    """In ARFF, each column's levels, or "numeric", "string", or "date " and its format."""
    objects: Array | None = None
    """In a workbook, the cells with their own types."""
    notes: list[CirusWarning] = field(default_factory=list)

    def note(self, *parts: str | Option) -> None:
        self.notes.append(CirusWarning(*parts))


@record
class Parsed:
    """One column of a grid, typed."""

    values: pa.ChunkedArray
    lossless: bool = True
    """False if the values are fit for measuring, but drop something that the text has, such as a unit."""
    spell: Callable[[pa.Array], pa.Array] = field(default=lambda values: values.cast(pa.string()))
    """Writes new values the way that this column's cells are written."""
    decimal_comma: bool = False


@record
class Source:
    """A file that has been read: its typed values, whatever was guessed or left out, and its cells as text."""

    table: pa.Table
    notes: list[CirusWarning] = field(default_factory=list)
    grid: Grid | None = None
    parsed: list[Parsed] = field(default_factory=list)
    target: str | None = None
    is_tsv: bool = False
    """Whether the file's name says that it has tabs, so that a copy named .csv should not."""

    def column(self, name: str, option: str | Option) -> str:
        """The column that a user means by `name`."""
        return self.table.column_names[find_column(self.table.column_names, name, option)]

    def require_unicode(self) -> None:
        """CSV and ARFF can carry bytes of an unknown encoding. Anything else would be corrupt."""
        for name, cells in zip(self.table.column_names, self.grid.columns if self.grid else [], strict=False):
            try:
                "".join(self.grid.header if self.grid else []).encode()
                cells.validate(full=True)
            except (UnicodeError, pa.ArrowInvalid) as error:
                raise not_utf8("the header" if isinstance(error, UnicodeError) else f"column {quote(name)}") from None


def not_utf8(what: str, likely: str = "cp1252") -> FileError:
    return FileError(f"{what} has text that is not UTF-8; name its encoding, as in ", Option("encoding", likely))


def escaped(text: str) -> str:
    """Bytes that were never decoded, as a name for them that is fit to compare and to print."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def clean(text: str) -> str:
    """Text without the differences that nobody sees: outer spaces, kinds of space, how an accent is stored."""
    if not text.isascii():
        text = (
            unicodedata.normalize("NFC", escaped(text))
            .replace("\xa0", " ")
            .replace("\u202f", " ")
            .replace("\ufeff", "")
        )
    return text.strip()


def loosely(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, clean(name).casefold())) or clean(name)


def find_column(names: list[str], name: str, option: str | Option) -> int:
    for key in (str, clean, lambda text: clean(text).casefold(), loosely):
        matches = [at for at, other in enumerate(names) if key(other) == key(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ColumnError(option, f" could mean any of {', '.join(quote(names[at]) for at in matches)}")
    if not name.isascii() and "\\x" in "".join(names):
        raise not_utf8("the header")
    raise ColumnError(option, f" names {quote(clean(name))}, which is not a column of the file; {suggest(name, names)}")
