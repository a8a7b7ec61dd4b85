"""The descent that runs as rows arrive, in `sgd` and `minibatch` mode."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.examples import Array, Examples
from thetastream.core.scaler import Scaler
from thetastream.core.textbook import Textbook
from thetastream.learning.dataset import Dataset
from thetastream.learning.rules import goal_of, rule_of
from thetastream.schemas.options import Settings


@dataclass
class Online:
    """Holds `adaptive` on auto; else `textbook`, behind a `scaler` if the settings ask for one."""

    adaptive: Adaptive | None = None
    textbook: Textbook | None = None
    scaler: Scaler | None = None

    @classmethod
    def start(cls, settings: Settings, theta: Array, deltas: Array, earlier: Dataset) -> "Online":
        """Begin at θ, with the scale of the rows learned so far."""
        d = theta.shape[1] - 1
        scaler = Scaler(np.zeros(d), np.zeros(d))
        if earlier.rows:
            J = earlier.squared_cost(goal_of(settings))
            scaler = Scaler(J.mean[:d].copy(), J.variances[:d].copy(), J.weight)
        if settings.alpha == "auto":
            rows = min(earlier.covered, 1 / (1 - _retention(settings) or 1e-300))
            moments = scaler.mean, scaler.variance, scaler.weight
            return cls(adaptive=Adaptive.start(theta, deltas, *moments, rows))
        if not settings.scale:
            return cls(textbook=Textbook.start(theta, deltas, np.ones(d)))
        textbook = Textbook.start(scaler.scaling.from_raw(theta), deltas, np.ones(d))
        return cls(textbook=textbook, scaler=scaler)

    @property
    def diverged(self) -> bool:
        return self.textbook is not None and self.textbook.diverged

    @property
    def deltas(self) -> Array:
        return self._descent.deltas

    @property
    def _descent(self) -> Adaptive | Textbook:
        descent = self.adaptive or self.textbook
        assert descent
        return descent

    def select(self, sources: list[int]) -> None:
        for part in (self.adaptive, self.textbook, self.scaler):
            if part:
                part.select(sources)

    def rows_to_last_step(self, arriving: int, settings: Settings) -> int:
        """How many of the next rows complete a batch. The rest wait."""
        return max(0, arriving - (self._descent.seen + arriving) % _batch_size(settings))

    @property
    def theta(self) -> Array:
        if self.adaptive:
            return self.adaptive.theta
        assert self.textbook
        theta = self.textbook.theta
        return np.nan_to_num(self.scaler.scaling.to_raw(theta) if self.scaler else theta)

    def learn(self, examples: Examples, settings: Settings) -> Array:
        """Learn the rows in order. Returns each one's h, up to any divergence."""
        goal, rule, batch_size = goal_of(settings), rule_of(settings), _batch_size(settings)
        if self.adaptive:
            return self.adaptive.learn(examples, goal, batch_size, _retention(settings))
        assert self.textbook
        assert rule
        if not self.scaler or self.diverged:
            return self.textbook.learn(examples, rule, goal, batch_size)
        before = deepcopy(self.scaler)
        standardised = self.scaler.standardise(examples, centred=settings.intercept)
        H = self.textbook.learn(standardised, rule, goal, batch_size)
        if self.diverged:  # the scale stops where θ did, however many rows this read brought
            before.standardise(examples[: len(H)], centred=settings.intercept)
            self.scaler = before
        return H


def _batch_size(settings: Settings) -> int:
    return settings.batch_size if settings.mode == "minibatch" else 1


def _retention(settings: Settings) -> float:
    """The share of its say that an earlier row keeps as each new one arrives."""
    if settings.window:
        return 1 - 1 / (settings.window + 1)
    return float(0.5 ** (1 / settings.half_life)) if settings.half_life else 1.0
