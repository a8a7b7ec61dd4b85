"""What every format gives: named columns, and their cells a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thetastream.ingest.table import Places

BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    columns: list[Any]  # each a Polars series, or a list
    lines: Places
    refused: dict[int, str]  # by line
    reread: Callable[[], "Batch"] | None = None  # with the numerals as written, if they are not


@dataclass(frozen=True)
class Sheet:
    names: list[str]  # "" where the header has a gap
    batches: Callable[[], Iterator[Batch]]
    marks: list[str] | None = None  # each column's decimal mark, if it is known
    doubts: dict[int, str] = field(default_factory=dict)  # why a column cannot be read safely
    late: set[str] = field(default_factory=set)  # fields that were met after the names were fixed
