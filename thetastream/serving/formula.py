"""All that a prediction depends on, as a document that any language can apply."""

from operator import mul
from typing import Any, Literal, Self, cast

import numpy as np

from thetastream.core.lazy import cached_property
from thetastream.core.losses import Loss
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.terms import Number
from thetastream.schemas.design import MISSING_LEVEL
from thetastream.schemas.documents import Document
from thetastream.schemas.limits import MAX_MAGNITUDE

ByTarget = dict[str, float]

_PLAIN_NUMBERS = frozenset({float, int})


class NumberColumn(Document):
    name: str
    slope: ByTarget
    missing: float | None  # what stands for a missing value; None refuses the row


class TextColumn(Document):
    name: str
    levels: dict[str, ByTarget]  # what each adds; any other adds nothing
    missing: str | None
    by_value: list[str]  # the levels that also stand for any numeral of their value


class Formula(Document):
    """What the formats share."""

    format: int
    model: str
    version: int
    link: Literal["identity", "logistic"]
    intercept: ByTarget

    @staticmethod
    def of(
        model: str, version: int, design: Design, theta: dict[str, list[float]], loss: Loss
    ) -> "Formula":
        spec = design.spec
        shared = {
            "model": model,
            "version": version,
            "link": "logistic" if loss.is_yes_no else "identity",
            "missing_words": sorted(spec.missing_words),
            "missing_numbers": [n for n in spec.missing_numbers if abs(n) <= MAX_MAGNITUDE],
        }
        if design.formula is None:
            return PlainFormula.through(design, theta, **shared)
        from thetastream.serving.export.tables import tabulated  # plain models do without it

        return tabulated(cast(Any, design), theta, **shared)

    def sums(self, record: Any) -> ByTarget | None:
        """h for a row of numbers and known levels, spelt as the model has them; else None."""
        return None


class PlainFormula(Formula):
    format: Literal[1] = 1
    numbers: list[NumberColumn]
    texts: list[TextColumn]
    missing_words: list[str]
    missing_numbers: list[float]

    @classmethod
    def through(cls, design: Design, theta: dict[str, list[float]], **shared: Any) -> Self:
        def by_target(values: Any) -> ByTarget:
            return dict(zip(theta, values.tolist(), strict=True))

        parameters = np.array([*zip(*theta.values(), strict=True), [0.0] * len(theta)])
        intercept, slopes, numbers, texts = parameters[0], parameters[1:], [], []
        for term, slots in zip(design.terms, design.slots, strict=True):
            if isinstance(term, Number):
                gap = term.mean if term.fills else None
                numbers.append(
                    NumberColumn(name=term.column, slope=by_target(slopes[slots[0]]), missing=gap)
                )
                continue
            assert isinstance(term, Levels)
            # What a level that was never seen would add goes into the intercept.
            intercept = intercept + (unseen := term.unseen @ slopes[slots])
            levels = dict(zip(term.levels, map(by_target, slopes[slots] - unseen), strict=True))
            missing, by_value = MISSING_LEVEL if term.fills else None, term.levels[: term.by_value]
            texts.append(
                TextColumn(name=term.column, levels=levels, missing=missing, by_value=by_value)
            )
        return cls(**shared, intercept=by_target(intercept), numbers=numbers, texts=texts)

    def sums(self, record: Any) -> ByTarget | None:
        names, texts, lines = self._plain
        try:
            x = [record[name] for name in names]
            effects = [levels[record[name]] for name, levels in texts]
            is_plain = _PLAIN_NUMBERS.issuperset(map(type, x)) and sum(map(abs, x)) <= MAX_MAGNITUDE
        except (KeyError, TypeError, OverflowError):
            return None
        if not is_plain or type(record) is not dict:
            return None
        return {
            y: sum(map(mul, x, slopes), b + sum([e[y] for e in effects])) for y, b, slopes in lines
        }

    @cached_property
    def _plain(self) -> tuple[list[str], list[Any], list[tuple[str, float, list[float]]]]:
        lines = [
            (y, b, [each.slope[y] for each in self.numbers]) for y, b in self.intercept.items()
        ]
        return [each.name for each in self.numbers], [(t.name, t.levels) for t in self.texts], lines
