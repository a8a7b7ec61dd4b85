"""How soon a doubling of the errors is noticed, and how often nothing is mistaken for one."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness import print_table
from thetastream.core.drift import DriftWatch
from thetastream.core.examples import Array


def _alarms(errors: Array) -> list[int]:
    _, alarms = DriftWatch.start(1).watch(errors[:, None], np.zeros((len(errors), 1)))
    return [alarm.row for alarm in alarms]


def _rows() -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    draws: dict[str, Callable[[int], Array]] = {
        "normal": lambda count: random.normal(size=count),
        "Student's t, 3 degrees": lambda count: random.standard_t(3, count),
        "Laplace": lambda count: random.laplace(size=count),
    }
    for name, draw in draws.items():
        false_alarms = sum(len(_alarms(draw(10**6))) for _ in range(100))
        trials = (_alarms(np.r_[draw(2000), 2 * draw(2000)]) for _ in range(1000))
        delays = np.array(
            [min([row - 1999 for row in rows if row >= 2000], default=2000) for rows in trials]
        )
        yield [
            name,
            f"{np.median(delays):.0f}",
            f"{np.mean(delays <= 200):.1%}",
            f"{false_alarms / 100:.2f}",
        ]


if __name__ == "__main__":
    print_table(
        ["Errors", "Median delay, rows", "Noticed within 200", "False alarms a million"], _rows()
    )
