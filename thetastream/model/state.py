"""A model, whole: a value that is a function of its input log."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.ingest.rows import Rows
from thetastream.ingest.wire.batch import Batch
from thetastream.model.admission import admit, admitted
from thetastream.model.context import Context
from thetastream.model.history import History
from thetastream.model.labels import PendingLabels
from thetastream.model.learner import Learner
from thetastream.model.learning import new_learner
from thetastream.model.producers import Producers
from thetastream.model.provisional import Provisional, Trained, learn
from thetastream.model.stored.format2 import Forgotten, Journal
from thetastream.schemas.documents import Rejection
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
    forgotten: list[Forgotten] = field(default_factory=list)  # they may still be in the buffer
    version: int = 0
    last_id: str = START
    lost: int = 0
    skipped: int = 0
    held_by: str = ""  # a consumer group that keeps the input from being trimmed
    gap_at: str = START  # the last buffered label that format 1 left without its row

    @property
    def settings(self) -> Settings:
        return self.learner.settings

    @property
    def latest(self) -> Learner:
        """The learner whose θ is served, unless a version is pinned."""
        return self.pool.learner if self.pool else self.learner

    def buffer(self, context: Context) -> Iterator[Rows]:
        """The rows that count and are still in the log, oldest first."""
        for batch, journal in context.entries():
            yield admitted(batch, journal, self.settings.targets, self.forgotten)

    def reading(self, batch: Batch) -> tuple["Model", Journal, list[Rejection]]:
        journal, producers, labels, unmatched = admit(
            batch, self.producers, self.labels, self.learner
        )
        rows, targets = admitted(batch, journal, self.settings.targets), self.settings.targets
        if rows and (pinned := self.history.pinned):
            served = np.full((batch.size, len(targets)), np.nan)
            features = pinned.check(rows)
            served[features.places] = pinned.apply(features.X)
            if rows.origins.served is not None:
                served = np.where(np.isnan(rows.origins.served), served, rows.origins.served)
            rows = replace(rows, origins=replace(rows.origins, served=served))
        skipped = self.skipped + len(journal.repeats)
        model = replace(self, producers=producers, labels=labels, skipped=skipped)
        model, rejections = model.learning(rows)
        if unmatched:
            rejections = sorted(rejections + unmatched, key=Rejection.arrival)
        return model, journal, rejections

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
