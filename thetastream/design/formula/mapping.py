"""How one formula's features follow from another's, whose levels may stand in another order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from thetastream.core.feature_map import ONE, Blend
from thetastream.core.lazy import cached_property
from thetastream.design.formula.factors import Factor, LevelsOf
from thetastream.design.formula.layout import Layout
from thetastream.design.formula.products import Product
from thetastream.ingest.names import plain
from thetastream.schemas.design import Feature

Cell = dict[Factor, int]


@dataclass(frozen=True)
class Translation:
    old: Layout
    new: Layout
    levels: Mapping[str, list[int]]  # by an old column, the new number of each of its levels

    def parts(self) -> Iterator[tuple[Product, int, Product, Cell]]:
        """Each part that the old rows have had: as the new layout knows it, and as the old does."""
        news = {plain(each.id): each for each in self.new.products}
        olds = {each.id: each for each in self.old.products}
        is_alike = self.old.plan.knots == self.new.plan.knots
        is_alike &= self.old.plan.centres == self.new.plan.centres
        for name, part in self.old.features + self.old.baselines:
            if (new := news.get(plain(name))) and (is_alike or not new.is_shrunk):
                cell = _cell(olds[name], part)
                digits = [
                    self.levels[f.column.name][digit] if isinstance(f, LevelsOf) else digit
                    for f, digit in cell.items()
                ]
                if min(digits) >= 0:
                    yield new, int(np.ravel_multi_index(digits, new.sizes)), olds[name], cell

    def blends(self) -> dict[Feature, Blend]:
        blends: dict[Feature, Blend] = defaultdict(dict)
        for new, part, old, cell in self.parts():
            _add(blends[new.id, part], self._blend(old, cell), 1.0)
        return blends

    def _blend(self, product: Product, cell: Cell) -> Blend:
        """A baseline is what is left of the simpler term, once the other levels are taken away."""
        if not cell:
            return {ONE: 1.0}
        key = frozenset(cell.items())
        if (place := self._places.get(key)) is not None and not product.is_shrunk:
            return {place: 1.0}
        part = int(np.ravel_multi_index([cell[f] for f in product.factors], product.sizes))
        if product.is_shrunk:
            return {self.old.features.index((product.id, part)): 1.0}
        product = self.old.products[self.old.products.index(product)]
        if key not in self._baselines:
            return {}
        reduced = [f for f in self.old.stood_for(product) if cell[f] == f.baseline(self.old.plan)]
        free = reduced[:1] or product.factors
        held = {f: digit for f, digit in cell.items() if f not in free}
        blend = dict(self._blend(Product(tuple(held)), held))
        for other in (dict(each) for each in (*self._places, *self._baselines) if each != key):
            if other.keys() == cell.keys() and held.items() <= other.items():
                _add(blend, self._blend(product, other), -1.0)
        return blend

    @cached_property
    def _places(self) -> dict[frozenset[tuple[Factor, int]], int]:
        return self._by_cell(self.old.features)

    @cached_property
    def _baselines(self) -> dict[frozenset[tuple[Factor, int]], int]:
        return self._by_cell(self.old.baselines)

    def _by_cell(self, features: list[Feature]) -> dict[frozenset[tuple[Factor, int]], int]:
        products = {each.id: each for each in self.old.products if not each.is_shrunk}
        return {
            frozenset(_cell(products[name], part).items()): place
            for place, (name, part) in enumerate(features)
            if name in products
        }


def _cell(product: Product, part: int) -> Cell:
    return dict(zip(product.factors, map(int, product.digits(part)), strict=True))


def _add(blend: Blend, more: Blend, amount: float) -> None:
    for place, each in more.items():
        blend[place] = blend.get(place, 0.0) + amount * each
