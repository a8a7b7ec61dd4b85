"""The recent values that lags are read from, in order of time.

A repeated time takes its last row's values. A late row is put in its place: its own lags are
those of its time, and later rows see it. A row sees only what came before it, and only as many of
a column's values as are kept, however the rows were split among reads.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.formula.factors import Lag
from thetastream.design.times import Cadence
from thetastream.ingest.table import Places
from thetastream.schemas.design import RecentDocument
from thetastream.schemas.limits import LATE_ROWS, MAX_RECENT_ROWS
from thetastream.schemas.values import seconds_in

_JITTER = 0.1  # of a step
_FEWEST = 10  # values to spare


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
    def jitter(self) -> float:
        """A time on a regular grid may be this much later than its place."""
        return min(self.slack, _JITTER * self.step) if self.slack < self.step else 0.0

    def rows_in(self, span: int | str | None) -> int:
        if not isinstance(span, str):
            return span or 1
        steps = (seconds_in(span) - self.jitter) / self.step if self.step else 0
        return math.ceil(steps * (1 if self.slack < self.step else 2))

    def usable(self, known: Array, times: Array) -> tuple[Places, Places]:
        """For each time, the last of the known ones before it, and the last a horizon before."""
        before = known.searchsorted(times) - 1
        if not isinstance(self.horizon, str):
            return before, before - ((self.horizon or 1) - 1)
        latest = known.searchsorted(times - seconds_in(self.horizon) + self.jitter, "right") - 1
        return before, np.minimum(before, latest)


@dataclass(frozen=True, eq=False)
class Recent:
    depths: dict[str, int] = field(default_factory=dict)  # by column, how many values are kept
    times: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty((0, 0)))  # times × columns
    last: tuple[float, float] = (0.0, 0.0)  # the instant and the clock of the last row to come
    late: int = 0  # how many rows came after one with a later time
    repeats: int = 0  # and how many had a time that was known already

    @classmethod
    def start(cls, lags: Sequence[Lag], spacing: Spacing, targets: Sequence[str]) -> "Recent":
        depths, columns = dict[str, int](), len({lag.column for lag in lags})
        for lag in lags:
            name, reach = (
                lag.column.name,
                spacing.rows_in(lag.back) + spacing.rows_in(spacing.horizon),
            )
            spare = LATE_ROWS if name in targets else max(LATE_ROWS // columns, _FEWEST)
            depths[name] = max(depths.get(name, 0), min(reach, MAX_RECENT_ROWS) + spare)
        return cls(depths, values=np.empty((0, len(depths))))

    @classmethod
    def of(cls, document: RecentDocument) -> "Recent":
        times, kept = np.array(document["times"], float), document["values"]
        values = np.full((len(times), len(kept)), np.nan)
        for j, each in enumerate(kept.values()):
            values[len(times) - len(each) :, j] = each
        return cls(
            document["depths"],
            times,
            values,
            document["last"],
            document["late"],
            document["repeats"],
        )

    @cached_property
    def document(self) -> RecentDocument:
        kept = {
            name: self.values[-depth:, j].tolist()
            for j, (name, depth) in enumerate(self.depths.items())
        }
        times, last = self.times.tolist(), self.last
        return {
            "depths": self.depths,
            "times": times,
            "values": kept,
            "last": last,
            "late": self.late,
            "repeats": self.repeats,
        }

    def keeping(self, depths: Mapping[str, int]) -> "Recent":
        """At least this many values of these columns too, from now on."""
        every = self.depths | {name: max(n, self.depths.get(name, 0)) for name, n in depths.items()}
        added = np.full((len(self.times), len(every) - len(self.depths)), np.nan)
        return replace(self, depths=every, values=np.hstack([self.values, added]))

    def observed(
        self, times: Array, columns: Mapping[str, Array], lags: Sequence[Lag], spacing: Spacing
    ) -> tuple["Recent", Array]:
        """With these rows, and their lags: rows × lags, with NaN where one is not known."""
        values = np.reshape(
            [columns[name] for name in self.depths], (len(self.depths), len(times))
        ).T
        recent, found, deepest = (
            self,
            [np.empty((0, len(lags)))],
            max(self.depths.values(), default=0),
        )
        if not self.depths:
            return self._passing(times), np.empty((len(times), 0))
        turns = np.flatnonzero(np.diff(times) < 0) + 1
        for start, end in pairwise([0, *turns.tolist(), len(times)] if len(times) else []):
            run, known = times[start:end], recent.times
            at = known.searchsorted(run)
            is_new = (np.append(known, np.nan)[at] != run) & np.append(True, run[1:] != run[:-1])
            merged = recent.including(run, values[start:end])
            counts = len(known) + np.cumsum(is_new) - is_new
            found.append(merged.lags_at(run, lags, spacing, counts))
            late = recent.late + int(np.count_nonzero(run < known[-1:].max(initial=-np.inf)))
            kept = merged.times[-deepest:], merged.values[-deepest:]
            recent = Recent(
                self.depths, *kept, self.last, late, recent.repeats + int((~is_new).sum())
            )
        return recent, np.concatenate(found)

    def _passing(self, times: Array) -> "Recent":
        """With no values to keep, only the latest times matter, and in no order."""
        every = np.append(self.times, times)
        late = int(np.count_nonzero(every < np.maximum.accumulate(every)))
        latest = np.unique(every)[-_FEWEST:]
        return replace(self, times=latest, values=np.empty((len(latest), 0)), late=self.late + late)

    def including(self, times: Array, values: Array) -> "Recent":
        """Nothing is dropped to make room."""
        every, cells = np.append(self.times, times), np.concatenate([self.values, values])
        if not (every[1:] > every[:-1]).all():
            order = every.argsort(kind="stable")
            order = order[np.append(every[order[1:]] != every[order[:-1]], True)]
            every, cells = every[order], cells[order]
        return replace(self, times=every, values=cells)

    def lags_at(
        self, times: Array, lags: Sequence[Lag], spacing: Spacing, counts: Places | int
    ) -> Array:
        """`counts` says how many times were known when each row came."""
        return self.read(self.places_of(times, lags, spacing, counts), times, lags)

    def read(self, places: Places, times: Array, lags: Sequence[Lag]) -> Array:
        if not len(self.times):
            return np.full(places.shape, np.nan)
        found = self.values[places, [self._columns[lag.column.name] for lag in lags]]
        for j in (j for j, lag in enumerate(lags) if lag.is_age):
            found[:, j] = times - self.times[places[:, j]]
        return np.where(places >= 0, found, np.nan)

    def places_of(
        self, times: Array, lags: Sequence[Lag], spacing: Spacing, counts: Places | int
    ) -> Places:
        """Where each row's lags are among the values, or -1."""
        before, latest = spacing.usable(self.times, times)
        places, found = np.empty((len(lags), len(times)), np.int64), dict[object, Places]()
        for j, lag in enumerate(lags):
            depth = self.depths[lag.column.name]
            if (key := (type(lag), lag.back, depth)) not in found:
                oldest = np.maximum(counts - depth, 0)
                at = self._wanted(lag, times, before, latest, spacing)
                at = np.where(at < oldest, latest, at) if lag.bridges_gaps else at
                found[key] = np.where(at < oldest, -1, at)
            places[j] = found[key]
        return places.T

    def _wanted(
        self, lag: Lag, times: Array, before: Places, latest: Places, spacing: Spacing
    ) -> Places:
        if isinstance(lag.back, int):
            return np.minimum((latest if lag.bridges_gaps else before) - (lag.back - 1), latest)
        wanted = times - (lag.seconds or 0.0)
        at = np.minimum(self.times.searchsorted(wanted + spacing.jitter, "right") - 1, latest)
        return (
            at
            if lag.bridges_gaps
            else np.where(wanted - np.append(self.times, 0)[at] <= spacing.slack, at, -1)
        )

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.depths)}
