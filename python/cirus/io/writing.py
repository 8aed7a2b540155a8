"""Writes rows to files, each whole or not at all."""

import gzip
import io
import lzma
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import field, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Array, Ints, record
from cirus.errors import ColumnError, FileError, Option, quote, suggest
from cirus.io import limits
from cirus.io.source import Dialect, Source
from cirus.tables import arrow
from cirus.tables.frames import ArrowFrame, Recipe, is_a

_ALIASES = {"tab": "tsv", "data": "txt", "asc": "txt", "pq": "parquet", "feather": "arrow", "ipc": "arrow"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def format_of(path: str | os.PathLike[str], stated: str | None = None) -> str:
    """The format that a path's extension asks for. Standard output gets CSV."""
    file = Path("out.csv" if path == "-" else os.fspath(path).lower())
    extension = stated or (Path(file.stem) if file.suffix in _COMPRESSIONS else file).suffix[1:]
    if extension not in _WRITERS | _ALIASES:
        found = f"cannot tell which format to write to {path} ({suggest(extension, _WRITERS)})"
        raise FileError(f"{found}; end its name with one, or pass ", Option("format"))
    return _ALIASES.get(extension, extension)


def with_columns(table: pa.Table, added: Mapping[str, Array | pa.Array]) -> pa.Table:
    for name, values in added.items():
        if name in table.column_names:
            raise ColumnError(f"the table already has a column named {quote(name)}; give the new one another name")
        table = table.append_column(name, _as_arrow(values))
    return table


def _as_arrow(values: Array | pa.Array) -> pa.Array:
    return values if isinstance(values, pa.Array) else arrow.from_numpy(values)


@record
class Excerpt:
    """Some rows of a source, ready to be written in any format."""

    source: Source
    rows: Ints
    recipes: Mapping[int, Recipe] = field(default_factory=dict)
    added: Mapping[str, Array | pa.Array] = field(default_factory=dict)
    """Columns to append, such as weights."""

    def _build(self, table: pa.Table, recipes: Mapping[int, Recipe]) -> pa.Table:
        table = ArrowFrame(table).rebuild(self.rows, recipes) if recipes else arrow.take(table, self.rows)
        return with_columns(table, self.added)

    def header(self) -> list[str]:
        """The names as the file wrote them, and none if it had none."""
        names = self.source.grid.header if self.source.grid else self.source.table.column_names
        return [*names, *self.added] if names else []

    def cells(self) -> list[pa.ChunkedArray]:
        """The cells as text: the file's own, if it had any."""
        grid, parsed = self.source.grid, self.source.parsed
        if grid is None:
            return list(map(_as_text, self.header(), self.values().columns))
        recipes = {at: Recipe(rows, extra and parsed[at].spell(extra)) for at, (rows, extra) in self.recipes.items()}
        columns = self._build(pa.table(grid.columns, self.source.table.column_names), recipes).columns
        mark = "," if any(column.decimal_comma for column in parsed) else "."
        added = [
            pc.replace_substring(_as_text("", column), ".", mark if pa.types.is_floating(column.type) else ".")
            for column in columns[len(parsed) :]
        ]
        return columns[: len(parsed)] + added

    def values(self) -> pa.Table:
        """The values that the reader typed, but the cells' own text in a column whose type would lose something."""
        self.source.require_unicode()
        table, parsed = self._build(self.source.table, self.recipes), self.source.parsed
        cells = [] if all(column.lossless for column in parsed) else self.cells()
        for at, (name, values, column) in enumerate(zip(table.column_names, table.columns, parsed, strict=False)):
            if not column.lossless:
                values = pc.if_else(values.is_valid(), pc.utf8_trim_whitespace(cells[at]), pa.nulls(1, pa.string())[0])
            table = table.set_column(at, name, _plain(values))
        return table


def positions_excerpt(rows: Ints) -> Excerpt:
    return Excerpt(Source(pa.table([arrow.from_numpy(rows)], ["position"])), np.arange(len(rows)))


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column with its repeated values written out, in a type that pyarrow can work on."""
    values = arrow.unwrapped(values)
    values = values.cast(arrow.without_views(values.type))
    if not pa.types.is_dictionary(values.type):
        return values
    limits.check_size(0, 0, sum(map(limits.decoded_size, values.chunks)))
    return values.cast(values.type.value_type)


def _as_text(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    values = _plain(values)
    if pa.types.is_duration(values.type):
        waits = ["" if wait is None else str(wait) for wait in values.to_pylist()]
        return pa.chunked_array([arrow.from_strings(waits)])
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.chunked_array([chunk.cast(pa.string()) for chunk in values.chunks], pa.string())
    raise FileError(f"column {quote(name)} is of type {values.type}, which only Parquet and Arrow can hold")


def _delimited(excerpts: Iterator[Excerpt], form: str) -> Iterable[bytes]:
    from cirus.io import delimited

    for number, excerpt in enumerate(excerpts):
        dialect = (excerpt.source.grid and excerpt.source.grid.dialect) or Dialect()
        if form == "tsv" or (form == "csv" and (excerpt.source.is_tsv or dialect.separator == " ")):
            dialect = replace(dialect, separator="\t" if form == "tsv" else ",")
        yield from delimited.write([] if number else excerpt.header(), excerpt.cells(), dialect)


def _without_views(table: pa.Table) -> pa.Table:
    return table.cast(pa.schema(arrow.without_views(pa.struct(table.schema)), table.schema.metadata))


def _parquet(excerpts: Iterator[Excerpt], form: str) -> Iterable[bytes]:
    from pyarrow import parquet

    tables, built = (_without_views(excerpt.values()) for excerpt in excerpts), io.BytesIO()
    first = next(tables)
    with parquet.ParquetWriter(built, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield built.getvalue()
            # Arrow counts the bytes that it has written, and never looks back at them.
            built.seek(0)
            built.truncate()
    yield built.getvalue()


def _arrow(excerpts: Iterator[Excerpt], form: str) -> Iterable[bytes]:
    (excerpt,) = excerpts
    table, built = excerpt.values(), pa.BufferOutputStream()
    if any(map(pa.types.is_dictionary, table.schema.types)):
        table = _without_views(table)
    with pa.ipc.new_file(built, table.schema) as writer:
        writer.write_table(table.unify_dictionaries())
    return [built.getvalue()]


def _in_unit(values: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """A column's plain values, with timestamps in that unit if it holds them exactly."""
    values = _plain(values)
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.timestamp(unit, values.type.tz)) if pa.types.is_timestamp(values.type) else values
    return values


def _xlsx(excerpts: Iterator[Excerpt], form: str) -> Iterable[bytes]:
    from cirus.io import excel

    (excerpt,) = excerpts
    table, grid, columns = excerpt.values(), excerpt.source.grid, []
    for at, name in enumerate(table.column_names):
        values = _in_unit(table.column(at), "us")
        has_own_type = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
        if not has_own_type or getattr(values.type, "unit", "") == "ns":
            values = _as_text(name, values)
        cells = values.to_pylist()
        if grid is not None and grid.objects is not None and at < len(grid.columns):
            own, rows = grid.objects[:, at], excerpt.recipes.get(at, Recipe(excerpt.rows)).rows
            cells = [own[row] if row < len(own) else cell for row, cell in zip(rows.tolist(), cells, strict=True)]
        columns.append(cells)
    return [excel.write(excerpt.header(), columns)]


def _arff(excerpts: Iterator[Excerpt], form: str) -> Iterable[bytes]:
    from cirus.io import arff

    (excerpt,) = excerpts
    grid, target = excerpt.source.grid, excerpt.source.target
    if grid is not None and grid.declared:
        added = [arff.declaration(_as_arrow(values), False) for values in excerpt.added.values()]
        return arff.write(excerpt.header(), excerpt.cells(), grid.declared + added)
    table = excerpt.values()
    names, columns = table.column_names, [_in_unit(values, "s") for values in table.columns]
    kinds = [arff.declaration(values, name == target) for name, values in zip(names, columns, strict=True)]
    return arff.write(names, list(map(_as_text, names, columns)), kinds)


_WRITERS = {"csv": _delimited, "tsv": _delimited, "txt": _delimited, "parquet": _parquet, "arrow": _arrow}
_WRITERS |= {"xlsx": _xlsx, "arff": _arff}
STREAMED = ("csv", "tsv", "txt", "parquet")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well."""
    final = Path(os.path.realpath(path))
    draft = final.parent / f".cirus-{os.urandom(4).hex()}.part"
    try:
        if path == "-":
            yield sys.stdout.buffer
        elif final.is_symlink() or (Path(path).exists() and not Path(path).is_file()):  # A loop of links, or a device.
            with Path(path).open("wb") as device:
                yield device
        else:
            if final.exists() and not (os.access(final, os.W_OK) and final.stat().st_mode & 0o222):
                raise PermissionError("it is read-only")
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
        with suppress(OSError):
            draft.unlink()


def write_all(outputs: Mapping[Any, tuple[Excerpt | Iterator[Excerpt], str]]) -> None:
    """Write each path's excerpt in its format. No file is put in place until all have been written.

    The `STREAMED` formats take any number of excerpts, one after another.
    """
    with ExitStack() as drafts:
        # Standard output cannot be taken back, so it comes last.
        for path, (excerpt, form) in sorted(outputs.items(), key=lambda item: item[0] == "-"):
            file, codec = drafts.enter_context(replacing(path)), _COMPRESSIONS.get(Path(path).suffix.lower())
            try:
                pieces = _WRITERS[form](iter([excerpt]) if isinstance(excerpt, Excerpt) else excerpt, form)
                file.writelines(pieces if codec is None else _compressed(pieces, codec))
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid, OverflowError) as error:
                raise FileError(f"{path} cannot hold this table: {error}") from None
            file.flush()


def _compressed(pieces: Iterable[bytes], codec: str) -> Iterator[bytes]:
    packed = pa.BufferOutputStream()
    # Arrow has no xz, and its gzip takes the slowest level.
    own: dict[str, Any] = {"xz": lzma.LZMAFile, "gzip": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0)}
    with own[codec](packed, "wb") if codec in own else pa.CompressedOutputStream(packed, codec) as stream:
        for piece in pieces:
            for start in range(0, len(piece), 2**16):  # A signal is handled only between two calls.
                stream.write(piece[start : start + 2**16])
    yield packed.getvalue()


def write_table(table: Any, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a table whole, or not at all.

    Parameters
    ----------
    table : pandas, Polars or Arrow table
        A pandas index is written only if it has a name.
    path : str or path
        Its extension gives the format, and may end in .gz, .bz2, .xz, .zst or .lz4.
    format : {"csv", "tsv", "parquet", "arrow", "xlsx", "arff"}, optional
        For a path that does not say.

    Examples
    --------
    >>> import cirus, pyarrow, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirus.io.write_table(pyarrow.table({"age": [31, None]}), f"{folder}/ages.arff.gz")
    ...     cirus.read_table(f"{folder}/ages.arff.gz").num_rows
    2
    """
    try:
        if is_a(table, "pandas", "DataFrame"):
            named = [name for name in table.index.names if name is not None and name not in table.columns]
            table = pa.Table.from_pandas(table.reset_index(named) if named else table, preserve_index=False)
        table = pa.table(table)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise FileError(f"{path} cannot hold this table: {error}") from None
    write_all({path: (Excerpt(Source(table), np.arange(table.num_rows)), format_of(path, format))})
