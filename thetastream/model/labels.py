"""Late labels: a predicted row waits under its id, and is learned when its targets come."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic_core import from_json, to_json
from rpds import HashTrieMap, List, Queue

from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.errors import InputError
from thetastream.ingest.names import find_columns
from thetastream.ingest.records import rows_of
from thetastream.ingest.rows import Refusal
from thetastream.ingest.wire.late import LateEntry, Record
from thetastream.model.stored.format2 import LabelledRow, PendingRow
from thetastream.schemas.entries import id_order
from thetastream.schemas.limits import MAX_PENDING_IDS

Moment = tuple[int, int]  # an entry's id, so that expiry follows from the log alone


class ServedErrors(NamedTuple):
    labels: int = 0
    absolute: float = 0.0
    squared: float = 0.0


class PendingLabels(NamedTuple):
    """The ids that are alive. A labelled one stays, so that a repeat is known.

    They are too many to copy or to compare at each commit, hence the persistent structures.
    """

    rows: HashTrieMap[str, tuple[Moment, bytes]] = HashTrieMap()
    oldest_first: Queue[tuple[Moment, str]] = Queue()  # with former places of re-predicted ids
    errors: ServedErrors = ServedErrors()
    changed: List[str] = List()  # by the last change to the model

    @classmethod
    def of(cls, stored: Mapping[str, bytes], errors: ServedErrors) -> PendingLabels:
        rows = {row_id: (_moment(_read(data)), data) for row_id, data in stored.items()}
        return cls(HashTrieMap(rows), errors=errors)._requeued()

    def expired(self, before: float) -> PendingLabels:
        """Without the ids that were predicted before this millisecond, or are past the limit."""
        rows, queue, errors, changed = self
        while queue:
            moment, row_id = queue.peek()  # type: ignore[operator]
            if len(rows) <= MAX_PENDING_IDS and moment[0] >= before:
                break
            queue = queue.dequeue()  # type: ignore[call-arg]
            if row_id in rows and rows[row_id][0] == moment:
                rows, changed = rows.remove(row_id), changed.push_front(row_id)
        return PendingLabels(rows, queue, errors, changed)

    def predicted(self, late: LateEntry) -> PendingLabels:
        if not late.id:
            return self
        if late.id in self.rows and _read(self.rows[late.id][1]).record is None:
            raise InputError("this id has had its label; use a new id for each prediction")
        at, sequence = moment = id_order(late.entry)
        after = self._with(late.id, PendingRow(at, late.record, late.served, sequence))
        after = after._replace(oldest_first=self.oldest_first.enqueue((moment, late.id)))
        return after._requeued() if len(after.oldest_first) > 2 * len(after.rows) + 100 else after

    def labelled(
        self, late: LateEntry, values: dict[str, float] | Refusal
    ) -> tuple[PendingLabels, LabelledRow | Refusal | None]:
        """Also the row that the label completes, or why it does not; nothing for a repeat."""
        if late.id not in self.rows:
            raise InputError("no prediction has this id, or it has expired")
        if (pending := _read(self.rows[late.id][1])).record is None:
            return self, None
        if isinstance(values, Refusal):
            return self, values
        after = self._with(late.id, pending._replace(record=None, served={}))
        if values.keys() <= pending.served.keys():
            errors = [pending.served[target] - y for target, y in values.items()]
            labels, absolute, squared = self.errors
            absolute += sum(map(abs, errors)) / len(errors)
            squared += sum(error * error for error in errors) / len(errors)
            after = after._replace(errors=ServedErrors(labels + 1, absolute, squared))
        stale = find_columns(list(pending.record), list(values))
        inputs = [pair for place, pair in enumerate(pending.record.items()) if place not in stale]
        return after, LabelledRow(pending.at, dict(inputs) | late.record)

    def _with(self, row_id: str, row: PendingRow) -> PendingLabels:
        rows = self.rows.insert(row_id, (_moment(row), to_json(tuple(row))))
        return self._replace(rows=rows, changed=self.changed.push_front(row_id))

    def _requeued(self) -> PendingLabels:
        order = sorted((moment, row_id) for row_id, (moment, _) in self.rows.items())
        return self._replace(oldest_first=Queue(order))


def targets_in(labels: list[Record], spec: RowSpec) -> Iterator[dict[str, float] | Refusal]:
    """Labels are checked before they join their rows, so that a bad one can be sent again."""
    usable, refusals = Design(spec).check(rows_of(labels))
    found: dict[int, dict[str, float] | Refusal] = {each.place: each for each in refusals}
    for place, values in zip(usable.places.tolist(), usable.targets.tolist(), strict=True):
        found[place] = dict(zip(spec.targets, values, strict=True))
    for place in range(len(labels)):
        yield found.get(place) or Refusal(0, "a label cannot have weight 0")


def _read(data: bytes) -> PendingRow:
    return PendingRow(*from_json(data))


def _moment(row: PendingRow) -> Moment:
    return row.at, row.sequence
