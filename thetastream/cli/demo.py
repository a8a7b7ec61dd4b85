"""`demo`: three methods learning the same generated rows, on a throw-away server."""

import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.curve import loss_curve
from thetastream.cli.flags import AsJson
from thetastream.cli.terminal import live_view, note, say
from thetastream.cli.up import running_stack
from thetastream.client import Client
from thetastream.schemas.documents import Snapshot

TRUE_THETA = (4.0, 3.0, -2.0)
NOISE = 0.5
ROWS_PER_ROUND = 32
ROUNDS_ONCE = 80
ROUNDS_DRAWN = 600
SECONDS_PER_ROUND = 0.15

# Small fixed rates, so that the descent is slow enough to watch: alpha=auto would end it at once.
SETTINGS: dict[str, dict[str, Any]] = {
    "batch": {"mode": "manual"},
    "sgd": {"mode": "sgd", "alpha": 0.005},
    "minibatch": {"mode": "minibatch", "alpha": 0.03, "batch_size": 8},
}
BATCH_STEP: dict[str, Any] = {"alpha": 0.1, "iterations": 1, "initial": "current"}

Once = Annotated[bool, Parameter(show_default=False, help="Print θ and J, and exit.")]


def demo(*, once: Once = False, json: AsJson = False) -> None:
    note("Starting Redis, a worker and the web service on throw-away data…")
    with (
        tempfile.TemporaryDirectory(prefix="thetastream-demo-") as directory,
        running_stack(Path(directory)) as (url, dashboard),
        Client(url) as client,
    ):
        race = Race(client)
        if once or json or not sys.stdout.isatty():
            for _ in range(ROUNDS_ONCE):
                race.run_round()
            documents = [model.model_dump_json() for model in race.latest.values()]
            say(*(documents if json else race.draw()))
            return
        note(f"The dashboard is at {dashboard}/  (Ctrl-C stops)")
        with suppress(KeyboardInterrupt), live_view(race.draw):
            while True:
                race.run_round()
                time.sleep(SECONDS_PER_ROUND)


class Race:
    """One model for each method. Every round gives them the same new rows."""

    def __init__(self, client: Client) -> None:
        self._random = np.random.default_rng(0)
        self._models = {method: client.model(method) for method in SETTINGS}
        self._curves: dict[str, deque[tuple[int, float | None]]] = {}
        self.latest: dict[str, Snapshot] = {}
        for method, model in self._models.items():
            self.latest[method] = model.configure(**SETTINGS[method])
            self._curves[method] = deque(maxlen=ROUNDS_DRAWN)
        self.run_round()

    def run_round(self) -> None:
        X = self._random.normal(size=(ROWS_PER_ROUND, len(TRUE_THETA) - 1))
        y = TRUE_THETA[0] + X @ TRUE_THETA[1:] + self._random.normal(0, NOISE, ROWS_PER_ROUND)
        for model in self._models.values():
            model.push(X, y)
        self._models["batch"].train(method="batch", **BATCH_STEP)
        for method, model in self._models.items():
            self.latest[method] = snapshot = model.sync()
            self._curves[method].append((snapshot.rows, snapshot.J))

    def draw(self) -> list[str]:
        truth = report.equation("y", TRUE_THETA, self.latest["batch"].features)
        lines = [f"Rows stream in from {truth} + noise."]
        for method, model in self.latest.items():
            rows, costs = zip(*list(self._curves[method]), strict=True)
            theta = ", ".join(f"{value:.3f}" for value in model.theta["y"])
            lines += ["", f"{method:<9} θ = ({theta})  {report.cost(model, 4)}"]
            lines += loss_curve(costs, rows, unit="row", height=4)
        return lines
