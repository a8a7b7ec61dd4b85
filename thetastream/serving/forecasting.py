"""Features for a formula that reads the time, or the rows before."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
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

    def features(self, rows: Aligned) -> tuple[Features, list[Refusal]]:
        """With no `time`, each row is the next."""
        values, notes = self.design.values_of(rows)
        next_row = np.full(len(rows), float(self.design.seen.rows))
        instants = rows.times.instants if rows.times else next_row
        series = Series(self.design, instants.max(initial=-np.inf))
        ahead = Ahead(series, self.predict, self.design.inputs_of(values), instants)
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
        series, layout = Series(self.design), self.design.layout
        times = series.next_times(steps)
        if not len(times.instants):
            raise InputError("a forecast needs rows at two different times, kept under these terms")
        if layout.lags and not series.spacing.is_on_grid:
            raise InputError("the rows come at uneven times, so give predict the next one")
        inputs, places, margins = Inputs(steps, {}, times.clocks), np.arange(steps), None
        if layout.lags:
            ahead = Ahead(series, self.predict, inputs, times.instants)
            if not ahead.is_whole.all():
                first = int(ahead.is_whole.argmin())
                raise InputError(f"step {first + 1:,} cannot be forecast: {ahead.why_not(first)}")
            inputs, margins = ahead.inputs, ahead.margins
        return series.spelt(times), Features(layout.matrix(inputs), places, [], [], margins)
