"""Rows as they arrived, in columns: the one shape that files, frames and entries all take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.schemas.documents import Rejection

Places = NDArray[np.int64]

WEIGHT = "_weight"
NOT_TEXT = -1  # the cell holds a number, or nothing
UNREADABLE = -2  # the cell holds a list, an object, or bytes that are not UTF-8


@dataclass(frozen=True)
class Text:
    """The cells of one column that are not numbers: each code is a place in `labels`."""

    codes: NDArray[np.int32]
    labels: list[str]


@dataclass(frozen=True)
class Table:
    """Rows that name the same columns. A cell that holds no number is NaN in `blocks`."""

    names: tuple[str, ...]
    blocks: list[Array]  # side by side, so that users' X and y need no copy
    texts: dict[int, Text] = field(default_factory=dict)
    order_of: Callable[[int], Iterable[str]] | None = None  # a row's own field order, if it varies
    lines: Places | None = None  # where each row stood in its file
    refused: dict[int, str] = field(default_factory=dict)  # rows that could not be read, and why
    may_have_extras: bool = False  # rows that were predicted, where unknown columns did no harm

    def __len__(self) -> int:
        return len(self.blocks[0])

    def numbers(self, columns: Sequence[int]) -> Array:
        """These columns as one matrix: a view, where they lie together in a block."""
        first, count = (columns[0] if columns else 0), len(columns)
        if list(columns) == list(range(first, first + count)):
            for block in self.blocks:
                if 0 <= first <= block.shape[1] - count:
                    return block[:, first : first + count]
                first -= block.shape[1]
        if len(self.blocks) == 1:
            return self.blocks[0][:, columns]
        every = [column for block in self.blocks for column in block.T]
        return np.array([every[column] for column in columns]).T

    def records(self) -> list[dict[str, float | str]]:
        rows: list[list[float | str]] = np.hstack(self.blocks).tolist()
        for j, text in self.texts.items():
            for row in np.flatnonzero(text.codes >= 0).tolist():
                rows[row][j] = text.labels[text.codes[row]]
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def slices(self, size: int) -> Iterator["Table"]:
        if 0 < len(self) <= size:
            yield self
            return
        for start in range(0, len(self), size):
            refused = {
                row - start: why for row, why in self.refused.items() if 0 <= row - start < size
            }
            yield replace(self.only(slice(start, start + size)), refused=refused)

    def only(self, rows: slice | Places) -> "Table":
        texts = {j: _compact(text.codes[rows], text.labels) for j, text in self.texts.items()}
        lines = None if self.lines is None else self.lines[rows]
        return Table(self.names, [block[rows] for block in self.blocks], texts, lines=lines)


def _compact(codes: NDArray[np.int32], labels: list[str]) -> Text:
    used = np.unique(codes[codes >= 0])
    renumbered = np.where(codes >= 0, np.searchsorted(used, codes), codes).astype(np.int32)
    return Text(renumbered, [labels[code] for code in used])


@dataclass
class Rows:
    """`count` rows in order. Each has its place in one table, or has been refused."""

    count: int = 0
    parts: list[tuple[Table, Places | None]] = field(default_factory=list)  # None: every place
    refused: list[Rejection] = field(default_factory=list)
    locate: Callable[[Rejection], Rejection] = lambda refusal: refusal  # names its source

    @classmethod
    def of(cls, table: Table, earlier: int = 0) -> "Rows":
        """A table by itself, which follows this many earlier rows."""

        def locate(refusal: Rejection) -> Rejection:
            refusal.line = None if table.lines is None else int(table.lines[refusal.row - 1])
            refusal.row += earlier
            return refusal

        rows = cls(len(table), locate=locate)
        rows.add(table, None)
        return rows

    def add(self, table: Table, places: Places | None) -> None:
        if table.refused:
            places = np.arange(len(table)) if places is None else places
            for row, reason in table.refused.items():
                self.refuse(places[row], reason)
            readable = np.delete(np.arange(len(table)), list(table.refused))
            table, places = table.only(readable), places[readable]
        if len(table):
            self.parts.append((table, places))

    def refuse(self, place: int, reason: str, column: str = "", value: object = "") -> None:
        self.refused.append(rejection(place, reason, column, value))


def rejection(place: int, reason: str, column: str = "", value: object = "") -> Rejection:
    return Rejection(row=int(place) + 1, field=excerpt(column), reason=reason, value=excerpt(value))


def excerpt(value: object) -> str:
    """The start of a value, as valid text."""
    raw = value if isinstance(value, bytes) else str(value)[:200].encode(errors="replace")
    text = raw[:800].decode(errors="backslashreplace")
    return text if len(text) <= 100 else text[:100] + "…"
