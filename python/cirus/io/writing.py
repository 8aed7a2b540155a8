"""Writes rows to files, each whole or not at all."""

import lzma
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints, record
from cirus.errors import ColumnError, FileError, quote, suggest
from cirus.io.source import Dialect, Source
from cirus.tables import arrow
from cirus.tables.frames import ArrowFrame, Recipe

FORMATS = {
    **dict.fromkeys(("csv", "txt"), "csv"),
    **dict.fromkeys(("tsv", "tab"), "tsv"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "feather", "ipc"), "arrow"),
    "xlsx": "xlsx",
    "arff": "arff",
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def format_of(path: str | os.PathLike[str], stated: str | None = None) -> str:
    """The format that a path's extension asks for. Standard output gets CSV."""
    file = Path(os.fspath(path).lower())
    extension = (
        stated
        or (Path(file.stem) if file.suffix in _COMPRESSIONS else file).suffix[1:]
        or ("csv" if path == "-" else "")
    )
    if extension not in FORMATS:
        raise FileError(
            f"cannot tell which format to write to {path} ({suggest(extension, FORMATS)}); "
            "end its name with one, or pass format="
        )
    return FORMATS[extension]


def with_columns(table: pa.Table, added: Mapping[str, Array]) -> pa.Table:
    for name, values in added.items():
        if name in table.column_names:
            raise ColumnError(
                f"the table already has a column named {quote(name)}; choose another name for the new one"
            )
        table = table.append_column(name, arrow.from_numpy(values))
    return table


@record
class Excerpt:
    """Some rows of a source, ready to be written in any format."""

    source: Source
    rows: Ints
    recipes: Mapping[int, Recipe] = field(default_factory=dict)
    added: Mapping[str, Array] = field(default_factory=dict)
    """Columns to append, such as weights."""

    def _build(self, table: pa.Table, recipes: Mapping[int, Recipe]) -> pa.Table:
        table = ArrowFrame(table).rebuild(self.rows, recipes) if recipes else arrow.take(table, self.rows)
        return with_columns(table, self.added)

    def cells(self) -> tuple[list[str], list[pa.ChunkedArray]]:
        """The header and cells as text: the file's own, if it had any."""
        grid = self.source.grid
        if grid is None:
            table = self.values()
            return table.column_names, [
                _as_text(*column) for column in zip(table.column_names, table.columns, strict=True)
            ]
        recipes = {
            at: Recipe(rows, extra if extra is None else (self.source.parsed[at].spell or _to_string)(extra))
            for at, (rows, extra) in self.recipes.items()
        }
        columns = self._build(pa.table(grid.columns, self.source.table.column_names), recipes).columns
        added = [column.cast(pa.string()) for column in columns[len(grid.header) :]]
        if any(column.decimal_comma for column in self.source.parsed):
            import pyarrow.compute as pc

            added = [pc.replace_substring(column, ".", ",") for column in added]
        return [*grid.header, *self.added], columns[: len(grid.header)] + added

    def values(self) -> pa.Table:
        """Typed values, except in columns that would lose something by it."""
        table, grid = self._build(self.source.table, self.recipes), self.source.grid
        if grid is None:
            return table
        import pyarrow.compute as pc

        from cirus.io.numbers import is_lossy

        for at, (cells, parsed) in enumerate(zip(self.cells()[1], self.source.parsed, strict=False)):
            values = table.column(at)
            if pa.types.is_dictionary(values.type):
                values = values.cast(pa.string())
                if grid.exact is not None:
                    values = pc.if_else(values.is_valid(), pc.utf8_trim_whitespace(cells), values)
            elif not pa.types.is_temporal(values.type) and (not parsed.faithful or is_lossy(cells, values)):
                values = pc.if_else(values.is_valid(), pc.ascii_trim_whitespace(cells), pa.nulls(1, pa.string())[0])
            table = table.set_column(at, table.column_names[at], values)
        return table

    def require_unicode(self) -> None:
        """CSV and ARFF can carry bytes of an unknown encoding. The other formats would be corrupt."""
        grid = self.source.grid
        if grid is None:
            return
        for name, raw, cells in zip(self.source.table.column_names, grid.header, grid.columns, strict=True):
            try:
                raw.encode()
                cells.validate(full=True)
            except (UnicodeError, pa.ArrowInvalid):
                raise FileError(
                    f"column {quote(name)} has text that is not UTF-8; "
                    'pass its encoding, such as encoding="cp1252", or write CSV'
                ) from None


def positions_excerpt(rows: Ints) -> Excerpt:
    return Excerpt(Source(pa.table([arrow.from_numpy(rows)], ["position"])), np.arange(len(rows)))


def _to_string(values: pa.Array) -> pa.Array:
    return values.cast(pa.string())


def _as_text(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(values.type):
        return pa.chunked_array(
            [arrow.from_strings(["" if wait is None else str(wait) for wait in values.to_pylist()])]
        )
    try:
        return pa.chunked_array([chunk.cast(pa.string()) for chunk in values.chunks], pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise FileError(
            f"column {quote(name)} is of type {values.type}, which only Parquet and Arrow can hold"
        ) from None


def _write_delimited(file: BinaryIO, excerpt: Excerpt, separator: str | None) -> None:
    from cirus.io import delimited

    grid = excerpt.source.grid
    dialect = (grid and grid.dialect) or Dialect()
    delimited.write(file, *excerpt.cells(), replace(dialect, separator=separator or dialect.separator))


def _write_parquet(file: BinaryIO, excerpt: Excerpt) -> None:
    from pyarrow import parquet

    excerpt.require_unicode()
    parquet.write_table(excerpt.values(), file)


def _write_arrow(file: BinaryIO, excerpt: Excerpt) -> None:
    excerpt.require_unicode()
    table = excerpt.values().unify_dictionaries()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def _write_xlsx(file: BinaryIO, excerpt: Excerpt) -> None:
    from cirus.io import excel

    excerpt.require_unicode()
    table, grid = excerpt.values(), excerpt.source.grid
    columns = []
    for at, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
            values = _as_text(name, values)
        elif pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp("us", values.type.tz), safe=False)
        cells = values.to_pylist()
        if grid is not None and grid.objects is not None and at < len(grid.objects):
            own, rows = grid.objects[at], excerpt.recipes.get(at, Recipe(excerpt.rows)).rows
            cells = [own[row] if row < len(own) else cell for row, cell in zip(rows.tolist(), cells, strict=True)]
        columns.append(cells)
    excel.write(file, [*grid.header, *excerpt.added] if grid else table.column_names, columns)


def _write_arff(file: BinaryIO, excerpt: Excerpt) -> None:
    from cirus.io import arff

    grid = excerpt.source.grid
    if grid is not None and grid.declared:
        arff.write(file, *excerpt.cells(), [*grid.declared.values(), *["numeric"] * len(excerpt.added)])
        return
    excerpt.require_unicode()
    table, columns, kinds = excerpt.values(), [], list[str | None]()
    for name, values in zip(table.column_names, table.columns, strict=True):
        kind = values.type
        numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.unit == "s" and kind.tz is None):
            kinds.append("date 'yyyy-MM-dd'" if pa.types.is_date(kind) else "date 'yyyy-MM-dd HH:mm:ss'")
        else:
            # Weka classifies only a nominal column.
            kinds.append("numeric" if numeric and name != excerpt.source.target else None)
        columns.append(_as_text(name, values))
    arff.write(file, table.column_names, columns, kinds)


_WRITERS: dict[str, Callable[[BinaryIO, Excerpt], None]] = {
    "csv": lambda file, excerpt: _write_delimited(file, excerpt, "," if excerpt.source.is_tsv else None),
    "tsv": lambda file, excerpt: _write_delimited(file, excerpt, "\t"),
    "parquet": _write_parquet,
    "arrow": _write_arrow,
    "xlsx": _write_xlsx,
    "arff": _write_arff,
}


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well."""
    final = Path(path).resolve()
    draft = final.with_name(f".{final.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        if path == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as device:
                yield device
        else:
            with draft.open("xb") as file:
                if final.exists():
                    shutil.copymode(final, draft)
                yield file
            draft.replace(final)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def write_all(outputs: Mapping[Any, tuple[Excerpt, str]]) -> None:
    """Write each path's excerpt in its format. No file is put in place until all have been written."""
    with ExitStack() as drafts:
        # Standard output cannot be taken back, so it comes last.
        for path, (excerpt, form) in sorted(outputs.items(), key=lambda item: item[0] == "-"):
            file = drafts.enter_context(replacing(path))
            codec = _COMPRESSIONS.get(Path(path).suffix.lower())
            if codec is None:
                _WRITERS[form](file, excerpt)
            else:
                plain: Any = pa.BufferOutputStream()
                _WRITERS[form](plain, excerpt)
                file.write(lzma.compress(plain.getvalue()) if codec == "xz" else _compress(plain.getvalue(), codec))
            file.flush()


def _compress(data: pa.Buffer, codec: str) -> pa.Buffer:
    packed = pa.BufferOutputStream()
    with pa.CompressedOutputStream(packed, codec) as stream:
        stream.write(data)
    return packed.getvalue()


def write_table(table: Any, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a pandas, Polars or Arrow table as CSV, TSV, Parquet, Arrow, xlsx or ARFF, by the path's extension."""
    table = pa.table(table)
    write_all({path: (Excerpt(Source(table), np.arange(table.num_rows)), format_of(path, format))})
