"""Users' rows as input entries, each of a size that Redis and the worker handle well."""

import hashlib
from collections.abc import Iterator, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, to_json

from thetastream.errors import InputError
from thetastream.ingest.cells import numeral, parse_column
from thetastream.ingest.records import portable
from thetastream.ingest.table import Table
from thetastream.ingest.wire.blocks import to_block
from thetastream.schemas.limits import MAX_CATEGORICAL_LEVELS, MAX_ENTRY_BYTES

Fields = dict[str, bytes | str]

CELLS_PER_ENTRY = 2**17


def entries_of(
    data: Table | list[dict[str, Any]],
) -> Iterator[tuple[Fields, Sized]]:
    """Each entry's fields, and the rows in it."""
    if isinstance(data, Table):
        for part in _with_codes(data).slices(max(1, CELLS_PER_ENTRY // (len(data.names) or 1))):
            yield _within_limit(to_block(part)), part
        return
    size = max(1, CELLS_PER_ENTRY // 8 // (len(data[0]) or 1)) if data else 1
    for start in range(0, len(data), size):
        records = data[start : start + size]
        try:
            yield _within_limit({"_json": _as_json(records)}), records
        except PydanticSerializationError as error:
            raise InputError(f"a row cannot be sent as JSON: {error}") from None


def _with_codes(table: Table) -> Table:
    """A model may come to read any column as levels. One that could hold codes keeps its text."""
    sample, texts = np.hstack([block[: 2 * MAX_CATEGORICAL_LEVELS] for block in table.blocks]), {}
    is_whole = (np.isnan(sample) | (sample == np.rint(sample))).all(axis=0)
    distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
    for j in np.flatnonzero(is_whole | (distinct < MAX_CATEGORICAL_LEVELS)).tolist():
        numbers = table.numbers([j])[:, 0]
        if not np.isnan(numbers).all() and (text := table.text(j)):
            values = parse_column(text.strings)[0].tolist()
            usual = [
                v if numeral(v) == s else np.nan for v, s in zip(values, text.strings, strict=True)
            ]
            texts[j] = text.without(np.array([*usual, np.nan, np.nan])[text.codes] == numbers)
    return replace(table, texts=table.texts | texts)


def _within_limit(fields: Fields) -> Fields:
    if sum(map(len, fields.values())) > MAX_ENTRY_BYTES:
        raise InputError(f"the rows' text is over the limit of {MAX_ENTRY_BYTES} bytes an entry")
    return fields


def _as_json(records: list[dict[str, Any]]) -> bytes:
    write = partial(to_json, fallback=_plain, timedelta_mode="float")
    try:
        return write(records)
    except PydanticSerializationError:  # pandas' NaT passes for a datetime, so has no fallback
        return write([_portable_row(row) for row in records])


def _portable_row(row: Any) -> Any:
    return {name: portable(cell) for name, cell in row.items()} if isinstance(row, dict) else row


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return portable(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def digest_of(data: Table | list[dict[str, Any]]) -> bytes:
    digest = hashlib.sha256()
    for value in (value for fields, _ in entries_of(data) for value in fields.values()):
        digest.update(value.encode() if isinstance(value, str) else value)
    return digest.digest()
