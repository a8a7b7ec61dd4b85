"""Noticing when the errors grow.

One error in five should pass a bar that is set from the earlier ones. A CUSUM weighs the evidence
that half now do, as when they double. Counting, and not measuring, makes it blind to heavy tails.
"""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import IN_MATRIX, MATRIX, inlined, kernel
from thetastream.core.examples import Array

_USUAL, _RAISED, _FALLEN = 0.2, 0.5, 0.03  # the share of errors past the bar
_RISE_STEPS = np.log([(1 - _RAISED) / (1 - _USUAL), _RAISED / _USUAL])
_FALL_STEPS = np.log([(1 - _FALLEN) / (1 - _USUAL), _FALLEN / _USUAL])
_ALARM, _FALL_ALARM = 15.0, 12.0  # in nats: chance alone gets there about once in e^this rows
_CALIBRATION_ROWS, _MEMORY_ROWS = 100, 2000
_MOST_ALARMS = 10

_SEEN, _BAR, _RISE, _FALL, _USUAL_SQUARE, _RISING_SQUARES, _RISING_ROWS, _FIRST_ERRORS = range(8)


@inlined
def _bar(errors: Array, first: int) -> tuple[float, float]:
    """The bar that the usual share of these errors pass, and their mean square."""
    bar, square = np.inf, 0.0
    for i in range(first, len(errors)):
        above = 0
        for j in range(first, len(errors)):
            above += errors[j] > errors[i]
        if above < _USUAL * _CALIBRATION_ROWS:
            bar = min(bar, errors[i])
        square += errors[i] ** 2 / _CALIBRATION_ROWS
    return bar, square


@kernel(IN_MATRIX, IN_MATRIX, MATRIX, MATRIX)
def _watch(predictions: Array, Y: Array, state: Array, alarms: Array) -> int:
    count = 0
    for target in range(len(state)):
        s = state[target]
        for i in range(len(predictions)):
            error = abs(predictions[i, target] - Y[i, target])
            s[_SEEN] += 1
            if s[_SEEN] <= _CALIBRATION_ROWS:
                s[_FIRST_ERRORS + int(s[_SEEN]) - 1] = error
                if s[_SEEN] == _CALIBRATION_ROWS:
                    s[_BAR], s[_USUAL_SQUARE] = _bar(s, _FIRST_ERRORS)
                continue
            passes = error > max(s[_BAR], 1e-9 * abs(Y[i, target]))  # rounding is no drift
            gain = 1 / s[_SEEN] if s[_SEEN] < _MEMORY_ROWS else 1 / _MEMORY_ROWS
            s[_BAR] *= 1 + 2.2 * gain * (passes - _USUAL)
            s[_RISE] = max(0.0, s[_RISE] + _RISE_STEPS[int(passes)])
            s[_FALL] = max(0.0, s[_FALL] + _FALL_STEPS[int(passes)])
            if s[_RISE] < _ALARM / 3:
                s[_USUAL_SQUARE] += gain * (error**2 - s[_USUAL_SQUARE])
            s[_RISING_SQUARES] = (s[_RISING_SQUARES] + error**2) * (s[_RISE] > 0)
            s[_RISING_ROWS] = (s[_RISING_ROWS] + 1) * (s[_RISE] > 0)
            if s[_RISE] > _ALARM and count < len(alarms):
                alarms[count, 0], alarms[count, 1] = i, target
                alarms[count, 2] = np.sqrt(s[_USUAL_SQUARE])
                alarms[count, 3] = np.sqrt(s[_RISING_SQUARES] / s[_RISING_ROWS])
                count += 1
            if s[_RISE] > _ALARM or s[_FALL] > _FALL_ALARM:  # a new normal: set the bar again
                for field in range(_FIRST_ERRORS):
                    s[field] = 0.0
    return count


@dataclass
class Alarm:
    row: int  # among those just watched, from 0
    target: int
    rmse_before: float
    rmse_since: float


@dataclass(frozen=True)
class DriftWatch:
    state: Array

    @classmethod
    def start(cls, targets: int) -> "DriftWatch":
        return cls(np.zeros((targets, _FIRST_ERRORS + _CALIBRATION_ROWS)))

    def watch(self, predictions: Array, Y: Array) -> tuple["DriftWatch", list[Alarm]]:
        state, alarms = self.state.copy(), np.empty((_MOST_ALARMS, 4))
        count = _watch(np.ascontiguousarray(predictions), np.ascontiguousarray(Y), state, alarms)
        raised = [Alarm(int(row), int(j), *rmse) for row, j, *rmse in alarms[:count].tolist()]
        return DriftWatch(state), raised
