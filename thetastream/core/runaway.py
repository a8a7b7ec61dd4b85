"""Noticing that the textbook rule is running away, and keeping the last θ that was sound.

The rule itself goes on, as it may come back: a falling rate often starts out too high.
"""

import numpy as np

from thetastream.core.compiled import inlined
from thetastream.core.examples import Array

_SOUND_ERRORS = 6.0  # times the usual one
_OVERSHOOTS = 3  # steps in a row, each of which leaves a greater error than it found
LIMIT, LIMIT_OF_BOUNDED_STEPS = 10.0, 1e12  # an error of this many times the greatest target

_SCALE, _USUAL, _LEVEL, _OVERSHOT, _REACH, USUAL_BOUND, AWAY = range(7)


def new_watch(targets: int) -> Array:
    return np.zeros((targets, AWAY + 1))


@inlined
def is_sound(watch: Array, target: int, h: float, y: float) -> bool:
    """Whether the errors of late are much as usual, and not far above those of predicting 0."""
    error = abs(h - y)
    if watch[target, _SCALE] == 0:  # the start counts as sound, wherever it is
        watch[target, _SCALE] = watch[target, _USUAL] = error
    scale = watch[target, _SCALE] = max(watch[target, _SCALE], abs(y))
    level = watch[target, _LEVEL] = max(0.9 * watch[target, _LEVEL], error)
    bound = min(_SOUND_ERRORS * watch[target, _USUAL] + 1e-9 * scale, 2 * scale)
    gain = 0.1 if level <= bound else 0.02  # few rows are looked at while all is well
    watch[target, _USUAL] += (min(error, bound) - watch[target, _USUAL]) * gain
    watch[target, USUAL_BOUND] = bound if level <= bound else -1.0
    if level <= bound:
        watch[target, _OVERSHOT] = watch[target, _REACH] = watch[target, AWAY] = 0
    return bool(level <= bound)


@inlined
def note_unsound(watch: Array, target: int, reach: float, limit: float) -> None:
    """A step on this row alone would go `reach` times as far as the row's error."""
    watch[target, _REACH] = reach
    if watch[target, _LEVEL] > limit * watch[target, _SCALE]:
        watch[target, AWAY] = 1


@inlined
def note_step(watch: Array, target: int, overshot: bool) -> None:
    watch[target, _OVERSHOT] = (watch[target, _OVERSHOT] + 1) * (
        overshot and watch[target, _REACH] > 2
    )
    if watch[target, _OVERSHOT] >= _OVERSHOOTS:
        watch[target, AWAY] = 1
