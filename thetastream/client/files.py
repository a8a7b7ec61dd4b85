"""What a model, with its partitions, remembers of the files that were pushed to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import cycle

import numpy as np

from thetastream.client import Model
from thetastream.client.fingerprints import UNTOLD, Fingerprints, fingerprints, order_of
from thetastream.client.recognition import Earlier, Recognised, recognise
from thetastream.client.sending import stamp_of
from thetastream.design.times.text import DAY_FIRST, MONTH_FIRST
from thetastream.errors import InputError
from thetastream.ingest.table import Table
from thetastream.ingest.wire.outgoing import Fields, entries_of

_ORDERS = {"dmy": DAY_FIRST, "mdy": MONTH_FIRST, None: UNTOLD}


class PushedFiles:
    """Each push is a producer. Its entries' fingerprints count once those entries are read."""

    def __init__(self, model: Model, partitions: list[Model], targets: list[str]) -> None:
        self._model, self.homes = model, partitions or [model]
        self._fingerprints = partial(fingerprints, targets=targets)
        # The model itself may have taken a file's first entries, before it had partitions.
        self._read = [each.read_so_far() for each in {model, *partitions}]
        self._order = ""  # of the days and months in the file at hand

    @cached_property
    def _noted(self) -> dict[str, dict[int, tuple[bytes, str]]]:
        """By producer and entry, the rows, and the file's order as far as it was known then."""
        noted: dict[str, dict[int, tuple[bytes, str]]] = defaultdict(dict)
        for label, seq, rows in self._model.log.fingerprints():
            producer, _, order = label.partition(" ")
            noted[producer][seq] = rows, order
        return noted

    @cached_property
    def _date_order(self) -> str:
        return _ORDERS[self._model.current().settings.date_order]

    def _settled(self, order: str) -> str:
        return self._date_order if order == UNTOLD else order

    @property
    def producers(self) -> list[str]:
        return list(dict.fromkeys(name for read in self._read for name in read.files))

    def has_read(self, producer: str, seq: int) -> bool:
        return any(read.has_read(producer, seq) for read in self._read)

    def earlier(self) -> list[Earlier]:
        """Oldest first."""
        found = []
        for producer, noted in self._noted.items():
            if kept := [noted[seq] for seq in sorted(noted) if self.has_read(producer, seq)]:
                runs = (run for read in self._read for run in read.files.get(producer, ()))
                is_whole = min(first for first, _ in runs) >= min(noted)
                hashes = np.frombuffer(b"".join(rows for rows, _ in kept), "<u8")
                found.append(Earlier(producer, hashes, is_whole, self._settled(kept[-1][1])))
        return found

    def recognise(self, tables: Iterable[Table]) -> Recognised:
        parts = [np.empty((3, 0), np.uint64)]
        for table in tables:
            parts.append(np.array(self._fingerprints(table)))
            self._order = order_of(table, self._order)
        file = Fingerprints(*np.hstack(parts))
        found = recognise(file, self._settled(self._order), self.earlier())
        if found.doubtful:
            raise InputError(
                f'cannot tell whether model "{self._model.name}" has read {found.doubtful:,} of '
                "these rows: it has the same values, but a date such as 01/02 may have the day or "
                "the month first; push with --time and --date-order, or --again if they are new"
            )
        return found

    def copies_of(self, earlier: list[Earlier]) -> list[str]:
        """Their producers, with those of any copies that `again` made."""
        stems = {each.producer.rpartition(".")[0] for each in earlier}
        return [name for name in self.producers if name.rpartition(".")[0] in stems]

    def dealt(self, tables: Iterable[Table]) -> Iterator[tuple[int, Model, Fields, Table]]:
        """Each entry's number, the model that it goes to, its fields and its rows."""
        entries = (entry for table in tables for entry in entries_of(table))
        for seq, ((fields, rows), home) in enumerate(zip(entries, cycle(self.homes))):
            assert isinstance(rows, Table)
            yield seq, home, fields, rows

    def send(
        self, tables: Iterable[Table], producer: str, on_sent: Callable[[int], None]
    ) -> dict[int, int]:
        """Send the entries that have not been read. Returns how many rows each of them has."""
        sent = {}
        for seq, home, fields, rows in self.dealt(tables):
            self._order = order_of(rows, self._order)
            if seq not in self._noted[producer]:
                hashes = self._fingerprints(rows).rows.astype("<u8").tobytes()
                self._model.log.note_fingerprints(f"{producer} {self._order}".strip(), seq, hashes)
            if not self.has_read(producer, seq):
                home.send(fields, stamp_of(producer, seq))
                sent[seq] = len(rows)
                on_sent(len(rows))
        return sent
