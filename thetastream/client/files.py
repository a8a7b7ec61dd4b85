"""What a model, with its partitions, remembers of the files that were pushed to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import cycle

import numpy as np

from thetastream.client import Model
from thetastream.client.fingerprints import fingerprints
from thetastream.client.recognition import Earlier, Recognised, recognise
from thetastream.client.sending import stamp_of
from thetastream.ingest.table import Table
from thetastream.ingest.wire.outgoing import Fields, entries_of


class PushedFiles:
    """Each push is a producer. Its entries' fingerprints count once those entries are read."""

    def __init__(self, model: Model, partitions: list[Model], targets: list[str]) -> None:
        self._model, self.homes = model, partitions or [model]
        self._fingerprints = partial(fingerprints, targets=targets)
        # The model itself may have taken a file's first entries, before it had partitions.
        self._read = [each.read_so_far() for each in {model, *partitions}]

    @cached_property
    def _noted(self) -> dict[str, dict[int, bytes]]:
        noted: dict[str, dict[int, bytes]] = defaultdict(dict)
        for producer, seq, rows in self._model.log.fingerprints():
            noted[producer][seq] = rows
        return noted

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
                found.append(Earlier(producer, np.frombuffer(b"".join(kept), "<u8"), is_whole))
        return found

    def recognise(self, tables: Iterable[Table]) -> Recognised:
        rows = np.concatenate([np.empty(0, np.uint64), *map(self._fingerprints, tables)])
        return recognise(rows, self.earlier())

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
            if seq not in self._noted[producer]:
                hashes = self._fingerprints(rows).astype("<u8")
                self._model.log.note_fingerprints(producer, seq, hashes.tobytes())
            if not self.has_read(producer, seq):
                home.send(fields, stamp_of(producer, seq))
                sent[seq] = len(rows)
                on_sent(len(rows))
        return sent
