"""Features for a formula that reads the time, or the rows before."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.alignment import Aligned
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.factors import Inputs
from thetastream.errors import InputError
from thetastream.ingest.rows import Refusal
from thetastream.schemas.limits import MAX_RECENT_ROWS
from thetastream.serving.ahead import Ahead
from thetastream.serving.features import Features
from thetastream.serving.series import Series

_STEPPED = "a time past the horizon is predicted step by step, from the predictions before it"


@dataclass(frozen=True)
class Forecaster:
    design: FormulaDesign
    predict: Callable[[Array], Array]  # from features

    @cached_property
    def series(self) -> Series:
        return Series(self.design)

    def features(self, rows: Aligned) -> tuple[Features, list[Refusal]]:
        """With no `time`, each row is the next."""
        (values, notes), spacing = self.design.values_of(rows), self.design.spacing
        instants = (
            rows.times.instants if rows.times else np.full(len(rows), float(self.design.seen.rows))
        )
        inputs = self.design.inputs_of(values)
        ahead = Ahead(self.series, self.predict, inputs, instants, spacing.slack < spacing.step)
        column, refused = [*self.design.spec.time, ""][0], np.flatnonzero(~ahead.is_whole).tolist()
        refusals = [Refusal(rows.places[i], ahead.why_not(i), column) for i in refused]
        notes += [_STEPPED] * bool((ahead.is_stepped & ahead.is_whole).any())
        X = self.design.layout.matrix(ahead.inputs.only(ahead.is_whole))
        return Features(X, rows.places[ahead.is_whole], [], notes, ahead.margins), refusals

    def next_features(self, steps: int) -> tuple[list[str], Features]:
        """The next times, and their features."""
        if needs := self.design.needs:
            columns = ", ".join(f'"{name}"' for name in needs[:8])
            raise InputError(
                f"a forecast needs no input but time, and this model uses {columns}: "
                "give predict the times with those, or configure features=[] to do without them"
            )
        if not 1 <= steps <= MAX_RECENT_ROWS:
            raise InputError(f"a forecast has 1 to {MAX_RECENT_ROWS:,} steps; got {steps}")
        times, layout = self.series.next_times(steps), self.design.layout
        if not len(times.instants):
            raise InputError("a forecast needs rows at two different times, or more")
        inputs, places, margins = Inputs(steps, {}, times.clocks), np.arange(steps), None
        if layout.lags:
            ahead = Ahead(self.series, self.predict, inputs, times.instants, is_on_grid=True)
            if not ahead.is_whole.all():
                first = int(ahead.is_whole.argmin())
                raise InputError(f"step {first + 1:,} cannot be forecast: {ahead.why_not(first)}")
            inputs, margins = ahead.inputs, ahead.margins
        return self.series.spelt(times), Features(layout.matrix(inputs), places, [], [], margins)
