"""One input column of a model: numbers and their running mean, or text and its levels."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from thetastream.core.examples import Array
from thetastream.schemas.limits import TRIAL_ROWS
from thetastream.tables.spelling import plain
from thetastream.tables.table import Places, Text

# A crowded column outgrew its levels. It gives no features, but its rows are checked as before.
# One that is on trial may hold any value.
Kind = Literal["number", "text", "crowded", "left out", "on trial"]

MISSING_LEVEL = "(missing)"
_SPELLINGS_KEPT = 5


@dataclass
class Column:
    name: str
    kind: Kind = "number"
    note: str = ""  # why it is left out
    early_mean: float | None = None  # of its first values, which also fills the gaps among them
    total: float = 0.0
    count: int = 0
    levels: list[str] = field(default_factory=list)  # in order of arrival, as first spelt
    merged: dict[str, list[str]] = field(default_factory=dict)  # a level's other spellings

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else self.early_mean

    def filled(self, values: Array) -> Array:
        """The values, with each gap filled by the mean of those before it."""
        present = ~np.isnan(values)
        totals = np.cumsum(np.r_[self.total, np.where(present, values, 0.0)])
        counts = np.cumsum(np.r_[self.count, present])
        self.total, self.count = float(totals[-1]), int(counts[-1])
        means = totals[1:] / np.maximum(counts[1:], 1)
        if self.early_mean is not None:
            means[counts[1:] < TRIAL_ROWS] = self.early_mean
        return np.where(present, values, means)

    def number_levels(self, numbers: Array, text: Text | None) -> "Levels":
        """Each cell's level. New ones are numbered on from the known, in order of arrival."""
        codes, labels = _as_labels(numbers, text)
        firsts = np.full(len(labels), len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        known = {plain(level): number for number, level in enumerate(self.levels)}
        numbering, found = np.zeros(len(labels), np.int64), Levels(codes, [], [])
        for code in firsts.argsort()[: np.count_nonzero(firsts < len(codes))].tolist():
            label, size = labels[code], len(known)
            numbering[code] = level = known.setdefault(plain(label), size)
            if level == size:
                found.new.append((int(firsts[code]), " ".join(label.split())))
            found.spellings.append((level, label))
        found.of_cells = numbering[codes]
        return found

    def note_spellings(self, spellings: list[tuple[int, str]]) -> None:
        for number, spelling in spellings:
            if number < len(self.levels) and spelling != self.levels[number]:
                others = self.merged.setdefault(self.levels[number], [])
                if spelling not in others and len(others) < _SPELLINGS_KEPT:
                    others.append(spelling)


@dataclass
class Levels:
    of_cells: Places
    new: list[tuple[int, str]]  # the row where each first stands, and its name
    spellings: list[tuple[int, str]]


def _as_labels(numbers: Array, text: Text | None) -> tuple[Places, list[str]]:
    """A text column's cells as codes, with a label for any number or gap among them."""
    codes = text.codes.astype(np.int64) if text else np.full(len(numbers), -1)
    labels, other = list(text.labels) if text else [], codes < 0
    if other.any():
        values, inverse = np.unique(numbers[other] + 0.0, return_inverse=True)
        codes[other] = len(labels) + inverse
        labels += (MISSING_LEVEL if v != v else repr(v).removesuffix(".0") for v in values.tolist())
    return codes, labels
