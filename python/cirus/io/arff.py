"""Weka's ARFF, in and out, and KEEL's dialect of it, in."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import arff
import numpy as np
import pyarrow as pa

from cirus.errors import FileError, quote
from cirus.io import limits
from cirus.io.layout import to_columns
from cirus.io.source import Grid
from cirus.tables import arrow

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(\S.*)""", re.IGNORECASE)
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def _cells(lines: list[str], width: int, sparse: bool = False) -> list[list[str | None]]:
    """Split rows by liac-arff, with every column declared as text: it reads neither dates nor KEEL's headers."""
    header = ["@relation r", *(f"@attribute a{at} string" for at in range(width)), "@data"]
    return arff.load(iter([*header, *lines]), return_type=arff.LOD if sparse else arff.DENSE)["data"]


def _declaration(line: str, number: int) -> tuple[str, str | list[str]]:
    match = _ATTRIBUTE.match(line)
    if match is None:
        raise FileError(f"line {number} declares an attribute without a type")
    name, kind = match[1], match[2].strip()
    name = _cells([name], 1)[0][0] or "" if name[0] in "'\"" else name
    if kind.startswith("{"):
        levels = re.findall(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,\s][^,]*""", kind[1:].rpartition("}")[0])
        return name, [_cells([level], 1)[0][0] or "" if level[0] in "'\"" else level.strip() for level in levels]
    if re.match("real|numeric|integer", kind, re.IGNORECASE):
        return name, "numeric"
    if not re.match("string|date", kind, re.IGNORECASE):
        raise FileError(f"attribute {quote(name)} on line {number} has the type {quote(kind)}, which is not supported")
    return name, kind


def read(data: bytes) -> Grid:
    lines = enumerate((line.strip() for line in re.split(r"\r\n|\r|\n", data.decode(errors="surrogateescape"))), 1)
    declarations = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@attribute"):
            declarations.append(_declaration(line, number))
    body = {number: line for number, line in lines if line and not line.startswith("%")}
    limits.check_shape(len(body), len(declarations))
    if not declarations or not body:
        raise FileError("the file has no attributes, or no rows after @data")
    defaults = [kind[0] if isinstance(kind, list) and kind else "0" for _, kind in declarations]
    rows = _rows(body, defaults)
    if max(map(len, body.values())) > limits.MAX_CELL_BYTES:
        for number, row in zip(body, rows, strict=True):
            if max(map(len, row)) > limits.MAX_CELL_BYTES:
                raise limits.cell_too_large(number)
    names, kinds = zip(*declarations, strict=True)
    return Grid(list(names), to_columns(rows, len(names)), np.array(list(body)), declared=dict(enumerate(kinds)))


def _rows(body: dict[int, str], defaults: list[str]) -> list[list[str]]:
    lines, width = list(body.values()), len(defaults)
    sparse = all(line.startswith("{") for line in lines)
    try:
        rows = _cells(lines, width, sparse)
    except arff.ArffException as error:
        number = list(body)[min(max(error.line - width - 3, 0), len(body) - 1)]
        raise FileError(f"line {number} does not have a well-formed value for each of the {width} attributes") from None
    if sparse:
        rows = [[dict.get(row, at, default) for at, default in enumerate(defaults)] for row in rows]  # type: ignore[call-overload]
    return [["" if cell in (None, "<null>") else str(cell) for cell in row] for row in rows]


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.+<>=/-]+", text, re.ASCII) else f"'{text.translate(_ESCAPES)}'"


def write(
    file: BinaryIO, header: list[str], columns: Sequence[pa.ChunkedArray], kinds: Sequence[str | list[str] | None]
) -> None:
    """Write text cells. A column without a declared kind becomes nominal, with the levels that it has."""
    lines, body = ["@relation resampled", ""], []
    for name, column, kind in zip(header, columns, kinds, strict=True):
        cells = arrow.to_strings(column)
        if not isinstance(kind, str):
            levels = dict.fromkeys([*(kind or []), *sorted(set(cells) - {""})])
            kind = "{" + ",".join(map(_quoted, levels)) + "}" if levels else "string"
        lines.append(f"@attribute {_quoted(name or 'Unnamed: 0')} {kind}")
        body.append([_quoted(cell) if cell else "?" for cell in cells])
    lines += ["", "@data", *map(",".join, zip(*body, strict=True)), ""]
    file.write("\n".join(lines).encode(errors="surrogateescape"))
