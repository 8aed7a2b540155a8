"""Opens a file of any kind that we read. Its first bytes, not its name, say which it is."""

import codecs
import io
import lzma
import os
import re
import sys
import warnings
import zipfile
import zlib
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from cirus.errors import FileError, Option
from cirus.io import limits
from cirus.io.source import ReadOptions, Source, not_utf8

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd": "zstd", rb"\x04\x22\x4d\x18": "lz4", rb"BZh\d1AY": "bz2"}
_NOT_READ = {
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>|[n-s][\x01\x02]\x01\0": "a Stata file",
    rb"HEADER RECORD\*|\0{12}\xc2\xea": "a SAS file",
    rb"X\n\0|RD[AX]\d\n": "an R file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"MATLAB \d|\x89HDF": "a MATLAB or HDF5 file",
    rb"\x93NUMPY|\x80[\x02-\x05]": "a NumPy file or a pickle",
    rb"(?s)(ORC|Obj|FEA1).{0,8}[\0-\x08]": "an ORC, Avro or Feather 1 file",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"[-+\d.]+( \d+:[-+.\deE]+){2,}\s": "in LIBSVM's sparse format",
    rb"\s*(<\?xml|<!DOCTYPE|<html|<table)": "an XML or HTML document",
}
_DAMAGED = (OSError, EOFError, UnicodeError, NotImplementedError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


def read_table(path: str | os.PathLike[str], **options: Any) -> pa.Table:
    """Read CSV, Parquet, Arrow, JSON records, a workbook, ARFF or KEEL, compressed or not, as an Arrow table.

    Parameters
    ----------
    path : str or path
        A file, or a folder of Parquet files.
    **options
        Each settles something that the file may leave open, as the command's option of that name does: `target`,
        `numeric`, `categorical`, `ignore`, `encoding`, `separator`, `decimal`, `date_order`, `missing`,
        `not_missing`, `header_line` (0 for none), `skip_footer` and `sheet`.

    Returns
    -------
    pyarrow.Table
        The typed values. Whatever was guessed or left out is given as a warning.

    Examples
    --------
    >>> import cirus, pyarrow, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirus.io.write_table(pyarrow.table({"age": [31, -9]}), f"{folder}/ages.csv")
    ...     cirus.read_table(f"{folder}/ages.csv", missing="-9").to_pydict()
    {'age': [31, None]}
    """
    source = read_source(path, ReadOptions(**options))
    source.require_unicode()
    for note in source.notes:
        warnings.warn(note, stacklevel=2)
    return source.table


def read_source(path: str | os.PathLike[str], options: ReadOptions) -> Source:
    """Read a file, or standard input if the path is "-", keeping its cells as they were written."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        if path != "-" and Path(path).is_dir():
            from cirus.io import columnar

            source = columnar.as_source(columnar.read_folder(Path(path)), options)
        elif path != "-" and Path(path).is_file():
            limits.check_size(0, 0, Path(path).stat().st_size)
            source = read_bytes(Path(path).read_bytes(), options)
        else:
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
                source = read_bytes(_drain(stream), options)
    except FileError as error:
        raise error.within(f"{name}: ") from None
    except (*_DAMAGED, pa.ArrowException) as error:
        raise FileError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    target = None if options.target is None else source.column(options.target, options.asker("target"))
    return replace(source, target=target, is_tsv=bool({".tsv", ".tab"} & set(Path(name.lower()).suffixes)))


def _drain(stream: Any) -> bytes:
    """All of a stream, unless it proves too large on the way."""
    parts = []
    while part := stream.read(2**24):
        parts.append(part)
        limits.check_size(0, 0, sum(map(len, parts)))
    return b"".join(parts)


def _decompressed(data: bytes) -> bytes:
    for signature, codec in _COMPRESSIONS.items():
        if re.match(signature, data):
            return _drain(pa.input_stream(pa.py_buffer(data), compression=codec))
    if data.startswith(b"\xfd7zXZ"):
        return _drain(lzma.LZMAFile(io.BytesIO(data)))
    if not data.startswith(b"PK\x03\x04"):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = [file for file in archive.infolist() if not re.search(r"^__MACOSX/|/$", file.filename)]
    if any(file.flag_bits & 1 for file in files):
        raise FileError("the zip archive has a password; unpack it")
    if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        return data
    if len(files) != 1:
        raise FileError(f"the zip archive holds {len(files)} files, not one; unpack it")
    limits.check_size(0, 0, files[0].file_size)
    return _drain(archive.open(files[0]))


def read_bytes(data: bytes, options: ReadOptions) -> Source:
    # Each reader is imported when it is needed, which keeps the command quick to start.
    data = _decompressed(data)
    if re.match(rb"PAR1[\0-\x1f]|ARROW1\0|\xff{4}", data):
        from cirus.io import columnar

        return columnar.as_source(columnar.read(limits.arrow_copy(data)), options)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from cirus.io import excel

        return excel.read(data, options)
    for signature, kind in _NOT_READ.items():
        if re.match(signature, data[:4096]):
            raise FileError(f"this is {kind}, which is not read; save the table as CSV or Parquet")
    data = _as_utf8(data, options.encoding)
    marked, data = data.startswith(codecs.BOM_UTF8), data.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"(?:\s|%[^\r\n]*+)*+@(relation|attribute)\s", data, re.IGNORECASE):
        from cirus.io import arff

        return arff.read(data, options)
    from cirus.io import delimited, parsing

    if re.match(rb'\s*(\[\s*)?\{\s*"', data):
        from cirus.io import records

        return parsing.parse(records.read(data.decode(errors="surrogateescape")), options)
    return parsing.parse(delimited.read(data, options, marked), options)


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        if re.match(rb"\xff\xfe|\xfe\xff|(.\0){4}|(\0.){4}", data):
            raise not_utf8("the file", "utf-16")
        return data
    try:
        return data.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise FileError("it cannot be decoded with ", Option("encoding", encoding), f": {error}") from None
