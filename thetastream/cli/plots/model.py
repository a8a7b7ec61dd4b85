"""A model's first target: its forecast, if it needs no input but time, and its largest effects."""

import math
import textwrap
from contextlib import suppress
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from thetastream.cli.plots.canvas import BLUE, QUIET, canvas, say_instead, short
from thetastream.cli.plots.series import draw_series
from thetastream.errors import InputError
from thetastream.pictures.answers import PredictorSource, forecasts_of
from thetastream.pictures.effects import EffectShape, shapes_of
from thetastream.pictures.scales import Scale
from thetastream.pictures.scene import Scene
from thetastream.pictures.timelines import timeline_of_forecast
from thetastream.schemas.http import USUAL_LEVEL, USUAL_STEPS, Forecasts

_MOST_EFFECTS, _IN_A_ROW = 12, 3
_ROW_HEIGHT = 3.6
_LABEL_WIDTH = 38
_MOST_TICKS, _ROOM_FOR_LABELS = 8, 20


def save_model(
    source: PredictorSource,
    scene: Scene,
    file: Path,
    forecasts: Forecasts | None = None,
    level: float = USUAL_LEVEL,
) -> None:
    predictor = source(False)
    model, target = predictor.model, predictor.targets[0]
    with suppress(InputError):
        forecasts = forecasts or forecasts_of(source, 2 * USUAL_STEPS, level)
    shapes = shapes_of(model, scene, target, _MOST_EFFECTS)
    name = f"the log of the odds of {short(target)}" if model.positive else short(target)
    above, columns = int(bool(forecasts)), min(max(len(shapes), 2), _IN_A_ROW)
    rows = max(1, above + math.ceil(len(shapes) / columns))
    title = f"{'The forecast, and what' if forecasts else 'What'} each input adds to {name}"
    with canvas(title, 1 + _ROW_HEIGHT * rows, file) as figure:
        grid = figure.add_gridspec(rows, columns)

        def axes_at(place: int | tuple[int, slice]) -> Axes:
            """With margins of its own, so that one's colour bar does not narrow the others."""
            return figure.add_subfigure(grid[place]).add_subplot()

        if forecasts:
            timeline = timeline_of_forecast(forecasts, scene, target)
            draw_series(axes_at((0, slice(None))), timeline, target, level)
        elif not shapes:
            say_instead(axes_at((0, slice(None))), "No effect can be drawn from the rows kept.")
        for place, shape in enumerate(shapes, above * columns):
            _draw_effect(axes_at(place), shape)


def _draw_effect(axes: Axes, shape: EffectShape) -> None:
    across, *others = shape.scales
    axes.set_title(f"{shape.share:.1%} of the prediction")
    axes.locator_params(nbins=5)
    if others:
        (up,) = others
        cells = axes.pcolormesh(
            across.points,
            up.points,
            shape.values.T,
            rasterized=True,
            cmap="RdBu_r",
            norm=CenteredNorm(),
        )
        axes.figure.colorbar(cells)
        axes.set_ylabel(_label(up))
        if up.labels:
            axes.set_yticks(*_ticks(up))
    else:
        axes.axhline(0, color=QUIET, lw=0.6)
        if across.labels:
            axes.bar(across.points, shape.values, color=BLUE)
        else:
            axes.plot(across.points, shape.values, color=BLUE, lw=2)
    axes.set_xlabel(_label(across))
    if across.labels:
        places, labels = _ticks(across)
        is_crowded = sum(map(len, labels)) > _ROOM_FOR_LABELS
        axes.set_xticks(places, labels, rotation=90 * is_crowded, size=8 if is_crowded else 10)


def _label(scale: Scale) -> str:
    return textwrap.fill(short(scale.name, 2 * _LABEL_WIDTH), _LABEL_WIDTH)


def _ticks(scale: Scale) -> tuple[list[float], list[str]]:
    """Every level is named, unless they can be counted, as hours can."""
    can_be_counted = list(scale.labels) == list(map(str, range(len(scale.labels))))
    stride = math.ceil(len(scale.labels) / _MOST_TICKS) if can_be_counted else 1
    return scale.points[::stride].tolist(), [short(each, 14) for each in scale.labels[::stride]]
