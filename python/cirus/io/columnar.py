"""The formats that have their own types. Parquet and Arrow files are sized before they are unpacked."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from cirus.errors import FileError, quote
from cirus.io import limits
from cirus.io.parsing import without
from cirus.io.source import ReadOptions, Source
from cirus.tables import arrow

# These keep deleted and replaced rows in their Parquet files, and list the live ones in a log.
_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_ROWS_IN_A_PART, _CELLS_IN_A_PART = 2**18, 2**22
_ZSTD, _LZ4 = 0xFD2FB528, 0x184D2204


def read(data: pa.Buffer) -> pa.Table:
    start = data[:4].to_pybytes()
    if start == b"PAR1":
        _check_sizes([data])
        return parquet.ParquetFile(data, coerce_int96_timestamp_unit=_int96_unit([data])).read()
    # Each compressed buffer of an Arrow file is aligned, and has its unpacked size just before its codec's mark.
    words = np.frombuffer(data, "<i8", len(data) // 8)
    marks, headers = words[1:].view("<u4").reshape(-1, 2).T
    sizes = words[:-1][((marks == _ZSTD) | (marks == _LZ4)) & (headers > 0)]
    limits.check_size(0, 0, sizes[(sizes > 0) & (sizes < 2**44)].sum())
    return (pa.ipc.open_file if start == b"ARRO" else pa.ipc.open_stream)(data).read_all()


def as_source(table: pa.Table, options: ReadOptions) -> Source:
    """A typed table, with those options applied that are not about how text is spelled."""
    limits.check_size(*table.shape)
    table.validate(full=True)
    for at, values in enumerate(table.columns if options.missing else []):
        with suppress(pa.ArrowNotImplementedError):  # Lists and the like have no spelling.
            texts = without(values.cast(pa.string()), options.missing)
            if texts.null_count > values.null_count:
                values = pc.if_else(texts.is_valid(), values, pa.nulls(1, values.type)[0])
                table = table.set_column(at, table.field(at).with_nullable(True), values)
    return Source(table[: max(len(table) - (options.skip_footer or 0), 0)])


def is_parquet(path: str) -> bool:
    """Whether it is a Parquet file as it is, or a folder, which can only be of those."""
    if path == "-" or not Path(path).is_file():
        return path != "-" and Path(path).is_dir()
    with Path(path).open("rb") as file:
        return bool(re.match(rb"PAR1[\0-\x1f]", file.read(5)))


def read_in_parts(path: str, options: ReadOptions) -> Iterator[Source]:
    """A Parquet file or folder of any length, in order. An empty one gives one part."""
    try:
        files, is_empty = parquet_dataset(path), True
        step = max(min(_ROWS_IN_A_PART, _CELLS_IN_A_PART // max(len(files.schema), 1)), 1)
        for batch in files.to_batches(batch_size=step, batch_readahead=0, fragment_readahead=0, use_threads=False):
            is_empty = False
            yield as_source(pa.table(batch), options)
        if is_empty:
            yield Source(files.schema.empty_table())
    except (OSError, pa.ArrowException) as error:
        raise FileError(f"{path} cannot be read: {error}") from None


def read_folder(folder: Path) -> pa.Table:
    files = parquet_dataset(folder)
    _check_sizes(file.open() for file in files.get_fragments())
    tables = []
    for file in files.get_fragments():
        try:
            tables.append(file.to_table(files.schema))
        except pa.ArrowInvalid as error:
            raise FileError(f"{file.path} does not fit the types of the other files: {error}") from None
    return pa.concat_tables(tables)


def _check_sizes(files: Iterable[Any]) -> None:
    rows = size = 0
    for file in files:
        layout = parquet.read_metadata(file)
        groups = [layout.row_group(at) for at in range(layout.num_row_groups)]
        rows += sum(group.num_rows for group in groups)
        for at, column in enumerate(layout.schema):
            chunks = [group.column(at) for group in groups]
            size += sum(chunk.total_uncompressed_size + chunk.num_values * column.length for chunk in chunks)
            limits.check_size(rows, layout.num_columns, size)
            # A text, or its start, is stored once however many rows repeat it. So read a little at a time, and count.
            encodings = "".join(name for chunk in chunks for name in chunk.encodings)
            most = sum(chunk.total_uncompressed_size * chunk.num_values for chunk in chunks)
            if column.physical_type == "BYTE_ARRAY" and most > 2**27 and re.search("DICTIONARY|DELTA_BYTE", encodings):
                coded, step = (None, 256) if "DELTA" in encodings else ([column.path], 2**16)
                for batch in parquet.ParquetFile(file, read_dictionary=coded).iter_batches(step, columns=[column.path]):
                    size += limits.decoded_size(limits.innermost(batch.column(0)))
                    limits.check_size(rows, layout.num_columns, size)


def _int96_unit(files: Iterable[Any]) -> str:
    """Spark's timestamps have nanoseconds, but in Arrow those reach only from 1678 to 2262."""
    for source in files:
        file = parquet.ParquetFile(source, coerce_int96_timestamp_unit="ms")
        for column in file.schema:
            if column.physical_type == "INT96":
                times = limits.innermost(file.read([column.path]).column(0).combine_chunks())
                if (pc.max(pc.abs(times.view(pa.int64()))).as_py() or 0) >= 2**63 // 10**6:
                    return "us"
    return "ns"


def parquet_dataset(path: str | os.PathLike[str]) -> Any:
    """A Parquet file or folder, with a schema that holds all its files. They are in natural order: 2 before 10."""
    from pyarrow import dataset, fs

    location = os.fspath(path)
    system, root = fs.FileSystem.from_uri(location if "://" in location else Path(location).resolve())
    for log, kind in _LOGS.items():
        if system.get_file_info(f"{root}/{log}").type == fs.FileType.Directory:
            raise FileError(
                f"{log} shows that this is {kind} table, whose files hold deleted rows too; export it first"
            )
    found = dataset.dataset(root, pa.schema([]), "parquet", system).files
    paths = sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    if not paths:
        raise FileError("the folder has no Parquet files")
    for name in paths:
        try:
            parquet.read_metadata(name, filesystem=system)
        except (pa.ArrowInvalid, OSError) as error:
            raise FileError(
                f"a folder is read only as Parquet, and {name} is not that, or is damaged: {error}"
            ) from None
    form = dataset.ParquetFileFormat(coerce_int96_timestamp_unit=_int96_unit(map(system.open_input_file, paths)))
    schema = form.inspect(paths[0], system)
    for name in paths[1:]:
        schema = _widened(schema, form.inspect(name, system), name)
    keys = [key for key in _hive_keys([name.removeprefix(root) for name in paths]) if key.name not in schema.names]
    hive = dataset.partitioning(pa.schema(keys), flavor="hive")
    schema = pa.schema([*schema, *keys], schema.metadata)
    return dataset.dataset(paths, schema, form, system, hive, partition_base_dir=root)


def _widened(schema: pa.Schema, other: pa.Schema, name: str) -> pa.Schema:
    """A schema that holds the values of both, by column name."""
    if schema.equals(other):
        return schema
    fields = {field.name: field.with_nullable(True) for field in schema}
    for field in other:
        known = fields.setdefault(field.name, field.with_nullable(True))
        kinds = [arrow.without_views(kind) for kind in (known.type, field.type)]
        if not all(map(pa.types.is_dictionary, kinds)):
            kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
        try:
            wide = pa.unify_schemas([pa.schema({"": kind}) for kind in kinds], promote_options="permissive").types[0]
        except pa.ArrowException:
            wide = None
        # Arrow would round decimals to floats without a word.
        if wide is None or (pa.types.is_floating(wide) and any(map(pa.types.is_decimal, kinds))):
            raise FileError(f"column {quote(field.name)} is {field.type} in {name}, but {known.type} in earlier files")
        fields[field.name] = known.with_type(wide)
    return pa.schema(fields.values(), schema.metadata)


def _hive_keys(paths: list[str]) -> list[pa.Field]:
    """The columns that folders such as year=2024 stand for. They are numbers only if that keeps 007 and 7 apart."""
    is_text: dict[str, bool] = {}
    for key, value in re.findall(r"([^/=\n]+)=([^/\n]*)(?=/)", "\n".join(paths)):
        is_number = re.fullmatch(r"0|-?[1-9]\d{0,8}|__HIVE_DEFAULT_PARTITION__", value, re.ASCII)
        is_text[unquote(key)] = is_text.get(unquote(key), False) or not is_number
    return [pa.field(key, pa.string() if text else pa.int32()) for key, text in is_text.items()]
