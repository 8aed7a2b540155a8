"""What reading a file gives, and the options that steer it."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pyarrow as pa

from cirus._types import Ints, record
from cirus.errors import ColumnError, quote, suggest
from cirus.options import as_names

MISSING_MARKERS = (
    *("?", "NA", "n/a", "N/A", "NaN", "nan", "null", "NULL", "<null>", "<NA>"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Each option settles something that the file may leave open."""

    target: str | None = None
    """The class column. Naming it helps to find the header, and lets it mix numbers with words."""
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    """Columns to take as written, even if they look like numbers or dates."""
    ignore: Sequence[str] = ()
    encoding: str | None = None
    """Without one, text is read as UTF-8 and other bytes pass through unchanged."""
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: Sequence[str] = ()
    """More cell texts that mean a missing value."""
    not_missing: Sequence[str] = ()
    """Usual missing markers, such as NA, that are real values here."""
    header_line: int | None = None
    """The line with the column names, counting from 1."""
    skip_footer: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        # A lone text would otherwise be taken letter by letter, so that missing="-999" made every 9 missing.
        for option in ("numeric", "categorical", "ignore", "missing", "not_missing"):
            object.__setattr__(self, option, [str(text) for text in as_names(getattr(self, option))])

    @property
    def markers(self) -> list[str]:
        return ["", *(marker for marker in (*MISSING_MARKERS, *self.missing) if marker not in self.not_missing)]


@record
class Dialect:
    separator: str = ","
    line_end: str = "\n"
    byte_order_mark: bool = False
    encoding: str | None = None


@record
class Grid:
    """A file's cells as text, with null for an empty one."""

    header: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints
    """Each row's line in the file, as a spreadsheet would number it."""
    notes: list[str] = field(default_factory=list)
    dialect: Dialect | None = None
    declared: dict[int, str | list[str]] = field(default_factory=dict)
    """In ARFF, each column's type or its list of levels."""
    objects: list[list[Any]] | None = None
    """In a workbook, each column's cells with their own types."""
    exact: list[pa.ChunkedArray] | None = None
    """Text to parse in place of `columns`, where the file knows more than their spelling shows."""


@record
class Parsed:
    """One column of a grid, typed."""

    values: pa.ChunkedArray
    faithful: bool = True
    """False if the values drop something that the text has, such as the zeros of 007."""
    spell: Callable[[pa.Array], pa.Array] | None = None
    """Writes new values the way that this column's cells are written."""
    decimal_comma: bool = False


@record
class Source:
    """A file that has been read."""

    table: pa.Table
    """Its values, typed."""
    notes: list[str] = field(default_factory=list)
    """Whatever had to be guessed or left out."""
    grid: Grid | None = None
    parsed: list[Parsed] = field(default_factory=list)
    target: str | None = None
    is_tsv: bool = False
    """Whether the file's name says that it has tabs, so that a copy named .csv should not."""

    def column(self, name: str, option: str) -> str:
        """The column that a user means by `name`."""
        return self.table.column_names[find_column(self.table.column_names, name, option)]


def clean(text: str) -> str:
    """Text without the differences that nobody sees: outer spaces, kinds of space, how an accent is stored."""
    if not text.isascii():
        text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ").replace("\ufeff", "")
    return text.strip()


def loosely(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, clean(name).casefold())) or clean(name)


def find_column(names: list[str], name: str, option: str) -> int:
    for key in (str, clean, lambda text: clean(text).casefold(), loosely):
        matches = [at for at, other in enumerate(names) if key(other) == key(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ColumnError(f"{option} could mean any of {', '.join(quote(names[at]) for at in matches)}")
    raise ColumnError(
        f"{option} names the column {quote(clean(name))}, which is not in the file; {suggest(name, names)}"
    )
