"""Rows that name the same columns: the one shape that files, frames and entries all take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array

Places = NDArray[np.int64]
Mask = NDArray[np.bool_]

WEIGHT = "_weight"
NOT_TEXT = -1  # the cell holds a number, or nothing
UNREADABLE = -2  # the cell holds a list, an object, or bytes that are not UTF-8


@dataclass(frozen=True)
class Text:
    """The text in one column: each cell's code is a place in `strings`."""

    codes: NDArray[np.int32]
    strings: list[str]

    def only(self, rows: slice | Places | Mask) -> "Text":
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes[codes >= 0]))
        renumbered = np.where(codes >= 0, np.searchsorted(used, codes), codes).astype(np.int32)
        return Text(renumbered, [self.strings[code] for code in used.tolist()])

    def where(self, test: Callable[[str], bool]) -> Mask:
        return np.array([*map(test, self.strings), False, False])[self.codes]

    def without(self, cells: Mask) -> "Text":
        return Text(np.where(cells, np.int32(NOT_TEXT), self.codes), self.strings)


@dataclass(frozen=True)
class Table:
    """A cell that holds no number is NaN in `blocks`, and any text that it holds is in `texts`.

    A numeral has text as well: 007 is not 7 in a column of codes. Finding it takes time, so it is
    left to `as_written`, which gives all of a column's text when asked.
    """

    names: tuple[str, ...]
    blocks: list[Array]  # side by side, so that users' X and y need no copy
    texts: dict[int, Text] = field(default_factory=dict)
    as_written: Callable[[int], Text | None] = lambda column: None
    order_of: Callable[[int], Iterable[str]] | None = None  # a row's own field order, if it varies
    lines: Places | None = None  # where each row stood in its file
    refused: dict[int, str] = field(default_factory=dict)  # rows that could not be read, and why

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

    def text(self, column: int) -> Text | None:
        """All the text in a column, with that of its numerals."""
        is_words = column in self.texts and np.isnan(self.numbers([column])).all()
        return (None if is_words else self.as_written(column)) or self.texts.get(column)

    def detached(self) -> "Table":
        """In one block and in its first row's order, with the text of its numerals at hand."""
        places = {name: j for j, name in enumerate(self.names)}
        names = tuple(map(str, self.order_of(0))) if self.order_of else self.names
        order = [places[name] for name in names if name in places]
        texts = {new: text for new, j in enumerate(order) if (text := self.text(j))}
        return Table(tuple(self.names[j] for j in order), [self.numbers(order).copy()], texts)

    def records(self) -> list[dict[str, float | str]]:
        whole = self.detached()
        rows: list[list[float | str]] = whole.blocks[0].tolist()
        for j, text in whole.texts.items():
            for row in np.flatnonzero(text.codes >= 0).tolist():
                rows[row][j] = text.strings[text.codes[row]]
        return [dict(zip(whole.names, row, strict=True)) for row in rows]

    def slices(self, size: int) -> Iterator["Table"]:
        for start in range(0, len(self), size):
            yield self.only(slice(start, start + size))

    def only(self, rows: slice | Places) -> "Table":
        order_of, kept = self.order_of, range(len(self))[rows] if isinstance(rows, slice) else rows
        return Table(
            self.names,
            [block[rows] for block in self.blocks],
            {j: text.only(rows) for j, text in self.texts.items()},
            lambda column: (text := self.as_written(column)) and text.only(rows),
            order_of and (lambda row: order_of(kept[row])),
            None if self.lines is None else self.lines[rows],
            {
                new: self.refused[row]
                for new, row in enumerate(kept if self.refused else ())
                if row in self.refused
            },
        )

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        """One below another. They have the same columns, in blocks of the same widths."""
        if len(tables) == 1:
            return tables[0]
        texts, start, count = {}, 0, sum(map(len, tables))
        for table in tables:
            for j, text in table.texts.items():
                if j not in texts:
                    texts[j] = Text(np.full(count, NOT_TEXT, np.int32), [])
                renumbered = text.codes + (text.codes >= 0) * len(texts[j].strings)
                texts[j].codes[start : start + len(table)] = renumbered
                texts[j].strings.extend(text.strings)
            start += len(table)
        blocks = zip(*(table.blocks for table in tables), strict=True)
        return cls(tables[0].names, list(map(np.concatenate, blocks)), texts)
