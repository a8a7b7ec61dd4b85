"""The block form of an entry: a table as little-endian float64, row after row."""

import json
from collections.abc import Mapping

import numpy as np

from thetastream.errors import InputError
from thetastream.schemas.entries import block_columns
from thetastream.tables.table import Table


def to_block(table: Table) -> dict[str, bytes | str]:
    numbers = table.numbers(range(len(table.names)))
    return {
        "_columns": json.dumps(table.names),
        "_block": numbers.astype("<f8", copy=False).tobytes(),
    }


def from_block(fields: Mapping[bytes, memoryview]) -> Table:
    if b"_columns" not in fields or b"_block" not in fields:
        raise InputError("a block needs both _columns and _block")
    names, block = block_columns(bytes(fields[b"_columns"])), fields[b"_block"]
    if len(block) % (8 * len(names)):
        raise InputError(
            f"the block is cut off: {len(block)} bytes is not whole rows of {len(names)} float64"
        )
    return Table(names, [np.frombuffer(block, "<f8").reshape(-1, len(names))])
