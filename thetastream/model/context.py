"""What a change to a model may need from outside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from thetastream.ingest.wire.batch import Batch
from thetastream.model.dataset import Dataset
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Reply, Unsent


class Sources(Protocol):
    """All that learning rows needs."""

    def commits(self, sources: Sequence[str]) -> dict[str, str]:
        """For each of these models, a mark that changes whenever it does."""

    def datasets(self, commits: dict[str, str]) -> dict[str, Dataset]:
        """Of those that exist."""


class Context(Sources, Protocol):
    """A command's."""

    def entries(self) -> Iterator[tuple[Batch, Journal]]:
        """Those that were read and are still in the log, oldest first."""

    def carry_on(self, progress: Callable[[], Unsent]) -> bool:
        """Asked after each pass of a run, with a way to see how far it has got."""

    def interrupt(self) -> None:
        """Called wherever a command may stop, which it does by raising StoppedError."""

    def ask(
        self, models: Sequence[str], command: str, options: Mapping[str, Any], step: int
    ) -> dict[str, Reply]:
        """Their replies. A step is taken once, however often asked, and only step 0 may stop."""
