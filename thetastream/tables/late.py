"""Late labels: a predicted row waits under its id, and is learned when its targets come."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import from_json, to_json

from thetastream.errors import InputError
from thetastream.schemas.documents import Rejection
from thetastream.schemas.entries import served_values
from thetastream.schemas.limits import MAX_WAITING_IDS, check_id
from thetastream.tables.header import find_columns
from thetastream.tables.layout import Layout
from thetastream.tables.records import parse_json, record_of, rows_of
from thetastream.tables.rules import Rules
from thetastream.tables.table import rejection

LATE_FIELDS = {b"_id", b"_label"}
_NOT_COLUMNS = {"_command", "_producer", "_seq"}

Record = dict[str, Any]


@dataclass
class Late:
    """One entry: a row that was predicted, or the label for one."""

    at: int  # the milliseconds of its entry id, so that expiry follows from the log alone
    id: str  # "" for a prediction that no label will follow
    is_label: bool
    record: Record
    served: dict[str, float]

    @classmethod
    def of(cls, entry_id: bytes, fields: list[bytes]) -> "Late":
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
        record = parse_json(given["_json"].encode()) if given.keys() == {"_json"} else given
        if not isinstance(record, dict) or any(
            not isinstance(value, str | int | float | None) for value in record.values()
        ):
            raise InputError("_json must hold one row of plain values here")
        return cls(
            int(entry_id.partition(b"-")[0]), row_id, is_label, record, served_values(served)
        )


@dataclass
class ServedErrors:
    labels: int = 0
    absolute: float = 0.0
    squared: float = 0.0


class Waiting:
    """The ids that are alive, oldest first. A labelled one stays, so that a repeat is known."""

    def __init__(self, stored: dict[str, bytes], errors: ServedErrors) -> None:
        times = {row_id: from_json(data)[0] for row_id, data in stored.items()}
        self._ids = OrderedDict(
            (row_id, (times[row_id], stored[row_id]))
            for row_id in sorted(times, key=lambda each: (times[each], each))
        )
        self._errors = errors
        self.changes: dict[str, bytes] = {}  # since they were last stored; b"" for one that went

    def remember(self, late: Late, lifetime: float) -> None:
        self._expire(late.at - 1000 * lifetime)
        if late.id in self._ids and from_json(self._ids[late.id][1])[1] is None:
            raise InputError("this id has had its label; use a new id for each prediction")
        if late.id:
            self._ids.pop(late.id, None)
            self._put(late.id, late.at, late.record, late.served)

    def resolve(
        self, entries: list[Late], rules: Rules, lifetime: float
    ) -> Iterator[Record | Rejection | None]:
        """For each entry in turn: the row to learn, its rejection, or nothing."""
        labels = _check_labels([late.record for late in entries if late.is_label], rules)
        for late in entries:
            try:
                if late.is_label:
                    yield self._label(late, next(labels), rules, lifetime)
                else:
                    self.remember(late, lifetime)
                    yield None
            except InputError as error:
                yield rejection(0, str(error), "_label" if late.is_label else "_id", late.id)

    def clear(self) -> None:
        self._expire(float("inf"))
        self._errors.labels, self._errors.absolute, self._errors.squared = 0, 0.0, 0.0

    def _label(
        self, late: Late, values: list[float] | Rejection, rules: Rules, lifetime: float
    ) -> Record | Rejection | None:
        self._expire(late.at - 1000 * lifetime)
        if late.id not in self._ids:
            raise InputError("no prediction has this id, or it has expired")
        at, record, served = from_json(self._ids[late.id][1])
        if record is None:
            return None
        if isinstance(values, Rejection):
            return values
        self._put(late.id, at, None, {})
        if all(target in served for target in rules.targets):
            errors = [served[target] - y for target, y in zip(rules.targets, values, strict=True)]
            self._errors.labels += 1
            self._errors.absolute += sum(map(abs, errors)) / len(errors)
            self._errors.squared += sum(error * error for error in errors) / len(errors)
        stale = find_columns(tuple(record), tuple(rules.targets))
        inputs = [pair for place, pair in enumerate(record.items()) if place not in stale]
        return dict(inputs) | late.record

    def _put(self, row_id: str, at: int, record: Record | None, served: dict[str, float]) -> None:
        self.changes[row_id] = to_json([at, record, served])
        self._ids[row_id] = at, self.changes[row_id]

    def _expire(self, before: float) -> None:
        while self._ids and (
            len(self._ids) > MAX_WAITING_IDS or next(iter(self._ids.values()))[0] < before
        ):
            self.changes[self._ids.popitem(last=False)[0]] = b""


def _check_labels(records: list[Record], rules: Rules) -> Iterator[list[float] | Rejection]:
    """Each label's targets. They are checked first, so that a bad label can be sent again."""
    if not records:
        return iter(())
    usable, rejections = Layout(replace(rules, features=[]), []).check(rows_of(records))
    found: dict[int, list[float] | Rejection] = {refusal.row - 1: refusal for refusal in rejections}
    if usable:
        found |= zip(usable.each_place().tolist(), usable.targets.tolist(), strict=True)
    return (
        found.get(place) or rejection(0, "a label cannot have weight 0")
        for place in range(len(records))
    )
