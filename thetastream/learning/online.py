"""The descent that runs as rows arrive, in `sgd` and `minibatch` mode."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.examples import Array, Examples
from thetastream.core.scaler import Scaler
from thetastream.core.textbook import Textbook
from thetastream.learning.rules import rule_of
from thetastream.schemas.options import Settings


@dataclass
class Online:
    """Holds `adaptive` on auto; else `textbook`, behind a `scaler` if the settings ask for one."""

    adaptive: Adaptive | None = None
    textbook: Textbook | None = None
    scaler: Scaler | None = None

    @classmethod
    def start(cls, settings: Settings, theta: Array, earlier: Scaler) -> "Online":
        """Begin at θ, with the scale of the rows learned so far."""
        if settings.alpha == "auto":
            return cls(
                adaptive=Adaptive.start(theta, earlier.mean, earlier.variance, earlier.weight)
            )
        if settings.scale:
            return cls(textbook=Textbook.start(earlier.scaling.from_raw(theta)), scaler=earlier)
        return cls(textbook=Textbook.start(theta))

    @property
    def diverged(self) -> bool:
        return self.textbook is not None and self.textbook.diverged

    @property
    def theta(self) -> Array:
        if self.adaptive:
            return self.adaptive.theta
        assert self.textbook
        theta = np.nan_to_num(self.textbook.theta)
        return self.scaler.scaling.to_raw(theta) if self.scaler else theta

    def learn(self, examples: Examples, settings: Settings) -> Array:
        """Learn the rows in order. Returns each one's prediction, up to any divergence."""
        batch_size = settings.batch_size if settings.mode == "minibatch" else 1
        if self.adaptive:
            return self.adaptive.learn(examples, batch_size, settings.intercept)
        rule = rule_of(settings)
        assert self.textbook
        assert rule
        if self.scaler and not self.diverged:
            examples = self.scaler.standardise(examples, centred=settings.intercept)
        return self.textbook.learn(examples, rule, batch_size, settings.intercept)
