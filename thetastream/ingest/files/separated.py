"""Cutting text into cells. Polars cuts regular text, and the csv module what is not."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import dropwhile, islice
from statistics import mode

import numpy as np
import polars as pl

from thetastream.ingest.files.header import COMMENT, Row
from thetastream.ingest.files.numerals import is_numeral
from thetastream.ingest.files.sheet import Batch
from thetastream.ingest.table import Places

Schema = Mapping[str, type[pl.DataType]]


def find_separator(head: str) -> str:
    """The separator that cuts the rows evenly and leaves the most numbers whole."""
    head = "\n".join(islice(dropwhile(COMMENT.match, head.split("\n")), 200))

    def merit(separator: str) -> tuple[bool, int, int, int]:
        rows = [row.cells[:5_000] for row in rows_in(head, separator) if any(row.cells)]
        widths = [len(cells) for cells in reversed(rows) if len(cells) > 1]
        if 2 * len(widths) <= len(rows):
            return False, 0, separator == "\t", 0  # one column
        width = mode(widths)
        even = [cells for cells in rows if len(cells) == width]
        numbers = sum(is_numeral(cell.strip()) for cells in even for cell in cells)
        is_padding = all(any(cell.endswith((",", ";")) for cell in c[:-1]) for c in even[-9:])
        is_prose = separator == " " and (is_padding or (not numbers and len(even) < len(rows)))
        return not is_prose, numbers, 0 if is_prose else len(even), width - numbers // len(even)

    merits = {each: merit(each) for each in "\t;| ,"}  # a tie goes to the rarer inside a cell
    best = max(merits, key=lambda separator: merits[separator][:3])
    # Dates have spaces too. So spaces, which include tabs, lose to what leaves more rows even.
    rival = max("\t;|,", key=lambda separator: merits[separator][:3])
    (has_tabs, _, even, texts), spaces = merits["\t"], merits[" "]
    if best == " " and has_tabs and even >= spaces[2] and texts <= spaces[3]:
        return "\t"
    return rival if best == " " and merits[rival][2] > spaces[2] else best


def rows_in(text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    trim = (lambda line: line.replace("\t", " ").strip()) if separator == " " else str
    lines, done = [f"{trim(line)}\n" for line in text.split("\n")], 0
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Row(first_line + done, cells)
                done = start + reader.line_num
        except csv.Error:  # a stray quote must not swallow the lines below it
            cells, done = lines[done].split(separator), done + 1
            yield Row(first_line + done - 1, [cell.strip().strip('"') for cell in cells])


def parse(data: bytes, lines: Places, separator: str, schema: Schema) -> Batch:
    """A row with too many cells is refused. So, between spaces, is one with too few."""
    as_text, width, is_spaced = dict.fromkeys(schema, pl.String), len(schema), separator == " "
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
        # Padding, and a space before a quote, are beyond Polars.
        is_padded = is_spaced and (b"\t" in data or any(column.has_nulls() for column in frame))
        is_odd = is_padded or (b'"' in data and f'{separator} "'.encode() in data)
        if frame.shape == (len(lines), width) and not is_odd:
            reread = None if schema == as_text else partial(parse, data, lines, separator, as_text)
            return _trimmed(frame, lines, {})._replace(reread=reread)
    if schema != as_text:
        return parse(data, lines, separator, as_text)
    rows = [row for row in rows_in(data.decode(), separator, int(lines[0])) if row.cells]
    refused = {
        line: f"the row has {'too many' if len(cells) > width else 'too few'} cells"
        for line, cells in rows
        if "".join(cells[width:]).strip() or (is_spaced and len(cells) < width)
    }
    even = [([] if line in refused else cells) + [""] * width for line, cells in rows]
    frame = pl.DataFrame([cells[:width] for cells in even], as_text, orient="row")
    return _trimmed(frame, np.array([row.line for row in rows], np.int64), refused)


def _trimmed(frame: pl.DataFrame, lines: Places, refused: dict[int, str]) -> Batch:
    """And without the empty rows."""
    if pl.String in frame.dtypes:
        frame = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    if all(column.has_nulls() for column in frame):
        kept = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        kept = kept | np.isin(lines, list(refused))
        frame, lines = frame.filter(kept), lines[kept]
    return Batch(frame.get_columns(), lines, refused)
