"""The entries of a late label: a row that was predicted, and its targets when they come."""

from dataclasses import dataclass
from typing import Any

from thetastream.errors import InputError
from thetastream.ingest.long_json import has_more_values
from thetastream.ingest.records import json_as_written, record_of
from thetastream.schemas.entries import served_values
from thetastream.schemas.limits import MAX_ROW_BYTES, MAX_ROW_VALUES, ROW_LIMIT, check_id

LATE_FIELDS = {b"_id", b"_label"}
_NOT_COLUMNS = {"_command", "_producer", "_seq"}

Record = dict[str, Any]


@dataclass(frozen=True)
class LateEntry:
    entry: str
    id: str  # "" for a prediction that no label will follow
    is_label: bool
    is_command: bool
    record: Record
    served: dict[str, float]

    @classmethod
    def of(cls, entry_id: bytes, fields: list[bytes]) -> "LateEntry":
        if (size := sum(map(len, fields))) > MAX_ROW_BYTES or (
            size > MAX_ROW_VALUES and any(has_more_values(each, MAX_ROW_VALUES) for each in fields)
        ):
            raise InputError(ROW_LIMIT)
        try:
            text = [field.decode() for field in fields]
        except UnicodeDecodeError:
            raise InputError("the entry is not UTF-8") from None
        names, values = text[::2], text[1::2]
        if "_command" in names and "_label" in names:
            raise InputError("a command takes no _label; send the label as an entry of its own")
        pairs = zip(names, values, strict=True)
        given = record_of([pair for pair in pairs if pair[0] not in _NOT_COLUMNS])
        if not isinstance(given, dict):
            raise InputError(f'the field "{given.name:.80}" is named twice')
        is_label, served = "_label" in given, given.pop("_served", "{}")
        row_id = given.pop("_label" if is_label else "_id", None)
        row_id = "" if row_id is None else check_id(row_id)
        record = json_as_written(given["_json"].encode()) if given.keys() == {"_json"} else given
        if not isinstance(record, dict) or any(
            not isinstance(value, str | int | float | None) for value in record.values()
        ):
            raise InputError("_json must hold one row of plain values here")
        return cls(
            entry_id.decode(), row_id, is_label, "_command" in names, record, served_values(served)
        )
