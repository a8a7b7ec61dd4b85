"""The block form of an entry: a table as little-endian float64, row after row.

Text travels beside it: `_text` has each such column's strings, and `_codes` a little-endian int32
for each row and text column. With `_spelt`, a string may be the spelling of its cell's number.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetastream.errors import InputError
from thetastream.ingest.cells import parse_column
from thetastream.ingest.long_json import PIECE_BYTES, check_row, has_more_values, hollowed
from thetastream.ingest.table import NOT_TEXT, UNREADABLE, Table, Text
from thetastream.schemas.entries import block_columns, block_refusals, block_strings
from thetastream.schemas.limits import (
    MAX_ROW_VALUES,
    MAX_WHOLE_BYTES,
    MAX_WHOLE_VALUES,
    WHOLE_LIMIT,
)

BLOCK_FIELDS = {b"_columns", b"_block", b"_text", b"_codes", b"_spelt", b"_refused"}
_BYTES_A_STRING = 128


def to_block(table: Table) -> dict[str, bytes | str]:
    numbers = np.hstack(table.blocks).astype("<f8", copy=False)
    fields: dict[str, bytes | str] = {
        "_columns": json.dumps(table.names),
        "_block": numbers.tobytes(),
    }
    texts = {j: text for j, text in table.texts.items() if (text.codes != NOT_TEXT).any()}
    if texts:
        codes = np.column_stack([text.codes for text in texts.values()])
        fields["_text"] = json.dumps({table.names[j]: text.strings for j, text in texts.items()})
        fields["_codes"] = codes.astype("<i4").tobytes()
        if not np.isnan(numbers[:, list(texts)][codes >= 0]).all():
            fields["_spelt"] = "1"
    if table.refused:
        fields["_refused"] = json.dumps(table.refused)
    return fields


class Block:
    """Making one checks the entry. Its cells are not touched until their rows are asked for."""

    def __init__(self, fields: Mapping[bytes, memoryview]) -> None:
        if b"_columns" not in fields or b"_block" not in fields:
            raise InputError("a block needs both _columns and _block")
        self.names, block = _names_in(fields[b"_columns"]), fields[b"_block"]
        width = len(self.names)
        if len(block) % (8 * width):
            raise InputError(
                f"the block is cut off: {len(block)} bytes is not whole rows of {width} float64"
            )
        self._numbers = np.frombuffer(block, "<f8").reshape(-1, width)
        self._strings: Mapping[str, Any] = {}
        if b"_text" in fields or b"_codes" in fields:
            self._strings = _strings_in(fields.get(b"_text", memoryview(b"")), self.names)
            codes = fields.get(b"_codes", b"")
            shape, is_named = (len(self), len(self._strings)), self._strings.keys() <= {*self.names}
            if len(codes) != 4 * shape[0] * shape[1] or not is_named:
                raise InputError(
                    "_text must name columns of the block, "
                    "and _codes hold an int32 for each of their cells"
                )
            self._codes, self._is_spelt = (
                np.frombuffer(codes, "<i4").reshape(shape),
                b"_spelt" in fields,
            )
        refused = fields.get(b"_refused")
        self._refused = {} if refused is None else block_refusals(_whole(refused, "_refused"))

    @property
    def bytes_a_row(self) -> int:
        """In memory."""
        return 8 * len(self.names) + _BYTES_A_STRING * len(self._strings)

    def __len__(self) -> int:
        return len(self._numbers)

    def table(self, rows: slice = slice(None)) -> Table:
        table = Table(self.names, [self._numbers[rows]])
        if self._refused:
            kept = range(len(self))[rows]
            table.refused.update(
                (r - kept.start, why) for r, why in self._refused.items() if r in kept
            )
        if self._strings:
            self._add_text(table, self._codes[rows])
        return table

    def _add_text(self, table: Table, all_codes: NDArray[np.int32]) -> None:
        numbers = table.blocks[0] = table.blocks[0].copy()
        for (name, words), sent in zip(self._strings.items(), all_codes.T, strict=True):
            j, is_known = table.names.index(name), (sent >= NOT_TEXT) & (sent < len(words))
            text = Text(np.where(is_known, sent, UNREADABLE).astype(np.int32), words)
            is_whole = len(table) == len(self) and isinstance(words, list)
            text = table.texts[j] = text if is_whole else text.only(slice(None))
            if not self._is_spelt:  # a string may itself be a numeral
                values = np.r_[parse_column(text.strings)[0], np.nan, np.nan][text.codes]
                numbers[:, j] = np.where(text.codes == NOT_TEXT, numbers[:, j], values)
            numbers[~is_known, j] = np.nan


def width_of(columns: bytes | None) -> int:
    """How many columns a block has; 1 if it will be refused."""
    try:
        return len(_names_in(columns or b""))
    except InputError:
        return 1


def _names_in(columns: bytes | memoryview) -> tuple[str, ...]:
    if len(columns) > MAX_ROW_VALUES:
        check_row(columns)
    return block_columns(bytes(columns))


def _strings_in(text: memoryview, names: tuple[str, ...]) -> Mapping[str, Any]:
    """Lists; or, if they are long, arrays, in which a string is no Python object."""
    if len(text) <= PIECE_BYTES:
        return block_strings(bytes(text))
    rest, long = hollowed(text, set(names))
    strings: dict[str, Any] = block_strings(_whole(rest, "_text"))
    for name, array in long.items():
        strings[name], start = np.empty(sum(map(len, array.parsed())), "T"), 0
        for piece in array.texts():
            words = block_strings(b'{"":%b}' % piece)[""]
            strings[name][start : (start := start + len(words))] = words
    return strings


def _whole(text: bytes | memoryview, field: str) -> bytes:
    if len(text) > MAX_WHOLE_BYTES or has_more_values(text, MAX_WHOLE_VALUES):
        raise InputError(f"{field} is over the limit of {WHOLE_LIMIT}; send smaller blocks")
    return bytes(text)
