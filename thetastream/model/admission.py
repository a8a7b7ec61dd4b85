"""Which entries count. That depends on earlier ones, which may be trimmed, so it is journalled.

Live learning and every replay take their rows from `admitted`, and so take the same ones.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from thetastream.design.spec import RowSpec
from thetastream.errors import InputError
from thetastream.ingest.records import add_records
from thetastream.ingest.rows import Refusal, Rows, excerpt
from thetastream.model.labels import PendingLabels, targets_in
from thetastream.model.stored.format2 import Journal, LabelledRow
from thetastream.schemas.entries import id_order
from thetastream.schemas.options import Settings

if TYPE_CHECKING:  # `fit` reads no entries, and starts sooner without them
    from thetastream.ingest.wire.entries import Batch, Stamp

_REMEMBERED_PRODUCERS = 1024


@dataclass(frozen=True)
class Producers:
    """The last `_seq` of the most recent producers, oldest first."""

    last_seq: dict[str, int] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)  # apart, so that chatter cannot oust them

    def reading(self, stamps: Iterable[Stamp]) -> tuple[Producers, set[str]]:
        """Also the entries that were sent before."""
        after, repeats = Producers(dict(self.last_seq), dict(self.files)), set()
        for entry, producer, seq in stamps:
            known = after.files if producer.startswith("file:") else after.last_seq
            last = known.pop(producer, -1)
            known[producer] = max(last, seq)
            if len(known) > _REMEMBERED_PRODUCERS:
                del known[next(iter(known))]
            if seq <= last:
                repeats.add(entry)
        return after, repeats


def admit(
    batch: Batch, producers: Producers, labels: PendingLabels, settings: Settings
) -> tuple[Journal, Producers, PendingLabels]:
    journal = Journal()
    if batch.stamps:
        producers, journal.repeats = producers.reading(batch.stamps.values())
    entries = [late for late in batch.late.values() if late.entry not in journal.repeats]
    targets = targets_in([late.record for late in entries if late.is_label], RowSpec.of(settings))
    for late in entries:
        outcome, labels = None, labels.expired(expiry(late.entry, settings))
        try:
            if late.is_label:
                labels, outcome = labels.labelled(late, next(targets))
            else:
                labels = labels.predicted(late)
        except InputError as error:
            outcome = Refusal(0, str(error), "_label" if late.is_label else "_id", late.id)
        if isinstance(outcome, LabelledRow):
            journal.labelled[late.entry] = outcome
        elif outcome:
            journal.refused[late.entry] = outcome.reason, outcome.column, excerpt(outcome.value)
    return journal, producers, labels


def expiry(entry_id: str, settings: Settings) -> float:
    """At this entry, the ids that were predicted before the millisecond returned are gone."""
    return id_order(entry_id)[0] - 1000 * settings.id_lifetime


def admitted(batch: Batch, journal: Journal) -> Rows:
    rows, origins = batch.rows, batch.rows.origins
    if repeats := [i for i, stamp in batch.stamps.items() if stamp.entry in journal.repeats]:
        places = np.arange(len(rows) + len(origins.starts))
        rows = rows.at(places[np.isin(origins.runs(places), repeats)], invert=True)
    if not batch.late or origins.times is None:
        return rows
    times = origins.times.copy()
    rows = Rows(replace(origins, times=times), list(rows.parts), list(rows.refused))
    labelled = {}
    for index, late in batch.late.items():
        if row := journal.labelled.get(late.entry):
            labelled[index], times[index] = row.record, row.at / 1000
        elif why := journal.refused.get(late.entry):
            rows.refused.append(Refusal(origins.starts[index], *why))
    add_records(rows, list(labelled.values()), origins.starts[list(labelled)])
    return rows
