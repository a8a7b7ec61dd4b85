"""Rows of any shapes in their order of arrival, and where each came from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array, EntryIds, stacked
from thetastream.ingest.table import Places, Table
from thetastream.schemas.documents import Rejection


class Refusal(NamedTuple):
    place: int
    reason: str
    column: str = ""
    value: object = ""


@dataclass(frozen=True)
class Origins:
    """Runs of places that each came in one entry. Rows from no stream have no ids and no times."""

    starts: Places
    numbers: Places  # of each run's first row, in its entry or its data; 0 if it is alone
    entries: EntryIds | None = None
    times: Array | None = None
    lines: Places | None = None  # by place, in a file
    served: Array | None = None  # by place, as in `Examples`

    @classmethod
    def of_entries(cls, ids: EntryIds, counts: Places) -> "Origins":
        return cls(np.cumsum(counts) - counts, np.minimum(counts - 1, 1), ids, ids[:, 0] / 1000)

    def ids(self, places: Places) -> EntryIds | None:
        if self.entries is None:
            return None
        runs, ids = self.runs(places), np.empty((len(places), 3), np.uint64)
        ids[:, :2], ids[:, 2] = self.entries[runs], places + (self.numbers - self.starts)[runs]
        return ids

    def runs(self, places: Places) -> Places:
        if self.entries is not None and len(self.starts) and not self.numbers.any():
            return places - int(self.starts[0])  # each entry has one row
        return self.starts.searchsorted(places, side="right") - 1

    def of(self, places: Places) -> "Origins":
        """Of these rows alone, each a run, at the places from 0."""
        runs = self.runs(places)
        numbers = self.numbers[runs] + places - self.starts[runs]
        entries = None if self.entries is None else self.entries[runs]
        times = None if self.times is None else self.times[runs]
        lines = None if self.lines is None else self.lines[places]
        served = None if self.served is None else self.served[places]
        return Origins(np.arange(len(places)), numbers, entries, times, lines, served)

    def locate(self, refusals: Sequence[Refusal]) -> list[Rejection]:
        if not refusals:
            return []
        refusals = sorted(refusals, key=lambda refusal: refusal.place)
        found = self.of(np.array([refusal.place for refusal in refusals]))
        entries = [] if found.entries is None else found.entries.tolist()
        return [
            Rejection(
                entry="{}-{}".format(*entries[i]) if entries else "",
                row=number or 1,
                line=None if found.lines is None else int(found.lines[i]),
                field=excerpt(refusal.column),
                reason=refusal.reason,
                value=excerpt(refusal.value),
            )
            for i, (refusal, number) in enumerate(
                zip(refusals, found.numbers.tolist(), strict=True)
            )
        ]


@dataclass(frozen=True, eq=False)
class Rows:
    """Each row has a place, which it keeps whatever else is taken away."""

    origins: Origins
    parts: list[tuple[Table, Places]] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(len(table) for table, _ in self.parts) + len(self.refused)

    @property
    def places(self) -> Places:
        """Of the rows in its tables, in order."""
        every = [places for _, places in self.parts]
        return every[0] if len(every) == 1 else np.sort(np.concatenate([np.arange(0), *every]))

    @property
    def end(self) -> int:
        """The place after its last row."""
        lasts = [places[-1] for _, places in self.parts] + [each.place for each in self.refused]
        return int(max(lasts, default=-1)) + 1

    @classmethod
    def of(cls, table: Table, earlier: int = 0) -> "Rows":
        """A table by itself, which follows this many earlier rows."""
        rows = cls(Origins(np.array([0]), np.array([earlier + 1]), lines=table.lines))
        rows.add(table, np.arange(len(table)))
        return rows

    def add(self, table: Table, places: Places) -> None:
        if table.refused:
            self.refused.extend(Refusal(places[row], why) for row, why in table.refused.items())
            readable = np.delete(np.arange(len(table)), list(table.refused))
            table, places = table.only(readable), places[readable]
        if len(table):
            self.parts.append((table, places))

    def between(self, start: float, end: float) -> "Rows":
        if start <= 0 and end in (0, np.inf):
            return self if end else Rows(self.origins)
        rows = Rows(self.origins, refused=[r for r in self.refused if start <= r.place < end])
        for table, places in self.parts:
            kept = slice(*places.searchsorted([min(start, 2**62), min(end, 2**62)]).tolist())
            rows.add(table if len(places[kept]) == len(table) else table.only(kept), places[kept])
        return rows

    def slices(self, size: int, start: int = 0) -> Iterator["Rows"]:
        """From one place on, this many places at a time."""
        end = self.end
        for at in range(start, end, size):
            yield self.between(at, at + size if at + size < end else np.inf)

    def at(self, chosen: Sequence[int] | Places, invert: bool = False) -> "Rows":
        """Only the rows at these of its places, which are in order, or only the others."""
        if not invert and len(chosen) == len(self):
            return self
        rows = Rows(self.origins)
        if self.refused:
            keeps = np.isin([refusal.place for refusal in self.refused], chosen, invert=invert)
            rows.refused.extend(compress(self.refused, keeps))
        for table, places in self.parts:
            at = places.searchsorted(chosen).clip(max=len(places) - 1)
            kept = at[places[at] == chosen]
            kept = np.delete(np.arange(len(places)), kept) if invert else kept
            if len(kept) < len(places):
                table, places = table.only(kept), places[kept]
            rows.add(table, places)
        return rows

    def detached(self, start: int = 0) -> "Rows":
        """The rows in its tables, at places from `start`, with no tie to where they were read."""
        every = self.places
        origins = replace(self.origins.of(every), starts=np.arange(start, start + len(every)))
        return Rows(origins, [(t.detached(), start + every.searchsorted(p)) for t, p in self.parts])

    @classmethod
    def join(cls, batches: Sequence["Rows"]) -> "Rows":
        """The rows in their tables, in as few tables as can be."""
        starts = accumulate(map(len, batches), initial=0)
        batches = [rows.detached(start) for rows, start in zip(batches, starts, strict=False)]
        origins = {
            name: [getattr(b.origins, name) for b in batches] for name in vars(batches[0].origins)
        }
        sizes = list(map(len, batches))
        joined = cls(
            Origins(
                *(
                    stacked(each, sizes, name == "served" and np.nan)
                    for name, each in origins.items()
                )
            )
        )
        alike = defaultdict(list)
        for table, places in (part for rows in batches for part in rows.parts):
            alike[table.names].append((table, places))
        for tables, each in (zip(*parts, strict=True) for parts in alike.values()):
            order = (places := np.concatenate(each)).argsort()
            joined.add(Table.join(tables).only(order), places[order])
        return joined


def excerpt(value: object) -> str:
    """The start of a value, as valid text."""
    raw = value if isinstance(value, bytes) else str(value)[:200].encode(errors="replace")
    text = raw[:800].decode(errors="backslashreplace")
    return text if len(text) <= 100 else text[:100] + "…"
