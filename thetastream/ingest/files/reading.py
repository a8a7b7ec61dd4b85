"""From a file in any format to tables of the columns that are wanted."""

import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from thetastream.core.examples import Array
from thetastream.errors import InputError, suggestion
from thetastream.ingest.cells import parse_column, text_of
from thetastream.ingest.files.delimited import read_delimited
from thetastream.ingest.files.json_rows import read_json
from thetastream.ingest.files.numerals import read_strings, series_text
from thetastream.ingest.files.parquet import read_parquet
from thetastream.ingest.files.sheet import Batch, Sheet, is_filled
from thetastream.ingest.files.source import Source
from thetastream.ingest.files.workbook import read_workbook
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import excerpt
from thetastream.ingest.table import Table, Text

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'(\s*(#|//|```).*\n)*+\s*(\{\s*["}]|\[\s*[\[\]{])')
_POSITION = re.compile(r"-?\d{1,9}")


def read_file(
    path: str | Path, *, targets: Sequence[str] = (), drop: Sequence[str] = ()
) -> "FileTables":
    """The rows of a file, or of standard input for "-". Columns go by name or by position."""
    label = "standard input" if str(path) == "-" else str(path)
    with _explaining(label):
        source = Source(path)
        sheet = _open_sheet(source, [*targets, *drop])
    return FileTables(label, source, sheet, targets, drop)


def _open_sheet(source: Source, wanted: Sequence[str]) -> Sheet:
    if source.head.startswith(b"PAR1"):
        return read_parquet(source)
    if source.head.startswith(_WORKBOOKS):
        return read_workbook(source, wanted)
    if _JSON.match(next(source.chunks(1_000), "")):
        return read_json(source)
    return read_delimited(source, wanted)


@contextmanager
def _explaining(label: str) -> Iterator[None]:
    try:
        yield
    except (
        InputError,
        OSError,
        EOFError,
        UnicodeError,
        zlib.error,
        lzma.LZMAError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"cannot read {label}: {cause}") from None


class FileTables:
    """A file's rows in order, cut into the same tables each time that they are read."""

    def __init__(
        self, label: str, source: Source, sheet: Sheet, targets: Sequence[str], drop: Sequence[str]
    ) -> None:
        self.label, self._source, self._sheet = label, source, sheet
        aims = [self._find(name) for name in targets]
        dropped = {self._find(name) for name in drop}
        if both := dropped.intersection(aims):
            raise InputError(f'the column "{sheet.names[min(both)]}" is both a target and dropped')
        kept = [j for j in range(len(sheet.names)) if j not in dropped]
        empty = self._empty(kept)
        self.left_out: dict[str, str] = {}
        self._columns = []
        for j in kept:
            if not sheet.names[j]:
                if j not in empty:
                    self.left_out[f"column {j + 1}"] = "it has no name"
            elif j in empty and j not in aims:
                self.left_out[sheet.names[j]] = "it is empty"
            else:
                self._columns.append(j)
        self.names = tuple(sheet.names[j] for j in self._columns)
        self.targets = [sheet.names[j] for j in aims]
        self._check()

    def unused(self, by_model: Mapping[str, str]) -> dict[str, str]:
        """Why each column is not learned, given what those that a model left out hold."""
        return self.left_out | {name: f"it holds {what}" for name, what in by_model.items()}

    def __iter__(self) -> Iterator[Table]:
        with _explaining(self.label):
            yield from map(self._table, self._sheet.batches())

    def identity(self) -> tuple[object, ...]:
        """Equal for two readings only if they give the same tables."""
        with _explaining(self.label):
            return self._source.digest, self.names, self._columns

    def _find(self, wanted: str) -> int:
        named = [j for j, name in enumerate(self._sheet.names) if name]
        names = [self._sheet.names[j] for j in named]
        if (found := find_columns(tuple(names), (wanted,))[0]) is not None:
            return named[found]
        if _POSITION.fullmatch(wanted) and 0 < abs(position := int(wanted)) <= len(named):
            return named[position - (position > 0)]
        hint = suggestion(wanted, names) or f"; its columns are {excerpt(', '.join(names))}"
        raise InputError(f'{self.label} has no column "{wanted}"{hint}')

    def _empty(self, columns: list[int]) -> set[int]:
        """The columns with no value in any row. The first batch usually settles it."""
        empty, has_rows = set(columns), False
        with _explaining(self.label):
            for batch in self._sheet.batches():
                has_rows = has_rows or len(batch.refused) < len(batch.lines)
                empty = {j for j in empty if not is_filled(batch.columns[j])}
                if not empty:
                    break
        return empty if has_rows else {j for j in empty if not self._sheet.names[j]}

    def _check(self) -> None:
        with _explaining(self.label):
            if not self.names:
                raise InputError("no column is left")
            name, count = Counter(self.names).most_common(1)[0]
            if count > 1:
                raise InputError(f'{count} columns are named "{name}"; rename or drop one')
            for j in self._columns:
                if j in self._sheet.doubts:
                    raise InputError(self._sheet.doubts[j])

    def _table(self, batch: Batch) -> Table:
        numbers = np.empty((len(self._columns), len(batch.lines)))
        texts = {}
        for place, j in enumerate(self._columns):
            numbers[place], text = self._read(batch, j)
            if text:
                texts[place] = text
        rows = np.searchsorted(batch.lines, list(batch.refused)).tolist()
        refused = dict(zip(rows, batch.refused.values(), strict=True))
        exact = cache(batch.reread or (lambda: batch))

        def as_written(place: int) -> Text | None:
            cells = exact().columns[self._columns[place]]
            return series_text(cells) if isinstance(cells, pl.Series) else text_of(cells)

        as_written = cache(as_written)
        return Table(self.names, [numbers.T], texts, as_written, lines=batch.lines, refused=refused)

    def _read(self, batch: Batch, j: int) -> tuple[Array, Text | None]:
        cells = batch.columns[j]
        if not isinstance(cells, pl.Series):
            return parse_column(cells)
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64).to_numpy(), None
        return read_strings(cells, self._sheet.marks.get(j, ""))
