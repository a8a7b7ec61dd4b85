"""One strategy for each mode: what arriving rows do to θ."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.aging import Clock
from thetastream.core.cost import Cost
from thetastream.core.earlier import stride_for
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.feature_map import FeatureMap
from thetastream.core.losses import LOSSES
from thetastream.core.quadratic import Quadratic
from thetastream.core.recent_errors import KEPT
from thetastream.core.rule import StepRule
from thetastream.core.scaler import Scaled
from thetastream.core.textbook import Textbook
from thetastream.core.warm_up import WarmUp
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Descent, Learner
from thetastream.model.options import aging_of, rule_of
from thetastream.model.suspects import screened
from thetastream.schemas.limits import MAX_WINDOW
from thetastream.schemas.options import Settings


class Mode:
    """By itself, that of a model with sources: the rows are only gathered, for the pool."""

    waits_for_train = steps_by_row = False

    def window_size(self, settings: Settings) -> int | None:
        """How many of the latest rows are kept whole, at most."""
        return MAX_WINDOW if isinstance(settings.window, str) else settings.window

    def cost(self, learner: Learner) -> Cost | None:
        """J, if it can be known without going back to the buffered rows."""
        objective = learner.objective
        return learner.dataset.squared_cost(objective) if objective.loss.is_quadratic else None

    def resumed(self, learner: Learner, theta: Array) -> Learner:
        """After a change of settings, given the θ to go on from."""
        return learner.serving(np.zeros(theta.shape))

    def concluded(self, learner: Learner) -> Learner:
        """At the end of a read, with any solve that was put off."""
        return learner if learner.solved_at is None else self.resumed(learner, learner.theta)

    def learn(self, before: Learner, learner: Learner, chunks: Iterable[Examples]) -> Learner:
        """`learner` has any features that these rows bring, and `before` does not."""
        for examples in chunks:
            learner = self._learn(learner, examples)
        return learner

    def _learn(self, learner: Learner, examples: Examples) -> Learner:
        return replace(learner, dataset=screened(learner.dataset, examples))


class Manual(Mode):
    waits_for_train = True

    def resumed(self, learner: Learner, theta: Array) -> Learner:
        return learner.serving(theta)

    def _learn(self, learner: Learner, examples: Examples) -> Learner:
        if learner.theta.any() or examples.served is not None:
            learner = learner.scored(examples, predict(learner.theta, examples.X))
        return super()._learn(learner, examples)


class Batch(Mode):
    """θ follows the minimum of J. A loss with no summary is fitted to a window of rows."""

    _HELD_ROWS = 100_000

    def window_size(self, settings: Settings) -> int | None:
        if LOSSES[settings.loss].is_quadratic or settings.window:
            return super().window_size(settings)
        aging = aging_of(settings)
        return int(min(self._HELD_ROWS, np.inf if isinstance(aging, Clock) else aging.reach + 1))

    def cost(self, learner: Learner) -> Cost | None:
        dataset, objective = learner.dataset, learner.objective
        guess = learner.theta if dataset.rows > 10 * learner.theta.shape[1] else None
        return super().cost(learner) or dataset.window_cost(objective, guess)

    def resumed(self, learner: Learner, theta: Array) -> Learner:
        learner = learner.serving(theta)
        if not (J := self.cost(learner)):
            return learner
        minimum = J.minimum_near(theta) if isinstance(J, Quadratic) else J.minimum
        return learner.serving(minimum, J.thresholds)

    def _learn(self, learner: Learner, examples: Examples) -> Learner:
        """Solve again each time the dataset changes by a quarter, so rows are scored fairly."""
        # A small first read is screened in one go, which is quicker than piece by piece.
        is_small = not learner.dataset.rows and 1 < len(examples) * examples.X.shape[1] < 50_000
        is_tame = is_small and not screened(learner.dataset, examples).suspects
        add, fewest = Dataset.add if is_tame else screened, max(1, examples.X.shape[1] ** 2 // 400)
        while len(examples):
            dataset = learner.dataset
            # A series' last errors make its intervals, so θ must be as fresh as it would be live.
            least = 16 if learner.errors and len(examples) <= 2 * KEPT else 1000
            span = max(dataset.covered if dataset.window_size else dataset.aging.span, least)
            solved_at = dataset.rows if learner.solved_at is None else learner.solved_at
            due = solved_at + max(fewest, int(min(solved_at, span)) // 4)
            size = max(1, due - dataset.rows)
            piece, examples = examples[:size], examples[size:]
            learner = learner.scored(piece, predict(learner.theta, piece.X))
            learner = replace(learner, dataset=add(dataset, piece), solved_at=solved_at)
            learner = self.concluded(learner) if len(piece) == size else learner
        return learner


class Stochastic(Manual):
    """A step for each row. A feature exists from the row that brings it, however rows are read."""

    waits_for_train, steps_by_row = False, True

    def rule(self, settings: Settings) -> StepRule:
        if isinstance(aging := aging_of(settings), Clock):
            return rule_of(settings)._replace(lifetime=aging.lifetime)
        retention = float(0.5 ** (1 / aging.half_life)) if aging.half_life else 1.0
        retention = 1 - 1 / (size + 1) if (size := self.window_size(settings)) else retention
        return rule_of(settings)._replace(retention=retention)

    def start(self, learner: Learner) -> Descent:
        """From its θ, with the scale of the rows that it has learned."""
        settings, theta, d = learner.settings, learner.theta, learner.theta.shape[1] - 1
        J = learner.dataset.squared_cost(learner.objective)
        moments = np.array([J.mean[:d], J.variances[:d]]) if J else np.zeros((2, d))
        weight = J.weight if J else 0.0
        if settings.alpha == "auto":
            rule = self.rule(settings)
            span = (
                learner.dataset.aging.span if rule.lifetime else 1 / (1 - rule.retention or 1e-300)
            )
            rows = min(learner.dataset.covered, span) if J else 0
            return WarmUp.of(Adaptive.start(theta, learner.thresholds, moments, weight, rows))
        if settings.scale:
            return Scaled.start(theta, learner.thresholds, moments, weight)
        return Textbook.start(theta, learner.thresholds)

    def learn(self, before: Learner, learner: Learner, chunks: Iterable[Examples]) -> Learner:
        descent, width = before.descent or self.start(before), len(before.design.features)
        learner = replace(learner, descent=descent)
        for examples in chunks:
            is_new = examples.X[:, width:] != 0
            start = 0
            for end in is_new.argmax(axis=0)[is_new.any(axis=0)].tolist():
                learner = self._step(learner, examples, start, end, width)
                wider = FeatureMap.widening(width, width + 1)
                assert learner.descent
                descent = learner.descent.mapped(wider, learner.settings.intercept)
                learner, start, width = replace(learner, descent=descent), end, width + 1
            learner = self._step(learner, examples, start, len(examples), width)
            learner = replace(learner, dataset=screened(learner.dataset, examples))
        return learner

    def _step(self, learner: Learner, rows: Examples, start: int, end: int, width: int) -> Learner:
        """θ is served as of the last whole batch. The rows after it wait."""
        descent, rule = learner.descent, self.rule(learner.settings)
        assert descent
        weighted = learner.dataset.aging.on_arrival(rows)
        whole = max(start, end - (descent.seen + end - start) % rule.batch_size)
        delay, size = learner.design.delay, rule.batch_size
        noted = range(whole, start, -size * -(-stride_for(delay) // size)) if delay > 1 else ()
        for first, last in pairwise(sorted({start, *noted, whole, end})):
            piece = rows[first:last]
            narrow = replace(
                piece if weighted is rows else weighted[first:last], X=piece.X[:, :width]
            )
            descent, H = descent.learn(narrow, rule, learner.objective)
            theta = learner.theta.copy()
            if last <= whole or descent.diverged:
                theta[:, : 1 + width] = descent.theta
            learner = replace(learner, theta=theta, thresholds=descent.thresholds, descent=descent)
            if len(H) < len(piece):  # the rule has stopped, and the last sound θ serves
                H = np.concatenate([H, predict(theta, piece.X[len(H) :])])
            learner = learner.scored(piece, H, first, partial(_is_unstable, descent, narrow, rule))
            learner = learner.noting_theta(learner.dataset.rows + last)
        return learner


def _is_unstable(descent: Descent, rows: Examples, rule: StepRule) -> bool:
    return isinstance(descent, Textbook | Scaled) and descent.is_unstable(rows, rule)


class MiniBatch(Stochastic):
    def rule(self, settings: Settings) -> StepRule:
        return super().rule(settings)._replace(batch_size=settings.batch_size)


MODES = {"manual": Manual(), "batch": Batch(), "sgd": Stochastic(), "minibatch": MiniBatch()}


def mode_of(settings: Settings) -> Mode:
    return Mode() if settings.sources else MODES[settings.mode]
