"""Which parts of which products are features, and where each stands."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, repeat

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.formula.factors import (
    Basis,
    Categorical,
    Column,
    Factor,
    Inputs,
    Lag,
    LevelsOf,
)
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.products import Product, columns_in, factors_in, written
from thetastream.ingest.table import Mask, Places
from thetastream.schemas.design import Feature
from thetastream.schemas.limits import MAX_FEATURES

_FEW_ROWS, _MOST_ROWS, _MOST_CELLS = 256, 4096, 2**22  # that are expanded at once
_LARGEST_TABLE = 2**15
_NEW, _BASELINE = -1, -2  # the places of parts that are no features


@dataclass(frozen=True, eq=False)
class Layout:
    """Products of numbers come first. Any other part is a feature from the row that brings it."""

    products: list[Product]
    plan: Plan = field(default_factory=Plan)
    intercept: bool = True
    features: list[Feature] = field(default_factory=list)
    baselines: list[Feature] = field(default_factory=list)  # parts that have come, and need none

    @classmethod
    def of(cls, products: list[Product], plan: Plan, intercept: bool) -> "Layout":
        dense = (each for each in products if all(factor.is_dense for factor in each.factors))
        parts = ((p.id, part) for p in dense for part in range(min(math.prod(p.sizes), 10**4)))
        return cls(products, plan, intercept, list(parts)[:MAX_FEATURES])

    def with_parts_of(self, old: "Layout") -> "Layout":
        """Of the products that it has too."""
        ids, own = {each.id for each in self.products}, set(self.features)
        kept = [each for each in old.features if each[0] in ids and each not in own]
        baselines = [each for each in old.baselines if each[0] in ids]
        return replace(self, features=(self.features + kept)[:MAX_FEATURES], baselines=baselines)

    @cached_property
    def rows_at_once(self) -> int:
        cells = sum(math.prod(f.width(self.plan) for f in each.factors) for each in self.products)
        return max(1, min(_MOST_ROWS, _MOST_CELLS // (cells + 1)))

    @cached_property
    def is_shrunk(self) -> bool:
        return any(each.is_shrunk for each in self.products)

    @cached_property
    def alone(self) -> dict[str, int]:
        """The place of each column that is a feature as it stands."""
        singles = (each for each in self.products if len(each.factors) == 1 and not each.is_shrunk)
        return {
            column.name: place
            for each in singles
            if isinstance(column := each.factors[0], Column)
            for place in self.groups[each.id][1].tolist()
        }

    @cached_property
    def degrees(self) -> dict[str, int]:
        """By column, the highest degree of a product that it is in."""
        degrees: dict[str, int] = {}
        for product in self.products:
            degree = sum(each.degree for each in product.factors)
            degrees |= {name: max(degrees.get(name, 0), degree) for name in columns_in([product])}
        return degrees

    @cached_property
    def text(self) -> str:
        return written(self.products)

    @cached_property
    def factors(self) -> list[Factor]:
        return list(factors_in(self.products))

    @cached_property
    def lags(self) -> list[Lag]:
        return [each for each in self.factors if isinstance(each, Lag)]

    @cached_property
    def groups(self) -> dict[str, tuple[Places, Places]]:
        """By product, the parts that are features, in order, and their places."""
        return self._grouped(zip(self.features, count()))

    @cached_property
    def shrinkage(self) -> Array:
        """For each feature, its λ in the sum of the squared errors + Σλθ²."""
        amounts = np.zeros(len(self.features))
        for product in (each for each in self.products if each.is_shrunk):
            (parts, places), plan = self.groups[product.id], self.plan
            own = zip(product.factors, product.digits(parts), strict=True)
            stiffness = np.prod([factor.stiffness(digits, plan) for factor, digits in own], axis=0)
            amounts[places] = plan.penalties.get(product.id, 1.0) * stiffness
        return amounts

    def names(self, levels: Mapping[str, list[str]]) -> list[str]:
        """Made once: a level keeps its name, and a new one brings a new layout."""
        if known := vars(self).get("_names"):
            return list(known)
        names = [""] * len(self.features)
        for product in self.products:
            parts, places = self.groups[product.id]
            for place, *digits in np.column_stack([places, *product.digits(parts)]).tolist():
                own = zip(product.factors, digits, strict=True)
                name = ":".join(factor.label(part, self.plan, levels) for factor, part in own)
                names[place] = f"shrink({name})" if product.id.startswith("shrink(") else name
        vars(self)["_names"] = names
        return names

    def expand(self, inputs: Inputs, grows: bool = False) -> tuple["Layout", Array]:
        """The layout with any parts that these rows bring, and the rows in its features."""
        bases = list(self._bases(inputs))
        places = [find(basis.parts) for find, basis in zip(self._finders, bases, strict=True)]
        layout = self._admitting(bases, places) if grows else self
        if layout is not self:
            places = [find(basis.parts) for find, basis in zip(layout._finders, bases, strict=True)]
        X = np.zeros((inputs.size, len(layout.features) + 2), order="F")
        rows = np.arange(inputs.size)[:, None]
        for own, basis in zip(places, bases, strict=True):
            X[(slice(None), own[0]) if len(own) == 1 else (rows, own)] = basis.values
        return layout, X[:, :-2]  # the last two took the parts with no place

    def matrix(self, inputs: Inputs) -> Array:
        """To predict from: a row may have a level that has not been seen."""
        has_unseen = np.zeros(inputs.size, bool)
        for each in (each for each in self.factors if isinstance(each, LevelsOf)):
            has_unseen |= each.codes(inputs) < 0
        if inputs.size <= self.rows_at_once and not has_unseen.any():
            return self.expand(inputs)[1]
        X = np.empty((inputs.size, len(self.features)), order="F")
        for some in _pieces(np.flatnonzero(~has_unseen), self.rows_at_once):
            X[some] = self.expand(inputs.only(some))[1]
        for some in _pieces(np.flatnonzero(has_unseen), _FEW_ROWS):
            X[some] = self._feature_by_feature(inputs.only(some))
        return X

    def _feature_by_feature(self, inputs: Inputs) -> Array:
        """An unseen level stands for all levels, and all their combinations would be too many."""
        X = np.ones((inputs.size, len(self.features)))
        for product in self.products:
            parts, places = self.groups[product.id]
            for factor, digits in zip(product.factors, product.digits(parts), strict=True):
                basis, every = (
                    factor.basis(inputs, self.plan, product.is_shrunk),
                    np.zeros((inputs.size, factor.size)),
                )
                np.put_along_axis(every, basis.parts, basis.values, axis=1)
                X[:, places] *= every[:, digits]
        return X

    def stood_for(self, product: Product) -> list[Categorical]:
        """The factors whose baselines need no feature, as the term without them is there too."""
        plain = self._plain if not product.is_shrunk else ()
        own = [each for each in product.factors if isinstance(each, Categorical)]
        if len(product.factors) == 1 and plain and not self.intercept:
            singles = (p for p in plain if len(p.factors) == 1 and not p.factors[0].is_dense)
            return own * (product != next(singles, None))
        return [each for each in own if product.without(each) in plain]

    def is_needless(self, product: Product, parts: Places) -> Mask:
        reduced, pairs = (
            self.stood_for(product),
            zip(product.factors, product.digits(parts), strict=True),
        )
        at_baseline = {
            f: d == f.baseline(self.plan) for f, d in pairs if isinstance(f, Categorical)
        }
        if reduced:
            return np.asarray(np.any([at_baseline[each] for each in reduced], axis=0))
        # The intercept stands for the first cell of a table.
        is_table = self.intercept and len(at_baseline) == len(product.factors)
        if is_table and not product.is_shrunk:
            return np.asarray(np.all(list(at_baseline.values()), axis=0))
        return np.zeros(len(parts), bool)

    @cached_property
    def _plain(self) -> dict[Product, None]:
        """With the intercept, which is the product of nothing."""
        return dict.fromkeys([Product(()), *(p for p in self.products if not p.is_shrunk)])

    def _bases(self, inputs: Inputs) -> Iterator[Basis]:
        known: dict[tuple[str, bool], Basis] = {}
        for product in self.products:
            for factor in product.factors:
                if (key := (factor.id, product.is_shrunk)) not in known:
                    known[key] = factor.basis(inputs, self.plan, product.is_shrunk)
            yield product.basis(known[each.id, product.is_shrunk] for each in product.factors)

    @cached_property
    def _finders(self) -> list[Callable[[Places], Places]]:
        known = [*zip(self.features, count()), *zip(self.baselines, repeat(_BASELINE))]
        return [_finder(*each) for each in self._grouped(known).values()]

    def _grouped(self, places: Iterable[tuple[Feature, int]]) -> dict[str, tuple[Places, Places]]:
        found: dict[str, list[tuple[int, int]]] = {each.id: [] for each in self.products}
        for (product_id, part), place in places:
            found[product_id].append((part, place))
        pairs = {
            name: np.array(sorted(each), np.int64).reshape(-1, 2) for name, each in found.items()
        }
        return {name: (each[:, 0], each[:, 1]) for name, each in pairs.items()}

    def _admitting(self, bases: list[Basis], places: list[Places]) -> "Layout":
        newcomers: list[tuple[int, int, int, bool]] = []
        for j, (product, basis, own) in enumerate(zip(self.products, bases, places, strict=True)):
            if (new := own == _NEW).any() and (new := new & (basis.values != 0)).any():
                parts, firsts = np.unique(np.broadcast_to(basis.parts, new.shape)[new], True)
                rows, needless = new.nonzero()[0][firsts], self.is_needless(product, parts)
                newcomers += zip(rows.tolist(), repeat(j), parts.tolist(), needless.tolist())
        features, baselines = list(self.features), list(self.baselines)
        for _, j, part, is_needless in sorted(newcomers):
            if len(features) < MAX_FEATURES:
                (baselines if is_needless else features).append((self.products[j].id, part))
        is_same = len(features) + len(baselines) == len(self.features) + len(self.baselines)
        return self if is_same else replace(self, features=features, baselines=baselines)


def _pieces(rows: Places, size: int) -> Iterator[Places]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _finder(parts: Places, places: Places) -> Callable[[Places], Places]:
    """From parts to their places."""
    if (size := parts.max(initial=0) + 2) <= _LARGEST_TABLE:
        table = np.full(size, _NEW)
        table[parts] = places
        return lambda wanted: table.take(wanted, mode="clip")

    def search(wanted: Places) -> Places:
        at = parts.searchsorted(wanted).clip(max=len(parts) - 1)
        return np.where(parts[at] == wanted, places[at], _NEW)

    return search
