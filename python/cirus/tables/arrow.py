"""Arrow operations that pyarrow lacks, or does only by importing pandas, which costs half a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints, Mask
from cirus.errors import TooLargeError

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
    if not values.null_count and not pa.types.is_floating(values.type):
        return np.zeros(len(values), bool)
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


def take(data: Any, rows: Ints) -> Any:
    """Some rows of an array, table or batch, with the same type."""
    is_table = isinstance(data, pa.Table | pa.RecordBatch)
    own = data.schema if is_table else data.type
    plain = pa.schema(without_views(pa.struct(own)), own.metadata) if is_table else without_views(own)
    if plain != own:
        return take(data.cast(plain), rows).cast(own)
    # `take` first joins the chunks of each column, which `filter` does not.
    if len(rows) * 64 > len(data) and bool((rows[1:] > rows[:-1]).all()):
        chosen = np.zeros(len(data), bool)
        chosen[rows] = True
        return data.filter(from_numpy(chosen))
    return data.take(from_numpy(rows))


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
