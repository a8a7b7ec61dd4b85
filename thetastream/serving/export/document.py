"""The export of a model with terms. docs/export.md says how to predict from it."""

from typing import Literal

from thetastream.schemas.documents import Document
from thetastream.serving.formula import Formula

Cell = tuple[int, ...]  # a part of each of a term's factors


class NumberInput(Document):
    kind: Literal["number"] = "number"
    name: str
    missing: float | None
    limit: float  # a number further from 0 refuses the row


class TextInput(Document):
    kind: Literal["text"] = "text"
    name: str
    missing: str | None
    levels: list[str]
    by_value: list[str]


class Clock(Document):
    columns: list[str]
    timezone: str | None


class Read(Document):
    kind: Literal["column"] = "column"
    name: str


class Earlier(Document):
    """A value from before the row, which the caller supplies."""

    kind: str
    name: str
    column: str
    back: int | str


class Computed(Document):
    kind: str
    of: list["Value"]


class Fresh(Document):
    kind: Literal["freshness"] = "freshness"
    of: Earlier  # an age
    within: float  # in seconds


Value = Read | Earlier | Computed | Fresh


class Powers(Document):
    kind: Literal["powers"] = "powers"
    of: Value
    centre: float


class Points(Document):
    """A part for each knot, and then the distances below the first and above the last."""

    kind: Literal["curve"] = "curve"
    of: Value
    knots: list[float]


class Level(Document):
    """A part for each of the column's levels, and then one for any other."""

    kind: Literal["levels"] = "levels"
    column: str


class Season(Document):
    kind: str


Axis = Powers | Points | Level | Season


class Term(Document):
    name: str
    factors: list[Axis]
    cells: list[Cell]
    weights: dict[str, list[float]]  # by target, one for each cell


class TermsFormula(Formula):
    """It has no `numbers` or `texts`, so even a reader that ignores `format` cannot misread it."""

    format: Literal[2] = 2
    columns: list[NumberInput | TextInput]
    missing_words: list[str]
    missing_numbers: list[float]
    time: Clock | None  # if a term reads the calendar
    horizon: int | str | None
    terms: list[Term]
