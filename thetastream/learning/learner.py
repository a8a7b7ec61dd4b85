"""A model's whole mathematical state, and what arriving rows do to it."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import Array, Examples, predict
from thetastream.core.scaler import Scaler
from thetastream.core.scores import Scores
from thetastream.core.triangles import column_norms
from thetastream.errors import InputError
from thetastream.learning.dataset import Dataset
from thetastream.learning.online import Online
from thetastream.learning.rules import initial_theta
from thetastream.schemas.documents import Rejection
from thetastream.schemas.options import Settings
from thetastream.tables.table import Rows


@dataclass
class Learner:
    settings: Settings
    dataset: Dataset
    theta: Array
    online: Online | None = None
    scores: Scores = field(default_factory=Scores)

    @classmethod
    def new(cls, settings: Settings) -> "Learner":
        dataset = Dataset.empty(settings)
        return cls(settings, dataset, np.zeros(dataset.theta_shape))

    def learn(self, rows: Rows) -> list[Rejection]:
        checked = self.dataset.check(rows)
        examples = checked.examples
        if len(examples):
            if not self.dataset.rows:
                self.theta = self._first_theta()
            with np.errstate(all="ignore"):  # a diverging rule overflows, and is reported
                if self.settings.mode == "batch":
                    self._follow_minimum(examples)
                elif self.settings.mode == "manual":
                    self._hold(examples)
                else:
                    self._step(examples)
        return checked.rejections

    def serve(self, theta: Array) -> None:
        """Serve this θ; any online descent starts again from it."""
        self.theta, self.online = theta, None

    def _first_theta(self) -> Array:
        zero, settings = np.zeros(self.dataset.theta_shape), self.settings
        try:
            return initial_theta(settings, zero, settings.targets, settings.intercept)
        except InputError:  # set before the features were known; the model's warnings say so
            return zero

    def _follow_minimum(self, examples: Examples) -> None:
        """Solve again each time the dataset grows by a quarter, so rows are scored fairly."""
        solve_cost = len(self.dataset.features) ** 2 // 1000
        while len(examples):
            size = max(1, self.dataset.rows // 4, solve_cost)
            piece, examples = examples[:size], examples[size:]
            self.scores.add(piece, predict(self.theta, piece.X))
            self.dataset.add(piece)
            self.theta = self.dataset.cost(self.settings).minimum

    def _hold(self, examples: Examples) -> None:
        if self.theta.any():
            self.scores.add(examples, predict(self.theta, examples.X))
        self.dataset.add(examples)

    def _step(self, examples: Examples) -> None:
        self.online = self.online or Online.start(self.settings, self.theta, self._scale_so_far())
        predictions = self.online.learn(examples, self.settings)
        self.scores.add(examples[: len(predictions)], predictions)
        self.dataset.add(examples)
        self.theta = self.online.theta

    def _scale_so_far(self) -> Scaler:
        d = len(self.dataset.features)
        if not self.dataset.rows:
            return Scaler(np.zeros(d), np.zeros(d))
        J = self.dataset.cost(self.settings)
        return Scaler(J.mean[:d].copy(), column_norms(J.factor[:, :d]) ** 2, J.weight)
