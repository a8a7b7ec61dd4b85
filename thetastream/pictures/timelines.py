"""One target over time: what happened, what was predicted, and the band around that."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.design.formula.design import FormulaDesign
from thetastream.pictures.scene import Scene
from thetastream.schemas.http import Forecasts

_BEFORE_EACH_STEP, _FEWEST_BEFORE = 3, 100


class Timeline(NamedTuple):
    """NaN stands where there is no such value."""

    at: NDArray[Any]  # times on the wall clock, or the rows' numbers
    actual: Array
    predicted: Array
    lower: Array
    upper: Array

    def last(self, count: int) -> "Timeline":
        return Timeline(*(each[-count:] for each in self))


def on_the_clock(seconds: Array) -> NDArray[np.datetime64]:
    return (1000 * seconds).astype("M8[ms]")


def timeline_of_forecast(forecasts: Forecasts, scene: Scene, target: str) -> Timeline:
    """After the latest values that are at hand."""
    design = scene.dataset.design
    inputs = scene.sampler.inputs(design) if isinstance(design, FormulaDesign) else None
    clocks, actual = (inputs.clocks, inputs.columns[target]) if inputs else np.empty((2, 0))
    before: NDArray[Any]
    if forecasts.times[0].isdigit():
        ahead = np.array(forecasts.times, int)
        before = np.arange(ahead[0] - len(actual), ahead[0])
    else:
        times = (datetime.fromisoformat(each).replace(tzinfo=None) for each in forecasts.times)
        before, ahead = on_the_clock(clocks), np.array(list(times), "M8[ms]")
    order = before.argsort(kind="stable")
    shown = order[before[order] < ahead[0]][-max(_BEFORE_EACH_STEP * len(ahead), _FEWEST_BEFORE) :]

    def following(rows: list[dict[str, float | None]] | None) -> Array:
        values = [row[target] for row in rows] if rows else [None] * len(ahead)
        return np.array([None] * len(shown) + values, float)

    return Timeline(
        np.append(before[shown], ahead),
        np.append(actual[shown], np.full(len(ahead), np.nan)),
        *map(following, (forecasts.predictions, forecasts.lower, forecasts.upper)),
    )
