"""A model, whole: a value that is a function of its input log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from thetastream.core.examples import Array
from thetastream.ingest.rows import Rows
from thetastream.model.admission import Producers
from thetastream.model.dataset import Dataset
from thetastream.model.history import History
from thetastream.model.labels import PendingLabels
from thetastream.model.learner import Learner
from thetastream.model.learning import new_learner
from thetastream.model.provisional import Provisional, Trained, learn
from thetastream.schemas.documents import Rejection, Result
from thetastream.schemas.entries import START
from thetastream.schemas.options import Settings


@dataclass(frozen=True)
class Pool:
    """A model's own rows and its sources', together."""

    learner: Learner
    commits: dict[str, str]  # of each source, when it was pooled
    problem: str = ""


@dataclass(frozen=True)
class Model:
    name: str
    learner: Learner = field(default_factory=lambda: new_learner(Settings()))
    provisional: Provisional | None = None
    pool: Pool | None = None
    producers: Producers = field(default_factory=Producers)
    labels: PendingLabels = field(default_factory=PendingLabels)
    history: History = field(default_factory=History)
    version: int = 0
    last_id: str = START
    lost: int = 0
    gap_at: str = START  # the last buffered label that format 1 left without its row

    @property
    def settings(self) -> Settings:
        return self.learner.settings

    @property
    def latest(self) -> Learner:
        """The learner whose θ is served, unless a version is pinned."""
        return self.pool.learner if self.pool else self.learner

    def learning(self, rows: Rows) -> tuple["Model", list[Rejection]]:
        learner, provisional, rejections = learn(self.learner, self.provisional, rows)
        return replace(self, learner=learner, provisional=provisional), rejections

    def serving(self, theta: Array, thresholds: Array | None = None) -> "Model":
        learner = self.latest.serving(theta, thresholds)
        if self.pool:
            return replace(self, pool=replace(self.pool, learner=learner))
        step = Trained(learner.design.features, theta, learner.thresholds)
        return replace(
            self, learner=learner, provisional=self.provisional and self.provisional.after(step)
        )


class RunContext(Protocol):
    """What a run needs from outside its model."""

    def buffer(self) -> Iterator[Rows]:
        """The rows that were admitted and are still in the log, oldest first."""

    def carry_on(self, progress: Callable[[], Result]) -> bool:
        """Asked after each pass, with a way to see how far the run has got."""


class Context(RunContext, Protocol):
    """The same for any change, which may concern a pooled model's sources."""

    def commits(self, sources: Sequence[str]) -> dict[str, str]:
        """For each of these models, a mark that changes whenever it does."""

    def datasets(self, commits: dict[str, str]) -> dict[str, Dataset]:
        """Of those that exist."""
