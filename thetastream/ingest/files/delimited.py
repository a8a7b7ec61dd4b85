"""Tables as people write them: CSV and its kin, and worksheets."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from thetastream.errors import InputError
from thetastream.ingest.files.header import find_header
from thetastream.ingest.files.numerals import are_plain, find_marks, is_accounting
from thetastream.ingest.files.separated import Schema, find_separator, parse, rows_in
from thetastream.ingest.files.sheet import Batch, Sheet
from thetastream.schemas.options import FileOptions

Chunks = Callable[[int, int], Iterable[str]]  # given the lines to skip, and the table's width

_LIBSVM = re.compile(r"^[-+\d.,]+( \d+:(?!\d\d:)[-+\d.e]+){2,} *$", re.MULTILINE)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)


def read_delimited(
    head: str, chunks: Chunks, wanted: set[str], options: FileOptions, na: Sequence[str]
) -> Sheet:
    if _LIBSVM.search(head[:10_000]) and not options.separator:
        raise InputError("it is in libsvm's sparse format, which is not read; save it as CSV")
    separator = options.separator or find_separator(head)
    sample = list(islice(rows_in(head, separator), 1_000))
    names, body = find_header(sample, wanted, options.header)
    first = body[0].line if body else sample[-1].line + 1
    columns = [cells[1:] for cells in zip_longest(names, *(c for _, c in body), fillvalue="")]
    marks, doubts = find_marks(columns := columns[: len(names)], options.decimal, separator)
    are_typed = (
        mark != "," and are_plain(cells) for mark, cells in zip(marks, columns, strict=True)
    )
    schema = {str(j): pl.Float64 if is_typed else pl.String for j, is_typed in enumerate(are_typed)}
    nils = [j for j, mark in enumerate(marks) if "-" not in na and is_accounting(columns[j], mark)]

    def batches() -> Iterator[Batch]:
        held = None  # to see whether it is the last
        for batch in _parsed(chunks(first - 1, len(names)), first, separator, schema):
            for j in (j for j in nils if schema[str(j)] == pl.String):
                batch.columns[j] = batch.columns[j].str.replace(r"^[$€£]?\s*[-–]$", "0")
            if len(batch.lines):
                _refuse_another_header(batch, [name.lower() for name in names])
                yield from [held] if held else ()
                held = batch
        if held:
            if _TOTAL.fullmatch(str(next((c[-1] for c in held.columns if c[-1] is not None), ""))):
                held.refused[int(held.lines[-1])] = "the row holds totals"
            yield held

    why = "could have a decimal mark or a thousands separator; give --decimal . or --decimal ,"
    told = {j: f'line {body[i].line}, column "{names[j]}": "{columns[j][i]}"' for j, i in doubts}
    return Sheet(names, batches, marks, {j: f"{cell} {why}" for j, cell in told.items()})


def _parsed(chunks: Iterable[str], line: int, separator: str, schema: Schema) -> Iterator[Batch]:
    """Two chunks ahead."""
    pending = deque[Future[Batch]]()
    with ThreadPoolExecutor(2) as pool:
        for data in (chunk.encode() + b"\n" for chunk in chunks):
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if count * (len(schema) + 2) > 2 * len(data) + 2**22:  # gaps would fill the memory
                raise InputError(f"from line {line}, its rows have few of the header's cells")
            pending.append(pool.submit(parse, data, np.arange(count) + line, separator, schema))
            line += count
            yield from [pending.popleft().result()] if len(pending) > 2 else ()
        yield from (batch.result() for batch in pending)


def _refuse_another_header(batch: Batch, names: list[str]) -> None:
    """Files that were joined may have their columns in different orders."""
    if len(names) > 1 and set((frame := pl.DataFrame(batch.columns)).dtypes) == {pl.String}:
        words = frame.with_row_index().remove(pl.any_horizontal(pl.nth(1, -1).str.contains(r"^\d")))
        known = pl.sum_horizontal(pl.exclude("index").str.to_lowercase().is_in(names))
        for row, *cells in words.filter(known > 1).iter_rows():
            if [(cell or "").lower() for cell in cells] != names:
                raise InputError(f"line {batch.lines[row]} is another header; split the file there")
