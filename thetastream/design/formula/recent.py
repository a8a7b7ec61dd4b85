"""The recent values that lags are read from, in order of time.

A repeated time takes its last row's values. A late row is put in its place: its own lags are
those of its time, and later rows see it. A row sees only what came before it. Old values are
dropped at fixed row counts, so it does not matter how the rows were split among reads.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.formula.factors import Lag
from thetastream.design.formula.spacing import Spacing
from thetastream.ingest.table import Places
from thetastream.schemas.design import RecentDocument
from thetastream.schemas.limits import LATE_ROWS, MAX_RECENT_ROWS
from thetastream.schemas.values import seconds_in

Depth = tuple[int, float]  # a column is kept for so many rows before so many seconds

_ROWS_TO_TRIM = 512
_FEWEST = 32  # times to keep, and values to spare
_WITNESSES = 5


@dataclass(frozen=True, eq=False)
class Recent:
    depths: dict[str, Depth] = field(default_factory=dict)
    times: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty((0, 0)))  # times × columns, or NaN
    began: float | None = None  # the time of the series' first row
    arrivals: list[float] = field(default_factory=list)  # the times of the last few to come
    offset: float = 0.0  # of the last one's clock
    rows: int = 0
    late: int = 0  # how many came straight after one with a later time
    repeats: int = 0  # and how many had a time that was known already

    @classmethod
    def start(cls, lags: Sequence[Lag], spacing: Spacing, targets: Sequence[str]) -> "Recent":
        recent, share = cls(), LATE_ROWS // (len({lag.column for lag in lags}) or 1)
        for lag in lags:
            spans = lag.back, spacing.horizon or 1
            rows = sum(each for each in spans if isinstance(each, int))
            rows += LATE_ROWS if lag.column.name in targets else max(share, _FEWEST)
            seconds = sum(seconds_in(each) for each in spans if isinstance(each, str))
            recent = recent.keeping({lag.column.name: (rows, seconds)})
        return recent

    @classmethod
    def of(cls, document: RecentDocument) -> "Recent":
        times, kept = np.array(document["times"], float), document["values"]
        values = np.full((len(times), len(kept)), np.nan)
        for j, each in enumerate(kept.values()):
            values[len(times) - len(each) :, j] = each
        state: Any = {**document, "times": times, "values": values}
        return cls(**state)

    @cached_property
    def document(self) -> RecentDocument:
        columns = zip(self.depths, self.values.T, strict=True)
        kept = {name: x[np.append(np.isnan(x), False).argmin() :].tolist() for name, x in columns}
        state = {name: getattr(self, name) for name in RecentDocument.__annotations__}
        return cast(RecentDocument, state | {"times": self.times.tolist(), "values": kept})

    def keeping(self, depths: Mapping[str, Depth]) -> "Recent":
        """These columns too, from now on, and at least as far back."""
        every = dict(self.depths)
        for name, (rows, seconds) in depths.items():
            had = every.get(name, (0, 0.0))
            every[name] = max(rows, had[0]), max(seconds, had[1])
        added = np.full((len(self.times), len(every) - len(self.depths)), np.nan)
        return replace(self, depths=every, values=np.hstack([self.values, added]))

    def observed(
        self, times: Array, columns: Mapping[str, Array], lags: Sequence[Lag], spacing: Spacing
    ) -> tuple["Recent", Array]:
        """With these rows, and their lags: rows × lags, with NaN where one is not known."""
        found = [np.empty((0, len(lags)))]
        if not len(times):
            return self, found[0]
        cells = [columns.get(name, times * np.nan) for name in self.depths]
        values = np.reshape(cells, (len(cells), len(times))).T
        turns = np.flatnonzero(np.diff(times, prepend=self.arrivals[-1:] or times[:1]) < 0)
        trims = range(-self.rows % _ROWS_TO_TRIM, len(times), _ROWS_TO_TRIM)
        recent = replace(self, began=float(times[0])) if self.began is None else self
        repeats = self.repeats
        # Within a run in order of time, whatever is earlier than a row has come before it.
        for start, end in pairwise(sorted({0, *trims, *turns.tolist() * bool(lags), len(times)})):
            before = recent._trimmed() if start in trims else recent
            recent = before.including(times[start:end], values[start:end])
            repeats += len(before.times) + end - start - len(recent.times)
            run = times[start:end]
            found.append(recent.read(recent.places_of(run, lags, spacing), run, lags))
        arrivals = [*self.arrivals, *times[-_WITNESSES:].tolist()][-_WITNESSES:]
        rows, late = self.rows + len(times), self.late + len(turns)
        after = replace(recent, arrivals=arrivals, rows=rows, late=late, repeats=repeats)
        return after, np.concatenate(found)

    def including(self, times: Array, values: Array) -> "Recent":
        every, cells = np.append(self.times, times), np.concatenate([self.values, values])
        if not (every[1:] > every[:-1]).all():
            order = every.argsort(kind="stable")
            order = order[np.append(every[order[1:]] != every[order[:-1]], True)]
            every, cells = every[order], cells[order]
        return replace(self, times=every, values=cells)

    def places_of(self, times: Array, lags: Sequence[Lag], spacing: Spacing) -> Places:
        """Where each row's lags are among the values, or -1."""
        places, found = np.full((len(lags), len(times)), -1), dict[object, Places]()
        usable = spacing.usable(self.times, times)
        for j, lag in enumerate(lags if len(self.times) else ()):
            if (key := (lag.bridges_gaps, lag.back)) not in found:
                at = spacing.place_of(lag, self.times, times, usable)
                # Only from before the series began, and not for a value that is no longer kept.
                if lag.bridges_gaps and self.began is not None and self.times[0] <= self.began:
                    at = np.where(at < 0, usable[1], at)
                found[key] = np.maximum(at, -1)
            places[j] = found[key]
        return places.T

    def read(self, places: Places, times: Array, lags: Sequence[Lag]) -> Array:
        if not (len(self.times) and lags):
            return np.full(places.shape, np.nan)
        columns = {name: j for j, name in enumerate(self.depths)}
        found = self.values[places, [columns[lag.column.name] for lag in lags]]
        for j in (j for j, lag in enumerate(lags) if lag.is_age):
            found[:, j] = np.where(np.isnan(found[:, j]), np.nan, times - self.times[places[:, j]])
        return np.where(places >= 0, found, np.nan)

    def _trimmed(self) -> "Recent":
        """Seconds count back from some rows before the newest, which may be a slip."""
        if (spared := len(self.times) - _FEWEST) <= 0:
            return self
        firsts, values = [], self.values.copy()
        for j, (rows, seconds) in enumerate(self.depths.values()):
            reached = int(self.times.searchsorted(self.times[spared] - seconds))
            firsts.append(max(max(reached, spared - MAX_RECENT_ROWS) - rows, 0))
            values[: firsts[-1], j] = np.nan
        first = min(firsts, default=spared)
        return replace(self, times=self.times[first:], values=values[first:])
