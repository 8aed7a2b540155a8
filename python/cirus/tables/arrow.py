"""Arrow operations that pyarrow lacks, or does only by importing pandas, which costs half a second."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints, Mask
from cirus.errors import TooLargeError

_CANNOT = (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowCapacityError)
_BOOLEAN = pa.bool_().id
_LETTERS = {pa.from_numpy_dtype(np.dtype(code)).id: code[0] for code in ("f2", "f4", "f8", "u1", "u2", "u4", "u8")}


def from_numpy(values: Array, missing: Mask | None = None) -> pa.Array:
    """Numbers, booleans or times of Arrow's own units as an Arrow array, without a copy where possible."""
    values = np.ascontiguousarray(values, None if values.dtype.isnative else values.dtype.newbyteorder("="))
    data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values.view(np.uint8)
    valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, pa.py_buffer(data)])


def to_numpy(values: pa.Array | pa.ChunkedArray) -> Array:
    """The values of a numeric or boolean array. What stands in place of a null is arbitrary."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    kind = values.type
    if kind.id == _BOOLEAN:
        return _bits(values.buffers()[1], values)
    letter, width = _LETTERS.get(kind.id, "i"), kind.byte_width
    return np.frombuffer(values.buffers()[1] or b"", f"{letter}{width}", len(values), values.offset * width)


def _bits(buffer: pa.Buffer | None, array: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(buffer or b"", np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def missing(values: pa.Array | pa.ChunkedArray) -> Mask:
    """Where an array has null or NaN."""
    if not values.null_count:
        return np.isnan(to_numpy(values)) if pa.types.is_floating(values.type) else np.zeros(len(values), bool)
    if pa.types.is_float16(values.type):  # Older pyarrow cannot find their NaNs.
        return to_numpy(values.is_null()) | np.isnan(to_numpy(values))
    return to_numpy(values.is_null(nan_is_null=True))


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def without_views(kind: pa.DataType) -> pa.DataType:
    """The nearest type that pyarrow can select from. Polars exports views, which it cannot."""
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(without_views(field.type)) for field in kind])
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        field = kind.value_field.with_type(without_views(kind.value_type))
        return pa.large_list(field) if pa.types.is_large_list(kind) else pa.list_(field, getattr(kind, "list_size", -1))
    return kind


def unwrapped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The plain values of an extension or run-end column. Any other column is returned as it is."""
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        storage = pa.chunked_array([chunk.storage for chunk in values.chunks], kind.storage_type)
        return unwrapped(storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else storage)
    if pa.types.is_run_end_encoded(kind):
        return unwrapped(take(*_runs(values)))
    return values


def appended(values: pa.ChunkedArray, more: pa.Array) -> pa.ChunkedArray:
    """A column followed by more of its plain values."""
    kind = values.type
    if pa.types.is_run_end_encoded(kind) and len(more):
        run_values = pa.chunked_array([more.cast(kind.value_type)])
        chunks = _in_pieces(lambda runs: _from_runs(run_values, runs, kind), np.arange(len(more)))
    else:
        chunks = [more.cast(kind)] if len(more) else []
    return pa.chunked_array([*values.chunks, *chunks], kind)


def decimals_as_floats(values: pa.ChunkedArray) -> pa.ChunkedArray:
    # The direct cast is not correctly rounded, so equal decimals of two scales could differ.
    return values.cast(pa.large_string()).cast(pa.float64())


def take(data: Any, rows: Ints) -> Any:
    """Some rows of an array, table or batch, with the same type."""
    with suppress(*_CANNOT):
        return _take_directly(data, rows)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return type(data).from_arrays([take(column, rows) for column in data.columns], schema=data.schema)
    if isinstance(data, pa.ChunkedArray):
        return pa.chunked_array(_take_chunks(data, rows), data.type)
    chunks = _take_chunks(pa.chunked_array([data]), rows)
    try:
        return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, data.type).combine_chunks()
    except _CANNOT:
        raise TooLargeError(f"{len(rows):,} rows do not fit in one array of {data.type}; pass a Table") from None


def _take_directly(data: Any, rows: Ints) -> Any:
    # `take` first joins the chunks of each column, which `filter` does not.
    if (len(rows) * 64 > len(data) or _is_chunked(data)) and bool((rows[1:] > rows[:-1]).all()):
        chosen = np.zeros(len(data), bool)
        chosen[rows] = True
        return data.filter(from_numpy(chosen))
    return data.take(from_numpy(rows))


def _is_chunked(data: Any) -> bool:
    columns = data.columns if isinstance(data, pa.Table) else [data]
    return any(isinstance(column, pa.ChunkedArray) and column.num_chunks > 1 for column in columns)


def _take_chunks(values: pa.ChunkedArray, rows: Ints) -> list[pa.Array]:
    """The way for a column that pyarrow has no kernel for, or whose chunks overflow its type when they are joined."""
    kind = values.type
    if not len(rows):
        return []
    if pa.types.is_run_end_encoded(kind):
        run_values, run_of_row = _runs(values)
        return _in_pieces(lambda runs: _from_runs(run_values, runs, kind), run_of_row[rows])
    with suppress(*_CANNOT):
        wide = values.cast(_widened(kind)).combine_chunks()
        return _in_pieces(lambda piece: _narrowed(wide.take(from_numpy(piece)), kind), rows)
    # Whatever the type, it can be sliced.
    stretches = np.split(rows, np.flatnonzero(np.diff(rows.astype(np.int64)) != 1) + 1)
    return [chunk for stretch in stretches for chunk in values.slice(int(stretch[0]), len(stretch)).chunks]


def _in_pieces(build: Callable[[Ints], pa.Array], rows: Ints) -> list[pa.Array]:
    """Build one array of the rows, or halve them until each part fits its type."""
    try:
        return [build(rows)]
    except (pa.ArrowInvalid, pa.ArrowCapacityError):
        if len(rows) == 1:
            raise
    half = len(rows) // 2
    return _in_pieces(build, rows[:half]) + _in_pieces(build, rows[half:])


def _widened(kind: pa.DataType) -> pa.DataType:
    """A type with the same values, and with offsets or indices that no number of chunks overflows."""
    if pa.types.is_string(kind):
        return pa.large_string()
    if pa.types.is_binary(kind):
        return pa.large_binary()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int64(), _widened(kind.value_type), kind.ordered)
    return without_views(kind)


def _narrowed(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(kind) and len(values.dictionary) > np.iinfo(kind.index_type.to_pandas_dtype()).max + 1:
        # Too many levels for the indices, so keep only those that occur.
        absent = missing(values.indices)
        used = np.unique(to_numpy(values.indices)[~absent])
        indices = from_numpy(np.searchsorted(used, to_numpy(values.indices)), absent)
        values = pa.DictionaryArray.from_arrays(indices, values.dictionary.take(from_numpy(used)), ordered=kind.ordered)
    values = values.cast(kind)
    if (pa.types.is_string_view(kind) or pa.types.is_binary_view(kind)) and values.buffers()[-1] is None:
        # Older pyarrow leaves out the data buffer if all values are short, and then crashes when it exports them.
        return pa.Array.from_buffers(kind, len(values), values.buffers()[:2], offset=values.offset)
    return values


def _runs(values: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Ints]:
    """The value of each run of a run-end column, and the run of each row."""
    run_values, lengths = [], [np.empty(0, np.int64)]
    for chunk in values.chunks:
        first, count = chunk.find_physical_offset(), chunk.find_physical_length()
        ends = np.minimum(to_numpy(chunk.run_ends.slice(first, count)).astype(np.int64) - chunk.offset, len(chunk))
        run_values.append(chunk.values.slice(first, count))
        lengths.append(np.diff(ends, prepend=0))
    joined = np.concatenate(lengths)
    return pa.chunked_array(run_values, values.type.value_type), np.repeat(np.arange(len(joined)), joined)


def _from_runs(run_values: pa.ChunkedArray, runs: Ints, kind: pa.DataType) -> pa.Array:
    ends = np.append(np.flatnonzero(np.diff(runs)) + 1, len(runs))
    run_ends = from_numpy(ends).cast(kind.run_end_type)
    return pa.RunEndEncodedArray.from_arrays(run_ends, take(run_values, runs[ends - 1]).combine_chunks(), kind)


def true(flags: pa.Array) -> Mask:
    """Where a boolean array is true, and not null."""
    return to_numpy(flags) & ~missing(flags)


def from_strings(texts: Sequence[str], empty_is_null: bool = True) -> pa.Array:
    """Text as an Arrow array. Bytes that `surrogateescape` let in are put back as they were."""
    joined = "".join(texts)
    sized = texts if joined.isascii() else (text.encode(errors="surrogateescape") for text in texts)
    lengths = np.fromiter(map(len, sized), np.int64, len(texts))
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    if offsets[-1] >= 2**31:
        raise TooLargeError("a column has more than 2 GiB of text in one piece; save the table as Parquet")
    valid = np.packbits((lengths > 0) | (not empty_is_null), bitorder="little")
    buffers = (valid, offsets.astype(np.int32), joined.encode(errors="surrogateescape"))
    return pa.Array.from_buffers(pa.string(), len(texts), [pa.py_buffer(buffer) for buffer in buffers])


def to_strings(texts: pa.Array | pa.ChunkedArray) -> list[str]:
    """The inverse of `from_strings`, with "" for null."""
    return [(text or b"").decode(errors="surrogateescape") for text in texts.cast(pa.binary()).to_pylist()]


def text_bytes(texts: pa.Array) -> bytes:
    """All the values of a string array, run together."""
    if not len(texts) or texts.buffers()[2] is None:
        return b""
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
    return texts.buffers()[2][int(offsets[0]) : int(offsets[-1])].to_pybytes()


def holds_any(texts: pa.Array | pa.ChunkedArray, wanted: bytes) -> bool:
    """Whether any value has one of some bytes. A scan of the buffers is far quicker than a match for each value."""
    return any(byte in data for data in map(text_bytes, getattr(texts, "chunks", [texts])) for byte in wanted)


def is_ascii(texts: pa.Array) -> bool:
    return text_bytes(texts).isascii()
