"""An hourly series in which y = 2 + 0.5·(the y before) + 3·x, with a little noise."""

from datetime import datetime, timedelta

import numpy as np

ROWS = 300


def time_of(row):
    return (datetime(2024, 3, 1) + timedelta(hours=row)).isoformat()


def series(rows=ROWS):
    random, y, records = np.random.default_rng(5), 4.0, []
    for row in range(rows):
        x = random.normal()
        y = 2 + 0.5 * y + 3 * x + 0.1 * random.normal()
        records.append({"t": time_of(row), "x": x, "y": y})
    return records


def as_csv(records):
    lines = [records[0], *(map(str, each.values()) for each in records)]
    return "".join(f"{','.join(line)}\n" for line in lines)


def least_squares(records, *columns):
    """θ for the intercept, the y before, and these columns."""
    y = np.array([each["y"] for each in records])
    X = [np.ones(len(y) - 1), y[:-1], *([each[c] for each in records[1:]] for c in columns)]
    return np.linalg.lstsq(np.transpose(X), y[1:])[0]


def stepped(records, xs, *columns):
    """The next values, each from the one before."""
    theta, values = least_squares(records, *columns), [records[-1]["y"]]
    for x in xs:
        values.append(theta @ [1, values[-1], x][: len(theta)])
    return values[1:]
