"""A term makes features of one column. Its state is its fields, and its transform is pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, cast

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.feature_map import ONE, Blend
from thetastream.core.lazy import cached_property
from thetastream.ingest.table import NOT_TEXT, Mask, Places, Text
from thetastream.schemas.design import TermDocument, quoted
from thetastream.schemas.limits import EARLY_ROWS, MAX_MAGNITUDE

DATES = "dates or times"

Slots = Places  # for each of a term's parts, its place among the features, or -1


@dataclass(frozen=True)
class Term:
    """By itself, one that gives no features and takes any value."""

    kinds: ClassVar[dict[str, type["Term"]]] = {}
    kind: ClassVar[str]
    reads_text: ClassVar[bool] = False

    column: str
    fills: bool = False

    def __init_subclass__(cls) -> None:
        Term.kinds[cls.kind] = cls

    @classmethod
    def of(cls, document: TermDocument) -> "Term":
        state: Any = {name: value for name, value in document.items() if name not in ("id", "kind")}
        return cls.kinds[document["kind"]](**state)

    @cached_property
    def document(self) -> TermDocument:
        state = {
            each.name: value
            for each in fields(self)
            if each.repr and (value := getattr(self, each.name)) not in (each.default, [], {})
        }
        return cast(TermDocument, {"id": self.id, "kind": self.kind, **state})

    @property
    def id(self) -> str:
        return quoted(self.column)

    @property
    def parts(self) -> Sequence[str]:
        """What follows the column's name in that of each feature that this can give."""
        return ()

    @property
    def is_direct(self) -> bool:
        """Whether its one feature is the column as it stands, so that none of the rest is run."""
        return False

    def unusable(self, numbers: Array, text: Text | None) -> Mask:
        return np.zeros(len(numbers), bool)

    def read(self, numbers: Array, text: Text | None) -> Any:
        """A checked column, as the cells that the methods below take."""
        return numbers

    def newcomers(self, cells: Any) -> Iterator[tuple[int, str]]:
        """The parts that these cells call for, each with the row where it first stands."""
        return iter(())

    def observed(self, cells: Any) -> tuple[Self, Any]:
        """The term after learning from these cells, and their values as they came."""
        return self, self.values(cells)

    def values(self, cells: Any) -> Any:
        """What `write` takes: one for each row."""
        return cells

    def write(self, X: Array, slots: Slots, values: Any) -> None:
        X[:, slots[0]] = values

    def remark(self, cells: Any) -> str | None:
        """What someone who predicts from these cells should know."""
        return None

    def rewound(self) -> Self:
        """Ready to observe its rows again."""
        return self

    def published(self, means: Array, slots: Slots) -> Self:
        """Ready to predict, given the mean of each feature."""
        return self

    def pooled(self, others: Sequence[Self]) -> Self:
        return self

    def blends(self, old: "Term | None", slots: Slots) -> list[Blend]:
        """Each part, in the features of another design's term for this column."""
        return []


@dataclass(frozen=True)
class Undecided(Term):
    """A column that has had no value yet."""

    kind = "undecided"


@dataclass(frozen=True)
class LeftOut(Term):
    kind = "left out"
    holds: str = ""


@dataclass(frozen=True)
class Unused(LeftOut):
    """A column that a formula has no use for."""

    kind = "unused"


@dataclass(frozen=True)
class Time(Term):
    """A column that dates the row, by itself or with others."""

    kind = "time"
    spelling: str = ""


@dataclass(frozen=True)
class Number(Term):
    kind = "number"
    parts = ("",)

    early_mean: float | None = None  # of its first values, which also fills the gaps among them
    total: float = 0.0
    count: int = 0
    _last_mean: float = field(default=0.0, repr=False)  # for gaps at the start, once rewound

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else self.early_mean

    @property
    def is_direct(self) -> bool:
        return not self.fills

    def unusable(self, numbers: Array, text: Text | None) -> Mask:
        is_gap = np.isnan(numbers) & (text.codes == NOT_TEXT if text else True)
        unusable: Mask = ~(np.abs(numbers) <= MAX_MAGNITUDE) & ~(is_gap & self.fills)
        return unusable

    def observed(self, cells: Array) -> tuple[Self, Array]:
        """Each gap is filled by the mean of the values before it."""
        present = ~np.isnan(cells)
        totals = np.cumsum(np.r_[self.total, np.where(present, cells, 0.0)])
        counts = np.cumsum(np.r_[self.count, present])
        means = np.where(counts > 0, totals / np.maximum(counts, 1), self._last_mean)
        if self.early_mean is not None:
            means[counts < EARLY_ROWS] = self.early_mean
        after = replace(self, total=float(totals[-1]), count=int(counts[-1]))
        return after, np.where(present, cells, means[1:])

    def values(self, cells: Array) -> Array:
        return np.where(np.isnan(cells), self.mean or 0.0, cells)

    def rewound(self) -> Self:
        return (
            replace(self, total=0.0, count=0, _last_mean=self.mean or 0.0) if self.fills else self
        )

    def pooled(self, others: Sequence[Self]) -> Self:
        total, count = sum(each.total for each in others), sum(each.count for each in others)
        return replace(self, total=total, count=count)

    def blends(self, old: Term | None, slots: Slots) -> list[Blend]:
        return [{int(slots[0]): 1.0} if isinstance(old, Number) else {ONE: self.early_mean or 0.0}]
