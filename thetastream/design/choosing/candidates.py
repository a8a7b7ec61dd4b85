"""The terms that can be made of some factors: each alone, as a curve, in products, and finer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from thetastream.design.choosing.features import Features
from thetastream.design.formula.calendar import Trend
from thetastream.design.formula.curves import Curve
from thetastream.design.formula.factors import Factor, Scalar
from thetastream.design.formula.products import Product

WIDEST_TERM = 300  # features
_WIDEST_MULTIPLIER, _WIDEST_PARENT = 32, 50
_MOST_PLAIN, _MOST_CURVED = 80, 24  # multipliers
_COARSE, _FIRST, _FINEST = 4, 8, 32  # pieces of a curve: in a product, alone, and at most
_DISCRETE = 24  # a number with no more steps than this, such as an hour, gets a knot at each
_WILD = 8.0  # standard deviations


def alone(factor: Factor) -> Product:
    return Product((factor,), True)


def source_of(factor: Factor) -> Factor:
    return factor.of if isinstance(factor, Curve) else factor


@dataclass(frozen=True, eq=False)
class Candidates:
    features: Features
    counts: dict[Factor, int]  # how many values each factor takes, if more than one

    @classmethod
    def of(cls, features: Features, factors: Iterable[Factor]) -> "Candidates":
        def count(factor: Factor) -> int:
            if isinstance(factor, Scalar):
                return len(np.unique(factor.values(features.inputs)))
            return features.width(alone(factor))

        return cls(features, {each: found for each in factors if (found := count(each)) > 1})

    def singles(self) -> list[Factor]:
        return [self._tamed(each) for each in self._narrow(WIDEST_TERM)]

    def curves(self) -> list[Factor]:
        return [self._curve(each, _FIRST, _DISCRETE) for each in self._bending(self.counts)]

    def multipliers(self, terms: Sequence[Product]) -> list[Factor]:
        """What products are made of. Only the factors that lead a term may be curved in them."""
        narrow = self._narrow(_WIDEST_MULTIPLIER)
        # If there are too many, those that the search found come before those it started with.
        terms = terms[::-1] if len(terms) > _MOST_CURVED else terms
        used = dict.fromkeys(source_of(each.factors[0]) for each in terms)
        leading = [each for each in used if each in narrow][:_MOST_CURVED]
        plain = list(dict.fromkeys(leading + narrow))[:_MOST_PLAIN]
        bent = self._bending(leading)
        coarse = [self._curve(each, _COARSE, _COARSE) for each in bent]
        whole = [self._curve(each, _COARSE, _DISCRETE) for each in bent]
        return list(dict.fromkeys([*map(self._tamed, plain), *coarse, *whole]))

    def parents(self, terms: Sequence[Product]) -> list[Product]:
        """The pairs that may take a third factor."""
        pairs = (each for each in terms if len(each.factors) == 2)
        return [each for each in pairs if self.features.width(each) <= _WIDEST_PARENT]

    def finer(self, terms: Sequence[Product]) -> list[Product]:
        """With twice the pieces in each curve."""

        def doubled(factor: Factor) -> Factor:
            if not isinstance(factor, Curve) or (pieces := 2 * factor.pieces) > _FINEST:
                return factor
            return self._curve(factor.of, pieces, min(pieces, _DISCRETE))

        simple = (each.factors for each in terms if len(each.factors) <= 2)
        return [Product(tuple(map(doubled, each)), True) for each in simple]

    def _narrow(self, most_levels: int) -> list[Factor]:
        counts = self.counts.items()
        return [each for each, count in counts if isinstance(each, Scalar) or count <= most_levels]

    def _curve(self, number: Scalar, pieces: int, few: int) -> Curve:
        """If `few` pieces are enough to put a knot at every value, it has one at each."""
        gaps = self.counts[number] - 1
        return Curve(number, gaps if gaps <= few else pieces)

    def _bending(self, factors: Iterable[Factor]) -> list[Scalar]:
        """A curve of the trend would fit any past, and say nothing of the future."""
        numbers = (each for each in factors if isinstance(each, Scalar) and each != Trend())
        return [each for each in numbers if self.counts[each] > 2]

    def _tamed(self, factor: Factor) -> Factor:
        """A number that has been wild may be wilder yet, and a curve is flat beyond its range."""
        if not isinstance(factor, Scalar) or self.counts[factor] == 2:
            return factor
        x = self.features.of(alone(factor))
        return Curve(factor, 2) if np.abs(x).max() > _WILD * x.std() else factor
