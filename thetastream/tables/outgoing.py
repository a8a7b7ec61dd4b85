"""Users' rows as input entries, each of a size that Redis and the worker handle well."""

from collections.abc import Iterator, Sized
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from thetastream.errors import InputError
from thetastream.schemas.limits import MAX_ENTRY_BYTES
from thetastream.tables.blocks import to_block
from thetastream.tables.table import Table

CELLS_PER_ENTRY = 2**17


def entries_of(
    data: Table | list[dict[str, Any]],
) -> Iterator[tuple[dict[str, bytes | str], Sized]]:
    """Each entry's fields, and the rows in it."""
    if isinstance(data, Table):
        for part in data.slices(max(1, CELLS_PER_ENTRY // (len(data.names) or 1))):
            yield _within_limit(to_block(part)), part
        return
    size = max(1, CELLS_PER_ENTRY // 8 // (len(data[0]) or 1)) if data else 1
    for start in range(0, len(data), size):
        records = data[start : start + size]
        try:
            yield _within_limit({"_json": to_json(records, fallback=_plain)}), records
        except PydanticSerializationError as error:
            raise InputError(f"a row cannot be sent as JSON: {error}") from None


def _within_limit(fields: dict[str, bytes | str]) -> dict[str, bytes | str]:
    if sum(map(len, fields.values())) > MAX_ENTRY_BYTES:
        raise InputError(f"the rows' text is over the limit of {MAX_ENTRY_BYTES} bytes an entry")
    return fields


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
