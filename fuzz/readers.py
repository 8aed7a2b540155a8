"""Fuzzes the file readers and the model loader. Only a `CirusError` may escape, and no input may take long.

    pip install atheris
    python fuzz/readers.py csv|cells|arff|json|workbook|columnar|model|model-arrays CORPUS_FOLDER -max_total_time=600

Other arguments go to libFuzzer. An input that fails is saved as crash-*; pass that file to run it again.
"""

import io
import json
import sys
import warnings
import zipfile
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np
import pyarrow as pa
from pyarrow import parquet

with atheris.instrument_imports(include=["cirus"]):
    from cirus.errors import CirusError
    from cirus.io import ReadOptions, arff, columnar, delimited, excel, read_source, records  # noqa: F401
    from cirus.io.writing import Excerpt, write_all
    from cirus.model.interface import load_model

OPTIONS = [
    ReadOptions(),
    ReadOptions(target="y"),
    ReadOptions(target="2", header_line=0),
    ReadOptions(header_line=2, skip_footer=1, decimal=",", date_order="dmy"),
    ReadOptions(numeric="a", missing="1", not_missing="NA"),
    ReadOptions(ignore="a", categorical="y", separator=" "),
    ReadOptions(encoding="cp1252"),
]
FORMATS = ["csv", "parquet", "arff", "arrow"]
SCRATCH = TemporaryDirectory()

CSV = [
    b'Title\n\na,b,y\n1.5,"x ""q""\nz",u\n2, "w" ,v\r\n,,\n3,NA,u\nTotal,,\n',
    b"sep=;\na;y\n1.234,5;31.01.2024\n(2,5);01.02.2024\n",
    b"1  2.0 a\n3 4.5 a\n5 6 b\n",
    b"| a | y |\n|---|---|\n| 1 | u |\n",
]
CELLS = [
    b"$1,234.50\n($0.25)\n7-\nna",
    b"1/31/24 1:05 PM\n02-01-2024\nNov-2019\n31 January 2024",
    b"2024-01-31T10:00:00Z\n2024-01-31T12:00:00+02:00",
    b"007\n12E3\n0.33333333333333333333\n+4915112345678\n1e400",
    "12 °C\n\u22123 °C\nｏｔｈｅｒ\nOTHER".encode(),
]
ARFF = [
    b"@attribute a real [0,1]\n@attribute 'y' {u,'v w'}\n@attribute s string\n@data\n1,u,'\\101\\n'%c\n{1 'v w'},{1}\n",
    b"@attribute a date 'yy-MMM-dd h:mm a'\n@attribute y date\n@data\n'24-Jan-15 1:05 PM',2024-01-02T03:04:05\n{}\n",
]
SHEET = (
    b'<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>'
    b'<row r="2"><c r="A2"><v>1.5</v></c><c r="B2" s="1"><v>45000.5</v></c></row>'
    b'<row r="3"><c r="A3" t="b"><v>1</v></c><c r="B3" t="inlineStr"><is><t>2,5</t></is></c></row>'
)


def empty_workbook() -> dict[str, bytes]:

    archive = zipfile.ZipFile(io.BytesIO(excel.write(["a", "y"], [[1], [date(2024, 1, 1)]])))
    return {name: archive.read(name) for name in archive.namelist()}


def as_workbook(rows: bytes) -> bytes:
    """The fuzzer changes a sheet's XML, since nearly any change to a zip archive only breaks its checksum."""
    built = io.BytesIO()
    with zipfile.ZipFile(built, "w") as archive:
        sheet = {"xl/worksheets/sheet1.xml": b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows}
        for name, content in (WORKBOOK | sheet).items():
            archive.writestr(name, content)
    return built.getvalue()


def typed_files() -> list[bytes]:
    table, files = pa.table({"a": [1, None], "y": ["u", "v"], "z": [[0.5], []]}), [io.BytesIO(), io.BytesIO()]
    parquet.write_table(table, files[0], compression="none")
    with pa.ipc.new_stream(files[1], table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return [file.getvalue() for file in files]


def unpacked(kind: str) -> dict[str, bytes]:
    with zipfile.ZipFile(SAVED / f"{kind}.cirus") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_model(name: str, content: bytes) -> bytes:
    """A saved tree, with one of its two parts changed."""
    built = io.BytesIO()
    with zipfile.ZipFile(built, "w") as archive:
        for part, data in (TREE | {name: content}).items():
            archive.writestr(part, data)
    return built.getvalue()


def score(path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        model = load_model(path)
        model.predict(ROWS)
        model.explain(ROWS[0])


SAVED = Path(__file__).parents[1] / "tests" / "files" / "format_1"
TREE, ROWS = unpacked("tree"), json.loads((SAVED / "expected.json").read_text())["rows"]
WORKBOOK = empty_workbook()
# Each target's first inputs, and how an input becomes a file.
TARGETS = {
    "csv": (CSV, bytes),
    "cells": (CELLS, lambda cells: b"a\ty\n" + b"".join(cell + b"\tu\n" for cell in cells.splitlines())),
    "arff": (ARFF, lambda rest: b"@relation r\n" + rest),
    "json": ([b'"a": 1, "y": "u\\u00e9"}\n{"a": 2.5e3, "y": null, "b": true}\n'], lambda rest: b"{" + rest),
    "workbook": ([SHEET], as_workbook),
    "columnar": (typed_files(), bytes),
    "model": ([TREE["model.json"]], lambda document: as_model("model.json", document)),
    "model-arrays": ([TREE["arrays.bin"]], lambda arrays: as_model("arrays.bin", arrays)),
}


def main() -> None:
    _, target, corpus, *arguments = sys.argv
    seeds, as_file = TARGETS[target]
    if not Path(corpus).is_file():
        Path(corpus).mkdir(exist_ok=True, parents=True)
        for number, seed in enumerate(seeds):
            Path(corpus, f"seed-{number}").write_bytes(b"\0" + seed)

    def run(data: bytes) -> None:
        """The first byte chooses the options and the format to write."""
        choice, path = data[0] if data else 0, Path(SCRATCH.name, "in")
        path.write_bytes(as_file(data[1:]))
        with suppress(CirusError):
            if target.startswith("model"):
                score(path)
                return
            source = read_source(path, OPTIONS[choice % len(OPTIONS)])
            excerpt = Excerpt(source, np.arange(source.table.num_rows))
            write_all({Path(SCRATCH.name, "out"): (excerpt, FORMATS[choice % len(FORMATS)])})

    warnings.simplefilter("error")
    atheris.Setup([sys.argv[0], corpus, "-timeout=25", f"-max_len={max(2000, 2 * len(seeds[0]))}", *arguments], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
