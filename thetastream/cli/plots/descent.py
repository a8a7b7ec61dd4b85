"""A run in three pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from thetastream.cli import report
from thetastream.cli.plots.canvas import ACCENT, BLUE, DARK, canvas, say_instead, short
from thetastream.core.examples import Array
from thetastream.errors import NoDataError
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import FAILED, Result

_MOMENTS = 7
_HIGHEST_COST = 1e150  # the margins of a logarithmic axis must stay finite
_GROWTH_SHOWN = 1e6


def save_descent(run: Result, scene: Scene, file: Path) -> None:
    """Draw the run's first target. The file's ending chooses the format."""
    path = run.path or {}
    if list(path) != scene.targets or len(path[scene.targets[0]][0]) != len(scene.parameters):
        raise NoDataError("the model's features changed after the run; train again to plot it")
    thetas = scene.in_view(scene.thetas(path))
    alpha = "" if run.method == "exact" else f", α = {run.alpha}"
    with canvas(f"{report.outcome(run)}{alpha}", 5, file) as figure:
        curve, contours, data = figure.subplots(1, 3)
        _draw_curve(curve, run, scene)
        _draw_path(contours, run, scene, thetas)
        _draw_data(data, run, scene, thetas)


def _draw_curve(axes: Axes, run: Result, scene: Scene) -> None:
    costs, steps = np.array(run.history, float), np.array(run.history_iterations)
    costs, steps = costs[costs < _HIGHEST_COST], steps[costs < _HIGHEST_COST]
    if run.status == "diverged" and len(costs):  # the rest would hide how it began
        shown = max(2, np.count_nonzero(costs <= _GROWTH_SHOWN * costs[0]) + 1)
        costs, steps = costs[:shown], steps[:shown]
    is_own = run.status not in FAILED  # a failed run's reply describes the θ that is served
    least = run.J_min if is_own and run.J_min is not None else scene.J.least
    axes.plot(steps, costs, color=ACCENT, lw=2, marker="." if len(costs) < 40 else "", label="J")
    axes.axhline(least, color=DARK, ls="--", lw=1, label=f"J_min = {report.number(least, 5)}")
    if len(costs) and least > 0 and costs.min() > 0 and costs.max() > 50 * least:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(title="The cost at each iteration", xlabel="iteration", ylabel="J")
    axes.legend()


def _draw_path(axes: Axes, run: Result, scene: Scene, thetas: Array) -> None:
    axes.set_title("The path of θ over the contours of J")
    if not scene.has_surface:
        say_instead(axes, "There is only one parameter.")
        return
    best, diverged = scene.J.minimum, run.status == "diverged"
    pair = scene.default_pair(thetas)
    ranges = scene.default_ranges(thetas, 0, pair)
    grid = scene.surface(best if diverged else thetas[-1], 0, pair, ranges, points=161)
    across, up = (np.linspace(*each, len(grid)) for each in ranges)
    height = np.sqrt(grid - grid.min())  # evenly spaced rings, for a quadratic
    if 0 < height.max() < np.inf:
        levels = height.max() * np.linspace(0, 1, 15) ** 1.5
        axes.contourf(across, up, height, levels, cmap="Blues", vmax=1.7 * height.max())
        axes.contour(across, up, height, levels[1:-1], colors=BLUE, linewidths=0.4)
    x, y = thetas[:, 0, pair].T
    axes.plot(x, y, color=ACCENT, lw=1.5, marker=".", ms=5 if len(x) < 60 else 0)
    axes.plot(x[0], y[0], "o", color=ACCENT, mfc="white", ms=8, label="start")
    axes.plot(x[-1], y[-1], "o", color=ACCENT, ms=8, label="leaving" if diverged else "end")
    lowest = "minimum" if scene.is_exact else "minimum for the sample"
    axes.plot(*best[0, pair], "+", color=DARK, ms=13, mew=1.6, label=lowest)
    first, second = (short(scene.parameters[place]) for place in pair)
    if len(scene.parameters) > 2:
        first += f"\nthe other parameters are held at the {'minimum' if diverged else 'end'}"
    axes.set(xlabel=f"θ for {first}", ylabel=f"θ for {second}", xlim=ranges[0], ylim=ranges[1])
    axes.locator_params(nbins=6)
    axes.legend()


def _draw_data(axes: Axes, run: Result, scene: Scene, thetas: Array) -> None:
    is_line = len(scene.features) == 1
    axes.set_title("The line through the data" if is_line else "Predicted against actual")
    if not len(scene.sample):
        say_instead(axes, "No rows are buffered.")
        return
    moments = run.path_iterations or []
    draw = _draw_lines if is_line else _draw_predictions
    draw(axes, scene, {f"iteration {moments[n]:,}": thetas[n] for n in _spaced(scene, thetas)})
    axes.locator_params(nbins=6)
    axes.legend()


def _draw_lines(axes: Axes, scene: Scene, moments: dict[str, Array]) -> None:
    x, y = scene.sample.X[:, 0], scene.sample.Y[:, 0]
    axes.scatter(x, y, s=14, color=BLUE, alpha=0.6, lw=0, label=report.count(len(x), "row"))
    xs = np.linspace(x.min(), x.max(), 100)
    for place, (name, theta) in enumerate(moments.items()):
        is_last = place == len(moments) - 1
        axes.plot(
            xs,
            scene.predictions(theta, xs[:, None])[:, 0],
            color=ACCENT,
            alpha=1 if is_last else 0.2 + 0.4 * place / len(moments),
            lw=2.4 if is_last else 1.1,
            label=name if is_last or not place else None,
        )
    axes.set(xlabel=short(scene.features[0]), ylabel=short(scene.targets[0]))


def _draw_predictions(axes: Axes, scene: Scene, moments: dict[str, Array]) -> None:
    actual, names, target = scene.sample.Y[:, 0], list(moments), short(scene.targets[0])
    colours = {names[0]: "#c3c9d4", names[len(names) // 2]: "#f7b98c", names[-1]: ACCENT}
    for name, colour in colours.items():
        predicted = scene.predictions(moments[name], scene.sample.X)[:, 0]
        axes.scatter(actual, predicted, s=14, color=colour, alpha=0.7, lw=0, label=name)
    ends = actual.min(), actual.max()
    axes.plot(ends, ends, color=DARK, ls="--", lw=1, label="exact")
    axes.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")


def _spaced(scene: Scene, thetas: Array) -> list[int]:
    """A few points of the path, evenly apart by how far the predictions have moved."""
    predictions = np.array([scene.predictions(theta, scene.sample.X)[:, 0] for theta in thetas])
    travel = np.cumsum([0, *np.abs(np.diff(predictions, axis=0)).mean(axis=1)])
    marks = np.linspace(0, travel[-1], _MOMENTS - 1, endpoint=False)
    return sorted({*travel.searchsorted(marks).tolist(), len(thetas) - 1})
