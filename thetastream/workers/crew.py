"""Threads that do a worker's slow things, and report back to its loop."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

Report = Callable[[], None]  # is run by the loop, which alone changes what the loop knows


class Crew:
    """Unlike an executor's, its threads do not hold up the end of the process."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[], Report | None] | None] = SimpleQueue()
        self._reports: SimpleQueue[Report | None] = SimpleQueue()
        self._threads = self._idle = 0

    def start(self, task: Callable[[], Report | None]) -> None:
        self._tasks.put(task)
        if self._idle:
            self._idle -= 1
        else:
            self._threads += 1
            threading.Thread(target=self._serve, name="crew", daemon=True).start()

    def wake(self) -> None:
        """From any thread."""
        self._reports.put(None)

    def take_reports(self, seconds: float) -> None:
        """Wait so long for the first."""
        with suppress(Empty):
            report = self._reports.get(timeout=max(seconds, 0))
            while True:
                if report:
                    report()
                report = self._reports.get_nowait()

    def dismiss(self) -> None:
        for _ in range(self._threads):
            self._tasks.put(None)

    def _serve(self) -> None:
        for task in iter(self._tasks.get, None):
            try:
                self._reports.put(self._done(task()))
            except BaseException as error:
                self._reports.put(_raising(error))

    def _done(self, report: Report | None) -> Report:
        def done() -> None:
            self._idle += 1
            if report:
                report()

        return done


def _raising(error: BaseException) -> Report:
    def report() -> None:
        raise error

    return report
