"""Loss curves, drawn with block characters."""

import math
from bisect import bisect_left
from collections.abc import Sequence

BLOCKS = " ▁▂▃▄▅▆▇█"
WIDTH = 56
LOG_ABOVE = 100  # the ratio of highest to lowest J past which a linear axis hides the tail


def loss_curve(
    costs: Sequence[float | None],
    steps: Sequence[int] | None = None,
    *,
    unit: str = "iteration",
    height: int = 6,
) -> list[str]:
    """J against `steps`, with its axes. No lines if there are not two finite values to join."""
    points = [
        (step, cost)
        for step, cost in zip(steps or range(len(costs)), costs, strict=False)
        if cost is not None and math.isfinite(cost)
    ]
    if len(points) < 2:
        return []
    values = [cost for _, cost in points]
    low, high = min(values), max(values)
    logarithmic = low > 0 and high > LOG_ABOVE * low
    scale = math.log if logarithmic else float
    span = scale(high) - scale(low) or 1.0
    eighths = [
        1 + round((scale(cost) - scale(low)) / span * (8 * height - 1))
        for cost in _resample(points)
    ]

    labels = {0: f"{low:.4g}", height - 1: f"J {high:.4g}"}
    lines = []
    for level in reversed(range(height)):
        bars = "".join(BLOCKS[min(max(bar - 8 * level, 0), 8)] for bar in eighths)
        lines.append(f"{labels.get(level, ''):>12} │{bars}".rstrip())
    first, last = f"{points[0][0]:,}", f"{unit} {points[-1][0]:,}"
    middle = ("log scale" if logarithmic else "").center(WIDTH - len(first) - len(last))
    return [*lines, f"{'':>12}  {first}{middle}{last}"]


def _resample(points: Sequence[tuple[int, float]]) -> list[float]:
    """J at the step nearest to each column, since a long history is thinned unevenly."""
    steps = [step for step, _ in points]
    costs = []
    for column in range(WIDTH):
        step = steps[0] + (steps[-1] - steps[0]) * column / (WIDTH - 1)
        after = min(max(bisect_left(steps, step), 1), len(steps) - 1)
        nearest = after if steps[after] - step <= step - steps[after - 1] else after - 1
        costs.append(points[nearest][1])
    return costs
