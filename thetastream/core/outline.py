"""What can be told of a wide dataset without the d² a row that it costs to merge its summary."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array, Examples, predict
from thetastream.core.lazy import cached_property
from thetastream.core.summary import Summary
from thetastream.core.triangles import column_norms


@dataclass(frozen=True)
class Outline:
    """As in a summary, the columns are the features and then the targets."""

    settled: Summary  # it may lack the newest features
    say: float  # the share of their weight that its rows still have
    loose: Examples  # the other rows

    @cached_property
    def weight(self) -> float:
        return self.say * self.settled.weight + float(self.loose.each_weight().sum())

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def variances(self) -> Array:
        return self._moments[1]

    def rmse(self, theta: Array) -> Array:
        """For each target."""
        origin, factor, d = self.settled.origin, self.settled.factor, self._settled_features
        at_origin = predict(theta[:, : 1 + d], origin[:d]) - origin[d:]
        errors = factor[:, : 1 + d] @ np.vstack([at_origin, theta[:, 1 : 1 + d].T])
        settled = column_norms(errors - factor[:, 1 + d :]) ** 2
        loose = self.loose.each_weight() @ (predict(theta, self.loose.X) - self.loose.Y) ** 2
        return np.asarray(np.sqrt((self.say * settled + loose) / self.weight))

    @property
    def _settled_features(self) -> int:
        return len(self.settled.origin) - int(self.loose.Y.shape[1])

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        d, weight = self._settled_features, self.say * self.settled.weight
        lacking = [d] * (self.loose.X.shape[1] - d)
        mean, variances = np.insert([self.settled.mean, self.settled.variances], lacking, 0, axis=1)
        rows, weights = np.hstack([self.loose.X, self.loose.Y]), self.loose.each_weight()
        if not weights.any():
            return mean, variances
        anchor = mean if weight else rows[weights.argmax()].copy()  # a constant must stay exact
        rows -= anchor
        shift = weights @ rows / self.weight
        rows -= shift
        squares = weight * (variances + shift**2) + weights @ np.square(rows, out=rows)
        return anchor + shift, squares / self.weight
