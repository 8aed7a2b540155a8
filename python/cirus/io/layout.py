"""Where the table is among a file's rows: under any title, above any totals, without empty rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Ints, Mask
from cirus.errors import FileError, quote
from cirus.io.source import Grid, ReadOptions, clean, loosely
from cirus.tables import arrow

HEADER_WITHIN = 100
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal)\b.{0,12}", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Which of a file's first rows has the column names."""
    if options.header_line is not None:
        if not 1 <= options.header_line <= len(rows):
            raise FileError(f"header_line={options.header_line} is not among the file's first {len(rows)} lines")
        return options.header_line - 1
    counts = [filled(row) for row in rows[:HEADER_WITHIN]]
    if not any(counts):
        raise FileError("the file is empty")
    typical = sorted(filter(None, counts))[sum(map(bool, counts)) * 3 // 4]
    full = [at for at, count in enumerate(counts) if 2 * count > typical]
    named = [at for at in full if options.target and loosely(options.target) in map(loosely, rows[at])]
    at = (named or full)[0]
    # Group names and export details leave gaps that the real names, just below them, do not.
    for below in full[full.index(at) + 1 :]:
        names = [cell.strip() for cell in rows[below] if cell.strip()]
        gaps = counts[at] + 2 <= counts[below] or len(rows[at]) + 2 <= len(rows[below])
        if (
            not gaps
            or any(map(_NUMBER.fullmatch, names))
            or len(set(names)) < len(names)
            or (named and below not in named)
        ):
            break
        at = below
    return at


def skipped_note(rows: Sequence[Sequence[str]], header: int) -> list[str]:
    if not any(map(filled, rows[:header])):
        return []
    return [f"took line {header + 1} as the header and left out what is above it; set another with header_line="]


def to_columns(rows: Sequence[Sequence[str]], width: int) -> list[pa.ChunkedArray]:
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    columns += [("",) * len(rows)] * (width - len(columns))
    return [pa.chunked_array([arrow.from_strings(column)]) for column in columns]


def _blank(cells: pa.ChunkedArray) -> Mask:
    return arrow.missing(cells) | arrow.to_numpy(pc.ascii_is_space(cells))


def trim(grid: Grid, options: ReadOptions) -> Grid:
    """Drop empty rows, a footer, and columns with neither a name nor a value."""
    empty = _blank(grid.columns[0])
    for cells in grid.columns[1:]:
        if empty.any():
            empty[empty] = _blank(arrow.take(cells, np.flatnonzero(empty)))
    rows, notes = np.flatnonzero(~empty), list(grid.notes)
    rows = rows[: max(len(rows) - options.skip_footer, 0)]
    used = [at for at, cells in enumerate(grid.columns) if clean(grid.header[at]) or not _blank(cells).all()]
    if len(rows) > 2 and (word := _totals_word([grid.columns[at] for at in used], int(rows[-1]))):
        notes.append(f"left out line {grid.lines[rows[-1]]}, which looks like a row of totals ({quote(word)})")
        rows = rows[:-1]
    if not len(rows):
        raise FileError("the file has a header but no rows")
    return _subset(replace(grid, notes=notes), rows, used)


def _totals_word(columns: list[pa.ChunkedArray], row: int) -> str | None:
    cells = [clean(arrow.to_strings(column[row : row + 1])[0]) for column in columns]
    words = [at for at, cell in enumerate(cells) if cell and not _NUMBER.fullmatch(cell.replace(" ", ""))]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]]) or (all(cells) and words[0] > 0):
        return None
    word = cells[words[0]]
    return None if arrow.to_numpy(pc.match_substring(columns[words[0]].drop_null(), word)).sum() > 1 else word


def _subset(grid: Grid, rows: Ints, used: list[int]) -> Grid:
    whole = rows[-1] == len(rows) - 1

    def cut(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        return [columns[at][: len(rows)] if whole else arrow.take(columns[at], rows) for at in used]

    return replace(
        grid,
        header=[grid.header[at] for at in used],
        columns=cut(grid.columns),
        lines=grid.lines[: len(rows)] if whole else grid.lines[rows],
        objects=grid.objects and [[grid.objects[at][row] for row in rows.tolist()] for at in used],
        exact=grid.exact and cut(grid.exact),
    )
