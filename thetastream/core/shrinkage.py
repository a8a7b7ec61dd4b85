"""A penalty for each slope by itself, which draws it towards an anchor: mostly 0."""

from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array


class Shrinkage(NamedTuple):
    amounts: Array | float = 0.0  # by feature
    anchors: Array | float = 0.0  # by target and feature

    @property
    def is_any(self) -> bool:
        return isinstance(self.amounts, np.ndarray)

    def times(self, factor: float) -> "Shrinkage":
        return Shrinkage(self.amounts * factor, self.anchors)

    def of_target(self, j: int) -> "Shrinkage":
        anchors = self.anchors
        return Shrinkage(self.amounts, anchors[[j]] if isinstance(anchors, np.ndarray) else anchors)

    def penalty(self, slopes: Array) -> float:
        """½·Σ amount·(slope − anchor)²"""
        return (
            float(np.sum(self.amounts * (slopes - self.anchors) ** 2)) / 2 if self.is_any else 0.0
        )


NO_SHRINKAGE = Shrinkage()
