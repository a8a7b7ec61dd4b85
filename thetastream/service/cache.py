"""The θ of each model in use, held in memory and refreshed as its results arrive."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from thetastream.client import Client
from thetastream.errors import NoDataError, StoreError, UnreachableError
from thetastream.serving.predictor import Predictor
from thetastream.store.connection import Connection
from thetastream.store.doorbell import Doorbell
from thetastream.store.keys import Keys
from thetastream.store.published import Published, commits_of

_TICK_SECONDS = 0.1
_AUDIT_SECONDS = 1.0
_UNUSED_SECONDS = 600


@dataclass
class _Held:
    predictor: Predictor
    commit: str
    result_id: str
    used_at: float
    intervals: Predictor | None = None


class PredictorCache:
    """While Redis is away, what is held goes on serving."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, Client(connection)
        self._held: dict[str, _Held] = {}
        self._doorbell = Doorbell(connection)
        self._loading = threading.Lock()  # so that an older version never replaces a newer

    def held(self, model: str) -> Predictor | None:
        """Never waits."""
        if held := self._held.get(model):
            held.used_at = time.monotonic()
            return held.predictor
        return None

    def predictor(self, model: str) -> Predictor:
        return self.held(model) or self._load(model).predictor

    def interval_predictor(self, model: str) -> Predictor:
        held = self._held.get(model) or self._load(model)
        held.used_at = time.monotonic()
        held.intervals = held.intervals or self._client.model(model).predictor(with_intervals=True)
        return held.intervals

    def forget(self, model: str) -> None:
        """So that whoever has just changed a model is served the change."""
        with self._loading:
            self._held.pop(model, None)
            self._doorbell.forget(Keys(model).results)

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        stop = threading.Event()
        threading.Thread(target=self._refresh, args=[stop], name="refresh", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _load(self, model: str) -> _Held:
        with self._loading:
            # The marks are taken first, so a change in between is seen again rather than missed.
            result_id = Published(self._connection, Keys(model)).latest_result_id()
            commit = commits_of(self._connection, [model])[model]
            predictor, former = (
                Predictor(self._client.model(model).current()),
                self._held.get(model),
            )
            held = _Held(
                predictor, commit, result_id, former.used_at if former else time.monotonic()
            )
            self._held[model] = held
            return held

    def _refresh(self, stop: threading.Event) -> None:
        doorbell, audit_at = self._doorbell, 0.0
        while not stop.is_set():
            held = self._held.copy()
            models = {Keys(model).results: model for model in held}
            try:
                if not held:
                    stop.wait(_TICK_SECONDS)
                elif time.monotonic() > audit_at:  # a deleted model publishes nothing
                    audit_at = time.monotonic() + _AUDIT_SECONDS
                    commits = commits_of(self._connection, list(held))
                    self._renew([model for model in held if commits[model] != held[model].commit])
                else:
                    positions = {key: held[model].result_id for key, model in models.items()}
                    self._renew([models[key] for key in doorbell.wait(positions, _TICK_SECONDS)])
            except StoreError:
                stop.wait(5 * _TICK_SECONDS)

    def _renew(self, models: list[str]) -> None:
        for model in models:
            held = self._held.get(model)
            try:
                if held and time.monotonic() - held.used_at < _UNUSED_SECONDS:
                    self._load(model)
                    continue
            except UnreachableError:
                raise
            except (NoDataError, StoreError):
                pass
            self.forget(model)
