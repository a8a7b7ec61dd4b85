"""`watch`: a model's results as they are published."""

import sys
from collections import deque
from contextlib import suppress

from thetastream.cli import report
from thetastream.cli.curve import loss_curve
from thetastream.cli.describing import coverage, in_brief
from thetastream.cli.flags import AsJson, ModelName, RedisUrl
from thetastream.cli.models import published
from thetastream.cli.terminal import live_view, note, say
from thetastream.client import Client
from thetastream.schemas.documents import Result, Snapshot

POINTS_KEPT = 500


def watch(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client, suppress(KeyboardInterrupt):
        source = client.model(model)
        results = source.watch()
        current = published(source)
        if not client.workers():
            note("warning: no worker is running, so nothing will change until one starts")
        if json or not sys.stdout.isatty():
            note(f"Watching {model}. Ctrl-C stops.")
            for result in results:
                say(result.to_json() if json else _line(result))
        else:
            screen = Screen(model, current)
            with live_view(screen.draw):
                for result in results:
                    screen.add(result)


def _line(result: Result) -> str:
    if result.kind == "reply":
        event = "; ".join([report.outcome(result), *report.advice(result)])
    elif result.kind == "progress":
        event = f"{result.method}: iteration {result.iterations or 0:,}"
    elif result.kind == "drift" and result.drift:
        event = report.drift(result.drift)
    else:
        event = report.count(result.rows, "row")
    facts = [f"version {result.version}", result.kind, event, report.cost(result)]
    if result.metrics.labels:
        facts.append(f"served MAE {report.number(result.metrics.served_mae, 5)}")
    if (held := result.metrics.recent_coverage) is not None:
        facts.append(f"90% intervals hold {held:.1%}")
    if result.pinned:
        facts.append(f"pinned to {result.pinned}")
    return "  ".join(facts)


class Screen:
    """The latest state of a model, over the curve of its updates or of its training run."""

    def __init__(self, name: str, current: Snapshot | None) -> None:
        self._name = name
        self._latest = current
        self._updates: deque[tuple[int, float | None]] = deque(maxlen=POINTS_KEPT)
        self._run: deque[tuple[int, float | None]] = deque(maxlen=POINTS_KEPT)
        if current:
            self._add_update(current)

    def add(self, result: Result) -> None:
        if result.kind == "progress":
            self._run.append((result.iterations or 0, result.J))
        else:
            self._run.clear()
            self._add_update(result)
        self._latest = result

    def _add_update(self, model: Snapshot) -> None:
        if self._updates and model.rows < self._updates[-1][0]:
            self._updates.clear()  # the model was reset, or deleted and begun again
        self._updates.append((model.rows, (model.learning or model).J))

    def draw(self) -> list[str]:
        model = self._latest
        if model is None:
            return [f"{self._name}: waiting for its first rows. Ctrl-C stops."]
        lines = [report.heading(model), "", *self._curve(model), ""]
        if model.rows:
            lines += [*in_brief(model), report.cost(model), *coverage(model)]
        if isinstance(model, Result) and model.kind == "reply":
            lines += [report.outcome(model), *report.advice(model)]
        return [*lines, *report.working_life(model), *report.warnings(model)]

    def _curve(self, model: Snapshot) -> list[str]:
        if isinstance(model, Result) and model.history:
            return loss_curve(model.history, model.history_iterations, height=10)
        # Copied in one call, since `add` runs on another thread.
        points, unit = (list(self._run), "iteration") if self._run else (list(self._updates), "row")
        steps, costs = [step for step, _ in points], [cost for _, cost in points]
        return loss_curve(costs, steps, unit=unit, height=10) or ["Waiting for rows or a run."]
