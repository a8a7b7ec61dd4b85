"""Stepwise selection of blocks of features, by the evidence that each adds to all the others."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thetastream.core.evidence import Blocks, Ridge, inverse_root
from thetastream.core.examples import Array

_PENALTIES = 10.0 ** np.arange(-5, 1.6, 0.5)  # those tried, over a block's mean square
_FEATURE_SHARE = 1e-5  # of the squared error, that a feature must remove to be worth its time
_BLOCK_OVERHEAD = 10  # features


@dataclass(frozen=True, eq=False)
class Step:
    ridge: Ridge
    kept: NDArray[np.bool_]  # of the old blocks, and then of the offered ones
    gains: Array  # in log evidence, of each block when it came in; 0 for an old one


def step(ridge: Ridge, offered: Blocks, prices: Array, room: int, run: int) -> Step:
    """Takes in the offered blocks that pay, and then drops any that no longer do, or do not fit.

    There is a price, in log evidence, for each old block and each offered one. At −∞ it stays.
    """
    blocks, rows = ridge.blocks.joined(offered), ridge.Y.shape[1]
    inflation = ridge.inflation(blocks, run)
    upkeep = _FEATURE_SHARE * rows / 2 / inflation
    prices = prices + upkeep * blocks.sizes * (blocks.sizes > 1)

    penalties, gains = _forward(ridge, blocks, prices, inflation)
    kept = (gains > 0) | (np.arange(len(gains)) < len(ridge.penalties))
    wider = Ridge(blocks.only(kept), ridge.Y, penalties[kept])
    staying = _backward(wider, prices[kept], wider.inflation(wider.blocks, run), room)
    kept[kept] = staying
    if not staying.all():
        wider = Ridge(wider.blocks.only(staying), ridge.Y, penalties[kept])
    return Step(wider, kept, gains)


def _forward(ridge: Ridge, blocks: Blocks, prices: Array, inflation: Array) -> tuple[Array, Array]:
    """The penalty and the gain of each block, where the first are the ridge's own."""
    old, first = len(ridge.blocks.X), len(ridge.penalties)
    penalties, gains = np.zeros((2, len(prices)))
    penalties[:first] = ridge.penalties
    # gram − explainedᵀ · explained is what the blocks taken so far leave of the others.
    explained = np.empty((len(blocks.X), len(blocks.X)))
    explained[:old, old:], taken = ridge.root @ blocks.gram[:old, old:], old
    pull = (blocks.X @ ridge.residuals.T).astype(float)
    noise = ridge.noise

    def left(span: slice, others: slice) -> Array:
        return blocks.gram[span, others] - explained[:taken, span].T @ explained[:taken, others]

    def cost(j: int) -> float:
        span, tried = blocks.spans[j], _PENALTIES * blocks.mean_squares[j]
        found = _gains(left(span, span), pull[span] / np.sqrt(noise * inflation[j]), tried)
        penalties[j], gains[j] = tried[found.argmax()], found.max()
        profit = (gains[j] - prices[j]) * inflation[j]
        return float(-profit / np.sqrt(blocks.sizes[j] + _BLOCK_OVERHEAD))

    for j, least in _cheapest_first(range(first, len(prices)), cost):
        if least >= 0:
            gains[j] = 0
            continue
        span, size = blocks.spans[j], int(blocks.sizes[j])
        root = inverse_root(left(span, span) + penalties[j] * np.eye(size))
        more, fitted = root @ left(span, slice(old, None)), root @ pull[span]
        explained[taken : taken + size, old:], taken = more, taken + size
        pull[old:] -= more.T @ fitted
        noise = np.maximum(noise - (fitted**2).sum(axis=0) / ridge.Y.shape[1], noise / 20)
    return penalties, gains


def _gains(gram: Array, pull: Array, penalties: Array) -> Array:
    """The log evidence that a block adds, at each of these penalties."""
    values, vectors = np.linalg.eigh(gram) if len(gram) > 1 else (gram[0], np.ones((1, 1)))
    values, squares = np.maximum(values, 0), ((vectors.T @ pull) ** 2).sum(axis=1)
    fit = squares / (values + penalties[:, None])
    complexity = pull.shape[1] * np.log1p(values / penalties[:, None])
    return np.asarray((fit - complexity).sum(axis=1) / 2)


def _backward(ridge: Ridge, prices: Array, inflation: Array, room: int) -> NDArray[np.bool_]:
    """Which blocks stay."""
    blocks, staying = ridge.blocks, np.ones(len(prices), bool)
    covariance, theta = ridge.root.T @ ridge.root, ridge.theta / np.sqrt(ridge.noise)

    def worth(j: int) -> float:
        span = blocks.spans[j]
        root = inverse_root(covariance[span, span] * ridge.penalties[j])
        fit = ((root @ theta[span]) ** 2).sum() * ridge.penalties[j] / inflation[j]
        gain = fit / 2 - theta.shape[1] * np.linalg.slogdet(root)[1]
        return float((gain - prices[j]) * inflation[j] / blocks.sizes[j])

    for j, least in _cheapest_first(np.flatnonzero(np.isfinite(prices)).tolist(), worth):
        if least > 0 and blocks.sizes[staying].sum() <= room:
            break
        span, staying[j] = blocks.spans[j], False
        root = inverse_root(covariance[span, span])
        lost = root @ covariance[span]
        theta -= lost.T @ (root @ theta[span])
        covariance -= lost.T @ lost
    return staying


def _cheapest_first(
    blocks: Iterable[int], cost: Callable[[int], float]
) -> Iterator[tuple[int, float]]:
    """Costs change as blocks are dealt with, so the first in line is priced again at its turn."""
    line, dealt = sorted((cost(j), j, 0) for j in blocks), 0
    while line:
        least, j, priced_at = heapq.heappop(line)
        if priced_at == dealt:
            yield j, least
            dealt += 1
        else:
            heapq.heappush(line, (cost(j), j, dealt))
