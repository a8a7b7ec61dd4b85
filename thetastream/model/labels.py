"""Late labels: a predicted row waits under its id, and is learned when its targets come."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic_core import from_json, to_json
from rpds import HashTrieMap, List, Queue

from thetastream.design.design import Design
from thetastream.errors import InputError
from thetastream.ingest.names import find_columns
from thetastream.ingest.records import rows_of
from thetastream.ingest.rows import Refusal, excerpt
from thetastream.ingest.wire.late import LateEntry, Record
from thetastream.model.stored.format2 import LabelledRow, PendingRow
from thetastream.model.tally import Tally
from thetastream.schemas.documents import Rejection
from thetastream.schemas.entries import id_order
from thetastream.schemas.limits import EARLY_LABEL_SECONDS, MAX_EARLY_LABELS, MAX_PENDING_IDS

Moment = tuple[int, int]  # an entry's id, so that expiry follows from the log alone
Targets = dict[str, float]
Outcome = LabelledRow | Refusal | Rejection | None


class ServedErrors(NamedTuple):
    labels: int = 0
    absolute: float = 0.0
    squared: float = 0.0

    def counting(self, row: LabelledRow, times: int = 1) -> ServedErrors:
        if not row.targets or not row.targets.keys() <= row.served.keys():
            return self
        errors = [row.served[target] - y for target, y in row.targets.items()]
        absolute, squared = sum(map(abs, errors)), sum(error * error for error in errors)
        share = times / len(errors)
        return ServedErrors(
            self.labels + times,
            self.absolute + share * absolute,
            max(0, self.squared + share * squared),
        )


class PendingLabels(NamedTuple):
    """The ids that are alive. A labelled one stays, so that a repeat is known.

    They are too many to copy or to compare at each commit, hence the persistent structures.
    """

    rows: HashTrieMap[str, tuple[Moment, bytes]] = HashTrieMap()
    oldest_first: Queue[tuple[Moment, str]] = Queue()  # with former places of re-predicted ids
    changed: List[str] = List()  # by the last change to the model
    errors: ServedErrors = ServedErrors()
    early: Mapping[str, tuple[str, Record, Targets]] = {}  # labels, with their entries
    unmatched: Tally = Tally()  # they count as refused, unless their predictions come

    def holding(self, stored: Mapping[str, bytes]) -> PendingLabels:
        rows = {row_id: (_moment(_read(data)), data) for row_id, data in stored.items()}
        return self._replace(rows=HashTrieMap(rows))._requeued()

    def expired(self, entry_id: str, lifetime: float) -> PendingLabels:
        """Without the ids that are too old by this entry, or are past the limit."""
        rows, queue, changed, *rest = self
        now = id_order(entry_id)[0]
        while queue:
            moment, row_id = queue.peek()  # type: ignore[operator]
            if len(rows) <= MAX_PENDING_IDS and moment[0] >= now - 1000 * lifetime:
                break
            queue = queue.dequeue()  # type: ignore[call-arg]
            if row_id in rows and rows[row_id][0] == moment:
                rows, changed = rows.remove(row_id), changed.push_front(row_id)
        after, oldest = PendingLabels(rows, queue, changed, *rest), now - 1000 * EARLY_LABEL_SECONDS  # type: ignore[arg-type]
        if self.early and id_order(next(iter(self.early.values()))[0])[0] < oldest:
            return after._replace(
                early={k: v for k, v in self.early.items() if id_order(v[0])[0] >= oldest}
            )
        return after

    def reading(self, late: LateEntry, values: Targets | Refusal) -> tuple[PendingLabels, Outcome]:
        """Also the row that the entry completes, or why it does not; or nothing."""
        pending = _read(self.rows[late.id][1]) if late.id in self.rows else None
        if pending and pending.record is None:
            if late.is_label or not isinstance(values, Refusal):
                return self, None
            raise InputError("this id has had its label; use a new id for each prediction")
        if not late.is_label:
            return self._predicted(late, values)
        if isinstance(values, Refusal):
            return self, values
        if pending:
            return self._completed(late.id, pending, late.record, values)
        early = [*{late.id: (late.entry, late.record, values), **self.early}.items()]
        early = early if late.id in self.early else [*early[1:], early[0]][-MAX_EARLY_LABELS:]
        rejection = _unmatched(late.entry, late.id)
        unmatched = self.unmatched.counting([rejection])
        return self._replace(early=dict(early), unmatched=unmatched), rejection

    def undoing(self, row_id: str, row: LabelledRow | None, keeps_row: bool) -> PendingLabels:
        """As if a label, or else its prediction, had not come."""
        after = self._replace(errors=self.errors.counting(row, -1)) if row else self
        if row_id not in self.rows:
            return after
        if row and keeps_row:
            return after._with(row_id, PendingRow(row.at, row.record, row.served, row.sequence))
        return after._replace(
            rows=self.rows.remove(row_id), changed=self.changed.push_front(row_id)
        )

    def cleared(self) -> PendingLabels:
        return PendingLabels(changed=List(list(self.rows)))

    def _predicted(
        self, late: LateEntry, values: Targets | Refusal
    ) -> tuple[PendingLabels, Outcome]:
        if not late.id:
            return self, None
        at, sequence = moment = id_order(late.entry)
        pending = PendingRow(at, late.record, late.served, sequence)
        after = self._replace(oldest_first=self.oldest_first.enqueue((moment, late.id)))
        after = after._with(late.id, pending)
        after = after._requeued() if len(after.oldest_first) > 2 * len(after.rows) + 100 else after
        if late.id in self.early:
            entry, record, targets = self.early[late.id]
            early = {row_id: label for row_id, label in self.early.items() if row_id != late.id}
            after = after._replace(
                early=early, unmatched=self.unmatched.withdrawing(_unmatched(entry, late.id))
            )
            return after._completed(late.id, pending, record, targets)
        if isinstance(values, Refusal):  # it has no target, or one that a label can put right
            return after, values if values.value != "" else None
        return after._completed(late.id, pending, late.record, values)

    def _completed(
        self, row_id: str, pending: PendingRow, label: Record, targets: Targets
    ) -> tuple[PendingLabels, Outcome]:
        given = list((pending.record or {}).items())
        stale = find_columns([name for name, _ in given], list(targets))
        record = dict(pair for place, pair in enumerate(given) if place not in stale) | label
        row = LabelledRow(pending.at, pending.sequence, record, pending.served, targets)
        after = self._with(row_id, pending._replace(record=None, served={}))
        return after._replace(errors=self.errors.counting(row)), row

    def _with(self, row_id: str, row: PendingRow) -> PendingLabels:
        rows = self.rows.insert(row_id, (_moment(row), to_json(tuple(row))))
        return self._replace(rows=rows, changed=self.changed.push_front(row_id))

    def _requeued(self) -> PendingLabels:
        order = sorted((moment, row_id) for row_id, (moment, _) in self.rows.items())
        return self._replace(oldest_first=Queue(order))


def targets_in(entries: list[LateEntry], design: Design) -> Iterator[Targets | Refusal]:
    """Labels are checked before they join their rows, so that a bad one can be sent again."""
    spec, rows = design.spec, rows_of([late.record for late in entries])
    usable, refusals = Design(spec, classes=design.classes).check(rows)
    found: dict[int, Targets | Refusal] = {each.place: each for each in refusals}
    for place, values in zip(usable.places.tolist(), usable.targets.tolist(), strict=True):
        found[place] = dict(zip(spec.targets, values, strict=True))
    if not all(each.is_sure and not each.is_open for each in design.classes):
        # A value that is neither class may yet prove to be one. Its error cannot be known.
        for place in design.for_targets.check(rows)[0].places.tolist():
            if isinstance(found[place], Refusal) or design.classes[0].is_open:
                found[place] = {}
    for place, late in enumerate(entries):
        outcome = found.get(place, Refusal(0, "a label cannot have weight 0"))
        is_of_a_target = not isinstance(outcome, Refusal) or outcome.column in spec.targets
        yield (
            outcome if late.is_label or (is_of_a_target and not late.is_command) else Refusal(0, "")
        )


def _unmatched(entry_id: str, row_id: str) -> Rejection:
    reason = "no prediction has this id, or it has expired"
    return Rejection(entry=entry_id, field="_label", reason=reason, value=excerpt(row_id))


def _read(data: bytes) -> PendingRow:
    return PendingRow(*from_json(data))


def _moment(row: PendingRow) -> Moment:
    return row.at, row.sequence
