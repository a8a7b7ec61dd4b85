"""Numbers as people write them: 1.234,5 and 1,234.5 and $1 200 and 12%."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.ingest.cells import parse_column
from thetastream.ingest.table import NOT_TEXT, Text

_GAP = "[ '’\u00a0\u202f\u2009]"
_CURRENCY = r"\s?[$€£¥₹]\s?"
_DECORATION = re.compile(rf"{_CURRENCY}|\s?%$|^[-+−(]|[-)]$")
_NUMERAL = re.compile(rf"[.,]?\d+(?:[.,]\d+|{_GAP}\d{{3}})*\.?(?:[eE][-+]?\d+)?")
# A short whole number, or a workbook's number as `workbook.py` writes it.
_NEEDS_NO_TEXT = r"^(0|-?[1-9]\d{0,14}|-?\d\.\d{17}e[-+]\d+)$"
_GROUPED = r"^[-+]?(?:[1-9]\d{{0,2}}(?:(?:{})\d{{3}})+|\d*)(?:{}\d+)?(?:[eE][-+]?\d+)?$".format
_PATTERNS = {  # by decimal mark
    ".": _GROUPED(f",|{_GAP}", r"\."),
    ",": _GROUPED(rf"\.|{_GAP}", ","),
    "": _GROUPED(_GAP, r"\."),
}


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(_DECORATION.sub("", cell)))


def are_plain(cells: Sequence[str]) -> bool:
    return not pl.Series([c for c in cells if c]).cast(pl.Float64, strict=False).has_nulls()


def find_marks(
    columns: Sequence[Sequence[str]], given: str | None, separator: str
) -> tuple[list[str], list[tuple[int, int]]]:
    """Each column's decimal mark, its own or else the file's; and the cells that leave a doubt."""
    possible = [list(map(_possible_marks, () if given else cells)) for cells in columns]
    counts = Counter(marks for column in possible for marks in column)
    # One stray value must not decide how many others are read.
    proofs = {mark: counts[mark] != 1 or counts[".,"] <= 1 for mark in ".,"}
    leads = (each.count(".") * proofs["."] - each.count(",") * proofs[","] for each in possible)
    own, doubts = [given or ("." if lead > 0 else "," if lead else "") for lead in leads], []
    marks = [mark or ("".join(set(own)) if len(set(own) - {""}) == 1 else "") for mark in own]
    for j, cells in enumerate(columns):
        is_borrowed = marks[j] == "," and not own[j] and separator != ";"
        signs = "." if is_borrowed else "" if marks[j] else ".," if separator == ";" else ","
        unsure = [
            i for i, m in enumerate(possible[j]) if len(m) == 2 and set(cells[i]) & set(signs)
        ]
        doubts += [(j, unsure[0])] if len(unsure) > 1 else []  # one costs only its row
    return marks, doubts


def _possible_marks(cell: str) -> str:
    bare = _DECORATION.sub("", cell) if "." in cell or "," in cell else None
    return "".join(mark for mark in ".," if bare and re.match(_PATTERNS[mark], bare))


def is_accounting(cells: Sequence[str], mark: str) -> bool:
    """Whether a column has grouped thousands and no 0, which such a format shows as a dash."""
    is_grouped = re.compile(r"\d\.\d{3}\b" if mark == "," else r"\d,\d{3}\b").search
    return any(map(is_grouped, cells)) and not any(re.fullmatch(r"\W*0[.,0]*", c) for c in cells)


def read_series(cells: pl.Series, mark: str) -> tuple[Array, Text | None]:
    """The numbers in a column, given its decimal mark if known, and what is left."""
    if cells.dtype != pl.String:
        return (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy(), None
    numbers = _respelt(cells, mark) if mark == "," else cells.cast(pl.Float64, strict=False)
    left = numbers.is_null() & cells.is_not_null()
    values = numbers.to_numpy(writable=True)
    if not left.any():
        return values, None
    distinct, places = _coded(cells.set(~left, None))
    respelt = zip(distinct, _respelt(distinct, mark), strict=True)
    parsed, text = parse_column([*(cell if n is None else n for cell, n in respelt), None])
    return np.where(left, parsed[places], values), text and Text(text.codes[places], text.strings)


def series_text(cells: pl.Series) -> Text | None:
    """Each cell as it was written, but for the numerals that a number says all of."""
    cells = cells.cast(pl.String)
    distinct, codes = _coded(cells.set(cells.str.contains(_NEEDS_NO_TEXT).fill_null(True), None))
    return Text(codes, distinct.to_list()) if len(distinct) else None


def _coded(cells: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    distinct = cells.drop_nulls().unique(maintain_order=True)
    codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(NOT_TEXT)
    return distinct, codes.to_numpy()


def _respelt(cells: pl.Series, mark: str) -> pl.Series:
    cell = pl.col("cell")
    bare = cell.str.replace(rf"{_CURRENCY}|\s?%$", "").str.replace("−", "-", literal=True)
    bare = bare.str.replace(r"^\((.*[.,].*)\)$", "-$1")  # accountants' ways to write a minus
    bare = bare.str.replace(r"^(.*[.,]\d+)-$", "-$1")
    digits = bare.str.replace_all(rf"{_GAP}|\." if mark == "," else f"{_GAP}|,", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = number / pl.when(cell.str.ends_with("%")).then(100).otherwise(1)
    found = pl.when(bare.str.contains(_PATTERNS[mark])).then(number)
    return cells.to_frame("cell").lazy().select(found).collect().to_series()
