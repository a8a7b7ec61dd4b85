"""A model's whole mathematical state, and what arriving rows do to it."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.cost import Cost
from thetastream.core.drift import DriftWatch
from thetastream.core.examples import Array, Examples, predict, select_slopes
from thetastream.core.losses import response
from thetastream.core.row_cost import RowCost
from thetastream.core.scores import Scores
from thetastream.learning.dataset import Dataset
from thetastream.learning.online import Online
from thetastream.learning.pooling import pool
from thetastream.learning.rules import goal_of, initial_or_zero
from thetastream.schemas.documents import Drift, Rejection, finite
from thetastream.schemas.options import Settings
from thetastream.tables.table import Rows
from thetastream.tables.trial import Trial

_HELD_ROWS = 100_000  # what `batch` mode refits when the loss has no summary


@dataclass
class Learner:
    settings: Settings
    dataset: Dataset
    theta: Array
    deltas: Array  # Huber's threshold for each target
    scores: Scores
    watch: DriftWatch
    drift: Drift | None = None
    online: Online | None = None
    pooled: Dataset | None = None  # its own rows and its sources', if it has any
    pooled_commits: dict[str, str] = field(default_factory=dict)  # the sources, as then
    pooling_fault: str = ""

    def __post_init__(self) -> None:
        self.unpublished_drifts: list[Drift] = []

    @classmethod
    def new(cls, settings: Settings, trial: Trial | None = None) -> "Learner":
        dataset, k = Dataset.empty(settings, settings, trial), len(settings.targets)
        if refits_rows(settings):
            dataset.window_size = int(settings.window or min(_HELD_ROWS, dataset.reach + 1))
        theta, deltas = np.zeros(dataset.theta_shape), np.full(k, goal_of(settings).delta)
        return cls(settings, dataset, theta, deltas, Scores(np.zeros(k)), DriftWatch.start(k))

    @property
    def view(self) -> Dataset:
        """The dataset that θ and J belong to."""
        return self.pooled or self.dataset

    def pool(self, sources: dict[str, Dataset]) -> None:
        self.pooled = pool(self.settings, {"": self.dataset, **sources})
        absent = ", ".join(name for name in self.settings.sources if name not in sources)
        self.pooling_fault = absent and f"these sources do not exist, or are not read yet: {absent}"
        self.theta = np.zeros(self.pooled.theta_shape)
        if self.pooled.rows:
            self.serve_minimum()

    def adopt(self, settings: Settings) -> None:
        """Take settings under which the rows so far mean what they did."""
        old, self.settings = self.settings, settings
        for rules in (self.dataset.layout.rules, self.dataset.trial.rules):
            rules.intercept = settings.intercept
        if (old.loss, old.huber_delta) != (settings.loss, settings.huber_delta):
            self.deltas = np.full(len(settings.targets), goal_of(settings).delta)
        if old.sources and not settings.sources:
            self.theta = np.zeros(self.dataset.theta_shape)
            self.pooled, self.pooled_commits, self.pooling_fault = None, {}, ""

    def learn(self, rows: Rows) -> list[Rejection]:
        usable, rejections = self.dataset.check(rows)
        if self.settings.sources:  # θ follows once they are pooled
            for examples, _ in self.dataset.examples(usable, stepwise=False):
                self.dataset.add(examples)
            return rejections
        mode = self.settings.mode
        react = {"batch": self._follow_minimum, "manual": self._hold}.get(mode, self._step)
        stepwise = mode in ("sgd", "minibatch")
        for examples, sources in self.dataset.examples(usable, stepwise):
            if sources is not None:
                self._select(sources)
            if not self.dataset.rows:
                self.theta = initial_or_zero(self.settings, np.zeros(self.dataset.theta_shape))
            with np.errstate(all="ignore"):  # a diverging rule overflows, and is reported
                react(examples)
        return rejections

    def drop_inputs(self, kept: list[str]) -> None:
        """Go on with only these of the input columns, with no need of the rows."""
        dataset = self.dataset
        sources = dataset.layout.keep_columns(kept)
        dataset.trial.names = kept
        dataset.trial.close()
        dataset.reshape(sources)
        self._select(sources)

    def _select(self, sources: list[int]) -> None:
        self.theta = self.theta if self.pooled else select_slopes(self.theta, sources)
        if self.online:
            self.online.select(sources)

    def serve(self, theta: Array) -> None:
        """Serve this θ; any online descent starts again from it."""
        self.theta, self.online = theta, None

    def serve_minimum(self) -> None:
        J = self.cost(warm=self.dataset.rows > 10 * self.theta.shape[1])
        assert J
        self.deltas = J.deltas
        self.serve(J.minimum)

    def cost(self, warm: bool = True) -> Cost | None:
        """J, if it can be known without going back to the buffered rows."""
        goal, window = goal_of(self.settings), self.dataset.window
        if self.settings.loss == "squared":
            return self.view.squared_cost(goal)
        if window and refits_rows(self.settings):
            rows = self.dataset.weighed(window.examples())
            return RowCost.of(rows, goal, self.theta if warm else None)
        return None

    def _follow_minimum(self, examples: Examples) -> None:
        """Solve again each time the dataset changes by a quarter, so rows are scored fairly."""
        dataset = self.dataset
        memory = max(dataset.window_size or dataset.half_life or np.inf, 1000)
        while len(examples):
            size = max(1, int(min(dataset.rows, memory)) // 4, len(dataset.slots) ** 2 // 400)
            piece, examples = examples[:size], examples[size:]
            self._score(piece, predict(self.theta, piece.X))
            dataset.add(piece)
            self.serve_minimum()

    def _hold(self, examples: Examples) -> None:
        if self.theta.any():
            self._score(examples, predict(self.theta, examples.X))
        self.dataset.add(examples)

    def _step(self, examples: Examples) -> None:
        online = self.online or Online.start(self.settings, self.theta, self.deltas, self.dataset)
        self.online, self.deltas = online, online.deltas
        stepping = online.rows_to_last_step(len(examples), self.settings)
        whole, waiting = examples[:stepping], examples[stepping:]
        if whole:
            self._score(whole, online.learn(whole, self.settings))
            self.theta = online.theta
        if waiting:
            self._score(waiting, online.learn(waiting, self.settings), offset=stepping)
            self.theta = online.theta if online.diverged else self.theta
        self.dataset.add(examples)

    def _score(self, examples: Examples, H: Array, offset: int = 0) -> None:
        """Score rows that are not yet in the dataset, and come `offset` after those that are."""
        loss = goal_of(self.settings).loss
        self.scores.add(examples, H, loss, self.deltas)
        for alarm in self.watch.watch(response(loss, H), examples.Y):
            self.drift = Drift(
                row=self.dataset.rows + offset + alarm.row + 1,
                target=self.settings.targets[alarm.target],
                rmse_before=finite(alarm.rmse_before),
                rmse_since=finite(alarm.rmse_since),
            )
            self.unpublished_drifts.append(self.drift)


def refits_rows(settings: Settings) -> bool:
    return settings.mode == "batch" and settings.loss != "squared"
