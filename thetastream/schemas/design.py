"""A design, as it is published and stored: how a model's columns become its features."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

MISSING_LEVEL, OTHER_LEVEL = "(missing)", "(other)"


class TermDocument(TypedDict, total=False):
    """The first three are always there. The others are left out at their defaults."""

    id: str
    kind: Literal["number", "levels", "undecided", "left out", "unused", "time"]
    column: str
    fills: bool  # a gap is filled, and not refused

    early_mean: float
    total: float
    count: int

    levels: list[str]
    limit: int
    is_full: bool
    merged: dict[str, list[str]]
    shares: list[float]
    by_value: int
    has_na: bool

    holds: str

    spelling: str


Feature = tuple[str, int]  # a term's id, and which of its parts


class ClassesDocument(TypedDict, total=False):
    yes: str
    no: str
    doubt: str
    is_open: bool
    is_sure: bool


class RecentDocument(TypedDict):
    depths: dict[str, tuple[int, float]]  # by column, the rows and seconds that it is kept for
    times: list[float]
    values: dict[str, list[float | None]]  # by column, those of the last times
    began: float | None
    arrivals: list[float]
    offset: float
    rows: int
    late: int
    repeats: int


class FormulaDocument(TypedDict):
    text: str  # with every column named
    plan: dict[str, Any]
    baselines: list[Feature]
    levels: dict[str, list[int]]  # by column, the rows that have had each level
    rows: int
    unlagged: int
    recent: RecentDocument


class DesignDocument(TypedDict):
    terms: list[TermDocument]
    features: list[Feature]
    classes: NotRequired[list[ClassesDocument]]  # of each target, under logistic loss
    formula: NotRequired[FormulaDocument]  # the features are then parts of its products


def quoted(column: str) -> str:
    """A column's name as it stands in a term's id."""
    return column if column.isidentifier() else "`{}`".format(column.replace("`", "``"))


def continued(earlier: DesignDocument, latest: DesignDocument) -> DesignDocument:
    """An earlier version's design, with the series as it now stands."""
    if "formula" not in earlier:
        return earlier
    own = earlier["formula"]
    if "formula" in latest:
        own = {**own, "recent": latest["formula"]["recent"], "rows": latest["formula"]["rows"]}
    else:  # nothing has been kept since
        own = {**own, "recent": {**own["recent"], "times": [], "values": {}, "depths": {}}}
    return {**earlier, "formula": own}
