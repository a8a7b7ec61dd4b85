"""Looking ahead in the log for `cancel`, which would otherwise wait for what it is to stop."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from thetastream.errors import InputError
from thetastream.ingest.wire.entries import Entries
from thetastream.schemas.entries import START, command_of, id_order, pop_sender
from thetastream.schemas.options import Cancellation
from thetastream.store.reader import Reader

_MOST_PAGES = 256  # in one look, should producers be quicker than it is


class Cancel(NamedTuple):
    entry: str
    request: str | None
    sender: tuple[str, int] | None


class Cancels:
    """Each entry is searched once, however many commands are queued."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._searched_to = reader, START
        self._found: list[Cancel] = []

    def after(self, request: str) -> list[Cancel]:
        self._searched_to = max(self._searched_to, request, key=id_order)
        pages = self._reader.pages(self._searched_to)
        for _, page in zip(range(_MOST_PAGES), pages, strict=False):
            entries = Entries(page).commands if b"cancel" in page.data.tobytes() else ()
            self._found += (each for at in entries for each in _cancel_in(*page.entry(at)))
            self._searched_to = page.id(-1)
        self._found = [each for each in self._found if id_order(each.entry) > id_order(request)]
        return self._found


def _cancel_in(entry_id: bytes, fields: list[bytes]) -> Iterator[Cancel]:
    """One that will be refused stops nothing."""
    options = command_of(fields)
    if options.pop("_command") == "cancel":
        with suppress(InputError):
            sender = pop_sender(options)
            yield Cancel(entry_id.decode(), Cancellation.parse(options).request, sender)
