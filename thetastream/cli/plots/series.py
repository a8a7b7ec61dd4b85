"""Predictions over time, with their band: a forecast's, or a backtest's."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from thetastream.cli import report
from thetastream.cli.plots.canvas import ACCENT, BLUE, canvas, short
from thetastream.pictures.timelines import Timeline

_CLOSE_UP, _MOST_ROWS = 170, 2000


def save_backtest(timeline: Timeline, title: str, target: str, level: float, file: Path) -> None:
    """The last rows, and then the last of those from near by."""
    counts = [min(len(timeline.at), _MOST_ROWS)]
    counts += [_CLOSE_UP] * (counts[0] > 2 * _CLOSE_UP)
    with canvas(title, 1 + 3.5 * len(counts), file) as figure:
        for place, count in enumerate(counts, 1):
            axes = figure.add_subplot(len(counts), 1, place)
            axes.set_title(f"The last {report.count(count, 'row')}")
            draw_series(axes, timeline.last(count), target, level)


def draw_series(axes: Axes, timeline: Timeline, target: str, level: float) -> None:
    at, width = timeline.at, 0.6 if len(timeline.at) > 500 else 1.5
    if not np.isnan(timeline.lower).all():
        band = f"{100 * level:g}% interval"
        axes.fill_between(
            at, timeline.lower, timeline.upper, color=ACCENT, alpha=0.18, lw=0, label=band
        )
    for name, colour in (("actual", BLUE), ("predicted", ACCENT)):
        values = getattr(timeline, name)
        if known := np.count_nonzero(~np.isnan(values)):
            axes.plot(
                at, values, color=colour, lw=width, marker="." if known < 30 else "", label=name
            )
    axes.set(ylabel=short(target), xlabel="" if at.dtype.kind == "M" else "row")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
