"""A quick, rough look at a great many terms, for the few that deserve an exact trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from thetastream.core.evidence import Floats
from thetastream.core.examples import Array
from thetastream.design.choosing.candidates import alone, source_of
from thetastream.design.choosing.features import Features, crossed
from thetastream.design.formula.factors import Factor
from thetastream.design.formula.products import Product

_LEAST_GAIN, _OVERHEAD = 3.0, 10


@dataclass(frozen=True, eq=False)
class Screen:
    features: Features
    _known: dict[tuple[Factor, ...], Floats] = field(default_factory=dict)

    def singles(self, factors: Sequence[Factor], errors: Floats) -> Iterator[Product]:
        """Most promising first."""
        scores = [np.square(self._contrasts((each,)) @ errors.T).sum() for each in factors]
        return (alone(factors[j]) for j in np.argsort(scores, kind="stable")[::-1])

    def products(
        self, terms: Sequence[Product], factors: Sequence[Factor], errors: Floats
    ) -> Iterator[Product]:
        """Terms times factors, most promising first. Only the best is given of those that differ
        in their curves alone. One matrix product scores them all.
        """
        left = [self._contrasts(each.factors) for each in terms]
        right = [self._contrasts((each,)) for each in factors]
        A, B = np.vstack(left), np.vstack(right)
        squares: Array = np.zeros((len(A), len(B)))
        for each in errors:
            weighted = A * each
            sums = weighted @ B.T
            squares += sums**2 / (np.square(weighted, out=weighted) @ (B * B).T + 1e-9)
        sizes = [np.array([len(each) for each in side]) for side in (left, right)]
        for axis, own in enumerate(sizes):
            squares = np.add.reduceat(squares, own.cumsum() - own, axis)
        # Each square would be 1 by chance. This is the evidence, were the features independent.
        counts = np.outer(*sizes) * len(errors)
        excess = np.maximum(squares / counts, 1)
        gains = counts * (excess - 1 - np.log(excess)) / 2
        scores = (gains - _LEAST_GAIN) / np.sqrt(counts + _OVERHEAD)
        sources = [frozenset(source_of(f).id for f in each.factors) for each in terms]
        seen = set()
        for place in np.argsort(-scores, axis=None, kind="stable")[: np.count_nonzero(scores > 0)]:
            term, factor = divmod(int(place), len(factors))
            joint = sources[term] | {source_of(factors[factor]).id}
            if joint != sources[term] and joint not in seen:
                seen.add(joint)
                yield Product((*terms[term].factors, factors[factor]), True)

    def _contrasts(self, factors: tuple[Factor, ...]) -> Floats:
        """Centred and orthonormal for one factor, so that products hold little of simpler terms."""
        if factors not in self._known:
            if len(factors) > 1:
                X = crossed(self._contrasts(factors[:-1]), self._contrasts(factors[-1:]))
            else:
                X = self.features.of(Product(factors, True))
                X = X - X.mean(axis=1, keepdims=True)
                values, vectors = np.linalg.eigh(X @ X.T / X.shape[1])
                is_real = values > 1e-5 * values[-1]
                X = (vectors[:, is_real] / np.sqrt(values[is_real])).T @ X if is_real.any() else X
            self._known[factors] = X
        return self._known[factors]
