"""A model's mathematical state."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.drift import DriftWatch
from thetastream.core.earlier import EarlierThetas
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective
from thetastream.core.recent_errors import RecentErrors
from thetastream.core.scaler import Scaled
from thetastream.core.scores import Scores
from thetastream.core.textbook import Textbook
from thetastream.core.warm_up import WarmUp
from thetastream.design.design import Design
from thetastream.model.dataset import Dataset
from thetastream.model.options import objective_of
from thetastream.model.stored.format2 import Findings
from thetastream.schemas.documents import Drift, finite
from thetastream.schemas.limits import EARLY_ROWS
from thetastream.schemas.options import Settings

Descent = WarmUp | Adaptive | Textbook | Scaled

_DRIFTS_KEPT = 10
_ROWS_A_PARAMETER = 20


@dataclass(frozen=True, eq=False)
class Learner:
    settings: Settings
    dataset: Dataset
    theta: Array
    thresholds: Array  # for each target, if the loss has one
    scores: Scores
    watch: DriftWatch
    drifts: list[Drift] = field(default_factory=list)  # the latest few
    descent: Descent | None = None  # if one is under way
    findings: Findings | None = None  # of the last solve, if they may lag
    errors: RecentErrors | None = None  # if it is a series, whose intervals come from them
    earlier: EarlierThetas | None = None  # if it predicts more than a row ahead
    held: list[Examples] = field(default_factory=list)  # its rows' values, while plans are made
    solved_at: int | None = None  # within a read: the rows that θ was solved for, if more have come

    @classmethod
    def on(cls, dataset: Dataset, settings: Settings) -> "Learner":
        k, theta = len(settings.targets), np.zeros(dataset.theta_shape)
        thresholds = np.full(k, objective_of(settings).threshold)
        uses, spec = dataset.design.spec.uses, dataset.design.spec
        is_series = uses and (spec.time or uses.has_lags) and not (spec.yes_no or settings.sources)
        scoring = Scores.start(k), DriftWatch.start(k)
        errors = RecentErrors.start(k) if is_series else None
        return cls(settings, dataset, theta, thresholds, *scoring, errors=errors)

    @property
    def design(self) -> Design:
        return self.dataset.design

    @property
    def objective(self) -> Objective:
        return objective_of(self.settings)

    def redesigned(self, design: Design, change: FeatureMap | None = None) -> "Learner":
        """With all that was learned put in another design's features."""
        if design.features == self.design.features:
            is_same = design is self.design
            return self if is_same else replace(self, dataset=self.dataset.redesigned(design, None))
        if not change:
            unrelated = FeatureMap.widening(0, len(design.features))
            change = design.map_from(self.design) if self.dataset.rows else unrelated
        return replace(
            self,
            dataset=self.dataset.redesigned(design, change),
            theta=change.theta(self.theta),
            earlier=self.earlier and self.earlier.mapped(change),
            descent=self.descent and self.descent.mapped(change, self.settings.intercept),
            findings=self.findings if change.only_widens(len(self.design.features)) else None,
        )

    def serving(self, theta: Array, thresholds: Array | None = None) -> "Learner":
        """Any descent starts again from this θ."""
        thresholds = self.thresholds if thresholds is None else thresholds
        after = replace(self, theta=theta, thresholds=thresholds, descent=None, solved_at=None)
        return after.noting_theta(self.dataset.rows)

    def noting_theta(self, rows: int) -> "Learner":
        """Given how many it has learned."""
        if (delay := self.design.delay) == 1:
            return self
        return replace(
            self, earlier=(self.earlier or EarlierThetas()).adding(rows, self.theta, delay)
        )

    def scored(
        self, rows: Examples, H: Array, offset: int = 0, is_own_doing: Callable[[], bool] = bool
    ) -> "Learner":
        """Given h for rows that are not yet in the dataset, and come `offset` after those.

        A rise in the errors is no drift while the model warms up, or if it is its own doing.
        """
        objective, earlier = self.objective, self.dataset.learned + offset
        first, delay = self.dataset.rows + offset, self.design.delay
        ahead = self.earlier.predict(rows.X, first, delay) if self.earlier else H
        predictions = objective.loss.link(ahead)
        watch, alarms = self.watch.watch(predictions, rows.Y)
        warm = max(EARLY_ROWS, _ROWS_A_PARAMETER * self.theta.shape[1])
        drifts = [
            Drift(
                row=earlier + alarm.row + 1,
                target=self.settings.targets[alarm.target],
                rmse_before=finite(alarm.rmse_before),
                rmse_since=finite(alarm.rmse_since),
            )
            for alarm in sorted(alarms, key=lambda alarm: alarm.row)
            if earlier + alarm.row >= warm and not is_own_doing()
        ]
        errors = self.errors and self.errors.add(rows.Y - predictions, delay)
        if rows.served is not None:
            predictions = np.where(np.isnan(rows.served), predictions, rows.served)
        scores = self.scores.add(rows, H, predictions, objective, self.thresholds)
        drifts = (self.drifts + drifts)[-_DRIFTS_KEPT:]
        return replace(self, scores=scores, watch=watch, drifts=drifts, errors=errors)
