"""A term of a formula: some factors, multiplied row by row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from thetastream.core.lazy import cached_property
from thetastream.design.formula.factors import Basis, Column, Factor
from thetastream.ingest.table import Places


@dataclass(frozen=True, eq=False)
class Product:
    """A part's number is its factors' parts, read as the digits of one number."""

    factors: tuple[Factor, ...]
    is_marked: bool = False  # as in shrink(…)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and self._meaning == other._meaning

    def __hash__(self) -> int:
        return hash(self._meaning)

    def __mul__(self, other: "Product") -> "Product":
        factors = tuple(dict.fromkeys(self.factors + other.factors))
        return Product(factors, self.is_marked or other.is_marked)

    @cached_property
    def _meaning(self) -> tuple[frozenset[Factor], bool]:
        return frozenset(self.factors), self.is_shrunk

    @cached_property
    def is_shrunk(self) -> bool:
        """Whether it is penalised. Every level then has a feature, and numbers are centred."""
        return self.is_marked or any(each.is_always_shrunk for each in self.factors)

    @cached_property
    def id(self) -> str:
        text = ":".join(each.id for each in self.factors)
        needs_mark = self.is_marked and not Product(self.factors).is_shrunk
        return f"shrink({text})" if needs_mark else text

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(each.size for each in self.factors)

    def without(self, factor: Factor) -> "Product":
        return Product(tuple(each for each in self.factors if each != factor), self.is_marked)

    def digits(self, parts: Places | int) -> tuple[Places, ...]:
        """Each factor's own part."""
        return np.unravel_index(parts, self.sizes)

    def basis(self, of_factors: Iterable[Basis]) -> Basis:
        def times(left: Basis, right: tuple[Basis, int]) -> Basis:
            parts = left.parts[:, :, None] * right[1] + right[0].parts[:, None]
            values = left.values[:, :, None] * right[0].values[:, None]
            width = values.shape[1] * values.shape[2]
            return Basis(parts.reshape(len(parts), width), values.reshape(len(values), width))

        first, *others = of_factors
        return reduce(times, zip(others, self.sizes[1:], strict=True), first)


def written(products: Iterable[Product]) -> str:
    return " + ".join(each.id for each in products)


def factors_in(products: Iterable[Product]) -> Iterator[Factor]:
    """With those within them, and each once."""
    return iter({f: None for each in products for factor in each.factors for f in factor.walk()})


def columns_in(products: Iterable[Product]) -> set[str]:
    every = (each for factor in factors_in(products) for each in (factor, *factor.arguments))
    return {each.name for each in every if isinstance(each, Column)}
