"""The Python API. NumPy loads only in the calls that handle rows."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from thetastream.errors import InputError, NoDataError, NoWorkerError, StoreError, WaitTimeoutError
from thetastream.schemas.documents import Rejection, Result, Snapshot
from thetastream.schemas.options import Settings
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import Log, id_order
from thetastream.store.published import Published
from thetastream.store.roster import live_workers, scan_models

if TYPE_CHECKING:
    from thetastream.core.examples import Array
    from thetastream.learning.intervals import Interval, IntervalPredictor
    from thetastream.tables.table import Table

_POLL_SECONDS = 0.25
_WORKER_GRACE_SECONDS = 3.0


class Client:
    """A Redis server: the one at `url`, at THETASTREAM_REDIS_URL, or run by `thetastream up`."""

    def __init__(self, url: str | Connection | None = None) -> None:
        self._connection = Connection.to(url)

    def model(self, name: str) -> Model:
        return Model(self._connection, name)

    def models(self) -> list[str]:
        return sorted({name for page in scan_models(self._connection) for name in page})

    def workers(self) -> int:
        return len(live_workers(self._connection))

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Model:
    """One model. There is no create step: the first push or command makes it."""

    def __init__(self, connection: Connection, name: str) -> None:
        keys = Keys(name)
        self.name = name
        self._connection = connection
        self._log, self._published = Log(connection, keys), Published(connection, keys)

    def push(self, X: Any, y: Any = None, weights: Any = None) -> int:
        """Send arrays, a data frame, a dict or a list of dicts. Returns how many rows were sent."""
        from thetastream.tables.frames import gather

        data = gather(X, y, weights, targets=() if y is None else self._targets_for(y))
        return self.push_tables([data])

    def push_tables(
        self,
        tables: Iterable[Table | list[dict[str, Any]]],
        on_sent: Callable[[str, Any], None] | None = None,
    ) -> int:
        """Send tables in order. `on_sent` is told of each entry: its id, and the rows in it."""
        from thetastream.tables.outgoing import entries_of

        sent = 0
        for table in tables:
            for fields, rows in entries_of(table):
                entry_id = self._log.append(fields)
                if on_sent:
                    on_sent(entry_id, rows)
            sent += len(table)
        return sent

    def sync(
        self, timeout: float | None = None, on_progress: Callable[[Snapshot], None] | None = None
    ) -> Snapshot:
        """The model, once it has learned everything sent so far."""
        results = self._await_results(timeout)
        survey, snapshot = self._log.survey(), self._published.snapshot()
        if not survey.length:
            return self.current()
        while snapshot is None or id_order(snapshot.last_id) < id_order(survey.last_id):
            if snapshot and on_progress:
                on_progress(snapshot)
            next(results)
            snapshot = self._published.snapshot()
        return snapshot

    def current(self) -> Snapshot:
        snapshot = self._published.snapshot()
        if snapshot:
            return snapshot
        if fault := self._published.fault():
            raise self._held_up(fault)
        why = "no worker has read it yet" if self.exists() else "push some rows first"
        raise NoDataError(f'model "{self.name}" has no data: {why}')

    def predict(self, X: Any) -> Array:
        """Apply the current θ: a value for each row or, with several targets, a row of them."""
        from thetastream.tables.prediction import Predictor

        return Predictor(self.current()).predict(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> Interval:
        """Predictions, and the bounds within which new targets fall with this probability."""
        return self.interval_predictor().predict_interval(X, level)

    def interval_predictor(self) -> IntervalPredictor:
        """The current version, held in memory."""
        from thetastream.learning.codec import dataset_in
        from thetastream.learning.intervals import IntervalPredictor

        stored = self._published.with_state()
        if not stored:
            raise NoDataError(f'model "{self.name}" has no data: push some rows first')
        snapshot, *state = stored
        return IntervalPredictor(snapshot, dataset_in(*state))

    def configure(self, **options: Any) -> Result:
        """Change the settings named; None restores a default. Raises InputError if refused."""
        return _accepted(self._command("configure", options))

    def train(
        self,
        *,
        on_progress: Callable[[Result], None] | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Result:
        """Run over the rows sent so far. See the result's `status`; Ctrl-C cancels the run."""
        return self._command("train", options, on_progress, timeout)

    def cancel(self, request: str | None = None) -> Result:
        """Stop the train with this entry id, or else every one that is running or waiting."""
        return _accepted(self._command("cancel", {"request": request} if request else {}))

    def watch(self) -> Iterator[Result]:
        """Every result from now on."""
        return (result for results in self._await_results(None, patient=True) for result in results)

    def rejections(self, count: int = 100) -> list[Rejection]:
        """The latest refused rows, newest last."""
        return self._published.rejections(count)

    def backlog(self) -> int:
        """How many entries are still to be read."""
        return self._log.survey().backlog

    def exists(self) -> bool:
        return self._published.exists()

    def delete(self) -> bool:
        """Remove the model and its rows. Returns whether there was one."""
        return self._published.delete()

    def _targets_for(self, y: Any) -> list[str]:
        """The model's targets. A `y` with names or columns of its own sets them on a new model."""
        from thetastream.tables.frames import target_names

        own, snapshot = target_names(y), self._published.snapshot()
        if snapshot:
            return snapshot.settings.targets
        if own and not self.exists():
            self._send("configure", {"targets": own})
        return own or Settings().targets

    def _send(self, command: str, options: Mapping[str, Any]) -> str:
        fields = {name: _to_wire(value) for name, value in options.items()}
        return self._log.append({"_command": command, **fields})

    def _command(
        self,
        command: str,
        options: Mapping[str, Any],
        on_progress: Callable[[Result], None] | None = None,
        timeout: float | None = None,
    ) -> Result:
        self._await_worker()
        results = self._await_results(timeout)
        request = self._send(command, options)
        try:
            while True:
                for result in next(results):
                    if result.request == request and result.kind == "reply":
                        return result
                    if result.request == request and on_progress:
                        on_progress(result)
        except KeyboardInterrupt:
            if command == "train":
                self._send("cancel", {"request": request})
            raise

    def _await_results(
        self, timeout: float | None, patient: bool = False
    ) -> Iterator[list[Result]]:
        """Results from this moment on, a read at a time. Unless patient, a hopeless wait fails."""
        after = self._published.latest_result_id()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)

        def reads(after: str) -> Iterator[list[Result]]:
            while (left := deadline - time.monotonic()) > 0:
                if entries := self._published.results(after, min(left, _POLL_SECONDS)):
                    after = entries[-1][0]
                elif not patient:
                    self._check_hope()
                yield [result for _, result in entries]
            raise WaitTimeoutError(f'model "{self.name}" did not answer within {timeout:g} s')

        return reads(after)

    def _check_hope(self) -> None:
        if fault := self._published.fault():
            raise self._held_up(fault)
        if not self.exists():
            raise NoDataError(f'model "{self.name}" was deleted')
        self._await_worker()

    def _await_worker(self) -> None:
        deadline = time.monotonic() + _WORKER_GRACE_SECONDS
        while not live_workers(self._connection):
            if time.monotonic() > deadline:
                raise NoWorkerError(
                    f"no worker is running on {self._connection.address}; "
                    "start one with `thetastream worker` or `thetastream up`"
                )
            time.sleep(0.05)

    def _held_up(self, fault: str) -> StoreError:
        return StoreError(f'model "{self.name}" is held up: {fault}')


def _accepted(reply: Result) -> Result:
    if reply.status == "invalid":
        raise InputError(reply.message)
    return reply


def _to_wire(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=lambda v: v.tolist())
