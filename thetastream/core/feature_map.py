"""How one set of features follows from another, so that all that was learned can follow too."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array, Examples
from thetastream.core.lazy import cached_property

ONE = -1  # in a blend, the feature that is 1 in every row
Blend = dict[int, float]  # a weighted sum of old features


@dataclass(frozen=True)
class FeatureMap:
    """Each new feature is a copy of an old one, a blend of some, or has been 0 in every row."""

    copies: list[int]  # -1 where it is no copy
    blends: dict[int, Blend] = field(default_factory=dict)

    @classmethod
    def of(cls, blends: list[Blend]) -> "FeatureMap":
        copies = [next(iter(blend)) if [*blend.values()] == [1] else -1 for blend in blends]
        return cls(copies, {j: blend for j, blend in enumerate(blends) if copies[j] < 0 and blend})

    @classmethod
    def widening(cls, old: int, new: int) -> "FeatureMap":
        return cls([*range(old), *[-1] * (new - old)])

    def only_widens(self, old: int) -> bool:
        """Whether it keeps these many features as they are, and any others have been 0."""
        return len(self.copies) >= old and self == self.widening(old, len(self.copies))

    @cached_property
    def _sources(self) -> NDArray[np.int64]:
        return np.array(self.copies, np.int64)

    def copied(self, values: Array) -> Array:
        """Something that is known of each old feature, along the last axis; 0 for the others."""
        zeros = np.zeros((*values.shape[:-1], 1))
        return np.concatenate([values, zeros], -1).take(self._sources, -1)

    def rows(self, X: Array, one: float = 1.0) -> Array:
        """Rows in the new features. With `one` at 0, differences between rows."""
        new = self.copied(X)
        for j, blend in self.blends.items():
            new[..., j] = sum(w * (one if i == ONE else X[..., i]) for i, w in blend.items())
        return new

    def examples(self, examples: Examples) -> Examples:
        return replace(examples, X=self.rows(examples.X))

    def theta(self, theta: Array) -> Array:
        return np.concatenate([theta[..., :1], self.copied(theta[..., 1:])], -1)

    def moments(self, moments: Array, centred: bool) -> Array:
        """Of a row of means, followed by rows of variances; uncentred, those are about zero."""
        mean = self.rows(moments[0])
        return np.vstack([mean * centred, self.copied(moments[1:]) + mean**2 * (not centred)])
