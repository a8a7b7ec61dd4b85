"""The lags of rows that are to be predicted. One that has not come yet is predicted first."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.recent_errors import margins_among
from thetastream.design.formula import domains
from thetastream.design.formula.factors import Inputs
from thetastream.design.times import Times
from thetastream.ingest.table import Mask, Places
from thetastream.schemas.limits import MAX_MAGNITUDE, MAX_RECENT_ROWS, MAX_STEPS_AHEAD
from thetastream.schemas.values import seconds_in
from thetastream.serving.series import Series

_NUDGE = 0.01  # of a usual error


class Ahead:
    """Some rows, and the steps of the series from the last known time up to them.

    A step takes its inputs from the row that has its time. With no such row, and inputs to be had,
    the steps end. Times that keep to no grid have no steps.
    """

    def __init__(
        self,
        series: Series,
        predict: Callable[[Array], Array],
        inputs: Inputs,
        instants: Array,
    ) -> None:
        self._series, self._predict, self._layout = series, predict, series.design.layout
        known, spacing, lags = series.known, series.spacing, self._layout.lags
        self._known = len(known.times)
        grid, self._is_too_far = self._grid(instants)
        self._firsts = grid.instants.searchsorted(instants - spacing.slack)
        self._steps, times, usable = self._steps_on(grid, inputs, instants)

        cells = [self._steps.columns.get(name, times * np.nan) for name in known.depths]
        self._every = known.including(times, np.reshape(cells, (len(cells), len(times))).T)
        self._places = self._every.places_of(instants, lags, spacing)
        self._places[self._is_too_far] = -1
        needed = self._places.max(initial=-1) - self._known + 1
        self._times = times[: max(0, min(needed, usable))]
        self._step_places = self._every.places_of(self._times, lags, spacing)
        self._take_steps()
        self.inputs = inputs.with_lags(lags, self._every.read(self._places, instants, lags))
        self.is_whole = domains.are_whole(self.inputs, self._layout)

    @property
    def is_stepped(self) -> Mask:
        return np.asarray((self._places >= self._known).any(axis=1))

    def why_not(self, row: int) -> str:
        series, spec = self._series, self._series.design.spec
        if not self._known:
            return "the model no longer keeps the values that this version's lags need"
        last = f"the last time learned is {series.spelt(series.latest)[0]}"
        if self._is_too_far[row] or (self._places[row] >= self._known).any():
            fact = f"this is past the horizon ({spec.horizon or 'the next row'}), as {last}"
            can_ask = series.design.needs and not self._is_too_far[row]
            ask = "ask for each time up to it, with its inputs; or " if can_ask else ""
            if self._is_too_far[row] and series.spacing.is_on_grid:
                fact += f", and at most {MAX_STEPS_AHEAD:,} horizons are predicted step by step"
            return f"{fact}; {ask}push the rows in between, or configure a longer horizon"
        lacking = (lag.id for lag in self._layout.lags if np.isnan(self.inputs.lags[lag.id][row]))
        what = next(lacking, "a function of a lag")
        return f"{what} has no value for this time: only recent rows are kept, and {last}"

    def margins(self, errors: Array, level: float) -> Array:
        """Of the whole rows. Each run of recent errors is passed down the steps, as θ would."""
        margins = np.tile(margins_among(errors, level), (self.inputs.size, 1))
        if not len(far := np.flatnonzero(self.is_stepped & self.is_whole)):
            return margins[self.is_whole]
        (runs, k), places = errors.shape, self._step_places
        targets = self._series.design.spec.predicted
        whose = [
            k if lag.is_age else [*targets, lag.column.name].index(lag.column.name)
            for lag in self._layout.lags
        ]
        strays = np.zeros((len(places) + 1, k + 1, runs))  # the last of each stays 0

        def strayed(slopes: Array, own: Places, step: int) -> Array:
            carried = slopes.T @ strays[np.maximum(own - self._known, -1), whose]
            return np.asarray(carried + np.roll(errors, -step, axis=0).T)

        nudges = _NUDGE * np.append(np.abs(errors).mean(axis=0), 0.0)[whose]
        steps = self._lagged_steps(slice(len(places)))
        for step, slopes in enumerate(self._slopes(steps, nudges, k)):
            strays[step, :k] = strayed(slopes, places[step], step)
        for row, slopes in zip(far, self._slopes(self.inputs.only(far), nudges, k), strict=True):
            margins[row] = margins_among(
                strayed(slopes, self._places[row], self._firsts[row]).T, level
            )
        return margins[self.is_whole]

    def _grid(self, instants: Array) -> tuple[Times, Mask]:
        """The series' next times, as far as these go; and which of these are past any help."""
        spacing, latest = self._series.spacing, self._series.latest.instants.max(initial=-np.inf)
        if not (spacing.is_on_grid and self._known):
            horizon = spacing.horizon or 1
            reach = (
                seconds_in(horizon) if isinstance(horizon, str) else (horizon - 1) * spacing.step
            )
            return self._series.next_times(0), instants > latest + reach + spacing.slack
        most = min(MAX_STEPS_AHEAD * max(1, spacing.rows_in(spacing.horizon)), MAX_RECENT_ROWS)
        wanted = math.ceil((instants.max(initial=latest) - latest) / spacing.step) + 1
        grid = self._series.next_times(min(wanted, most))
        return grid, instants > grid.instants[-1] + spacing.slack

    def _steps_on(self, grid: Times, inputs: Inputs, instants: Array) -> tuple[Inputs, Array, int]:
        """Their inputs and times, and how many can be predicted."""
        slack, times = self._series.spacing.slack, grid.instants.copy()
        rows = np.flatnonzero(np.append(times, np.inf)[self._firsts] <= instants + slack)
        rows_at = np.full(len(times), -1)
        rows_at[self._firsts[rows]] = rows
        # A row that is a little late must not follow its own step.
        np.maximum.at(times, self._firsts[rows], instants[rows])
        columns = {name: np.append(each, np.nan)[rows_at] for name, each in inputs.columns.items()}
        usable = np.append(rows_at, -1).argmin() if self._series.design.needs else len(times)
        steps = replace(inputs, size=len(times), columns=columns, clocks=grid.clocks)
        return steps, times, int(usable)

    def _take_steps(self) -> None:
        """As many at a time as need none of each other."""
        places, targets = self._step_places, self._series.design.spec.predicted
        kept = list(self._every.depths)
        lagged = [j for j, target in enumerate(targets) if target in kept]
        columns = [kept.index(targets[j]) for j in lagged]
        reaches, done = np.maximum.accumulate(places.max(axis=1) - self._known), 0
        while done < len(places):
            some = slice(done, done := int(reaches.searchsorted(done)))
            inputs = self._lagged_steps(some)
            if not domains.are_whole(inputs, self._layout).all():
                return
            predictions = self._predict(self._layout.matrix(inputs))
            if not np.abs(predictions).max() <= MAX_MAGNITUDE ** (1 / 3):  # they have run away
                return
            self._every.values[self._known :][some, columns] = predictions[:, lagged]

    def _lagged_steps(self, some: slice) -> Inputs:
        lags = self._layout.lags
        found = self._every.read(self._step_places[some], self._times[some], lags)
        return self._steps.only(some).with_lags(lags, found)

    def _slopes(self, inputs: Inputs, nudges: Array, targets: int) -> Array:
        """How far each prediction moves with each lag: rows × lags × targets."""
        slopes = np.zeros((inputs.size, len(nudges), targets))
        before = self._predict(self._layout.matrix(inputs))
        for j in np.flatnonzero(nudges).tolist():
            name = self._layout.lags[j].id
            nudged = replace(inputs, lags={**inputs.lags, name: inputs.lags[name] + nudges[j]})
            slopes[:, j] = (self._predict(self._layout.matrix(nudged)) - before) / nudges[j]
        return slopes
