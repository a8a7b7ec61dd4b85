"""What a model needs from Redis beyond its next entries: its buffer, and its sources."""

import time
from collections.abc import Callable, Iterator, Sequence

from thetastream.errors import InputError
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.entries import Entries
from thetastream.model.dataset import Dataset
from thetastream.model.stored.codec import load_dataset, load_journal
from thetastream.model.stored.format2 import Journal
from thetastream.model.stored.migration import state_in
from thetastream.schemas.entries import START
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import Log
from thetastream.store.published import Published, commits_of
from thetastream.store.reader import Reader

_LOOK_SECONDS = 0.2


class RedisContext:
    def __init__(self, name: str, connection: Connection, read_to: Callable[[], str]) -> None:
        self.log, self.reader = Log(connection, Keys(name)), Reader(connection, Keys(name))
        self.connection, self._read_to = connection, read_to
        self._known: dict[str, tuple[str, Dataset]] = {}  # each source's dataset, as of a commit
        self.next_look = 0.0  # at the sources

    def entries(self) -> Iterator[tuple[Batch, Journal]]:
        for page in self.reader.pages(START, self._read_to()):
            journal = load_journal(self.log.journal(page.id(0), page.id(-1)))
            yield Entries(page).decode(), journal

    def commits(self, sources: Sequence[str]) -> dict[str, str]:
        started, commits = time.monotonic(), commits_of(self.connection, list(sources))
        self.next_look = time.monotonic() + max(_LOOK_SECONDS, 30 * (time.monotonic() - started))
        return commits

    def datasets(self, commits: dict[str, str]) -> dict[str, Dataset]:
        known = {name: each for name, each in self._known.items() if commits.get(name) == each[0]}
        for name in commits.keys() - known.keys():
            if stored := Published(self.connection, Keys(name)).with_state():
                if stored[0].settings.sources:
                    raise InputError(f'source "{name}" has sources itself; name those instead')
                known[name] = commits[name], load_dataset(state_in(stored[1]))
        self._known = known
        return {name: known[name][1] for name in commits if name in known}
