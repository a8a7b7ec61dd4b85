"""A scene as the dashboard draws it: sample rows, and the contours of J around some paths."""

import numpy as np
from contourpy import FillType, contour_generator
from pydantic import BaseModel, ConfigDict, Field

from thetastream.core.examples import Array
from thetastream.errors import InputError
from thetastream.pictures.scene import GRID_POINTS, Pair, Ranges, Scene
from thetastream.schemas.options import ObjectiveOptions

_LEVELS = 12
_FINE_GRID_POINTS = 181  # a narrow valley needs it, and with a summary it costs little
_OVERHANG = 0.02  # so that outlines close outside the picture

Point = tuple[float, float]


class ViewRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    target: str
    pair: Pair
    objective: ObjectiveOptions | None = None  # a run may have its own J
    paths: list[list[list[float]]] = Field(min_length=1, max_length=20)  # of that target's θ


class Contours(BaseModel):
    ranges: Ranges
    lowest: Point
    basins: list[list[Point]]  # each outlines where J is under one level


class View(BaseModel):
    X: list[list[float]]
    y: list[float]
    contours: Contours | None


def view_of(scene: Scene, asked: ViewRequest) -> View:
    if asked.target not in scene.targets:
        raise InputError(f'the model does not predict "{asked.target:.80}"')
    target = scene.targets.index(asked.target)
    return View(
        X=scene.sample.X.tolist(),
        y=scene.sample.Y[:, target].tolist(),
        contours=_contours(scene, target, asked) if scene.has_surface else None,
    )


def _contours(scene: Scene, target: int, asked: ViewRequest) -> Contours:
    pair, best, size = asked.pair, scene.J.minimum, len(scene.parameters)
    if not all(0 <= place < size for place in pair):
        raise InputError(f"choose two parameters from 0 to {size - 1}")
    if not all(path and all(len(theta) == size for theta in path) for path in asked.paths):
        raise InputError(f"each path needs at least one θ, of {size} numbers")
    ranges = _holding([_frame(scene, target, pair, path) for path in asked.paths])
    padded = _holding([ranges], _OVERHANG)
    points = _FINE_GRID_POINTS if scene.is_exact else GRID_POINTS
    J = scene.surface(best, target, pair, padded, points)
    return Contours(
        ranges=ranges, lowest=best[target, list(pair)].tolist(), basins=_basins(J, padded)
    )


def _frame(scene: Scene, target: int, pair: Pair, path: list[list[float]]) -> Ranges:
    thetas = np.repeat(scene.J.minimum[None], len(path), axis=0)
    thetas[:, target] = path
    seen = scene.in_view(thetas)
    # The step that runs away can be so long that it would shrink the other paths to a dot.
    return scene.default_ranges(seen if len(seen) == len(thetas) else seen[:-1], target, pair)


def _holding(frames: list[Ranges], margin: float = 0.0) -> Ranges:
    low, high = np.min(frames, axis=(0, 2)), np.max(frames, axis=(0, 2))
    room = margin * (high - low)
    (left, bottom), (right, top) = (low - room).tolist(), (high + room).tolist()
    return (left, right), (bottom, top)


def _basins(J: Array, ranges: Ranges) -> list[list[Point]]:
    if not np.isfinite(J).all():
        return []
    across, up = (np.linspace(low, high, len(J)) for low, high in ranges)
    generator = contour_generator(across, up, J, fill_type=FillType.OuterCode)
    # Squares, so that the contours of a quadratic are evenly spaced.
    shares = ((np.arange(_LEVELS) + 0.4) / _LEVELS) ** 2
    levels = J.min() + shares * np.ptp(J)
    return [
        np.asarray(outline).tolist()
        for level in levels
        for outline in generator.filled(-np.inf, level)[0]
    ]
