"""Files as people save them give the values of a clean one, or an error that names the cause."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import zipfile

import cirus
import openpyxl
import pytest
from cirus.errors import ColumnError, FileError, TooLargeError
from cirus.io import ReadOptions, limits, read_source

CLEAN = """name,amount,day,y
Zoë,1234.5,2024-01-31,yes
"Lee, Ann",-0.25,2024-02-01,no
None,,2023-12-05,no
unknown,7,,no
"""
ROWS = [
    ["Zoë", 1234.5, dt.date(2024, 1, 31), "yes"],
    ["Lee, Ann", -0.25, dt.date(2024, 2, 1), "no"],
    ["None", None, dt.date(2023, 12, 5), "no"],
    ["unknown", 7, None, "no"],
]
SEMICOLONS = CLEAN.replace(",", ";").replace('"Lee; Ann"', "Lee, Ann")


def swap(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def dated(*days):
    return swap(CLEAN, "2024-01-31", days[0], "2024-02-01", days[1], "2023-12-05", days[2])


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "stated separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": swap(SEMICOLONS.replace(".", ","), "1234", "1.234"),
    "thousands spaces": swap(SEMICOLONS.replace(".", ","), "1234", "1\xa0234"),
    "thousands commas": swap(CLEAN, "1234.5", '"1,234.5"'),
    "currency": swap(CLEAN, "1234.5", '"$1,234.50"', "-0.25", "($0.25)", ",7,", ",$7,"),
    "trailing minus": swap(CLEAN, "-0.25", "0.25-"),
    "units": swap(CLEAN, "1234.5", "1234.5 kg", "-0.25", "\u22120.25 kg", ",7,", ",7 kg,"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "spaces": swap(CLEAN, "amount", " amount ", "yes", " yes ", "-0.25", " -0.25\t", 'Ann",', 'Ann", '),
    "a space before a quote": "".join(f"x, {line}\n" for line in CLEAN.splitlines()),
    "a separate accent": swap(CLEAN, "ë", "e\u0308"),
    "empty rows": swap(CLEAN, "yes\n", "yes\n\n,,,\n  \n") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("no\n", "no,\n").replace("yes\n", "yes,\n"),
    "a title": "Customers, 2024\n\n" + CLEAN,
    "group names": "who,,when,\n" + CLEAN,
    "totals": CLEAN + "Total,1241.25,,\n",
    "day first": dated("31/01/2024", "01/02/2024", "05/12/2023"),
    "month first": dated("1/31/24", "2/1/24", "12/5/23"),
    "dotted dates": dated("31.01.2024", "01.02.2024", "05.12.2023"),
    "month names": dated("31 Jan 2024", "1 February 2024", "05 Dec 2023"),
    "month names first": dated('"Jan 31, 2024"', '"Feb 1, 2024"', '"Dec 5, 2023"'),
    **{
        f"missing as {marker}": CLEAN.replace(",,", f",{marker},")
        for marker in ("?", "NA", "n/a", "NaN", "null", "<null>", " ")
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "ARFF": """% A comment
@RELATION 'a table'
@attribute 'name' string
@ATTRIBUTE amount\tREAL
@attribute day date "yyyy-MM-dd"
@attribute y { yes, 'no'}
@data
'Zoë',1234.5,2024-01-31,yes
% Another
"Lee, Ann", -0.25, '2024-02-01', no
None,?,2023-12-05,no
unknown,7,?,no""",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(path, ReadOptions(**options))

    return read


def values(source):
    return [list(row.values()) for row in source.table.select(["name", "amount", "day", "y"]).to_pylist()]


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("target", [None, "Y"])
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms(read, form, target):
    source = read(FORMS[form], target=target)
    assert values(source) == ROWS
    assert set(source.table.column_names) <= {"x", "name", "amount", "day", "y"}


def test_a_workbook_with_notes_a_title_and_numbers_as_text(read):
    rows = [[None, *row] for row in [["name", "amount", "day", "y"], *ROWS]]
    rows[2][2] = "-0,25"
    source = read(workbook([["Read me"]], [["Customers"], [], *rows]), target="y")
    assert values(source) == ROWS
    assert 'read the sheet "Sheet2"' in source.notes[0]


def test_a_stored_number_is_never_read_as_thousands(read):
    assert read(workbook([["a", "b"], [1.234, "x"], ["2,5", "y"]])).table["a"].to_pylist() == [1.234, 2.5]


def test_keel_and_sparse_arff(read):
    keel = "@relation r\n@attribute a real [0.5, 2]\n@attribute b integer[1,9]\n@attribute c{1,NA}\n"
    keel += "@inputs a, b\n@outputs c\n@data\n0.5, <null>, 1\n2, 9, NA\n"
    assert read(keel).table.to_pydict() == {"a": [0.5, 2], "b": [None, 9], "c": ["1", "NA"]}
    sparse = "@relation r\n@attribute a numeric\n@attribute c {no,yes}\n@data\n{0 3}\n{1 yes}\n"
    assert read(sparse).table.to_pydict() == {"a": [3, 0], "c": ["no", "yes"]}


def test_encodings(read):
    assert (
        values(read(CLEAN.encode("utf-16"), encoding="utf-16"))
        == values(read(CLEAN.encode("cp1252"), encoding="cp1252"))
        == ROWS
    )
    assert len(set(read("a,b\né,1\nè,2\n".encode("cp1252")).table["a"].to_pylist())) == 2


def test_what_only_looks_like_a_number_or_a_date(read):
    table = read(
        "hex,id,band,when\n0x1F,12345678901234567890,1-2,2024-01-31T10:00:00Z\n0x20,12345678901234567891,3-4,2024-01-31T12:00:00+02:00\n"
    ).table
    assert [len(set(column.to_pylist())) for column in table.columns] == [2, 2, 2, 1]
    assert table["hex"].to_pylist() == ["0x1F", "0x20"]


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (
            swap(CLEAN, ",7,", ",seven,"),
            'column "amount" holds numbers, but line 5 has "seven"',
            {"missing": ["seven"]},
        ),
        (swap(CLEAN, ",7,", ",seven,"), r'categorical=\["amount"\]', {"categorical": ["AMOUNT"]}),
        (
            dated("31/01/2024", "31/02/2024", "15/12/2023"),
            'holds dates, but line 3 has "31/02/2024"',
            {"ignore": ["day"]},
        ),
        (dated("2024-01-31", "soon", "2023-12-05"), 'holds dates, but line 3 has "soon"', {"missing": ["soon"]}),
        (
            dated("03/01/2024", "01/02/2024", "05/12/2023"),
            "could be 2024-01-03 or 2024-03-01; pass date_order",
            {"date_order": "dmy"},
        ),
        ("a;y\n1.234;u\n950;v\n", "could be 1.234 or 1234.*decimal=", {"decimal": ","}),
        ("a;y\n1,234;u\n950;v\n", "could be 1234.* or 1.234.*decimal=", {"decimal": "."}),
        (CLEAN + "Source: a survey\n", "line 6 has 1 cell, but the header has 4", {"skip_footer": 1}),
        (swap(CLEAN, "7,,no", "7,,No"), 'both "no" and "No"', {"categorical": ["y"]}),
        (CLEAN.encode("utf-16"), 'encoding="utf-16"', {"encoding": "utf-16"}),
        (swap(CLEAN, ",yes", ',"yes').replace('"Lee, Ann"', "Lee"), "line 2 has a quote that is not closed", None),
        (swap(CLEAN, "-0.25", "-0,25"), "line 3 has 5 cells", None),
        ("@relation r\n@attribute a real\n@attribute y {u}\n@data\n1,u\n2\n", "line 6 does not have", None),
        (gzip.compress(CLEAN.encode())[:30], "cannot be read", None),
        (b"PK\x03\x04 and no more", "cannot be read", None),
        ("", "empty", None),
        ("a,y\n", "no rows", None),
    ],
)
def test_an_error_names_the_cause_and_the_option_that_settles_it(read, content, message, remedy):
    with pytest.raises(FileError, match=message):
        read(content, target="y")
    if remedy:
        assert read(content, target="y", **remedy).table.num_rows in (2, 4)


def test_other_columns_settle_an_ambiguous_one(read):
    assert read("a;b\n1.234;0,5\n950;2\n").table["a"].to_pylist() == [1234, 950]
    assert read("a;b\n1.234;0.5\n950;2\n").table["a"].to_pylist() == [1.234, 950]


def test_a_column_with_many_words_among_its_numbers_is_categorical_but_not_silently(tmp_path):
    (tmp_path / "t.csv").write_text("years,y\n" + "1,a\n2,a\n3,b\n>20,b\n" * 10)
    with pytest.warns(cirus.CirusWarning, match='"years" holds numbers, but line 5 has ">20"'):
        assert cirus.read_table(tmp_path / "t.csv")["years"][0].as_py() == "1"


def test_a_name_used_twice(read):
    with pytest.raises(ColumnError, match='columns 1 and 3 are both named "a"'):
        read("a,b,a \n1,2,3\n")


def test_limits(read, monkeypatch):
    with pytest.raises(TooLargeError, match="16,385 columns"):
        read(",".join(map(str, range(16_385))) + "\n")
    with pytest.raises(TooLargeError, match="line 202 has a cell of more than"):
        read("a,b\n" + "1,2\n" * 200 + "x" * (2**20 + 1) + ",3\n")
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer)
    with pytest.raises(TooLargeError, match="XFD1048576"):
        read(buffer.getvalue())
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    with pytest.raises(TooLargeError, match="the limit is 1,000"):
        read("a,b\n" + "1,2\n" * 2000)


@pytest.mark.parametrize("marker", ["-999", -999, [-999]])
def test_one_value_serves_for_a_list(tmp_path, marker):
    path = tmp_path / "in.csv"
    path.write_text("size,code,region\n9,1,NA\n-999,2,EU\n")
    table = cirus.read_table(path, missing=marker, categorical="code", not_missing="NA")
    assert table.to_pydict() == {"size": [9, None], "code": ["1", "2"], "region": ["NA", "EU"]}
