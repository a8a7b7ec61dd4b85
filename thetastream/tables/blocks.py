"""The block form of an entry: a table as little-endian float64, row after row.

Cells that are not numbers travel beside it: `_text` has each such column's labels, and `_codes`
a little-endian int32 for each row and text column.
"""

import json
from collections.abc import Mapping

import numpy as np

from thetastream.errors import InputError
from thetastream.schemas.entries import block_columns, block_labels, block_refusals
from thetastream.tables.cells import parse_column
from thetastream.tables.table import NOT_TEXT, UNREADABLE, Table, Text

BLOCK_FIELDS = {b"_columns", b"_block", b"_text", b"_codes", b"_refused"}


def to_block(table: Table) -> dict[str, bytes | str]:
    numbers = np.hstack(table.blocks).astype("<f8", copy=False)
    fields: dict[str, bytes | str] = {
        "_columns": json.dumps(table.names),
        "_block": numbers.tobytes(),
    }
    texts = {j: text for j, text in table.texts.items() if (text.codes != NOT_TEXT).any()}
    if texts:
        codes = np.column_stack([text.codes for text in texts.values()])
        fields["_text"] = json.dumps({table.names[j]: text.labels for j, text in texts.items()})
        fields["_codes"] = codes.astype("<i4").tobytes()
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
        labels = block_labels(bytes(fields.get(b"_text", b"")))
        _add_text(table, labels, fields.get(b"_codes", memoryview(b"")))
    if b"_refused" in fields:
        refused = block_refusals(bytes(fields[b"_refused"]))
        table.refused.update({row: why for row, why in refused.items() if row < len(table)})
    return table


def _add_text(table: Table, labels: dict[str, list[str]], data: memoryview) -> None:
    if len(data) != 4 * len(table) * len(labels) or not labels.keys() <= set(table.names):
        raise InputError(
            "_text must name columns of the block, and _codes hold an int32 for each of their cells"
        )
    numbers = table.blocks[0] = table.blocks[0].copy()
    all_codes = np.frombuffer(data, "<i4").reshape(len(table), len(labels))
    for (name, words), sent in zip(labels.items(), all_codes.T, strict=True):
        j, is_label = table.names.index(name), (sent >= 0) & (sent < len(words))
        values, text = parse_column(words)  # a label may itself be a numeral
        codes = np.where(sent == NOT_TEXT, NOT_TEXT, UNREADABLE).astype(np.int32)
        numbers[sent != NOT_TEXT, j] = np.nan
        numbers[is_label, j] = values[sent[is_label]]
        codes[is_label] = text.codes[sent[is_label]] if text else NOT_TEXT
        table.texts[j] = Text(codes, text.labels if text else [])
