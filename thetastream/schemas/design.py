"""A design, as it is published and stored: how a model's columns become its features."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

MISSING_LEVEL, OTHER_LEVEL = "(missing)", "(other)"


class TermDocument(TypedDict, total=False):
    """The first three are always there. The others are left out at their defaults."""

    id: str
    kind: Literal["number", "levels", "undecided", "left out"]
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


Feature = tuple[str, int]  # a term's id, and which of its parts


class ClassesDocument(TypedDict, total=False):
    yes: str
    no: str
    doubt: str
    is_open: bool
    is_sure: bool


class DesignDocument(TypedDict):
    terms: list[TermDocument]
    features: list[Feature]
    classes: NotRequired[list[ClassesDocument]]  # of each target, under logistic loss


def quoted(column: str) -> str:
    """A column's name as it stands in a term's id."""
    return column if column.isidentifier() else "`{}`".format(column.replace("`", "``"))
