"""Finding the table in the first rows of a text file or a worksheet."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import NamedTuple

import numpy as np
import polars as pl

from thetastream.errors import InputError
from thetastream.ingest.files.numerals import choose_marks, is_numeral, possible_marks
from thetastream.ingest.files.sheet import Batch, Sheet, batch_of

SAMPLE_ROWS = 1_000
_TITLE_ROWS = 100
_NO_VALUE = re.compile(r"|na|n/a|nan|null|none|\?|-|[-+]?inf", re.IGNORECASE)
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    names: list[str]
    body: list[Row]  # the first rows of data
    first_line: int

    def column(self, j: int) -> list[str]:
        return [row.cells[j] if j < len(row.cells) else "" for row in self.body]

    def sheet(self, batches: Callable[[], Iterator[Batch]], *, unsure: str = ",") -> Sheet:
        """`unsure` holds the marks that could as well group thousands in this kind of file."""
        marks = [list(map(possible_marks, self.column(j))) for j in range(len(self.names))]
        chosen, doubts = choose_marks(marks), {}
        for j, mark in enumerate(chosen):
            borrowed = mark == "," and "," not in marks[j] and "." not in unsure
            if borrowed or not mark:
                doubts[j] = self._doubt(j, marks[j], "." if borrowed else unsure)
        return Sheet(
            self.names,
            lambda: _refusing_totals(batches()),
            dict(enumerate(chosen)),
            {j: doubt for j, doubt in doubts.items() if doubt},
        )

    def _doubt(self, j: int, marks: list[str], unsure: str) -> str:
        found = [
            (row.line, cell)
            for row, cell, possible in zip(self.body, self.column(j), marks, strict=True)
            if len(possible) == 2 and set(cell) & set(unsure)
        ]
        if len(found) < 2:  # one stray value costs only its row
            return ""
        line, cell = found[0]
        return (
            f'line {line}, column "{self.names[j]}": "{cell}" could have a decimal mark or a '
            "thousands separator; save the file with decimal points, no thousands separators "
            "and commas between the columns"
        )


def find_grid(sample: Sequence[Row], wanted: Sequence[str]) -> Grid:
    """The header and the data below any title. `wanted` are names that the header should hold."""
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in sample]
    rows = [row for row in rows if any(row.cells) and not _RULE.fullmatch("".join(row.cells))]
    if not rows:
        raise InputError("it is empty")
    width = mode(len(row.cells) for row in reversed(rows))
    named = _row_naming(rows, wanted)
    if len(rows[0].cells) == width - 1 > 1 and _are_row_names([row.cells[0] for row in rows[1:]]):
        named = 0
    start = _first_full_row(rows) if named is None else named
    first, body = rows[start], rows[start + 1 :]
    if named is None and not _is_header(first, body):
        while start and all(is_numeral(cell) for cell in rows[start - 1].cells if cell):
            start -= 1
        used = sorted({j for row in rows[start:] for j, cell in enumerate(row.cells) if cell})
        names = [f"x{used.index(j) + 1}" if j in used else "" for j in range(width)]
        return Grid(names, rows[start:], rows[start].line)
    names = [" ".join(cell.split("\n")) for cell in first.cells]
    names[0] = names[0].removeprefix("# ")  # as NumPy writes a header
    if len(names) < width and _mostly([any(row.cells[len(names) :]) for row in body]):
        if len(names) + 1 < width or not _are_row_names([row.cells[0] for row in body]):
            raise InputError(
                f"line {first.line} names {len(names)} columns, but line {body[0].line} has "
                f"{width} cells; name every column, and quote cells that hold the separator"
            )
        names.insert(0, "")
    names += [""] * (width - len(names))
    return Grid(names, body, body[0].line if body else sample[-1].line + 1)


def _mostly(facts: Sequence[bool]) -> bool:
    return 2 * sum(facts) > len(facts)


def _are_row_names(cells: list[str]) -> bool:
    """Whether these are the row numbers that R writes, with no name above them."""
    return cells == [str(number + 1) for number in range(len(cells))]


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _row_naming(rows: list[Row], wanted: Sequence[str]) -> int | None:
    names = {name.strip().casefold() for name in wanted if not is_numeral(name)}
    naming = [
        index
        for index, row in enumerate(rows[: _first_full_row(rows) + 3])
        if names & {cell.casefold() for cell in row.cells}
    ]
    return max(naming, key=lambda index: _filled(rows[index]), default=None)


def _first_full_row(rows: list[Row]) -> int:
    usual = mode(map(_filled, reversed(rows)))
    last = mode(max(j for j, cell in enumerate(row.cells) if cell) for row in reversed(rows))
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        spans = _filled(row) > 1 and any(row.cells[last:])
        if _filled(row) >= usual or spans or _filled(row) == usual - 1 > 2:
            return index
    return 0


def _is_header(first: Row, body: list[Row]) -> bool:
    def holds_numbers(j: int) -> bool:
        cells = [cell for row in body[:50] for cell in row.cells[j : j + 1]]
        return _mostly([is_numeral(cell) for cell in cells if not _NO_VALUE.fullmatch(cell)])

    above = [cell for j, cell in enumerate(first.cells) if not body or holds_numbers(j)]
    numerals = [cell for cell in above if is_numeral(cell)]
    words = [cell for cell in above if not is_numeral(cell) and not _NO_VALUE.fullmatch(cell)]
    if not numerals:
        return bool(words) or not above
    if len(words) > len(numerals):
        return True
    if len(words) > 1 or (_are_labels(numerals) and not any(_are_labels(r.cells) for r in body)):
        raise InputError(
            f'line {first.line} could be a header or data, since it holds "{numerals[0]}"; '
            "give every column a name that is not a number, or delete the line"
        )
    return False


def _are_labels(cells: list[str]) -> bool:
    """Whether cells count up as pandas' 0, 1, 2 do, or as years do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    start = int(cells[0])
    counts = cells == [str(start + step) for step in range(len(cells))]
    return counts and (1900 <= start <= 2100 or (start == 0 and len(cells) > 2))


def batch_of_rows(rows: Sequence[Row], width: int, *, exact: bool = False) -> Batch:
    """A row with too many cells is refused. So, if `exact`, is one with too few."""
    refused = {
        line: f"the row has {'too many' if len(cells) > width else 'too few'} cells"
        for line, cells in rows
        if "".join(cells[width:]).strip() or (exact and any(cells) and len(cells) < width)
    }
    gap = [""] * width
    even = [gap if line in refused else (cells + gap)[:width] for line, cells in rows]
    frame = pl.DataFrame(even, {str(j): pl.String for j in range(width)}, orient="row")
    return batch_of(frame, np.array([row.line for row in rows], np.int64), refused)


def _refusing_totals(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A last row labelled "Total" is not an observation."""
    held = None
    for batch in batches:
        if len(batch.lines):
            if held:
                yield held
            held = batch
    if held:
        label = next((cells[-1] for cells in held.columns if cells[-1] is not None), None)
        if isinstance(label, str) and _TOTAL.fullmatch(label):
            totals = {int(held.lines[-1]): "the row holds totals"}
            held = replace(held, refused=held.refused | totals)
        yield held
