"""Which entries count. That depends on earlier ones, which may be trimmed, so it is journalled.

Live learning and every replay take their rows from `admitted`, and so take the same ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.records import add_records
from thetastream.ingest.rows import Refusal, Rows, excerpt
from thetastream.ingest.table import Mask
from thetastream.ingest.wire.batch import Batch
from thetastream.model.labels import PendingLabels, targets_in
from thetastream.model.learner import Learner
from thetastream.model.producers import Producers
from thetastream.model.stored.format2 import Forgotten, Journal, LabelledRow
from thetastream.schemas.documents import Rejection


def admit(
    batch: Batch, producers: Producers, labels: PendingLabels, learner: Learner
) -> tuple[Journal, Producers, PendingLabels, list[Rejection]]:
    """The rejections are those of labels that no prediction has met, which one still may."""
    journal = Journal()
    if batch.stamps:
        producers, journal.repeats = producers.reading(batch.stamps.values())
    if not (entries := [late for late in batch.late.values() if late.entry not in journal.repeats]):
        return journal, producers, labels, []
    unmatched: dict[str, list[Rejection]] = {}
    for late, values in zip(entries, targets_in(entries, learner.design), strict=True):
        labels = labels.expired(late.entry, learner.settings.id_lifetime)
        try:
            labels, outcome = labels.reading(late, values)
        except InputError as error:
            outcome = Refusal(0, str(error), "_id", late.id)
        if isinstance(outcome, LabelledRow):
            journal.labelled[late.entry] = outcome
            unmatched.pop(late.id, None)
        elif isinstance(outcome, Rejection):
            unmatched.setdefault(late.id, []).append(outcome)
        elif outcome:
            journal.refused[late.entry] = outcome.reason, outcome.column, excerpt(outcome.value)
    return journal, producers, labels, [each for some in unmatched.values() for each in some]


def admitted(
    batch: Batch, journal: Journal, targets: list[str], forgotten: Sequence[Forgotten] = ()
) -> Rows:
    rows = _with_labels(batch, journal, targets) if batch.late else batch.rows
    if not (journal.repeats or forgotten):
        return rows
    origins, gone = rows.origins, np.zeros(len(rows.origins.starts), bool)
    gone[[i for i, stamp in batch.stamps.items() if stamp.entry in journal.repeats]] = True
    runs = origins.runs(np.arange(batch.size))
    dropped = gone[runs]
    for each in forgotten:
        is_the_row = (
            np.arange(batch.size) - origins.starts[runs] == each.row - 1 if each.row else True
        )
        dropped |= covered(each, batch, journal)[runs] & is_the_row
    return rows.at(np.flatnonzero(dropped), invert=True)


def covered(forgotten: Forgotten, batch: Batch, journal: Journal) -> Mask:
    """Which of the entries it names. A label goes with its prediction."""
    ids = batch.rows.origins.entries
    assert ids is not None
    (ms, sequence), first, last = ids.T, forgotten.first, forgotten.last
    named: Mask = (ms > first[0]) | ((ms == first[0]) & (sequence >= first[1]))
    named &= (ms < last[0]) | ((ms == last[0]) & (sequence <= last[1]))
    if forgotten.producers:
        senders = [i for i, stamp in batch.stamps.items() if stamp.producer in forgotten.producers]
        return named & np.isin(np.arange(len(named)), senders)
    for index, late in batch.late.items():
        row = journal.labelled.get(late.entry)
        named[index] |= row is not None and first <= (row.at, row.sequence) <= last
    return named


def _with_labels(batch: Batch, journal: Journal, targets: list[str]) -> Rows:
    rows, origins = batch.rows, batch.rows.origins
    assert origins.times is not None
    times, served = origins.times.copy(), np.full((batch.size, len(targets)), np.nan)
    rows = Rows(replace(origins, times=times, served=served), list(rows.parts), list(rows.refused))
    labelled = {}
    for index, late in batch.late.items():
        if row := journal.labelled.get(late.entry):
            labelled[index], times[index] = row.record, row.at / 1000
            served[origins.starts[index]] = [row.served.get(target, np.nan) for target in targets]
        elif why := journal.refused.get(late.entry):
            rows.refused.append(Refusal(origins.starts[index], *why))
    add_records(rows, list(labelled.values()), origins.starts[list(labelled)])
    return rows
