"""The models of the fault run, and the rows and commands that each is sent."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl


class Traffic(NamedTuple):
    options: dict
    rows_per_push: int = 250
    levels: int = 0  # that a text column grows to


TRAINED = "trained"
MODELS = {
    "auto": Traffic({}),
    "constant": Traffic({"alpha": 1e-6}),  # slow to forget, so θ shows a wrong row from long ago
    "decaying": Traffic({"alpha": 0.01, "schedule": "1/t"}),
    "momentum": Traffic({"alpha": 1e-7, "momentum": 0.9, "scale": True}),
    "wide": Traffic({"categorical": ["shop"]}, rows_per_push=25, levels=400),
    "series": Traffic({"terms": "auto", "time": "t"}, rows_per_push=25),
    # With a plain α, the descent that resumes after a train takes nothing from the summary.
    TRAINED: Traffic({"alpha": 1e-6}, rows_per_push=25),
}
ROWS_PER_ROUND = sum(traffic.rows_per_push for traffic in MODELS.values())
_PASS_OVERHEAD_ROWS = 2000  # a pass takes about as long as if it had this many more


class Trainer:
    """Keeps one `train` under way. Whoever reads the results fills `replies`, by request."""

    def __init__(self, steps):
        self._steps, self._requests, self.replies = steps, [], {}

    def ended(self):
        return sum(request in self.replies for request in self._requests)

    def train_if_idle(self, model, rows):
        if self.ended() == len(self._requests):
            # Small steps from the current θ, so that θ shows a run that was lost or doubled.
            rule = {"method": "sgd", "alpha": 0.01 / self._steps, "initial": "current"}
            run = {"iterations": self._steps // (rows + _PASS_OVERHEAD_ROWS), "apply": True}
            self._requests.append(model.submit("train", rule | run))

    def outcomes(self):
        """How many runs ended with each status, and the senders of those that were given up."""
        assert self.ended() == len(self._requests), "a train has no reply"
        # The status of a configure, and of a command's second copy, is "ok".
        runs = [reply for reply in self.replies.values() if reply["status"] != "ok"]
        assert len(runs) == len(self._requests), f"{len(self._requests)} trains, {len(runs)} runs"
        given_up = {run["sender"] for run in runs if run["status"] == "cancelled"}
        assert all(run["sender"] in given_up or run["applied"] for run in runs)
        return Counter(run["status"] for run in runs), given_up


def produce(model, all_rows, seed, trainer, progress, over):
    """Push a share of `all_rows` in step with the faults, and a trickle while they are held up."""
    options, size, levels = MODELS[model.name]
    generator, rows, sent = np.random.default_rng(seed), all_rows * size / ROWS_PER_ROUND, 0
    while sent < rows or not over.is_set():
        X = generator.normal(size=(size, 3))
        y = 1 + X @ [2, -3, 0.5] + generator.normal(size=size)
        if levels:
            shops = generator.integers(2 + min(sent / rows, 1) * (levels - 2), size=size)
            X = pl.DataFrame(X).with_columns(shop=pl.Series([f"shop {n}" for n in shops]))
            y += np.sin(shops)
        if "time" in options:
            X = pl.DataFrame(X).with_columns(t=1.7e9 + 3600 * np.arange(sent, sent + size))
            y += np.sin(X["t"].to_numpy() / 86_400 * 2 * np.pi)
        sent += model.push(X, y)
        if model.name == TRAINED and not over.is_set():
            trainer.train_if_idle(model, sent)
        over.wait(0.01 if sent < rows * progress() else 0.2)
    return sent
