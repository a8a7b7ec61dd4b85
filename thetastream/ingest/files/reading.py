"""From a file in any format, under the user's options, to tables of the columns that are wanted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from thetastream.errors import InputError, suggestion
from thetastream.ingest.cells import parse_column, text_of
from thetastream.ingest.files.delimited import read_delimited
from thetastream.ingest.files.json_rows import read_json
from thetastream.ingest.files.numerals import read_series, series_text
from thetastream.ingest.files.parquet import read_parquet
from thetastream.ingest.files.sheet import BATCH_CELLS, Batch, Sheet
from thetastream.ingest.files.source import Source
from thetastream.ingest.files.workbook import lines_of
from thetastream.ingest.names import find_columns, repeated
from thetastream.ingest.rows import excerpt
from thetastream.ingest.table import Table, Text
from thetastream.schemas.options import FileOptions

_JSON = re.compile(r'(\s*(#|//|```).*\n)*+\s*(\{\s*["}]|\[\s*[\[\]{])')


def _open(source: Source, wanted: set[str], options: FileOptions, na: Sequence[str]) -> Sheet:
    if source.head.startswith(b"PAR1"):
        return read_parquet(source)
    if source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        lines = lines_of(str(source.unpacked()), options.sheet, wanted)

        def chunks(skip: int, width: int) -> Iterator[str]:
            size = BATCH_CELLS // width
            return ("\n".join(lines[at : at + size]) for at in range(skip, len(lines), size))

        options = options.model_copy(update={"separator": ","})
        return read_delimited("\n".join(lines[:1_000]), chunks, wanted, options, na)
    if _JSON.match(source.start(10_000)):
        return read_json(source)
    head = next(source.chunks(size=2**18), "")
    return read_delimited(head, lambda skip, _: source.chunks(skip), wanted, options, na)


class FileTables:
    """The rows of a file, or of standard input for "-", cut the same way each time."""

    def __init__(
        self,
        path: str | Path,
        targets: Sequence[str] = (),
        drop: Sequence[str] = (),
        na: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.label = "standard input" if str(path) == "-" else str(path)
        self._options = FileOptions.parse(options)
        wanted = {name.strip().casefold() for name in (*targets, *drop)}
        with self._explaining():
            self._source = Source(path, self._options.encoding)
            self._sheet = sheet = _open(self._source, wanted, self._options, na)
        aims, dropped = list(map(self._find, targets)), set(map(self._find, drop))
        if both := dropped.intersection(aims):
            raise InputError(f'the column "{sheet.names[min(both)]}" is both a target and dropped')
        kept = [j for j in range(len(sheet.names)) if j not in dropped]
        with self._explaining():
            empty = self._empty(kept).difference(aims)
            self._columns = [j for j in kept if sheet.names[j] and j not in empty]
            unnamed = {f"column {j + 1}" for j in set(kept) - empty if not sheet.names[j]}
            self.left_out = dict.fromkeys(sorted(unnamed), "it has no name")
            self.left_out |= {
                name: "it is empty" for j in sorted(empty) if (name := sheet.names[j])
            }
            self.names = tuple(sheet.names[j] for j in self._columns)
            self.targets = [sheet.names[j] for j in aims]
            if twice := repeated(self.names):
                raise InputError(f'{self.names.count(twice)} columns are named "{twice}"; drop one')
            if not self.names or (doubtful := sheet.doubts.keys() & self._columns):
                raise InputError(sheet.doubts[min(doubtful)] if self.names else "no column is left")

    def __iter__(self) -> Iterator[Table]:
        with self._explaining():
            yield from map(self._table, self._sheet.batches())

    def unused(self, by_model: Mapping[str, str]) -> dict[str, str]:
        """Why each column is not learned, given what those that a model left out hold."""
        late = dict.fromkeys(sorted(self._sheet.late), "it is not in the first rows")
        return self.left_out | late | {name: f"it holds {what}" for name, what in by_model.items()}

    def identity(self) -> tuple[object, ...]:
        """Equal for two readings only if they give the same tables."""
        with self._explaining():
            given = self._options.model_dump(exclude_none=True).items()
            return self._source.digest, self.names, self._columns, *given

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, pl.exceptions.PolarsError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"cannot read {self.label}: {cause}") from None

    def _find(self, wanted: str) -> int:
        """By name, or by position."""
        named = [j for j, name in enumerate(self._sheet.names) if name]
        names = [self._sheet.names[j] for j in named]
        if (found := find_columns(names, (wanted,))[0]) is not None:
            return named[found]
        if re.fullmatch(r"-?\d{1,9}", wanted) and 0 < abs(position := int(wanted)) <= len(named):
            return named[position - (position > 0)]
        hint = suggestion(wanted, names) or f"; its columns are {excerpt(', '.join(names))}"
        raise InputError(f'{self.label} has no column "{wanted}"{hint}')

    def _empty(self, columns: list[int]) -> set[int]:
        """The columns with no value in any row. The first batch usually settles it."""
        empty, has_rows = set(columns), False
        for batch in self._sheet.batches():
            has_rows = has_rows or len(batch.refused) < len(batch.lines)
            if not (empty := {j for j in empty if all(c is None for c in batch.columns[j])}):
                break
        return empty if has_rows else {j for j in empty if not self._sheet.names[j]}

    def _table(self, batch: Batch) -> Table:
        numbers, texts = np.empty((len(self._columns), len(batch.lines))), dict[int, Text]()
        for place, j in enumerate(self._columns):
            cells, mark = batch.columns[j], self._sheet.marks[j] if self._sheet.marks else ""
            is_series = isinstance(cells, pl.Series)
            numbers[place], text = read_series(cells, mark) if is_series else parse_column(cells)
            texts |= {place: text} if text else {}
        rows = np.searchsorted(batch.lines, list(batch.refused)).tolist()
        refused = dict(zip(rows, batch.refused.values(), strict=True))
        exact = cache(batch.reread or (lambda: batch))

        @cache
        def as_written(place: int) -> Text | None:
            cells = exact().columns[self._columns[place]]
            return series_text(cells) if isinstance(cells, pl.Series) else text_of(cells)

        return Table(self.names, [numbers.T], texts, as_written, lines=batch.lines, refused=refused)
