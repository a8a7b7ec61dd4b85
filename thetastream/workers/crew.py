"""The threads that do a worker's slow things.

One that ends a task decides, under the lock, what is to be done next, and takes the first of that
itself. So a row goes from its watch to its step and back with no change of thread.
"""

import math
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

Report = Callable[[], None]  # is run under the lock
Task = Callable[[], Report | None]


class Crew:
    """Unlike an executor's, its threads do not hold up the end of the process."""

    def __init__(self, plan: Callable[[], float]) -> None:
        """`plan` starts tasks, and says when to call it again if none has ended by then."""
        self.lock, self._plan = threading.Condition(), plan
        self._planned: list[Task] = []
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._threads = self._idle = 0
        self._wakes_at = math.inf
        self._failure: BaseException | None = None

    def start(self, task: Task) -> None:
        """Under the lock."""
        self._planned.append(task)

    def wake(self) -> None:
        with self.lock:
            self.lock.notify()

    def oversee(self, is_over: Callable[[], bool]) -> None:
        """Plan whenever that is due. A task's failure is raised here."""
        with self.lock:
            while not self._failure and not is_over():
                self._wakes_at = self._plan()
                self._hand_out()
                self.lock.wait(self._wakes_at - time.monotonic())
            failure, self._failure = self._failure, None
        if failure:
            raise failure

    def dismiss(self) -> None:
        for _ in range(self._threads):
            self._tasks.put(None)

    def _hand_out(self) -> None:
        for task in self._planned:
            self._tasks.put(task)
            if self._idle:
                self._idle -= 1
            else:
                self._threads += 1
                threading.Thread(target=self._serve, name="crew", daemon=True).start()
        self._planned.clear()

    def _serve(self) -> None:
        task = self._tasks.get()
        try:
            while task:
                task = self._after(task()) or self._tasks.get()
        except BaseException as error:
            self._failure = error
            self.wake()

    def _after(self, report: Report | None) -> Task | None:
        with self.lock:
            if report:
                report()
            if self._plan() < self._wakes_at:
                self.lock.notify()
            own = self._planned.pop(0) if self._planned else None
            self._hand_out()
            self._idle += not own
            return own
