"""The search for terms: single factors, then curves, then rounds of products and finer curves."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np

from thetastream.core.evidence import Floats, Ridge, tuned
from thetastream.core.stepwise import step
from thetastream.design.choosing.screening import Screen, source_of
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.calendar import Trend
from thetastream.design.formula.curves import Curve
from thetastream.design.formula.factors import Factor, Scalar
from thetastream.design.formula.products import Product

_OFFERED_FEATURES, _OFFERED_TERMS = 400, 40  # at a time
_MOST_FACTORS = 3
_WIDEST_FACTOR, _WIDEST_PARENT, _WIDEST_TERM = 32, 50, 300
_MOST_PLAIN, _MOST_CURVED = 80, 24  # factors that are tried in products
_COARSE, _FIRST, _FINEST = 4, 8, 32  # pieces of a curve: in a product, alone, and at most
_GAIN_TO_REFINE = 30.0
# In log evidence. A random walk passes for a trend far more often than chance would suggest.
_SINGLE_PRICE, _LEAST_PRICE, _TREND_PRICE = 1.0, 2.5, 6.0


@dataclass(eq=False)
class Search:
    trial: Trial
    screen: Screen
    factors: dict[Factor, int]  # those that vary, with how many values each takes
    room: int
    terms: list[Product]
    first: Ridge
    ridge: Ridge
    prices: list[float]  # of each term, in log evidence
    log_scale: float  # of the targets' squares, which are 1 here
    promising: list[Product] = field(default_factory=list)
    tried: set[Product] = field(default_factory=set)

    @classmethod
    def of(
        cls, trial: Trial, start: list[Product], factors: Sequence[Factor], room: int
    ) -> "Search":
        """Single precision is twice as fast, and enough once the start has been fitted exactly."""
        Y = trial.ridge([each for each in start if not each.is_shrunk]).residuals
        squares = np.maximum(np.mean(Y**2, axis=1), 1e-10 * np.mean(trial.Y**2, axis=1) + 1e-200)
        rough = replace(trial.roughened(), Y=Y / np.sqrt(squares)[:, None])
        every = dict.fromkeys([*(each.factors[0] for each in start), *factors])
        counts = {each: _count_of(each, rough) for each in every}
        ridge = tuned(rough.ridge(start), trial.run, 3)
        return cls(
            rough,
            Screen(rough.features),
            {each: count for each, count in counts.items() if count > 1},
            room + len(ridge.blocks.X),
            start,
            ridge,
            ridge,
            [-math.inf] * len(start),
            float(np.log(squares).mean()),
        )

    @property
    def score(self) -> float:
        return self.ridge.score + self.log_scale

    @property
    def luck(self) -> float:
        """How much of the score may be owed to picking the best of many, and to errors alike."""
        inflation = self.first.inflation(self.ridge.blocks, self.trial.run)
        doubtful = ((1 + self.ridge.freedom) * inflation)[np.isfinite(self.prices)]
        return float(2 * (2 + doubtful.sum()) / self.trial.size)

    def try_singles(self) -> None:
        used = {each.factors[0] for each in self.terms}
        singles = [each for each in self.factors if each not in used]
        self._offer(self._affordable(self.screen.singles(singles, self._errors)), _SINGLE_PRICE)

    def try_these(self, products: list[Product]) -> None:
        self._offer(self._affordable(products), _LEAST_PRICE)

    def try_curves(self) -> None:
        curves = [curve for each in self.factors if (curve := self._curve(each, _FIRST))]
        ranked = self.screen.singles(curves, self._errors)
        self._offer(self._affordable(ranked), self._price(len(curves)))

    def try_products(self, rounds: int) -> None:
        factors = self._multipliers()
        for _ in range(rounds if factors else 0):
            parents = [Product((each,), True) for each in factors]
            parents += filter(self._may_grow, self.terms)
            ranked = self.screen.products(parents, factors, self._errors)
            offered = self._affordable(chain(self._refinements(), ranked))
            if not self._offer(offered, self._price(len(parents) * len(factors) // 2)):
                break

    def _offer(self, offered: list[Product], price: float) -> bool:
        """Whether any was taken."""
        self.promising = []
        if not offered:
            return False
        self.tried.update(offered)
        terms, prices = (
            self.terms + offered,
            np.array(
                self.prices + [price + _TREND_PRICE * (Trend() in each.factors) for each in offered]
            ),
        )
        done = step(self.ridge, self.trial.blocks(offered), prices, self.room, self.trial.run)
        kept = np.flatnonzero(done.kept).tolist()
        self.terms, self.prices = [terms[j] for j in kept], prices[kept].tolist()
        self.promising = [terms[j] for j in kept if done.gains[j] > _GAIN_TO_REFINE]
        self.ridge = done.ridge
        return bool(done.gains[kept].any())

    def _price(self, rivals: int) -> float:
        """The best of many looks good by chance, but less likely so once others have been real."""
        found = sum(price >= _LEAST_PRICE for price in self.prices)
        return max(_LEAST_PRICE, math.log(max(rivals, 1) / (1 + found) ** 2))

    def _affordable(self, ranked: Iterable[Product]) -> list[Product]:
        """The first that are new and that fit in one offer, which is smaller for fewer rows."""
        offered: dict[Product, None] = {}
        left = min(_OFFERED_FEATURES, max(self.trial.size // 4, 64))
        most = min(_OFFERED_TERMS, max(self.trial.size // 32, 12))
        for each in islice((each for each in ranked if each not in self.tried), 2 * most):
            if (width := self.trial.features.width(each)) <= min(left, _WIDEST_TERM):
                offered[each], left = None, left - width
                if len(offered) == most:
                    break
        return list(offered)

    @property
    def _errors(self) -> Floats:
        """Weighted for screening. Of many targets, only the main directions are looked at."""
        errors = self.ridge.residuals / np.sqrt(self.ridge.noise)[:, None]
        if len(errors) > 3:
            errors = np.linalg.eigh(errors @ errors.T)[1][:, -3:].T @ errors
        return np.asarray(errors * self.trial.roots, self.trial.features.dtype)

    def _curve(self, factor: Factor, pieces: int) -> Curve | None:
        """A number with few values gets a knot at each."""
        if not isinstance(factor, Scalar) or self.factors[factor] < 3 or factor == Trend():
            return None
        is_discrete = self.factors[factor] <= (pieces if pieces < _FIRST else Curve.pieces) + 1
        return Curve(factor) if is_discrete else Curve(factor, pieces)

    def _multipliers(self) -> list[Factor]:
        """The factors that products are made of. Only those that matter alone may be curved."""
        used = dict.fromkeys(source_of(each.factors[0]) for each in self._by_importance())
        known = [each for each in used | self.factors if each in self.factors]
        narrow = [f for f in known if isinstance(f, Scalar) or self.factors[f] <= _WIDEST_FACTOR]
        curved = [each for each in narrow if each in used][:_MOST_CURVED]
        curves = [self._curve(each, _COARSE) for each in curved]
        curves += (self._curve(f, _FIRST) for f in curved if self.factors[f] <= Curve.pieces + 1)
        return narrow[:_MOST_PLAIN] + [each for each in dict.fromkeys(curves) if each]

    def _by_importance(self) -> list[Product]:
        """Those that the search found come first."""
        return self.terms[::-1] if len(self.terms) > _MOST_CURVED else self.terms

    def _may_grow(self, term: Product) -> bool:
        is_narrow = self.trial.features.width(term) <= _WIDEST_PARENT
        return 1 < len(term.factors) < _MOST_FACTORS and is_narrow

    def _refinements(self) -> Iterator[Product]:
        for term in self.promising:
            if len(term.factors) <= 2:
                yield Product(tuple(map(self._finer, term.factors)), True)

    def _finer(self, factor: Factor) -> Factor:
        if not isinstance(factor, Curve) or 2 * factor.pieces > _FINEST:
            return factor
        is_enough = self.factors[factor.of] <= min(2 * factor.pieces, Curve.pieces) + 1
        return Curve(factor.of) if is_enough else Curve(factor.of, 2 * factor.pieces)


def _count_of(factor: Factor, trial: Trial) -> int:
    if isinstance(factor, Scalar):
        return len(np.unique(factor.values(trial.features.inputs)))
    return trial.features.width(Product((factor,), True))
