"""Finding the header, and where the data starts, in the first rows of a text file or worksheet."""

import re
from collections.abc import Sequence, Set
from itertools import takewhile, zip_longest
from statistics import mode
from typing import NamedTuple

from thetastream.errors import InputError
from thetastream.ingest.files.numerals import is_numeral
from thetastream.schemas.limits import MAX_FILE_COLUMNS

COMMENT = re.compile(r"#(?![0-9a-fA-F]+\b)")  # and not a rank or a colour
_NO_VALUE = re.compile(r"|na|n/a|nan|null|none|\?|-|[-+]?inf", re.IGNORECASE)
_RULE = re.compile(r"([-=:+ ]*[-=]{3}[-=:+ ]*)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


def find_header(
    sample: Sequence[Row], wanted: Set[str], line: int | None
) -> tuple[list[str], list[Row]]:
    """The names, and the rows below them. `line` is the header's if it is known, or 0 for none."""
    if any(len(row.cells) > MAX_FILE_COLUMNS for row in sample):
        raise InputError(f"it has over {MAX_FILE_COLUMNS:,} columns")
    rows = [Row(at, [cell.strip() for cell in cells]) for at, cells in sample if at >= (line or 0)]
    if not (rows := [row for row in rows if not _RULE.fullmatch("".join(row.cells))]):
        raise InputError(f"it is empty{f' from line {line}' if line else ''}")
    comments = list(takewhile(lambda row: COMMENT.match(row.cells[0]), rows[:-1]))
    width = mode(len(row.cells) for row in reversed(rows[len(comments) :]))
    if comments:  # the last may be a header, as NumPy writes one
        at, cells = comments[0 if line else -1]
        cells = cells[1:] if cells[0] == "#" and len(cells) > width else cells
        rows, last = rows[len(comments) :], Row(at, [cells[0].removeprefix("# "), *cells[1:]])
        fits = len(cells) == width and (_names(last, wanted) or not _is_header(rows, wanted))
        rows = [last, *rows] if line or (fits and line is None) else rows

    has_row_names = len(rows[0].cells) == width - 1 > 1 and _count_up(rows[1:])
    start = 0 if line or has_row_names else _first_full_row(rows)
    if line is None and not has_row_names and not _is_two_rows(rows[start:]):
        named = [i for i, row in enumerate(rows[: start + 3]) if _names(row, wanted)]
        start = max(named, key=lambda i: _filled(rows[i]), default=start)
    if line == 0 or not (line or has_row_names or _is_header(rows[start:], wanted)):
        while start and all(is_numeral(cell) for cell in rows[start - 1].cells if cell):
            start -= 1
        used = sorted({j for row in rows[start:] for j, cell in enumerate(row.cells) if cell})
        numbered = {j: f"x{n}" for n, j in enumerate(used, 1)}
        return [numbered.get(j, "") for j in range(width)], rows[start:]

    (at, names), *body = rows[start:]
    if not line and _is_two_rows(rows[start:]):
        names, body = _joined(names, body[0].cells), body[1:]
    if len(names) < width and _mostly([any(row.cells[len(names) :]) for row in body]):
        if len(names) + 1 < width or not _count_up(body):
            fault = f"line {at} names {len(names)} columns, but line {body[0].line} has {width}"
            raise InputError(f"{fault}; name every column, or give --separator or --header")
        names = ["", *names]
    return [name.replace("\n", " ") for name in names] + [""] * (width - len(names)), body


def _mostly(facts: Sequence[bool]) -> bool:
    return 2 * sum(facts) > len(facts)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _count_up(rows: list[Row]) -> bool:
    """As the row numbers do that R writes, with no name above them."""
    return all(row.cells[0] == str(number) for number, row in enumerate(rows, 1))


def _names(row: Row, wanted: Set[str]) -> bool:
    """A small number may be a column's position, but a year is a name."""
    found = wanted & {cell.casefold() for cell in row.cells}
    return any(not re.fullmatch(r"-?\d+", n) or abs(int(n)) > len(row.cells) for n in found)


def _first_full_row(rows: list[Row]) -> int:
    usual = mode(map(_filled, reversed(rows)))
    last = mode(max(j for j, cell in enumerate(row.cells) if cell) for row in reversed(rows))
    for index, row in enumerate(rows[:100]):
        spans = _filled(row) > 1 and any(row.cells[last:])
        if _filled(row) >= usual or spans or _filled(row) == usual - 1 > 2:
            return index
    return 0


def _above_numbers(rows: list[Row]) -> tuple[list[str], list[str], int]:
    """Of the first row's cells that stand above numbers: the numerals, the words, and how many."""
    above = [
        cell
        for cell, *below in zip_longest(*(row.cells for row in rows[:51]), fillvalue="")
        if not below or _mostly([is_numeral(c) for c in below if not _NO_VALUE.fullmatch(c)])
    ]
    words = [cell for cell in above if not is_numeral(cell) and not _NO_VALUE.fullmatch(cell)]
    return list(filter(is_numeral, above)), words, len(above)


def _is_header(rows: list[Row], wanted: Set[str]) -> bool:
    numerals, words, count = _above_numbers(rows)
    if _names(rows[0], wanted) or len(words) > len(numerals) or not count:
        return True
    if len(words) > 1 or (_are_labels(numerals) and not any(_are_labels(c) for _, c in rows[1:])):
        doubt = f'line {rows[0].line} could be a header or data, since it holds "{numerals[0]}"'
        raise InputError(f"{doubt}; give --header {rows[0].line}, or --header none")
    return False


def _are_labels(cells: list[str]) -> bool:
    """Whether cells count up as pandas' 0, 1, 2 do, or as years do."""
    start = int(cells[0]) if cells and re.fullmatch(r"0|19\d\d|20\d\d", cells[0]) else -1
    counts = cells == [str(start + step) for step in range(len(cells))]
    return counts and start >= 0 and len(cells) > (1 if start else 2)


def _is_two_rows(rows: list[Row]) -> bool:
    """Whether the first row names groups of columns, and the second the columns."""
    upper, lower = (row.cells for row in rows[:2]) if len(rows) > 2 else ([], [])
    groups = zip_longest(upper, upper[1:], lower[1:], fillvalue="")
    has_groups = any(left and below and name in ("", left) for left, name, below in groups)
    numerals, words, _ = _above_numbers(rows[1:]) if has_groups else ([], [], 0)
    return bool(words) and not numerals


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    names, group = [], ""
    for above, name in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        names.append(f"{group} {name}" if name and lower.count(name) > 1 else name or above)
    return names
