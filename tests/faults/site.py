"""A server and its workers, as real processes that a test may kill."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress

import redis

from tests.faults.proxy import Proxy
from tests.support.processes import THETASTREAM, eventually, free_port
from tests.support.streams import Stream
from thetastream import Client
from thetastream.embedded.binary import find_server


class Site(ExitStack):
    """Everything that it starts ends with its block."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.raw = self.enter_context(redis.Redis.from_url(self.url, protocol=2))
        self.client = self.enter_context(Client(self.url))
        self.start_server()

    def start_server(self, *options, empty=False, wait=True):
        data = self._folder / "data"
        if empty:
            shutil.rmtree(data)
        data.mkdir(exist_ok=True)
        where = "--bind", "127.0.0.1", "--port", self.port, "--dir", data
        durable = "--appendonly", "yes", "--appendfsync", "always", "--save", ""
        self.server = self._start("server", find_server(), *where, *durable, *options)
        if wait:
            eventually(self._answers)

    def start_worker(self, url=None):
        return self._start("workers", *THETASTREAM, "worker", "--redis", url or self.url)

    def proxy(self, **options):
        proxy = Proxy(self.port, **options)
        self.callback(proxy.close)
        return proxy

    def stream(self, name="m"):
        return Stream(self.raw, self.url, name)

    def owner(self, model):
        token = self.raw.hget(f"theta:{{{model}}}:state", "owner") or b""
        return token.partition(b":")[0].decode()

    def workers_log(self):
        return (self._folder / "workers.log").read_text()

    def _start(self, log, *command):
        with (self._folder / f"{log}.log").open("a") as output:
            process = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=output, process_group=0
            )
        self.callback(kill, process)
        return process

    def _answers(self):
        assert self.server.poll() is None, (self._folder / "server.log").read_text()
        with suppress(redis.ConnectionError):
            return self.raw.ping()
        return False


def kill(process):
    """`kill -9`, with any children: a server may be rewriting its log in one."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
