"""The largest file that is read. Anything past these is refused before it is parsed."""

from cirus.errors import TooLargeError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 16_384
MAX_CELL_BYTES = 2**20
MAX_SHEET_CELLS = 50_000_000
"""In a workbook, counting the empty cells up to the last used row and column."""


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLargeError(f"the file has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows > MAX_ROWS:
        raise TooLargeError(f"the file has {rows:,} rows; the limit is {MAX_ROWS:,}, so use Parquet and --scheduler")


def cell_too_large(line: int) -> TooLargeError:
    return TooLargeError(
        f"line {line} has a cell of more than {MAX_CELL_BYTES:,} bytes, the limit; is a quote left open?"
    )
