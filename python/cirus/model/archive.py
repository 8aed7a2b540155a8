"""The saved model's container: a zip of one JSON document, and of the bytes of the arrays that it refers to."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np

from cirus._types import Array
from cirus.errors import CirusError, FileError
from cirus.io.writing import replacing
from cirus.runtime import require_memory

FORMAT, VERSION = "cirus model", 1
_DOCUMENT, _ARRAYS = "model.json", "arrays.bin"
_DTYPES = ("<f8", "<f4", "<i4", "<u4", "|u1")
# What a byte of each grows to, at most, once it is parsed and prepared for scoring.
_BYTES_FOR_JSON, _BYTES_FOR_ARRAYS = 40, 8
_DAMAGED = (EOFError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError, AssertionError)

T = TypeVar("T")


def write_archive(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """`content` is JSON's own types, and arrays. The file is written whole, or not at all."""
    offsets: dict[bytes, int] = {}
    size = 0

    def refer(array: Array) -> dict[str, Any]:
        nonlocal size
        stored = array.astype(array.dtype.newbyteorder("<"))
        # The folds' members share most of their tables.
        if (data := stored.tobytes()) not in offsets:
            offsets[data], size = size, size + len(data)
        return {"dtype": stored.dtype.str, "shape": stored.shape, "offset": offsets[data]}

    head = {"format": FORMAT, "format_version": VERSION, "cirus_version": version("cirus")}
    document = json.dumps(head | content, default=refer, allow_nan=False)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in ((_DOCUMENT, document.encode()), (_ARRAYS, b"".join(offsets))):
            # Without a date, the same model gives the same file.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def read_archive(path: str | os.PathLike[str], build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of a file's content. However that fails, the file is said to be damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            document, arrays = archive.getinfo(_DOCUMENT), archive.getinfo(_ARRAYS)
            if {document.compress_type, arrays.compress_type} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("its compression is not known")
            _require_room(path, _BYTES_FOR_JSON * document.file_size + _BYTES_FOR_ARRAYS * arrays.file_size)
            # Reading a stated length unpacks no more than that, whatever the stream holds.
            text, data = (archive.open(entry).read(entry.file_size + 1) for entry in (document, arrays))
        _require_known_version(path, json.loads(text))
        return build(_with_arrays(path, text, data))
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror or error}") from None
    except CirusError as error:
        if isinstance(error, FileError | MemoryError):
            raise
        raise FileError(f"{path} is damaged: {error}") from None
    except (zipfile.BadZipFile, zlib.error, *_DAMAGED) as error:
        raise FileError(f"{path} is not a model that cirus saved, or is damaged or cut short: {error}") from None


def _require_room(path: object, size: float) -> None:
    require_memory(size, f"{path}, once unpacked,", "it may be damaged")


def _require_known_version(path: object, content: dict[str, Any]) -> None:
    if content["format"] != FORMAT or content["format_version"] < 1:
        raise ValueError("its format is not known")
    if content["format_version"] > VERSION:
        raise FileError(
            f"{path} has format version {content['format_version']}, from cirus {content.get('cirus_version')}, and "
            f"this cirus reads up to version {VERSION}; upgrade it"
        )


def _with_arrays(path: object, text: bytes, data: bytes) -> dict[str, Any]:
    references = []

    def collect(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"dtype", "shape", "offset"}:
            return entry
        if entry["dtype"] not in _DTYPES or min(entry["offset"], *entry["shape"]) < 0:
            raise ValueError("an array has a type or a shape that it cannot have")
        references.append(np.frombuffer(data, entry["dtype"], math.prod(entry["shape"]), entry["offset"]))
        return references[-1].reshape(entry["shape"])

    # Many arrays may refer to the same bytes, so they are counted before any is copied.
    content = json.loads(text, object_hook=collect)
    _require_room(path, _BYTES_FOR_ARRAYS * sum(array.nbytes for array in references))
    return content
