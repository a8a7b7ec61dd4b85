"""Where a published model's series has got to, and which times come next."""

from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.lazy import cached_property
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.recent import Recent
from thetastream.design.times import Times, clocks_at, spelt

_ALONE = 50  # a time this many steps past all others is a slip, once an earlier one has followed


@dataclass(frozen=True)
class Series:
    design: FormulaDesign

    @cached_property
    def known(self) -> Recent:
        recent, step = self.design.recent, self.design.spacing.step
        linked = recent.times[1:][np.diff(recent.times) <= _ALONE * step]
        end = recent.times.searchsorted(linked.max(initial=recent.last[0]), "right")
        return replace(recent, times=recent.times[:end], values=recent.values[:end])

    @cached_property
    def latest(self) -> Times:
        (instant, clock), zone = self.known.last, self.design.spec.timezone
        instants = self.known.times[-1:] if len(self.known.times) else np.array([instant])
        return Times(instants, clocks_at(instants, zone, round(clock - instant)))

    def next_times(self, count: int) -> Times:
        """None, if the rows have not shown their spacing."""
        cadence = self.design.spacing.cadence
        if not (cadence and cadence.step and count):
            return Times(np.empty(0), np.empty(0))
        instant, clock = (float(each[0]) for each in self.latest)
        return cadence.after(instant, clock, count, self.design.spec.timezone)

    def spelt(self, times: Times) -> list[str]:
        """With no `time`, the rows' numbers."""
        if not self.design.spec.time:
            return [f"{number + 1:.0f}" for number in times.instants.tolist()]
        instant, clock = self.known.last
        return spelt(times, bool(self.design.spec.timezone) or instant != clock)
