"""A case: what is wanted, and a way to measure it within a time limit."""

import math
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.neighbours.rig import Rig

_UNITS = {"s": 1, "ms": 1e-3, "kB": 1e3, "MB": 1e6, "%": 0.01, "x": 1, "": 1}


class Figure(NamedTuple):
    value: float  # in seconds or bytes, whatever unit it is shown in; infinite for no answer
    detail: str = ""


class Goal(NamedTuple):
    """A line of the table. It is met by a figure of at most `most`, which is in `unit`."""

    title: str
    most: float
    unit: str = ""
    wording: str = "at most {}"

    @property
    def wanted(self) -> str:
        return self.wording.format(self._with_unit(f"{self.most:g}")) if self.most else "none"

    def cells(self, figure: Figure) -> list[str]:
        value = figure.value / _UNITS[self.unit]
        shown = self._with_unit(f"{value:,.0f}" if value >= 100 else f"{value:.3g}")
        detail = f" ({figure.detail})" if figure.detail else ""
        measured = figure.detail if value == math.inf else shown + detail
        is_met = value <= self.most and value != math.inf
        return [self.title, measured, self.wanted, "met" if is_met else "missed"]

    def _with_unit(self, number: str) -> str:
        return number + self.unit if self.unit in ("%", "x", "") else f"{number} {self.unit}"


class Case(NamedTuple):
    name: str
    measure: Callable[[Rig], Sequence[Figure]]  # one for each goal; raises on a wrong answer
    goals: Sequence[Goal]
    seconds: int = 120

    def lines(self) -> list[list[str]]:
        try:
            with Rig() as rig, _time_limit(self.seconds):
                figures = self.measure(rig)
        except _OutOfTime:
            figures = [Figure(math.inf, f"did not finish in {self.seconds} s")] * len(self.goals)
        except Exception as error:
            traceback.print_exc()
            figures = [Figure(math.inf, f"failed: {type(error).__name__}")] * len(self.goals)
        return [goal.cells(figure) for goal, figure in zip(self.goals, figures, strict=True)]


class _OutOfTime(BaseException):
    """Not an Exception, which a client might catch and retry."""


@contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise _OutOfTime

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
