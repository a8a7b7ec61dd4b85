"""`worker`: the process that learns."""

import logging
import os
import signal
import sys
import threading
from typing import Annotated

from cyclopts import Parameter

from thetastream.cli.flags import RedisUrl
from thetastream.cli.terminal import printable, say
from thetastream.client import Client
from thetastream.errors import NoWorkerError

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
    from thetastream.workers.worker import Worker  # slow to load, and --check does not need it

    share_the_gil_finely()
    (serving := Worker(redis)).run(stop)
    if serving.is_busy:  # BLAS would be torn down under that step
        os._exit(0)


def share_the_gil_finely() -> None:
    """Beside a long step, a short one waits this long each time that it has let go of the GIL."""
    sys.setswitchinterval(0.0005)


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
