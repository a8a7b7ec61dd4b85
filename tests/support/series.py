"""Generated tables and series, and a model that reads them as a worker would."""

import json

import numpy as np
import pandas as pd

from tests.support.offline import Offline
from thetastream.serving.predictor import Predictor


def table(rows=300, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.uniform(1, 5, rows),
            "g": random.choice(["north", "south", "west"], rows),
            "h": random.choice(["p", "q"], rows),
            "k": random.integers(0, 4, rows),
        }
    )
    noise = random.normal(0, 0.1, rows)
    return frame.assign(y=frame.a * (1 + (frame.g == "west")) + np.sin(2 * frame.b) + noise)


def series(rows=600, seed=0, start="2024-03-05 03:00", freq="h", noise=1.0):
    """y = 0.7 · the y before + a daily wave + 2x + noise"""
    random, t = np.random.default_rng(seed), pd.date_range(start, periods=rows, freq=freq)
    x = random.normal(size=rows)
    y = 5 * np.sin(t.hour.to_numpy() / 24 * 2 * np.pi) + 2 * x + random.normal(0, noise, rows)
    for i in range(1, rows):
        y[i] += 0.7 * y[i - 1]
    return pd.DataFrame({"t": t, "x": x, "y": y})


def records(frame):
    return json.loads(json.dumps(frame.to_dict("records"), default=str))


class Streamed(Offline):
    def learn(self, frame, cuts=()):
        """In one read for each piece."""
        rows = records(frame)
        for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True):
            self.snapshot = self.read(
                [[(b"_json", json.dumps(row).encode())] for row in rows[start:end]]
            )
        return self.snapshot

    def ask_to(self, command, **options):
        wire = {k: v if isinstance(v, str) else json.dumps(v) for k, v in options.items()}
        self.snapshot = self.command(command, wire)
        return self.snapshot

    def predict(self, frame):
        return Predictor(self.snapshot).predict(frame)
