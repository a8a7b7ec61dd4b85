"""Each ordinary way of saving a table gives the clean result, or a message with the cause."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from thetastream.errors import InputError
from thetastream.ingest.files import FileTables

NAMES = ("size", "città", "price")
ROWS = [(1200.5, "Málaga", 3.25), (-0.75, "São Paulo", 4.0), (86.0, "Köln", 1.125)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
CSV = FRAME.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return FileTables(path, **options)

    return read


def cells(tables):
    rows = []
    for table in tables:
        part = [[None if np.isnan(x) else x for x in row] for row in np.hstack(table.blocks)]
        for j, text in table.texts.items():
            for i in np.flatnonzero(text.codes >= 0):
                part[i][j] = text.strings[text.codes[i]]
        rows += map(tuple, part)
    return rows


def lines(tables):
    return [line for table in tables for line in table.lines]


def refused(tables):
    return {table.lines[row]: why for table in tables for row, why in table.refused.items()}


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def parquet(columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


SAVED = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CSV.replace("1200.5", '"1,200.5"'),
    "German thousands": CSV.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "currency": CSV.replace("3.25", "$3.25"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "space before quotes": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "padded": CSV.replace(",", " , "),
    "aligned": 'size  città price\n1200.5 Málaga 3.25\n -.75  "São Paulo" 4\n 86  Köln  1.125 \n',
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last newline": CSV.strip(),
    "title": "Houses, by city\n\n" + CSV,
    "padded title": "Houses,,\n,,\n" + CSV,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "empty rows": CSV.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "pandas index": FRAME.to_csv(),
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{packer.__name__: packer.compress(CSV.encode()) for packer in (gzip, bz2, lzma)},
    **{
        f"JSON {way}": FRAME.to_json(orient=way) for way in ("records", "columns", "split", "index")
    },
    "quickly packed": bz2.compress(CSV.encode(), 1),
    "comments": "# Houses, by city, in 2024\n# see the notes\n" + CSV,
    "commented header": "# Houses\n# " + CSV,
    "two header rows": CSV.replace("size,città,price", "House,,price\nsize,città,"),
    "trailing minus": CSV.replace("-0.75", "0.75-"),
    "R row names": FRAME.set_axis([1, 2, 3]).to_csv(index_label=False),
    "JSON indented": json.dumps(RECORDS, indent=2),
    "JSON wrapped": json.dumps({"count": 3, "data": RECORDS}),
    "JSON lists": json.dumps(FRAME.to_dict("list")),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "Parquet": parquet(RECORDS),
    "xlsx": workbook([NAMES, *ROWS]),
    "xlsx with a cover": workbook([["Notes"]], [["Houses"], [], NAMES, *ROWS]),
}


@pytest.mark.parametrize("targets", [[], [" Price"], ["-1"], ["3"]], ids=str)
@pytest.mark.parametrize("way", SAVED)
def test_gives_the_clean_table(read, way, targets):
    tables = read(SAVED[way], targets=targets)
    assert (tables.names, cells(tables), refused(tables)) == (NAMES, ROWS, {})
    assert tables.targets == ["price"] * len(targets)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a\tprice\n1,234\t1\n2,345\t2\n", 'line 2, column "a": "1,234" could.*--decimal'),
        ("a;price\n1.234;1\n2.345;2\n", 'line 2, column "a": "1.234" could'),
        ("0,1,2\n5,3,8\n7,1,2\n", "line 1 could be a header or data.*--header 1"),
        ("a,a,price\n1,2,3\n", '2 columns are named "a"'),
        ("a,price\n1,5,2,5\n3,5,4,5\n", "line 1 names 2 columns, but line 2 has 4"),
        ("a,prize\n1,2\n", 'did you mean "prize"'),
        ('[{"price": 1}, {"pri', "not valid JSON"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "ended before"),
        (SAVED["xlsx"][:200], "not a readable workbook"),
        (SAVED["Parquet"][:200], "(?i)parquet"),
        (bytes(range(256)), "known format.*--encoding"),
        ("a,price\n1,2\n3,4\nPrice,a\n5,6\n", "line 4 is another header"),
        ("1.5 1:2 3:1\n0.5 2:1 3:4\n", "libsvm"),
        (workbook([NAMES, *ROWS], [NAMES, *ROWS]), "--sheet: Sheet1, Sheet2"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        list(read(content, targets=["price"]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        FileTables(tmp_path / "absent.csv")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert cells(FileTables("-", drop=["CITTÀ"])) == [(size, price) for size, _, price in ROWS]


@pytest.mark.parametrize("first", [1.0, "oops", "NA", None])
def test_a_stray_first_value_makes_no_header(read, first):
    tables = read(f"{first or ''},7,3\n4,5,6\n7,8,9\n", targets=["-1"])
    assert (tables.names, tables.targets) == (("x1", "x2", "x3"), ["x3"])
    assert cells(tables) == [(first, 7, 3), (4, 5, 6), (7, 8, 9)]


def test_bad_rows_cost_only_themselves_and_keep_their_lines(read):
    tables = read('Title\na,b\n"two\nlines",1\n\nx,2,3\n"open,4\n5" pipe,5\ny,6\nTotal,18\n')
    assert lines(tables) == [3, 6, 7, 8, 9, 10]
    assert refused(tables) == {6: "the row has too many cells", 10: "the row holds totals"}
    assert cells(tables)[:5] == [
        ("two\nlines", 1),
        (None, None),
        ("open", 4),
        ('5" pipe', 5),
        ("y", 6),
    ]


def test_a_broken_json_line_costs_only_itself(read):
    tables = read('{"a": 1,\n\n{"a": 2, "b": true}\n{"B": "x", "a": "3"}\n')
    assert (lines(tables), list(refused(tables))) == ([1, 3, 4], [1])
    assert cells(tables)[1:] == [(2, "true"), (3, "x")]


@pytest.mark.thorough
def test_surprises_far_down_a_file(read):
    count = 300_000
    body = "".join(f"{i},0.12345678901234,,\n" for i in range(count))
    tables = read(f"a,b,late,never\n{body}oops,1,2,\n1,2,3,4,5\n".replace(",4,5", ",,5"))
    parts = list(tables)
    assert len(parts) > 1
    assert (tables.names, list(tables.left_out)) == (("a", "b", "late"), ["never"])
    assert np.array_equal(np.vstack([t.numbers([0]) for t in parts])[:count, 0], np.arange(count))
    assert cells(parts[-1:])[-2] == ("oops", 1, 2)
    assert list(refused(parts)) == [count + 3]


def test_dates_and_booleans_arrive_as_text(read):
    columns = {"day": [datetime.date(2024, 2, 1)] * 2, "ok": [True, False], "y": [1.234, None]}
    for content in (
        parquet(columns),
        workbook([list(columns), *zip(*columns.values(), strict=True)]),
    ):
        assert cells(read(content)) == [
            ("2024-02-01", "true", 1.234),
            ("2024-02-01", "false", None),
        ]


def test_one_stray_comma_does_not_turn_decimals_into_thousands(read):
    assert cells(read("a\tb\n1.234\t1,5\n2.345\t2\n")) == [(1.234, "1,5"), (2.345, 2)]


def test_commas_in_another_column_do_not_turn_decimals_into_thousands(read):
    with pytest.raises(InputError, match=r'line 2, column "a": "1\.234" could'):
        read('a,b\n1.234,"1,5"\n2.345,"2,7"\n')


def test_a_comment_above_json_lines_costs_only_itself(read):
    tables = read('# exported\n{"a": 1}\n{"a": 2}\n')
    assert (list(refused(tables)), cells(tables)[1:]) == ([1], [(1,), (2,)])


def test_a_nul_in_a_cell_does_not_fail_the_file(read):
    assert cells(read(CSV.replace("Köln", "Köln\0")))[:2] == ROWS[:2]


def test_one_column_of_words_is_not_cut_at_its_spaces(read):
    assert cells(read("city\nNew York\nSan Jose\n")) == [("New York",), ("San Jose",)]


@pytest.mark.parametrize(
    ("content", "options", "names", "rows"),
    [
        ("a:b\n1:2\n", {"separator": ":"}, "a b", [(1, 2)]),
        ('a,b\n"1,234",1\n"2,345",2\n', {"decimal": "."}, "a b", [(1234, 1), (2345, 2)]),
        ('a,b\n"1,234",1\n"2,345",2\n', {"decimal": ","}, "a b", [(1.234, 1), (2.345, 2)]),
        ("東京,b\n1,2\n".encode("sjis"), {"encoding": "sjis"}, "東京 b", [(1, 2)]),
        ("0,1,2\n5,3,8\n", {"header": "1"}, "0 1 2", [(5, 3, 8)]),
        ("0,1,2\n5,3,8\n", {"header": "none"}, "x1 x2 x3", [(0, 1, 2), (5, 3, 8)]),
        ("c,d\ne,f\n7,9\n1,2\n", {"header": 3}, "7 9", [(1, 2)]),
        ("land,2012,2013\nA,1,2\n", {"targets": ["2013"]}, "land 2012 2013", [("A", 1, 2)]),
        (workbook([["a", "b"], [1, 2]], [["a", "b"], [3, 4]]), {"sheet": 2}, "a b", [(3, 4)]),
        (workbook([["a", "b"], [1, 2]], [["a"], [3]]), {"sheet": "sheet2"}, "a", [(3,)]),
        ('a,b\n"1,234.5",1\n-,2\n', {}, "a b", [(1234.5, 1), (0, 2)]),
        ('a,b\n"1,234.5",1\n-,2\n', {"na": ["-"]}, "a b", [(1234.5, 1), ("-", 2)]),
        ("a,b\n1.5,1\n-,2\n", {}, "a b", [(1.5, 1), ("-", 2)]),
        ("Ward 5\t1\nWard 6\t2\n", {}, "x1 x2", [("Ward 5", 1), ("Ward 6", 2)]),
        ('1.5  2 3\t"a b"\n4  5 6\t"c"\n', {}, "x1 x2 x3 x4", [(1.5, 2, 3, "a b"), (4, 5, 6, "c")]),
        ("the_latitude,b\n" + "−1.5,2\n" * 9, {}, "the_latitude b", [(-1.5, 2)] * 9),
        ("# a few words here\n1 2\n3 4\n", {}, "x1 x2", [(1, 2), (3, 4)]),
        ("# a b\n1 2\n3 4\n", {}, "a b", [(1, 2), (3, 4)]),
        ("#,b\n1,2\n3,4\n", {}, "# b", [(1, 2), (3, 4)]),
        ("#ff0000,2\nblue,4\n", {}, "x1 x2", [("#ff0000", 2), ("blue", 4)]),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_an_option_or_the_content_settles_a_doubt(read, content, options, names, rows):
    tables = read(content, **options)
    assert (tables.names, cells(tables)) == (tuple(names.split()), rows)


def test_a_merged_cell_has_its_value_throughout(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for span, text in {"A1:C1": "Title", "A2:A3": "site", "B2:C2": "In", "A4:A5": "A"}.items():
            sheet.merge_range(span, text)
        for number, row in enumerate([("x", "z"), (1, 2), (3, 4)], 2):
            sheet.write_row(number, 1, row)
    tables = read(file.getvalue())
    assert (tables.names, cells(tables)) == (("site", "x", "z"), [("A", 1, 2), ("A", 3, 4)])


def test_periods_are_dates_and_durations_are_seconds(read):
    periods = {unit: pd.period_range("2024-04-01", periods=1, freq=unit) for unit in "YQMDh"}
    frame = pd.DataFrame(periods | {"lasted": pd.to_timedelta([1.5], "s")})
    ((*starts, seconds),) = cells(read(frame.to_parquet()))
    assert ([start[:10] for start in starts], seconds) == (["2024-01-01", *["2024-04-01"] * 4], 1.5)


def test_a_field_that_comes_late_in_json_lines_costs_no_rows(read):
    tables = read('{"a": 1, "pad": "%s"}\n' % ("x" * 10**6) * 5 + '{"a": 2, "new": 1}\n')
    assert (refused(tables), list(tables.unused({}))) == ({}, ["new"])


def stray_workbook(cell):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "price")
        sheet.write(cell, 1)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: stray_workbook("ZZ100000"), "10 million cells"),
        (lambda: stray_workbook("ZZ20000"), "10 million cells"),
        (lambda: gzip.compress(b"1," * 10**7, 1), "line is over 4,000,000"),
        (lambda: gzip.compress(b"a,b\n1,2\n" * 10**5 + b"1" * 10**7, 1), "line is over"),
        (lambda: b"a," * 200_000, "100,000 columns"),
        (lambda: gzip.compress(b"[" + b"{}," * 5_000_000, 1), "JSON Lines"),
        (lambda: ",".join(map("c{}".format, range(999))) + "\n1" * 10**6, "few of the header"),
    ],
)
def test_input_past_a_limit_is_refused(read, make, limit):
    with pytest.raises(InputError, match=limit):
        list(read(make(), separator=","))
