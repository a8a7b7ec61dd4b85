"""Where a published model's series has got to, and which times come next."""

from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.recent import Recent
from thetastream.design.formula.spacing import Spacing
from thetastream.design.times import Cadence, Times, clocks_at, spelt
from thetastream.design.times.clocks import WEEK

_FAR_STEPS, _FAR_SECONDS = 50, WEEK
_LATEST_TIMES, _USUAL_GAPS = 32, (0.6, 2.5)  # in steps


@dataclass(frozen=True)
class Series:
    """One or two wild times must not make the present look like a gap in the past.

    So past the median of the last five rows, a time is known only if it is no later than those
    that are asked about; or, if none are, if no far leap leads to it.
    """

    design: FormulaDesign
    asked: float | None = None  # the last of those times

    @cached_property
    def known(self) -> Recent:
        recent, far = self.design.recent, max(_FAR_STEPS * self.design.spacing.step, _FAR_SECONDS)
        present = float(np.median(recent.arrivals)) if recent.arrivals else -np.inf
        last = present if self.asked is None else max(present, self.asked)
        end = int(recent.times.searchsorted(last, "right"))
        if self.asked is None and end:
            end += int(np.append(np.diff(recent.times[end - 1 :]) > far, True).argmax())
        return replace(recent, times=recent.times[:end], values=recent.values[:end])

    @cached_property
    def spacing(self) -> Spacing:
        """The plan's, unless the latest rows have another."""
        spacing, times = self.design.spacing, self.known.times[-_LATEST_TIMES:]
        if len(times) < _LATEST_TIMES or not spacing.step:
            return spacing
        if _USUAL_GAPS[0] < np.median(np.diff(times)) / spacing.step < _USUAL_GAPS[1]:
            return spacing
        return replace(spacing, cadence=Cadence.of(self._with_clocks(times)))

    @cached_property
    def latest(self) -> Times:
        return self._with_clocks(self.known.times[-1:])

    def next_times(self, count: int) -> Times:
        """None, if the rows have not shown their spacing."""
        cadence = self.spacing.cadence
        if not (cadence and cadence.step and count and len(self.known.times)):
            return Times(np.empty(0), np.empty(0))
        instant, clock = (float(each[0]) for each in self.latest)
        return cadence.after(instant, clock, count, self.design.spec.timezone)

    def spelt(self, times: Times) -> list[str]:
        """With no `time`, the rows' numbers."""
        if not self.design.spec.time:
            return [f"{number + 1:.0f}" for number in times.instants.tolist()]
        return spelt(times, bool(self.design.spec.timezone or self.known.offset))

    def _with_clocks(self, instants: Array) -> Times:
        return Times(instants, clocks_at(instants, self.design.spec.timezone, self.known.offset))
