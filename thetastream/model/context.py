"""What a change to a model may need from outside it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from thetastream.ingest.wire.batch import Batch
from thetastream.model.dataset import Dataset
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Result


class Context(Protocol):
    def entries(self) -> Iterator[tuple[Batch, Journal]]:
        """Those that were read and are still in the log, oldest first."""

    def carry_on(self, progress: Callable[[], Result]) -> bool:
        """Asked after each pass of a run, with a way to see how far it has got."""

    def commits(self, sources: Sequence[str]) -> dict[str, str]:
        """For each of these models, a mark that changes whenever it does."""

    def datasets(self, commits: dict[str, str]) -> dict[str, Dataset]:
        """Of those that exist."""
