"""A fresh server, the product's processes on it, and what Linux says of those."""

import re
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import Popen
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

import polars as pl
import redis

from benchmarks.harness import THETASTREAM, process, server
from tests.faults.proxy import Proxy
from tests.support.processes import eventually, free_port
from thetastream import Client
from thetastream.client import Model


class Process:
    def __init__(self, running: Popen[bytes]) -> None:
        self._running, self._folder = running, Path(f"/proc/{running.pid}")

    def stop(self) -> None:
        self._running.terminate()
        self._running.wait()

    def cpu_once_quiet(self) -> float:
        """Its CPU seconds so far, with any work that it had put off until after answering."""
        # The id that clock_getcpuclockid gives. Unlike /proc, it counts threads that have ended.
        clock = ~self._running.pid << 3 | 2
        while True:
            before = time.clock_gettime(clock)
            time.sleep(0.5)
            if time.clock_gettime(clock) - before < 0.1:
                return before

    def extra_peak_bytes(self, work: Callable[[], object]) -> int:
        (self._folder / "clear_refs").write_text("5")  # lowers the peak to the present size
        before = self._peak_bytes()
        work()
        return self._peak_bytes() - before

    def _peak_bytes(self) -> int:
        (size,) = re.findall(r"VmHWM:\s*(\d+) kB", (self._folder / "status").read_text())
        return 1024 * int(size)


class Rig(ExitStack):
    """Everything that it starts ends with its block."""

    def __init__(self) -> None:
        super().__init__()
        self.url = self.enter_context(server())
        self.raw, self.client = self.connect(self.url), self.enter_context(Client(self.url))

    def connect(self, url: str) -> redis.Redis:
        return self.enter_context(redis.Redis.from_url(url, protocol=2, socket_timeout=None))

    def proxy(self, **options: float) -> tuple[Proxy, str]:
        """A proxy to the server, and its URL with the password."""
        proxy = Proxy(urlsplit(self.url).port, **options)
        self.callback(proxy.close)
        return proxy, f"{self.url.rpartition(':')[0]}:{urlsplit(proxy.url).port}"

    def worker(self, url: str | None = None) -> Process:
        others = self.client.workers()
        worker = self._start("worker", "--redis", url or self.url)
        eventually(lambda: self.client.workers() > others)
        return worker

    def web(self) -> tuple[Process, str]:
        """The web service, and its host and port."""
        port = free_port()
        web = self._start("serve", "--port", port, "--redis", self.url)

        def answers() -> bool:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/healthz"):
                return True
            return False

        eventually(answers)
        return web, f"127.0.0.1:{port}"

    def learned(self, name: str, rows: pl.DataFrame, **options: Any) -> Model:
        model = self.client.model(name)
        model.configure(**options)
        model.push(rows)
        model.sync()
        return model

    def _start(self, *arguments: object) -> Process:
        running = self.enter_context(process(*THETASTREAM, *arguments))
        self.callback(running.kill)  # one that ran out of time may be minutes from stopping
        return Process(running)
