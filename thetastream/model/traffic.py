"""How the learned rows have been coming: which were the latest, their gaps, and added fields."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import EntryIds
from thetastream.design.alignment import Aligned
from thetastream.design.design import Design
from thetastream.design.terms import Undecided
from thetastream.ingest.rows import excerpt
from thetastream.schemas.limits import EARLY_ROWS, LATEST_ROWS

_FIELDS_NAMED = 10


@dataclass(frozen=True)
class Traffic:
    latest: EntryIds = field(default_factory=lambda: np.empty((0, 3), np.uint64))
    gaps: dict[str, int] = field(default_factory=dict)  # by column, how many were filled
    empty_for: dict[str, int] = field(default_factory=dict)  # by column, rows since its last value
    added: dict[str, int] = field(default_factory=dict)  # by unused field, rows since it was seen

    def noting(self, rows: Aligned, design: Design) -> "Traffic":
        ids = rows.origins.ids(rows.places[-LATEST_ROWS:])
        latest = self.latest if ids is None else np.concatenate([self.latest, ids])[-LATEST_ROWS:]
        gaps, empty_for = dict(self.gaps), dict(self.empty_for)
        for j, term in enumerate(design.terms):
            if term.fills or isinstance(term, Undecided):
                has_text = rows.texts[j].codes >= 0 if j in rows.texts else False
                values = np.flatnonzero(~np.isnan(rows.inputs[:, j]) | has_text)
                gaps[term.column] = gaps.get(term.column, 0) + len(rows) - len(values)
                last = int(values[-1]) if len(values) else -1 - empty_for.get(term.column, 0)
                empty_for[term.column] = len(rows) - 1 - last
        added = {name: since + len(rows) for name, since in self.added.items()}
        for name, place in rows.others.items() if design.spec.wants_every_column else ():
            added[excerpt(name)] = len(rows) - int(rows.places.searchsorted(place, side="right"))
        recent = [pair for pair in added.items() if pair[1] < EARLY_ROWS][:_FIELDS_NAMED]
        return Traffic(latest, gaps, empty_for, dict(recent))
