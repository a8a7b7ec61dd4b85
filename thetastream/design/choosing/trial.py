"""A sample as a least-squares problem that is small enough to try many terms on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.evidence import Blocks, Floats, Ridge, untuned
from thetastream.core.examples import Array
from thetastream.core.losses import Loss
from thetastream.design.choosing.features import Features
from thetastream.design.choosing.sample import Sample
from thetastream.design.formula.factors import Factor, Lag, Scalar
from thetastream.design.formula.products import Product, factors_in
from thetastream.ingest.table import Places

_MOST_ROWS = 8192
_USUAL_RUN = 64
_NEWTON_STEPS = 6
_LEAST_CURVATURE = 0.02  # of the mean, so that no surprise becomes an enormous target


@dataclass(frozen=True, eq=False)
class Trial:
    features: Features
    Y: Array  # a row for each target, centred and weighted as the features are
    roots: Array  # of the rows' weights, over their mean
    weight: float  # that mean
    intercept: bool
    run: int  # rows, within which errors may be alike

    @classmethod
    def of(
        cls, sample: Sample, products: Sequence[Product], also: Sequence[Factor] = ()
    ) -> "Trial":
        """On the rows that have all these factors. Other losses are taken near the plain fit."""
        factors = list(factors_in([*products, Product(tuple(also))]))
        inputs = sample.with_lags([each for each in factors if isinstance(each, Lag)])
        is_whole = np.isfinite(sample.Y).all(axis=1)
        for each in factors:
            if isinstance(each, Scalar):
                is_whole &= np.isfinite(each.values(inputs))
        rows, run = _thinned(np.flatnonzero(is_whole), sample)
        features = Features(inputs, inputs.only(rows), np.float64)
        for each in factors:
            features.settle(each)
        trial = cls(features, np.empty((0, 0)), np.empty(0), 1.0, sample.intercept, run)
        if not len(rows):
            return trial
        Y, weights = sample.Y[rows].T, sample.weights[rows]
        if sample.loss.is_quadratic:
            return trial._aimed_at(Y, weights)
        return trial._linearised(Y, weights, sample.loss, products)

    @property
    def size(self) -> int:
        return len(self.roots)

    def blocks(self, products: Sequence[Product]) -> Blocks:
        parts = [self.features.of(each) for each in products]
        X = np.vstack([np.empty((0, self.size), self.features.dtype), *parts])
        return Blocks.of(self._adjusted(X), [len(each) for each in parts])

    def ridge(self, products: Sequence[Product]) -> Ridge:
        Y = self.Y.astype(self.features.dtype)
        return untuned(self.blocks(products), Y, [each.is_shrunk for each in products])

    def left_by(self, products: Sequence[Product]) -> Floats:
        """The residuals of those that are not shrunk."""
        return self.ridge([each for each in products if not each.is_shrunk]).residuals

    def roughened(self) -> "Trial":
        return replace(self, features=replace(self.features, dtype=np.float32, _parts={}))

    def _adjusted(self, X: Floats) -> Floats:
        """Centred, which stands for the intercept, and weighted. X is overwritten."""
        if self.intercept:
            X -= X[:, :1].copy()  # so that a constant comes to exactly 0
            X -= (X @ (self.roots**2 / self.size).astype(X.dtype))[:, None]
        if self.roots.min() < self.roots.max():
            X *= self.roots.astype(X.dtype)
        return X

    def _aimed_at(self, Y: Array, weights: Array) -> "Trial":
        trial = replace(self, roots=np.sqrt(weights / weights.mean()), weight=weights.mean())
        return replace(trial, Y=trial._adjusted(np.array(Y, order="C")).astype(float))

    def _linearised(
        self, Y: Array, weights: Array, loss: Loss, products: Sequence[Product]
    ) -> "Trial":
        """Newton's steps, each of which is a weighted least-squares fit to working targets."""
        h = np.zeros_like(Y) if loss.is_yes_no else np.median(Y, axis=1, keepdims=True)
        for _ in range(_NEWTON_STEPS):
            if loss.is_yes_no:
                curvature = loss.curvature(h, Y, 0.0).mean(axis=0)
                curvature = np.maximum(curvature, _LEAST_CURVATURE * curvature.mean())
                working = h - loss.gradient(h, Y, 0.0) / curvature
            else:
                reach = 2 * np.quantile(np.abs(Y - h), 0.8, axis=1, keepdims=True)
                curvature, working = 1.0, h - loss.gradient(h, Y, np.where(reach, reach, np.inf))
            trial = self._aimed_at(working, weights * curvature)
            h = working - trial.left_by(products) / trial.roots
        return trial


def _thinned(rows: Places, sample: Sample) -> tuple[Places, int]:
    """Runs of rows from all over the sample, and their length."""
    used = min(len(rows), _MOST_ROWS)
    overlap = 2 * sample.spacing.rows_in(sample.spacing.horizon)
    run = max(min(_USUAL_RUN, used // 32), min(overlap, used // 8), 1) if sample.has_time else 1
    if len(rows) > _MOST_ROWS:
        # Not evenly spaced, which could fall in step with a cycle in the rows.
        starts = np.argsort(np.arange(len(rows) // run) * (5**0.5 - 1) / 2 % 1)[: _MOST_ROWS // run]
        rows = rows[(np.sort(starts)[:, None] * run + np.arange(run)).ravel()]
    return rows, run
