"""`worker`: the process that learns."""

import gc
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from thetastream.cli.flags import RedisUrl
from thetastream.cli.terminal import printable, say
from thetastream.client import Client
from thetastream.errors import NoWorkerError

if TYPE_CHECKING:
    from thetastream.workers.worker import Worker

Check = Annotated[
    bool,
    Parameter(show_default=False, help="Only check that Redis answers and a worker is alive."),
]


def worker(*, redis: RedisUrl = None, check: Check = False) -> None:
    if check:
        _check(redis)
        return

    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    log_to_terminal()
    prepared_worker(redis).run(stop)


def prepared_worker(url: str | None) -> "Worker":
    with tuning_process():
        from thetastream.workers.worker import Worker
    return Worker(url)


@contextmanager
def tuning_process() -> Iterator[None]:
    """Set this process up for a long life. The heavy imports go inside the block."""
    yield
    # A read makes many thousands of objects and no cycles: collecting during it is wasted work.
    gc.freeze()
    gc.set_threshold(200_000, 50, 50)


def log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])


def _check(url: str | None) -> None:
    with Client(url) as client:
        alive = client.workers()
    if not alive:
        raise NoWorkerError("Redis answers, but no worker is running")
    say(f"Redis answers; workers alive: {alive}")


class _PrintableFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))
