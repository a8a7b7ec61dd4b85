"""Which entries count. That depends on earlier ones, which may be trimmed, so it is journalled.

Live learning and every replay take their rows from `admitted`, and so take the same ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.records import add_records
from thetastream.ingest.rows import Refusal, Rows, excerpt
from thetastream.ingest.table import Mask
from thetastream.ingest.wire.batch import Batch, Piece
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
) -> Iterator[Rows]:
    """A piece at a time."""
    gone = np.zeros(batch.size, bool)
    if journal.repeats:
        gone[[i for i, stamp in batch.stamps.items() if stamp.entry in journal.repeats]] = True
    for each in (each for each in forgotten if not each.row):
        gone |= covered(each, batch, journal)
    single_rows = [(each.row, covered(each, batch, journal)) for each in forgotten if each.row]
    for piece in batch.pieces():
        rows = _with_labels(piece, batch, journal, targets) if batch.late else piece.rows
        if journal.repeats or forgotten:
            origins, places = rows.origins, np.arange(piece.size)
            runs = origins.runs(places)
            numbers = places + (np.maximum(origins.numbers, 1) - origins.starts)[runs]
            dropped = gone[piece.first + runs]
            for number, named in single_rows:
                dropped |= named[piece.first + runs] & (numbers == number)
            rows = rows.at(np.flatnonzero(dropped), invert=True)
        yield rows


def covered(forgotten: Forgotten, batch: Batch, journal: Journal) -> Mask:
    """Which of the entries it names. A label goes with its prediction."""
    (ms, sequence), first, last = batch.ids.T, forgotten.first, forgotten.last
    named: Mask = (ms > first[0]) | ((ms == first[0]) & (sequence >= first[1]))
    named &= (ms < last[0]) | ((ms == last[0]) & (sequence <= last[1]))
    if forgotten.producers:
        senders = [i for i, stamp in batch.stamps.items() if stamp.producer in forgotten.producers]
        return named & np.isin(np.arange(len(named)), senders)
    for index, late in batch.late.items():
        row = journal.labelled.get(late.entry)
        named[index] |= row is not None and first <= (row.at, row.sequence) <= last
    return named


def _with_labels(piece: Piece, batch: Batch, journal: Journal, targets: list[str]) -> Rows:
    rows, origins = piece.rows, piece.rows.origins
    assert origins.times is not None
    own = {
        i - piece.first: e
        for i, e in batch.late.items()
        if 0 <= i - piece.first < len(origins.times)
    }
    if not own:
        return rows
    times, served = origins.times.copy(), np.full((piece.size, len(targets)), np.nan)
    rows = Rows(replace(origins, times=times, served=served), list(rows.parts), list(rows.refused))
    labelled = {}
    for index, late in own.items():
        if row := journal.labelled.get(late.entry):
            labelled[index], times[index] = row.record, row.at / 1000
            served[origins.starts[index]] = [row.served.get(target, np.nan) for target in targets]
        elif why := journal.refused.get(late.entry):
            rows.refused.append(Refusal(origins.starts[index], *why))
    add_records(rows, list(labelled.values()), origins.starts[list(labelled)])
    return rows
