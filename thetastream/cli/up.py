"""`thetastream up` and `thetastream url`: the whole service in one process, and where it is."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from thetastream.cli.serve import DEFAULT_HOST, DEFAULT_PORT, users_token
from thetastream.cli.terminal import note, say
from thetastream.cli.worker import log_to_terminal, share_the_gil_finely
from thetastream.client import Client
from thetastream.errors import NoWorkerError, UnreachableError
from thetastream.store import address

if TYPE_CHECKING:
    from thetastream.embedded.server import EmbeddedServer
    from thetastream.service.server import WebServer

_WORKER_STOP_SECONDS = 20


def up(*, dir: Path | None = None, port: int | None = None, redis_port: int | None = None) -> None:
    """Run Redis, a worker and the web service until Ctrl-C, keeping the data on disk.

    Parameters
    ----------
    dir
        The folder for the data. Default: THETASTREAM_DIR, else your user data folder.
    port
        The port of the dashboard and the HTTP API on 127.0.0.1. Default: 8000, else a free one.
    redis_port
        Redis's port on 127.0.0.1. Default: the one this folder used last, else a free one.
    """
    log_to_terminal()
    try:
        with _server(dir or address.default_directory(), redis_port) as server:
            address.withdraw(server.directory)
            with (
                _worker(server) as worker,
                _web(server.url, port).in_background() as web,
                address.announcing(server.directory, server.url),
            ):
                _greet(server, web)
                while True:
                    _check(server, worker)
                    time.sleep(0.2)
    except KeyboardInterrupt:
        note("", "Stopped. The data is kept for the next `thetastream up`.")


def url(*, dir: Path | None = None) -> None:
    """Print the URL, password included, of the server that `up` runs.

    Parameters
    ----------
    dir
        The folder that `up` was given. Default: that of the `up` which started last.
    """
    found = address.announced_url(dir.expanduser() if dir else None)
    if found is None:
        where = f" on {dir}" if dir else ""
        raise UnreachableError(f"`thetastream up` is not running{where}: start it first")
    say(found)


@contextmanager
def running_stack(directory: Path) -> Iterator[tuple[str, str]]:
    """As `up`, on free ports and unknown to other commands. Yields Redis's URL and the web's."""
    with (
        _server(directory, None) as server,
        _worker(server),
        _web(server.url, 0).in_background() as web,
    ):
        yield server.url, web.url


@contextmanager
def _server(directory: Path, port: int | None) -> Iterator["EmbeddedServer"]:
    from thetastream.embedded.server import EmbeddedServer

    with _stopping_like_ctrl_c(), EmbeddedServer(directory, port) as server:
        yield server


@contextmanager
def _worker(server: "EmbeddedServer") -> Iterator[threading.Thread]:
    """A worker in a thread, so that it cannot outlive this process."""
    from thetastream.workers.worker import Worker

    share_the_gil_finely()
    stop = threading.Event()
    thread = threading.Thread(
        target=Worker(server.url).run, args=[stop], name="worker", daemon=True
    )
    thread.start()
    try:
        with Client(server.url) as client:
            while not client.workers():
                _check(server, thread)
                time.sleep(0.02)
        yield thread
    finally:
        stop.set()
        thread.join(_WORKER_STOP_SECONDS)


def _web(redis_url: str, port: int | None) -> "WebServer":
    from thetastream.service.server import CannotListenError, WebServer

    if port is None:
        try:
            return _web(redis_url, DEFAULT_PORT)
        except CannotListenError:
            note(f"Port {DEFAULT_PORT} is in use, so the dashboard takes a free one.")
    return WebServer(redis_url, DEFAULT_HOST, port or 0, users_token())


def _check(server: "EmbeddedServer", worker: threading.Thread) -> None:
    server.check()
    if not worker.is_alive():
        raise NoWorkerError("the worker stopped by itself; the data is kept, so start again")


@contextmanager
def _stopping_like_ctrl_c() -> Iterator[None]:
    """Unwind on `kill` and on a closed terminal too, or the server would be left running."""
    # A signal that is ignored stays so: that is how nohup works.
    signals = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL]
    for number in signals:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _greet(server: "EmbeddedServer", web: "WebServer") -> None:
    say(
        "thetastream is up. Ctrl-C stops it.",
        f"  Dashboard  {web.url}/  (the HTTP API is described at /docs)",
        f"  Redis      {address.redact(server.url)}  (`thetastream url` prints it in full)",
        f"  Data       {server.directory}",
        "In another terminal: thetastream push MODEL FILE --target COLUMN",
    )
