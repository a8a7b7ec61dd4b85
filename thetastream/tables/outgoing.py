"""Users' rows as input entries, each of a size that Redis and the worker handle well."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from thetastream.errors import InputError
from thetastream.tables.blocks import to_block
from thetastream.tables.table import Table

_CELLS_PER_BLOCK = 2**17
_RECORDS_PER_ENTRY = 1000


def entries_of(data: Table | list[dict[str, Any]]) -> Iterator[dict[str, bytes | str]]:
    if isinstance(data, Table):
        yield from map(to_block, data.slices(max(1, _CELLS_PER_BLOCK // len(data.names))))
        return
    for start in range(0, len(data), _RECORDS_PER_ENTRY):
        try:
            yield {"_json": to_json(data[start : start + _RECORDS_PER_ENTRY], fallback=_plain)}
        except PydanticSerializationError as error:
            raise InputError(f"a row cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
