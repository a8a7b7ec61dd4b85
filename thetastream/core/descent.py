"""The one loop that drives every solver: it alone decides when to stop and what the outcome is."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from thetastream.core.cost import Cost
from thetastream.core.examples import Array

Outcome = Literal["converged", "max_iterations", "stalled", "diverged", "cancelled"]

_CURVE_POINTS = 2048
_PATH_NUMBERS = 10_000
_PATIENCE = 20  # passes with no new low before an open-ended run gives up


class StoppedError(Exception):
    """The work is to go no further. The message says why."""


@dataclass(frozen=True)
class Stop:
    limit: int
    tolerance: float | None = None
    open_ended: bool = False  # the user gave no rule, so go on only while it helps


@dataclass
class Run:
    """A descent so far. Its curve is thinned evenly as it grows."""

    theta: Array
    J: float
    iterations: int = 0
    rose_at: int | None = None  # where J's present climb began
    outcome: Outcome = "max_iterations"
    _marks: list[tuple[int, float]] = field(default_factory=list)
    _stride: int = 1
    _waypoints: list[tuple[int, Array]] = field(default_factory=list)

    def advance(self, theta: Array, J: float) -> None:
        if self.iterations % self._stride == 0:
            self._marks.append((self.iterations, self.J))
            if len(self._marks) == _CURVE_POINTS:
                self._marks, self._stride = self._marks[::2], self._stride * 2
        if not self._waypoints or self.iterations > 1.05 * self._waypoints[-1][0]:
            self._waypoints.append((self.iterations, self.theta))
        self.iterations += 1
        self.rose_at = None if J <= self.J else self.rose_at or self.iterations
        self.theta, self.J = theta, J

    @property
    def curve(self) -> list[tuple[int, float]]:
        marks = [*self._marks, (self.iterations, self.J)]
        return [(iteration, J) for iteration, J in marks if math.isfinite(J)]

    @property
    def path(self) -> list[tuple[int, Array]]:
        """θ on the way: closely at first, where it moves most, and less so if θ is large."""
        stride = 1 + len(self._waypoints) * self.theta.size // _PATH_NUMBERS
        points = [*self._waypoints[::stride], (self.iterations, self.theta)]
        return [(iteration, theta) for iteration, theta in points if np.isfinite(theta).all()]


def descend(
    J: Cost, start: Array, steps: Iterator[Array], stop: Stop, carry_on: Callable[[Run], bool]
) -> Run:
    """Follow `steps` from `start`. `carry_on` sees each pass, and may cancel the run."""
    with np.errstate(all="ignore"):
        run = Run(start, J.cost(start))
        ceiling = max(run.J, J.cost(np.zeros_like(start)))
        lowest, lowest_at = math.inf, 0
        while run.iterations < stop.limit:
            try:
                before, theta = run.J, next(steps)
                run.advance(theta, J.cost(theta))
            except StoppedError:
                run.outcome = "cancelled"
                return run
            if not math.isfinite(run.J):
                break
            if not carry_on(run):
                run.outcome = "cancelled"
                return run
            if stop.tolerance is not None and before - run.J < stop.tolerance:
                run.outcome = "stalled"
                break
            if stop.open_ended:
                gap = J.gap(theta)
                if gap < lowest:
                    lowest, lowest_at = gap, run.iterations
                if J.is_near_minimum(gap, 1e-18) or (
                    run.iterations - lowest_at >= _PATIENCE and J.is_near_minimum(gap, 1e-6)
                ):
                    break
        if math.isfinite(run.J) and J.is_near_minimum(J.gap(run.theta), 1e-6):
            run.outcome = "converged"
        elif not ceiling >= run.J:
            run.outcome = "diverged"
    return run
