"""CSV and its kin. Polars reads regular text; the csv module reads row by row what is not."""

import csv
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import mode

import numpy as np
import polars as pl

from thetastream.ingest.files.grid import SAMPLE_ROWS, Row, batch_of_rows, find_grid
from thetastream.ingest.files.numerals import is_numeral
from thetastream.ingest.files.sheet import Batch, Sheet, batch_of
from thetastream.ingest.files.source import Source
from thetastream.ingest.table import Places

_SEPARATORS = "\t;| ,"  # a tie goes to the one less likely to stand inside a cell
_SAMPLE_CHARACTERS = 2**18
_READ_AHEAD = 2


def read_delimited(source: Source, wanted: Sequence[str]) -> Sheet:
    head = next(source.chunks(_SAMPLE_CHARACTERS), "")
    separator = _find_separator(head)
    grid = find_grid(list(islice(_rows(head, separator), SAMPLE_ROWS)), wanted)

    def batches() -> Iterator[Batch]:
        schema = {
            str(j): pl.Float64 if mark != "," and _are_plain(grid.column(j)) else pl.String
            for j, mark in sheet.marks.items()
        }
        line = grid.first_line
        pending: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(_READ_AHEAD) as pool:
            for chunk in source.chunks(skip=line - 1):
                data = chunk.encode() + b"\n"
                count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
                lines = np.arange(line, line + count)
                pending.append(pool.submit(_parse, data, lines, separator, schema))
                line += int(count)
                if len(pending) > _READ_AHEAD:
                    yield pending.popleft().result()
            yield from (batch.result() for batch in pending)

    sheet = grid.sheet(batches, unsure=".," if separator == ";" else ",")
    return sheet


def _are_plain(cells: list[str]) -> bool:
    column = pl.Series([cell for cell in cells if cell], dtype=pl.String)
    return not column.cast(pl.Float64, strict=False).has_nulls()


def _parse(
    data: bytes, lines: Places, separator: str, schema: Mapping[str, type[pl.DataType]]
) -> Batch:
    for types in (schema, dict.fromkeys(schema, pl.String)):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                data, has_header=False, separator=separator, schema=types, raise_if_empty=False
            )
            # Padding, and a space before a quote, are beyond Polars.
            padded = separator == " " and any(column.has_nulls() for column in frame)
            spaced = b'"' in data and f'{separator} "'.encode() in data
            if frame.shape == (len(lines), len(schema)) and not padded and not spaced:
                reread = partial(_parse, data, lines, separator, dict.fromkeys(schema, pl.String))
                is_text = set(types.values()) == {pl.String}
                return replace(batch_of(frame, lines, {}), reread=None if is_text else reread)
    rows = list(_rows(data.decode(), separator, int(lines[0])))
    return batch_of_rows(rows, len(schema), exact=separator == " ")


def _rows(text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    lines = [f"{line.strip() if separator == ' ' else line}\n" for line in text.split("\n")]
    done = 0
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Row(first_line + done, cells)
                done = start + reader.line_num
        except csv.Error:  # a stray quote must not swallow the lines below it
            cells = [cell.strip().strip('"') for cell in lines[done].split(separator)]
            yield Row(first_line + done, cells)
            done += 1


def _find_separator(head: str) -> str:
    """The separator that cuts the rows evenly and leaves the most numbers whole.

    csv.Sniffer is misled by titles, decimal commas and ragged rows.
    """

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = [row.cells for row in islice(_rows(head, separator), 200) if any(row.cells)]
        widths = [len(cells) for cells in reversed(rows) if len(cells) > 1]
        if 2 * len(widths) <= len(rows):
            return False, 0, separator == "\t"  # one column
        width = mode(widths)
        even = [cells for cells in rows if len(cells) == width]
        numbers = sum(is_numeral(cell.strip()) for cells in even for cell in cells)
        is_prose = separator == " " and not numbers and len(even) < len(rows)
        return not is_prose, numbers, 0 if is_prose else len(even)

    return max(_SEPARATORS, key=merit)
