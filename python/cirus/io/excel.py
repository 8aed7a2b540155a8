"""xlsx workbooks, in and out."""

import datetime as dt
import io
import math
import re
import zipfile
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, BinaryIO

import numpy as np
import python_calamine as calamine

from cirus.errors import FileError, TooLargeError, quote, suggest
from cirus.io import limits
from cirus.io.layout import HEADER_WITHIN, filled, find_header, skipped_note, to_columns, trim
from cirus.io.source import Grid, ReadOptions, loosely
from cirus.runtime import require_memory

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 2**20, 2**14, 2**15 - 1
_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss", dt.timedelta: "[h]:mm:ss"}


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could exhaust the memory."""
    require_memory(8 * sum(part.file_size for part in archive.infolist()), "this workbook", "save it as CSV")
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and part.endswith(".xml"):
            cells = re.findall(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>', archive.read(part))
            letters = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters), default=b"")
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            if cells and columns * int(cells[-1][1]) > limits.MAX_SHEET_CELLS:
                raise TooLargeError(
                    f"a sheet reaches to cell {letters.decode()}{cells[-1][1].decode()}, which is past the limit of "
                    f"{limits.MAX_SHEET_CELLS:,} cells; delete any stray cells, or save it as CSV"
                )


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _exact(cell: Any) -> str:
    """An exponent marks a stored number's point as a decimal point, whatever the column's text cells use."""
    text = _text(cell.total_seconds() if isinstance(cell, dt.timedelta) else cell)
    return text + "e0" if not isinstance(cell, str) and re.fullmatch(r"-?\d+\.\d+", text) else text


def _choose_sheet(book: Any, options: ReadOptions) -> tuple[str, list[str]]:
    if options.sheet is not None:
        if options.sheet not in book.sheet_names:
            raise FileError(f"there is no sheet {quote(options.sheet)}; {suggest(options.sheet, book.sheet_names)}")
        return options.sheet, []
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if len(names) == 1:
        return names[0], []

    def fitness(name: str) -> tuple[bool, int]:
        """A sheet with the target beats one without; then, among real tables, the first wins."""
        rows = [
            list(map(_text, row))
            for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEADER_WITHIN)
        ]
        wide = [row for row in rows if filled(row) > 1]
        named = bool(options.target) and any(loosely(options.target or "") in map(loosely, row) for row in wide)
        return named, sum(map(filled, wide)).bit_length()

    name = max(names, key=fitness)
    return name, [f"read the sheet {quote(name)}, one of {len(names)}; choose another with sheet="]


def read(data: bytes, options: ReadOptions) -> Grid:
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = calamine.load_workbook(io.BytesIO(data))
        name, notes = _choose_sheet(book, options)
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise FileError(f"the workbook cannot be read: {error}") from None
    head = [list(map(_text, row)) for row in rows[: (options.header_line or 0) + HEADER_WITHIN]]
    at = find_header(head, options)
    body, width = rows[at + 1 :], len(head[at])
    columns, exact = (to_columns([list(map(spell, row)) for row in body], width) for spell in (_text, _exact))
    objects = [list(column) for column in zip(*body, strict=True)]
    lines = np.arange(len(body)) + at + 2
    return trim(Grid(head[at], columns, lines, notes + skipped_note(head, at), objects=objects, exact=exact), options)


def write(file: BinaryIO, header: list[str], columns: Sequence[Sequence[Any]]) -> None:
    import xlsxwriter

    if len(columns[0]) >= SHEET_ROWS or len(columns) > SHEET_COLUMNS:
        raise TooLargeError(
            f"a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, not {len(columns[0]):,} of "
            f"{len(columns):,}; write CSV or Parquet"
        )
    # Built in memory, so that a full disk fails in our own write and no temporary file is left.
    built = io.BytesIO()
    book = xlsxwriter.Workbook(built, {"in_memory": True})
    sheet, formats = (
        book.add_worksheet(),
        {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()},
    )
    for at, (name, cells) in enumerate(zip(header, columns, strict=True)):
        for row, cell in enumerate([name, *cells]):
            if cell is None or cell == "" or cell != cell:
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(row, at, cell)
            elif isinstance(cell, int | float | Decimal) and _fits_a_double(cell):
                sheet.write_number(row, at, float(cell))
            elif type(cell) in formats and getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1901) > 1900:
                sheet.write_datetime(row, at, cell, formats[type(cell)])
                if row == 1:
                    sheet.set_column(at, at, len(_FORMATS[type(cell)]) + 1)
            elif len(text := str(cell)) > CELL_CHARACTERS:
                raise TooLargeError(
                    f"column {quote(name)} has a text longer than a sheet's {CELL_CHARACTERS:,} characters"
                )
            elif text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup, unless it is given in pieces.
                sheet.write_rich_string(row, at, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, at, text)  # Never `write`, which turns "=..." into a formula.
    book.close()
    file.write(built.getbuffer())


def _fits_a_double(number: float | Decimal) -> bool:
    """Whether a spreadsheet, which keeps 15 digits, would show a number unchanged."""
    return math.isfinite(number) and (isinstance(number, float) or Decimal(f"{float(number):.15g}") == number)
