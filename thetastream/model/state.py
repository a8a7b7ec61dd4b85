"""A model, whole: a value that is a function of its input log."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.checking import are_numbers
from thetastream.design.design import Design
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
from thetastream.schemas.design import continued
from thetastream.schemas.documents import Rejection
from thetastream.schemas.entries import START
from thetastream.schemas.limits import KEPT_REJECTIONS
from thetastream.schemas.options import Settings
from thetastream.serving.predictor import Predictor

_FEW_ROWS = 2**14  # so many may be refused at once: each rejection takes over a kilobyte
_SAMPLE_ROWS = 251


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
            yield from admitted(batch, journal, self.settings.targets, self.forgotten)

    def reading(self, batch: Batch) -> tuple["Model", Journal, list[Rejection]]:
        journal, producers, labels, unmatched = admit(
            batch, self.producers, self.labels, self.learner
        )
        pieces = admitted(batch, journal, self.settings.targets)
        skipped = self.skipped + len(journal.repeats)
        model = replace(self, producers=producers, labels=labels, skipped=skipped)
        model, rejections = model.learning(pieces, self.history.pinned)
        return model, journal, sorted(rejections + unmatched, key=Rejection.arrival)

    def learning(
        self, rows: Rows | Iterable[Rows], pinned: Predictor | None = None
    ) -> tuple["Model", list[Rejection]]:
        """Every rejection is counted, and the last 10,000 are returned."""
        model, latest = self, deque[Rejection](maxlen=KEPT_REJECTIONS)
        for piece in [rows] if isinstance(rows, Rows) else rows:
            piece = _as_served(piece, pinned, model.learner.design) if pinned else piece
            model = model.learning_each(piece, latest.extend)
        return model, list(latest)

    def learning_each(self, rows: Rows, on_refused: Callable[[list[Rejection]], None]) -> "Model":
        """All at once, which is quickest, unless a sample shows that many will be refused."""
        if len(rows) <= _FEW_ROWS:
            return self._learning(rows, on_refused)
        model, start, end = self, 0, rows.end
        sample = rows.at(np.linspace(0, end - 1, _SAMPLE_ROWS).astype(np.int64))
        if not (self.learner.dataset.rows or _is_all_numbers(sample)):  # it has no columns yet
            model, start = self._learning(rows.between(0, _FEW_ROWS), on_refused), _FEW_ROWS
        refused = len(model.learner.design.check(sample)[1])
        for some in rows.slices(_FEW_ROWS * len(sample) // refused if refused else end, start):
            model = model._learning(some, on_refused)
        return model

    def _learning(self, rows: Rows, on_refused: Callable[[list[Rejection]], None]) -> "Model":
        learner, provisional, rejections = learn(self.learner, self.provisional, rows)
        on_refused(rejections)
        return replace(self, learner=learner, provisional=provisional)

    def serving(self, theta: Array, thresholds: Array | None = None) -> "Model":
        learner = self.latest.serving(theta, thresholds)
        if self.pool:
            return replace(self, pool=replace(self.pool, learner=learner))
        step = Trained(learner.design.features, theta, learner.thresholds)
        return replace(
            self, learner=learner, provisional=self.provisional and self.provisional.after(step)
        )


def _is_all_numbers(rows: Rows) -> bool:
    return len(rows.parts) == 1 and all(map(are_numbers, rows.parts[0][0].blocks))


def _as_served(rows: Rows, pinned: Predictor, latest: Design) -> Rows:
    """With the pinned version's predictions, for those that came with none."""
    given = rows.origins.served
    served = np.full((rows.end if given is None else len(given), len(pinned.targets)), np.nan)
    if pinned.has_lags:  # which the rows give each other
        design = Design.of(continued(pinned.model.design, latest.document), latest.spec)
        X, places = design.in_turn(design.check(rows)[0])
        served[places] = pinned.apply(X)
    for features in map(pinned.check, () if pinned.has_lags else rows.slices(_FEW_ROWS)):
        served[features.places] = pinned.apply(features.X)
    served = served if given is None else np.where(np.isnan(given), served, given)
    return replace(rows, origins=replace(rows.origins, served=served))
