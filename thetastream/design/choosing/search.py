"""The search for terms. Each move screens many candidates, and tries the best of them exactly."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from thetastream.core.evidence import Floats, tuned
from thetastream.core.stepwise import step
from thetastream.design.choosing.candidates import WIDEST_TERM, Candidates, alone, source_of
from thetastream.design.choosing.screening import Screen
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.calendar import Trend
from thetastream.design.formula.factors import Factor
from thetastream.design.formula.products import Product

_OFFERED_FEATURES, _OFFERED_TERMS = 600, 60  # at a time
_SINGLE_ROUNDS = 5
_MOST_SCREENED_TARGETS = 3
# These are in log evidence. A random walk passes for a trend far more often than noise does.
_SINGLE_PRICE, _LEAST_PRICE, _TREND_PRICE = 1.0, 2.5, 6.0
_GAIN_TO_REFINE = 30.0


class Search:
    def __init__(self, trial: Trial, start: list[Product], factors: list[Factor], room: int):
        """`room` is for features besides those of the start, whose terms are never dropped."""
        # Single precision is twice as fast, and is enough for what an exact fit has left.
        left = trial.left_by(start)
        self._scales = np.mean(left**2, axis=1, keepdims=True)
        self._trial = replace(trial.roughened(), Y=left / np.sqrt(self._scales))
        self._screen = Screen(self._trial.features)
        self._first = self._ridge = tuned(self._trial.ridge(start), trial.run, steps=3)
        self._room = room + len(self._ridge.blocks.X)
        self._tried: set[Product] = set()
        self._promising: list[Product] = []  # what the last move gained much by
        self._prices = dict.fromkeys(start, -math.inf)  # of the terms so far
        self.candidates = Candidates.of(self._trial.features, factors)

    @property
    def terms(self) -> list[Product]:
        return list(self._prices)

    @property
    def score(self) -> float:
        """As a ridge's, in the units of the trial that the search was given."""
        return self._ridge.score + float(np.log(self._scales).mean())

    @property
    def luck(self) -> float:
        """How much of the score may be owed to picking the best of many, and to errors alike."""
        inflation = self._first.inflation(self._ridge.blocks, self._trial.run)
        is_picked = np.isfinite(list(self._prices.values()))
        doubtful = ((1 + self._ridge.freedom) * inflation)[is_picked]
        return float(2 * (2 + doubtful.sum()) / self._trial.size)

    def try_singles(self) -> None:
        """Again and again, since a small effect is lost in the errors until large ones are out."""
        singles = self.candidates.singles()
        for _ in range(_SINGLE_ROUNDS):
            used = {source_of(each.factors[0]) for each in self.terms}
            others = [each for each in singles if source_of(each) not in used]
            self._tried.clear()
            ranked = self._screen.singles(others, self._errors)
            if not self._try(ranked, _SINGLE_PRICE, _OFFERED_TERMS):
                break

    def try_these(self, products: list[Product]) -> None:
        self._try(products, _LEAST_PRICE)

    def try_curves(self) -> None:
        curves = self.candidates.curves()
        self._try(self._screen.singles(curves, self._errors), self._price(len(curves)))

    def try_products(self, rounds: int) -> None:
        multipliers = self.candidates.multipliers(self.terms)
        for _ in range(rounds if multipliers else 0):
            parents = [*map(alone, multipliers), *self.candidates.parents(self.terms)]
            ranked = self._screen.products(parents, multipliers, self._errors)
            price = self._price(len(parents) * len(multipliers) // 2)
            if not self._try(chain(self.candidates.finer(self._promising), ranked), price):
                break

    def _try(self, ranked: Iterable[Product], price: float, most: int = 0) -> bool:
        """Whether any was taken."""
        most = most or min(_OFFERED_TERMS, max(self._trial.size // 32, 12))
        self._promising, offered = [], self._affordable(ranked, most)
        if not offered:
            return False
        self._tried.update(offered)
        asked = {each: price + _TREND_PRICE * (Trend() in each.factors) for each in offered}
        prices, blocks = self._prices | asked, self._trial.blocks(offered)
        done = step(self._ridge, blocks, np.array([*prices.values()]), self._room, self._trial.run)
        outcomes = zip(prices, done.gains, done.kept, strict=True)
        gains = {term: gain for term, gain, is_kept in outcomes if is_kept}
        self._ridge, self._prices = done.ridge, {term: prices[term] for term in gains}
        self._promising = [term for term, gain in gains.items() if gain > _GAIN_TO_REFINE]
        return any(gains.values())

    def _affordable(self, ranked: Iterable[Product], most: int) -> list[Product]:
        """The first that are new and that fit in one offer, which is smaller for fewer rows."""
        offered: dict[Product, None] = {}
        left = min(_OFFERED_FEATURES, max(self._trial.size // 4, 64))
        new = (each for each in ranked if each not in self._tried and each not in self._prices)
        for each in islice(new, 2 * most):
            if (width := self._trial.features.width(each)) <= min(left, WIDEST_TERM):
                offered[each], left = None, left - width
                if len(offered) == most:
                    break
        return list(offered)

    def _price(self, rivals: int) -> float:
        """The best of many looks good by chance, but less likely so once others have been real."""
        found = sum(price >= _LEAST_PRICE for price in self._prices.values())
        return max(_LEAST_PRICE, math.log(max(rivals, 1) / (1 + found) ** 2))

    @property
    def _errors(self) -> Floats:
        """Weighted for screening. Of many targets, only the main directions are looked at."""
        errors = self._ridge.residuals / np.sqrt(self._ridge.noise)[:, None]
        if len(errors) > _MOST_SCREENED_TARGETS:
            errors = np.linalg.eigh(errors @ errors.T)[1][:, -_MOST_SCREENED_TARGETS:].T @ errors
        return np.asarray(errors * self._trial.roots, self._trial.features.dtype)
