"""Where the table is among a file's rows: under any title and header, above any notes, without empty rows."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Ints, Mask
from cirus.errors import FileError, Option
from cirus.io.source import Grid, ReadOptions, clean, loosely
from cirus.tables import arrow
from cirus.tables.spelling import NO_NUMBER
from cirus.text import numbered

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|mean|average)( ?[:(].*)?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+($€£]*\.?\d[\d.,:/ eETZ+%)-]*")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_Row = Sequence[str]
_Test = Callable[[_Row], bool]


def filled(row: _Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _texts(grid: Grid, rows: Ints) -> list[_Row]:
    """A few neighbouring rows, cleaned."""
    table = pa.table(grid.columns, [""] * len(grid.columns))[rows[0] : rows[-1] + 1]
    columns = arrow.take(table, rows - rows[0]).columns
    return list(zip(*(map(clean, arrow.to_strings(cells)) for cells in columns), strict=True))


def _blank(cells: pa.ChunkedArray) -> Mask:
    has_spaces = arrow.holds_any(cells, b" \t")
    return arrow.missing(cells) | (has_spaces and arrow.to_numpy(pc.ascii_is_space(cells)))


def find_table(grid: Grid, options: ReadOptions, widths: Ints) -> Grid:
    """The table among all the rows of a file, which had `widths` cells before they were evened."""
    empty = _blank(grid.columns[0])
    for cells in grid.columns[1:]:
        if empty.any():
            empty[empty] = _blank(arrow.take(cells, np.flatnonzero(empty)))
    rows = np.flatnonzero(~empty & (grid.lines >= (options.header_line or 0)))
    if not len(rows):
        raise FileError("the file is empty")
    sample = max(10, min(100, 100_000 // len(grid.columns)))
    head = _texts(grid, rows[:sample])
    top, has_header = _find_top(head, options)
    first, line = rows[top], grid.lines[rows[top]]
    _left_out(grid, rows[:top], "above the table; name the header's line with ", Option("header_line"))
    if options.header_line is None and not has_header:
        guess = f"line {line} looks like data, so the columns are named 1, 2 and so on; if it is the header, pass "
        grid.note(guess, Option("header_line", int(line)))
    elif options.header_line is None and _mostly_numbers(head[top]):
        grid.note(f"took line {line} as the header; if it is data, pass ", Option("header_line", 0))
    header = [arrow.to_strings(cells[first : first + 1])[0] for cells in grid.columns] if has_header else []
    rows = rows[top + has_header :]
    is_labelled = partial(_has_common_label, grid, _label_column(header, head[top:], options), options)
    under = _heading_length(head[top + 1 :], is_labelled, options) if has_header else 0
    _left_out(grid, rows[:under], "as more of the header")
    rows = rows[under:]
    _left_out(grid, first + np.flatnonzero(empty[first:] & (widths[first:] > 1)), "without any value")
    if not len(rows):
        raise FileError("the file has a header but no rows")
    footer = options.skip_footer
    if footer is None:
        footer = _footer_length(grid, rows[-sample:], widths[rows[-sample:]] < widths[first], is_labelled, options)
        _left_out(grid, rows[len(rows) - footer :], "below the table; to keep all, pass ", Option("skip_footer", 0))
    if footer >= len(rows):
        raise FileError("the file has no rows above its footer")
    return _cut(grid, header, rows[: len(rows) - footer], widths, int(widths[first]))


def _left_out(grid: Grid, rows: Ints, *why: str | Option) -> None:
    if len(rows):
        grid.note(f"left out {numbered('line', grid.lines[rows])}, ", *why)


def _find_top(head: list[_Row], options: ReadOptions) -> tuple[int, bool]:
    """Which of a file's first rows starts the table, and whether it is a header."""
    if options.header_line is not None:
        return 0, options.header_line > 0
    # A header may leave its first name out, where a title would begin.
    counts = [filled(row[1:]) + 1 for row in head]
    typical = sorted(counts)[len(counts) * 3 // 4]
    full = [at for at, count in enumerate(counts) if 2 * count > typical]
    target = loosely(options.target) if options.target and not options.target.isdecimal() else ""
    named = [at for at in full if target and target in map(loosely, head[at]) and not _is_data(head[at:], options)]
    top = (named or full)[0]
    # Group names and export details leave gaps that the real names, just below them, do not.
    for below in full[full.index(top) + 1 :]:
        names = list(filter(None, head[below]))
        are_names = len(set(names)) == len(names) and not any(map(_NUMBER.fullmatch, names))
        if counts[below] < counts[top] + 2 or not are_names or (named and below not in named):
            break
        top = below
    if not _is_data(head[top:], options):
        return top, True
    return next(at for at in range(top + 1) if _is_data(head[at:], options)), False


def _is_data(rows: list[_Row], options: ReadOptions) -> bool:
    """Whether the first of some rows looks like the others. A column of numbers has two votes, and any other one."""
    numbers = [float(cell) for cell in rows[0] if _PLAIN_NUMBER.fullmatch(cell)]
    counts_up = len(numbers) > 1 and all(after == before + 1 for before, after in pairwise(numbers))
    markers, votes = options.markers | set(NO_NUMBER), 0
    for cell, *below in zip(*rows, strict=True):
        values = [value for value in below if value not in markers]
        if cell in markers or not values or (counts_up and _PLAIN_NUMBER.fullmatch(cell)):
            continue
        among_numbers = _mostly_numbers(values)
        if cell in values:
            votes += 2 if among_numbers else 1
        elif not _NUMBER.fullmatch(cell) and (among_numbers or loosely(cell) == loosely(options.target or "")):
            return False
        elif among_numbers:
            sizes = [abs(float(value)) for value in values if _PLAIN_NUMBER.fullmatch(value)]
            too_large = _PLAIN_NUMBER.fullmatch(cell) and abs(float(cell)) > 10 * max(sizes, default=math.inf) + 1
            votes += -2 if too_large else 2
        elif 2 * len(set(values)) <= len(values):
            votes -= 1
    # One vote may come from a column that is named after its own level, as spam is. A target such as 4 outweighs that.
    return votes > (0 if (options.target or "").isdecimal() else 1)


def _label_column(header: _Row, head: list[_Row], options: ReadOptions) -> int:
    """The target's column, or else the last that is used."""
    names = [loosely(name) for name in header or map(str, range(1, len(head[0]) + 1))]
    if options.target and loosely(options.target) in names:
        return names.index(loosely(options.target))
    return max((at for row in head[:3] for at, cell in enumerate(row) if cell), default=0)


def _has_common_label(grid: Grid, at: int, options: ReadOptions, row: _Row) -> bool:
    """Whether another row has this one's label. Such a row is always data."""
    labels, label = (pc.ascii_lower(cells) for cells in (grid.columns[at], arrow.from_strings([row[at]])))
    return row[at] not in options.markers and arrow.true(pc.equal(pc.ascii_trim_whitespace(labels), label[0])).sum() > 1


def _heading_length(rows: list[_Row], is_labelled: _Test, options: ReadOptions) -> int:
    """How many rows under the header are a rule, or give units, types or questions: words above numbers."""
    if rows and re.fullmatch("[-+:= ]*---[-+:= ]*", "".join(rows[0])[:1000]):
        return 1
    markers = options.markers | set(NO_NUMBER)
    for at in range(min(len(rows), 3)):
        columns = [(cell, below) for cell, *below in zip(*rows[at:], strict=True) if cell not in markers]
        if any(_NUMBER.fullmatch(cell) or cell in below for cell, below in columns) or is_labelled(rows[at]):
            return at
        if at == 0 and not any(_mostly_numbers(below) for _, below in columns):
            break
    return 0


def _mostly_numbers(cells: _Row) -> bool:
    return 2 * sum(1 for cell in cells if _NUMBER.fullmatch(cell)) > filled(cells)


def _footer_length(grid: Grid, tail: Ints, short: Mask, is_labelled: _Test, options: ReadOptions) -> int:
    """How many of the last rows are totals or notes, or follow such a row."""
    rows, steps = _texts(grid, tail), np.diff(grid.lines[tail])
    width, starts = max(map(filled, rows)), []
    for at in range(2, len(rows)):
        cells = list(filter(None, rows[at]))
        words = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
        is_total = len(words) == 1 and _TOTAL.fullmatch(words[0]) and (words[0] == cells[0] or len(cells) < width)
        is_remark = len(cells) == len(words) == 1 and width > 2 and (" " if options.target else ": ") in words[0]
        is_apart = steps[at - 1] > steps.min() and 2 * len(cells) < width
        if is_total or is_remark or is_apart or (short[at] and 2 * len(cells) <= width):
            starts.append(at)
    length = 0
    for at in reversed(range(min(starts, default=len(rows)), len(rows))):
        # Without a target, the last column may hold no labels, so any full row may be data.
        if is_labelled(rows[at]) or (not options.target and at not in starts and filled(rows[at]) == width):
            break
        length = len(rows) - at if at in starts else length
    return length


def _counts_rows(cells: pa.ChunkedArray) -> bool:
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 18 else -1 for cell in arrow.to_strings(cells)]
    return all(before < after for before, after in pairwise([-1, *numbers]))


def _cut(grid: Grid, header: list[str], rows: Ints, widths: Ints, width: int) -> Grid:
    """The grid of the data rows alone, each of which must be as wide as the top row, but for empty cells."""
    in_one_run = rows[-1] - rows[0] == len(rows) - 1
    columns = [cells[rows[0] : rows[-1] + 1] if in_one_run else arrow.take(cells, rows) for cells in grid.columns]
    if header[:1] == ["#"] and (widths[rows] == width - 1).all():
        header, width = [*header[1:], ""], width - 1  # NumPy writes its header as a comment.
    elif header and (widths[rows] == width + 1).all() and _counts_rows(columns[0]) and not _blank(columns[width]).all():
        header, width = ["", *header[:-1]], width + 1  # As R and pandas write them.
        grid.note("each row has one cell more than the header, so the first is taken as its number")
    used = [at for at, cells in enumerate(columns) if (header and clean(header[at])) or not _blank(cells).all()]
    wrong = widths[rows] < min(width, used[-1] + 1)
    for cells in columns[width:]:
        wrong |= ~_blank(cells)
    if wrong.any():
        row = rows[wrong.argmax()]
        found = f"line {grid.lines[row]} has {widths[row]} cell{'' if widths[row] == 1 else 's'}"
        cure = Option("separator"), ", ", Option("header_line"), " and ", Option("skip_footer")
        raise FileError(f"{found}, but the {'header' if header else 'first'} has {width}; mend it, or check ", *cure)
    if not header:
        used = list(range(used[-1] + 1))  # The columns are known by their places.
    elif unused := sorted(set(range(width)).difference(used)):
        grid.note(f"left out {numbered('column', np.add(unused, 1))}, without a name or a value")
    objects = None if grid.objects is None else grid.objects[rows][:, used]
    header = [header[at] for at in used if header]
    return replace(grid, columns=[columns[at] for at in used], lines=grid.lines[rows], header=header, objects=objects)
