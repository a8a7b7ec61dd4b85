"""The block form of an entry: a table as little-endian float64, row after row.

Text travels beside it: `_text` has each such column's strings, and `_codes` a little-endian int32
for each row and text column. With `_spelt`, a string may be the spelling of its cell's number.
"""

import json
from collections.abc import Mapping

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.cells import parse_column
from thetastream.ingest.table import NOT_TEXT, UNREADABLE, Table, Text
from thetastream.schemas.entries import block_columns, block_refusals, block_strings

BLOCK_FIELDS = {b"_columns", b"_block", b"_text", b"_codes", b"_spelt", b"_refused"}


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


def from_block(fields: Mapping[bytes, memoryview]) -> Table:
    if b"_columns" not in fields or b"_block" not in fields:
        raise InputError("a block needs both _columns and _block")
    names, block = block_columns(bytes(fields[b"_columns"])), fields[b"_block"]
    if len(block) % (8 * len(names)):
        raise InputError(
            f"the block is cut off: {len(block)} bytes is not whole rows of {len(names)} float64"
        )
    table = Table(names, [np.frombuffer(block, "<f8").reshape(-1, len(names))])
    if b"_text" in fields or b"_codes" in fields:
        strings = block_strings(bytes(fields.get(b"_text", b"")))
        _add_text(table, strings, fields.get(b"_codes", memoryview(b"")), b"_spelt" in fields)
    if b"_refused" in fields:
        refused = block_refusals(bytes(fields[b"_refused"]))
        table.refused.update({row: why for row, why in refused.items() if row < len(table)})
    return table


def _add_text(table: Table, strings: dict[str, list[str]], data: memoryview, spelt: bool) -> None:
    if len(data) != 4 * len(table) * len(strings) or not strings.keys() <= set(table.names):
        raise InputError(
            "_text must name columns of the block, and _codes hold an int32 for each of their cells"
        )
    numbers = table.blocks[0] = table.blocks[0].copy()
    all_codes = np.frombuffer(data, "<i4").reshape(len(table), len(strings))
    for (name, words), sent in zip(strings.items(), all_codes.T, strict=True):
        j, is_known = table.names.index(name), (sent >= NOT_TEXT) & (sent < len(words))
        codes = np.where(is_known, sent, UNREADABLE).astype(np.int32)
        table.texts[j] = Text(codes, words)
        if not spelt:  # a string may itself be a numeral
            values = np.r_[parse_column(words)[0], np.nan, np.nan][codes]
            numbers[:, j] = np.where(codes == NOT_TEXT, numbers[:, j], values)
        numbers[~is_known, j] = np.nan
