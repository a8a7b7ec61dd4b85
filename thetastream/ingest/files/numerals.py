"""Numbers as people write them: 1.234,5 and 1,234.5 and $1 200 and 12%."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from thetastream.core.examples import Array
from thetastream.ingest.cells import parse_column
from thetastream.ingest.table import NOT_TEXT, Text

_GAP = "[ '’\u00a0\u202f\u2009]"
_CURRENCY = r"\s?[$€£¥₹]\s?"
_DECORATION = re.compile(rf"{_CURRENCY}|\s?%$|^[-+−(]|[-)]$")
_NUMERAL = re.compile(rf"[.,]?\d+(?:[.,]\d+|{_GAP}\d{{3}})*\.?(?:[eE][-+]?\d+)?")
# A short whole number, or a workbook's number as `workbook.py` writes it.
_NEEDS_NO_TEXT = r"^(0|-?[1-9]\d{0,14}|-?\d\.\d{17}e[-+]\d+)$"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:(?:{grouping})\d{{3}})+|\d*)"
    return rf"^[-+]?{whole}(?:{decimal}\d+)?(?:[eE][-+]?\d+)?$"


_WITH_POINT = _pattern(r"\.", f",|{_GAP}")
_WITH_COMMA = _pattern(",", rf"\.|{_GAP}")
_WITH_EITHER = _pattern(r"\.", _GAP)
_FITS = {".": re.compile(_WITH_POINT), ",": re.compile(_WITH_COMMA)}


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(_DECORATION.sub("", cell)))


def possible_marks(cell: str) -> str:
    """The decimal marks under which a cell with a point or a comma is a number."""
    if "." not in cell and "," not in cell:
        return ""
    bare = _DECORATION.sub("", cell)
    return "".join(mark for mark, pattern in _FITS.items() if pattern.match(bare))


def choose_marks(columns: Sequence[Sequence[str]]) -> list[str]:
    """Each column's decimal mark, given its cells' possible ones: its own, or else the file's."""
    counts = Counter(marks for column in columns for marks in column)
    # One stray value must not decide how many others are read.
    strays = {mark for mark in ".," if counts[mark] == 1 and counts[".,"] > 1}
    own = [_evident_mark([marks for marks in column if marks not in strays]) for column in columns]
    proven = set(own) - {""}
    shared = proven.pop() if len(proven) == 1 else ""
    return [mark or shared for mark in own]


def _evident_mark(marks: Sequence[str]) -> str:
    """The decimal mark that most cells prove, or "" if none does."""
    points, commas = marks.count("."), marks.count(",")
    return "" if points == commas else "." if points > commas else ","


def read_strings(cells: pl.Series, mark: str) -> tuple[Array, Text | None]:
    """The numbers in a column of text, given its decimal mark if known, and what is left."""
    numbers = _respelt(cells, mark) if mark == "," else cells.cast(pl.Float64, strict=False)
    left = numbers.is_null() & cells.is_not_null()
    values = numbers.to_numpy(writable=True)
    if not left.any():
        return values, None
    others = cells.filter(left)
    distinct = others.unique(maintain_order=True)
    respelt = _respelt(distinct, mark)
    parsed, text = parse_column(
        [cell if number is None else number for cell, number in zip(distinct, respelt, strict=True)]
    )
    places = others.cast(pl.Enum(distinct)).to_physical().to_numpy()
    rows = left.to_numpy()
    values[rows] = parsed[places]
    if text is None:
        return values, None
    codes = np.full(len(cells), NOT_TEXT, np.int32)
    codes[rows] = text.codes[places]
    return values, Text(codes, text.strings)


def series_text(cells: pl.Series) -> Text | None:
    """Each cell as it was written, but for the numerals that a number says all of."""
    cells = cells.cast(pl.String)
    cells = cells.set(cells.str.contains(_NEEDS_NO_TEXT).fill_null(True), None)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(NOT_TEXT)
    return Text(codes.to_numpy(), distinct.to_list()) if len(distinct) else None


def _respelt(cells: pl.Series, mark: str) -> pl.Series:
    pattern = {".": _WITH_POINT, ",": _WITH_COMMA, "": _WITH_EITHER}[mark]
    cell = pl.col("cell")
    bare = cell.str.replace(rf"{_CURRENCY}|\s?%$", "").str.replace("−", "-", literal=True)
    bare = bare.str.replace(r"^\((.*[.,].*)\)$", "-$1")  # accountants' ways to write a minus
    bare = bare.str.replace(r"^(.*[.,]\d+)-$", "-$1")
    digits = bare.str.replace_all(rf"{_GAP}|\." if mark == "," else f"{_GAP}|,", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = number / pl.when(cell.str.ends_with("%")).then(100).otherwise(1)
    found = pl.when(bare.str.contains(pattern)).then(number)
    return cells.to_frame("cell").lazy().select(found).collect().to_series()
