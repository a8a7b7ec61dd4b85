"""What every format gives: named columns, and their cells a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from thetastream.ingest.table import Places

BATCH_CELLS = 1_000_000

Cells = pl.Series | Sequence[Any]


@dataclass(frozen=True)
class Batch:
    columns: Sequence[Cells]
    lines: Places
    refused: dict[int, str] = field(default_factory=dict)  # by line
    reread: Callable[[], "Batch"] | None = None  # with the numerals as written, if they are not


@dataclass(frozen=True)
class Sheet:
    names: list[str]  # "" where the header has a gap
    batches: Callable[[], Iterator[Batch]]
    marks: dict[int, str] = field(default_factory=dict)  # decimal marks, where they are known
    doubts: dict[int, str] = field(default_factory=dict)  # why a column cannot be read safely


def is_filled(cells: Cells) -> bool:
    if isinstance(cells, pl.Series):
        return cells.null_count() < len(cells)
    return any(cell is not None for cell in cells)


def batch_of(frame: pl.DataFrame, lines: Places, refused: dict[int, str]) -> Batch:
    """The rows of a text file or a worksheet, trimmed, and without the empty ones."""
    if pl.String in frame.dtypes:
        frame = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    if all(column.has_nulls() for column in frame):
        kept = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        kept = kept | np.isin(lines, list(refused))
        frame, lines = frame.filter(kept), lines[kept]
    return Batch(frame.get_columns(), lines, refused)
