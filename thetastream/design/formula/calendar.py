"""The factors that come from a row's local time."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Basis, Categorical, Factor, Inputs, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.design.spelling import MONTHS
from thetastream.design.times.clocks import DAY, HOUR, YEAR
from thetastream.ingest.table import Places

_START_OF_2020 = 1_577_836_800


class Calendar(Categorical):
    needs_time = True
    names: ClassVar[list[str]]

    @property
    def size(self) -> int:
        return len(self.names)

    def at(self, seconds: Places) -> Places:
        raise NotImplementedError

    def codes(self, inputs: Inputs) -> Places:
        return self.at(np.floor(inputs.clocks).astype(np.int64))

    def baseline(self, plan: Plan) -> int:
        return int(self.at(np.array([plan.origin // 1], np.int64))[0])

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.id}={self.names[part]}"


class Hour(Calendar, usage="hour()"):
    names: ClassVar = list(map(str, range(24)))

    def at(self, seconds: Places) -> Places:
        return seconds // HOUR % 24


class Weekday(Calendar, usage="weekday()"):
    names: ClassVar = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]

    def at(self, seconds: Places) -> Places:
        return (seconds // DAY + 3) % 7  # 1970 began on a Thursday


class Weekend(Weekday, usage="weekend()"):
    names: ClassVar = ["no", "yes"]

    def at(self, seconds: Places) -> Places:
        return super().at(seconds) // 5

    def baseline(self, plan: Plan) -> int:
        return 0


class Month(Calendar, usage="month()"):
    names: ClassVar = [month.title() for month in MONTHS]

    def at(self, seconds: Places) -> Places:
        return seconds.astype("M8[s]").astype("M8[M]").astype(np.int64) % 12


class Yearly(Factor, usage="yearly()"):
    """Waves of one, two and three cycles a year."""

    needs_time = True
    size = 6

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        parts = np.arange(self.size)[None]
        turns = (inputs.clocks % YEAR / YEAR)[:, None] * (1 + parts // 2) + parts % 2 / 4
        return Basis(parts, np.sin(2 * np.pi * turns))

    def stiffness(self, parts: Places, plan: Plan) -> Array:
        return (1.0 + parts // 2) ** 2

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.id}[{('sin', 'cos')[part % 2]} {1 + part // 2}]"


class Trend(Scalar, usage="trend()"):
    """Years since the start of 2020."""

    needs_time = True

    def values(self, inputs: Inputs) -> Array:
        return (inputs.clocks - _START_OF_2020) / YEAR
