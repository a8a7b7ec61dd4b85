"""The first rows of a descent on auto. They are kept, to be learned again if one proves wild."""

from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective
from thetastream.core.rule import StepRule
from thetastream.core.screening import WARM_UP_ROWS, stand_out


@dataclass(frozen=True)
class WarmUp:
    start: Adaptive
    latest: Adaptive
    rows: Examples
    diverged = False

    @classmethod
    def of(cls, start: Adaptive) -> "WarmUp":
        targets, width = start.theta.shape
        return cls(start, start, Examples(np.empty((0, width - 1)), np.empty((0, targets))))

    @property
    def theta(self) -> Array:
        return self.latest.theta

    @property
    def thresholds(self) -> Array:
        return self.latest.thresholds

    @property
    def seen(self) -> int:
        return self.latest.seen

    def mapped(self, change: FeatureMap, centred: bool) -> "WarmUp":
        start, latest = (each.mapped(change, centred) for each in (self.start, self.latest))
        return WarmUp(start, latest, change.examples(self.rows))

    def learn(
        self, rows: Examples, rule: StepRule, objective: Objective
    ) -> tuple["WarmUp | Adaptive", Array]:
        room = WARM_UP_ROWS - len(self.rows)
        latest, H = self.latest.learn(rows[:room], rule, objective)
        times = rows[:room].times if rule.lifetime else None
        first = Examples.join([self.rows, Examples(*rows[:room].contiguous(), times=times)])
        if len(first) < WARM_UP_ROWS:
            return WarmUp(self.start, latest, first), H
        if (wild := stand_out(first)).any():
            tame = replace(first, weights=first.each_weight() * (1 - wild))
            latest, _ = self.start.learn(tame, rule, objective)
        latest, later = latest.learn(rows[room:], rule, objective)
        return latest, np.concatenate([H, later])
