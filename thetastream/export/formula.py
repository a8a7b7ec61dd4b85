"""All that a prediction depends on, as a document that any language can apply."""

from typing import Literal, Self

from thetastream.errors import NoDataError
from thetastream.schemas.documents import Document, Snapshot
from thetastream.schemas.limits import MAX_MAGNITUDE
from thetastream.tables.cells import parse_column
from thetastream.tables.columns import MISSING_LEVEL
from thetastream.tables.spelling import missing_words

ByTarget = dict[str, float]


class NumberColumn(Document):
    name: str
    slope: ByTarget
    missing: float | None  # what stands for a missing value; None refuses the row


class TextColumn(Document):
    name: str
    levels: dict[str, ByTarget]  # what each adds; any other adds nothing
    missing: str | None


class Formula(Document):
    format: Literal[1] = 1
    model: str
    version: int
    link: Literal["identity", "logistic"]
    intercept: ByTarget
    numbers: list[NumberColumn]
    texts: list[TextColumn]
    missing_words: list[str]
    missing_numbers: list[float]

    @classmethod
    def of(cls, model: Snapshot) -> Self:
        if not model.theta:
            raise NoDataError(f'model "{model.model}" has no data yet: push some rows first')
        fills, na = model.settings.missing == "mean", model.settings.na
        intercept, *slopes = (
            dict(zip(model.theta, values, strict=True))
            for values in zip(*model.theta.values(), strict=True)
        )
        numbers = [
            NumberColumn(name=name, slope=slope, missing=model.means.get(name) if fills else None)
            for name, slope in zip(
                [name for name in model.inputs if name not in model.levels], slopes, strict=False
            )
        ]
        indicators = dict(list(zip(model.features, slopes, strict=True))[len(numbers) :])
        nothing = dict.fromkeys(model.theta, 0.0)
        texts = [
            TextColumn(
                name=name,
                levels={level: indicators.get(f"{name}={level}", nothing) for level in levels},
                missing=MISSING_LEVEL if fills else None,
            )
            for name, levels in model.levels.items()
        ]
        return cls(
            model=model.model,
            version=model.served_version,
            link="logistic" if model.settings.loss == "logistic" else "identity",
            intercept=intercept,
            numbers=numbers,
            texts=texts,
            missing_words=sorted(missing_words(na)),
            missing_numbers=[value for value in numbers_in(na) if value is not None],
        )


def numbers_in(words: list[str]) -> list[float | None]:
    """The number that each word is read as, if it is one that a row may hold."""
    values = parse_column(words)[0].tolist()
    return [value if abs(value) <= MAX_MAGNITUDE else None for value in values]
