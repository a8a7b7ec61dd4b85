"""Which of a series' known times a lag reads."""

import math
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Lag
from thetastream.design.times import Cadence
from thetastream.ingest.table import Places
from thetastream.schemas.values import seconds_in

_JITTER = 0.1  # of a step


@dataclass(frozen=True)
class Spacing:
    """How near and how far a lag may look."""

    cadence: Cadence | None
    horizon: int | str | None

    @property
    def step(self) -> float:
        return self.cadence.step if self.cadence else 0.0

    @property
    def slack(self) -> float:
        return self.cadence.slack if self.cadence else 0.0

    @property
    def is_on_grid(self) -> bool:
        return self.slack < self.step

    @property
    def jitter(self) -> float:
        """A time on a regular grid may be this much later than its place."""
        return min(self.slack, _JITTER * self.step) * self.is_on_grid

    def rows_in(self, span: int | str | None) -> int:
        """Generously, if the times are uneven."""
        if not isinstance(span, str):
            return span or 1
        steps = (seconds_in(span) - self.jitter) / self.step if self.step else 0
        return max(1, math.ceil(steps * (1 if self.is_on_grid else 2)))

    def usable(self, known: Array, times: Array) -> tuple[Places, Places]:
        """For each time, the last of the known ones before it, and the last a horizon before."""
        before = known.searchsorted(times) - 1
        if not isinstance(self.horizon, str):
            return before, before - ((self.horizon or 1) - 1)
        return before, np.minimum(before, self._as_of(known, times - seconds_in(self.horizon)))

    def place_of(
        self, lag: Lag, known: Array, times: Array, usable: tuple[Places, Places]
    ) -> Places:
        """Below 0 where there is none."""
        before, latest = usable
        if isinstance(lag.back, int):
            return np.minimum((latest if lag.bridges_gaps else before) - (lag.back - 1), latest)
        wanted = times - seconds_in(lag.back)
        at = np.minimum(self._as_of(known, wanted), latest)
        return (
            at if lag.bridges_gaps else np.where(wanted - known[at.clip(0)] <= self.slack, at, -1)
        )

    def _as_of(self, known: Array, wanted: Array) -> Places:
        """The last time up to each, or the next if that is nearer and only jitter keeps it off."""
        at, padded = known.searchsorted(wanted, "right"), np.r_[-np.inf, known, np.inf]
        under, over = wanted - padded[at], padded[at + 1] - wanted
        return np.asarray(at - 1 + ((over <= self.jitter) & (over < under)))
