"""CSV and its relatives, in and out. Cells are never decoded, so they keep their bytes."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cirus.errors import FileError, TooLargeError
from cirus.io import limits
from cirus.io.layout import HEADER_WITHIN, filled, find_header, skipped_note, to_columns, trim
from cirus.io.source import Dialect, Grid, ReadOptions
from cirus.tables import arrow

# Where several fit equally, the earlier wins: a file with semicolons has commas in its numbers.
SEPARATORS = ("\t", ";", "|", ",")
_BLOCK_BYTES = 2**22
_ROWS_IN_A_WRITE = 2**15


def _records(data: bytes, separator: str, **options: Any) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline="")
    reader = csv.reader(text, delimiter=separator, **options)
    line, before = 1, csv.field_size_limit(limits.MAX_CELL_BYTES)
    try:
        for record in reader:
            yield record
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.cell_too_large(line) from None
        raise FileError(f"line {line} has a quote that is not closed properly ({error})") from None
    finally:
        csv.field_size_limit(before)


def _head(data: bytes, separator: str, count: int = HEADER_WITHIN, **options: Any) -> list[list[str]]:
    """The first rows, or fewer if they are long."""
    rows, size = [], 0
    for row in islice(_records(data, separator, **options), count):
        limits.check_shape(0, len(row))
        rows.append(row)
        size += len(row)
        if size > 100_000 and count == HEADER_WITHIN:
            break
    return rows


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _separator(data: bytes) -> str:
    fits, refusal = {}, None
    for separator in SEPARATORS:
        try:
            width, rows = _usual_width(_head(data, separator, skipinitialspace=True))
        except TooLargeError as error:
            refusal = error
            continue
        if width > 1:
            fits[separator] = (rows, width if separator != "," else width / 2)
    if refusal and not fits:
        raise refusal
    return max(fits, key=fits.__getitem__, default=",")


def read(data: bytes, options: ReadOptions, had_mark: bool) -> Grid:
    if len(data) > limits.MAX_ROWS:
        limits.check_shape(max(data.count(b"\n"), data.count(b"\r")) - HEADER_WITHIN, 0)
    stated = re.match(rb'"?sep=(.)"?\s', data, re.IGNORECASE)
    separator = options.separator or (stated[1].decode("latin-1") if stated else _separator(data))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise FileError(f"separator must be one ASCII character, not {separator!r}")
    # pyarrow takes a quote for a quote only at the very start of a cell.
    spaced = separator == " " or re.search(re.escape(separator.encode()) + b' +"', data[:_BLOCK_BYTES]) is not None
    head = _head(data, separator, (options.header_line or 0) + HEADER_WITHIN, skipinitialspace=spaced)
    at = find_header(head, options)
    width = _usual_width(head[at + 1 :] or head)[0]
    header = _fit_header(head[at], head[at + 1 :], width)
    columns = None if spaced else _read_quickly(data, separator, at + 1, len(header))
    if columns is None:
        columns = _read_carefully(data, separator, at + 1, len(header), options.skip_footer, spaced)
    line_end = re.search(rb"\r\n|\r|\n", data)
    dialect = Dialect(separator, line_end[0].decode() if line_end else "\n", had_mark, options.encoding)
    notes = [] if stated and at == 1 else skipped_note(head, at)
    if separator != "," and not options.separator and not stated:
        notes.append(f"took {separator!r} as the separator; set another with separator=")
    return trim(Grid(header, columns, np.arange(at + 2, at + 2 + len(columns[0])), notes, dialect), options)


def _fit_header(header: list[str], rows: list[list[str]], width: int) -> list[str]:
    """The header, at the width of the rows where only empty cells or R's row names make the difference."""
    if len(header) > width:
        return header if filled(header[width:]) else header[:width]
    if not any(filled(row[len(header) :]) for row in rows):
        return header + [""] * (width - len(header))
    firsts = [row[0] for row in rows if filled(row)]
    numbered = firsts == [str(number) for number in range(1, len(firsts) + 1)]
    return ["", *header] if width == len(header) + 1 and numbered else header


def _read_quickly(data: bytes, separator: str, skip: int, width: int) -> list[pa.ChunkedArray] | None:
    """The cells of a regular file; None if it needs a closer look."""
    names, quoted = [str(at) for at in range(width)], b'"' in data
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows_after_names=skip, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    for column in table.columns:
        # pyarrow lets an open quote swallow the lines after it without a word.
        if quoted and arrow.holds_any(column, b"\r\n"):
            return None
        large = (chunk for chunk in column.chunks if chunk.buffers()[2].size > limits.MAX_CELL_BYTES)
        if any((pc.max(pc.binary_length(chunk)).as_py() or 0) > limits.MAX_CELL_BYTES for chunk in large):
            return None
    return table.columns


def _read_carefully(
    data: bytes, separator: str, skip: int, width: int, footer: int, spaced: bool
) -> list[pa.ChunkedArray]:
    if not spaced:
        # Only checks the quotes. Strictness would also refuse a harmless space after a closing one.
        for _ in _records(
            re.sub(rb'" +(?=[\r\n%b])' % re.escape(separator.encode()), b'"', data), separator, strict=True
        ):
            pass
    records = islice(_records(data, separator, skipinitialspace=spaced), skip, None)
    chunks, ragged, last, line = [], [], list[int](), skip
    while rows := list(islice(records, _ROWS_IN_A_WRITE)):
        for row in rows:
            line += 1
            if len(row) < width and not "".join(row).strip("` \t\x1a\0"):
                row.clear()
            elif len(row) < width or (len(row) > width and filled(row[width:])):
                ragged.append((line, len(row)))
            if footer and filled(row):
                last = [*last, line][-footer:]
        chunks.append(to_columns(rows, width))
    for line, cells in ragged:
        if line not in last:
            raise FileError(
                f"line {line} has {cells} cell{'s' * (cells != 1)}, but the header has {width}; mend the line, "
                "or check separator=, header_line= and skip_footer="
            )
    return [pa.chunked_array([chunk[at].chunk(0) for chunk in chunks], pa.string()) for at in range(width)]


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    special = f'{separator}"\r\n'
    if not arrow.holds_any(cells, special.encode()):
        return cells
    # As bytes, so that text in another encoding passes through.
    cells, (mark, nothing) = cells.view(pa.binary()), arrow.from_strings(['"', " "]).view(pa.binary())
    nothing = pc.binary_slice(nothing, 0, 0)
    wrapped = pc.binary_join_element_wise(mark, pc.replace_substring(cells, '"', '""'), mark, nothing)
    return pc.if_else(pc.match_substring_regex(cells, f"[{re.escape(special)}]"), wrapped, cells).view(pa.string())


def write(file: BinaryIO, header: list[str], columns: list[pa.ChunkedArray], dialect: Dialect) -> None:
    """Write text cells, quoted only where they must be. pyarrow's own writer quotes all text."""
    encoder = codecs.getincrementalencoder(dialect.encoding)("surrogateescape") if dialect.encoding else None
    separator, line_end = arrow.from_strings([dialect.separator, dialect.line_end])
    names = [arrow.from_strings([name]) for name in header]
    batches = pa.table(columns, [str(at) for at in range(len(columns))]).to_batches(_ROWS_IN_A_WRITE)
    start = codecs.BOM_UTF8 if dialect.byte_order_mark else b""
    for cells in [names, *(batch.columns for batch in batches if len(batch))]:
        lines = pc.binary_join_element_wise(
            *(_quoted(column, dialect.separator) for column in cells), separator, null_handling="replace"
        )
        lines = pc.binary_join_element_wise(lines, pa.nulls(1, pa.string())[0], line_end, null_handling="replace")
        text, start = start + arrow.text_bytes(lines), b""
        file.write(encoder.encode(text.decode(errors="surrogateescape")) if encoder else text)
