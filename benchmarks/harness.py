"""What every benchmark shares: data, timing, a server, and the shape of a result."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thetastream import Client
from thetastream.core.examples import Array
from thetastream.embedded.server import EmbeddedServer

THETASTREAM = [sys.executable, "-m", "thetastream"]


@dataclass
class Comparison:
    """Two timings of the same work. `target` is the least ratio wanted of peer's time to ours."""

    work: str
    ours: float
    peer_name: str
    peer: float
    target: float
    rows: int | None = None

    def cells(self) -> list[str]:
        ratio = self.peer / self.ours
        verdict = "met" if ratio >= self.target else "missed"
        peer = f"{self.peer_name}: {self._figure(self.peer)}"
        return [
            self.work,
            self._figure(self.ours),
            peer,
            f"{ratio:,.{2 if ratio < 10 else 0}f}x",
            f"{round(self.target, 2):g}x",
            verdict,
        ]

    def _figure(self, seconds: float) -> str:
        return f"{self.rows / seconds:,.0f}/s" if self.rows else f"{seconds * 1000:,.2f} ms"


def linear_data(rows: int, features: int, seed: int = 0) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, 3 + X @ random.normal(size=features) + random.normal(size=rows)


def check(theta: Sequence[float] | Array, X: Array, y: Array, tolerance: float) -> None:
    design = np.column_stack([np.ones(len(X)), X])
    assert np.abs(np.linalg.solve(design.T @ design, design.T @ y) - theta).max() < tolerance


def shape(rows: int, features: int) -> str:
    count = f"{rows // 10**6}M" if rows >= 10**6 else f"{rows // 1000}k" if rows >= 1000 else rows
    return f"{count} × {features:,}"


def best_time(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest of several runs, and the last one's answer."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return min(times), answer


@contextmanager
def server() -> Iterator[str]:
    """The server that `thetastream up` runs, append-only file and all."""
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(Path(folder), 0) as embedded:
        yield embedded.url


@contextmanager
def process(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as running:
        try:
            yield running
        finally:
            running.terminate()


@contextmanager
def worker(url: str) -> Iterator[int]:
    with process(*THETASTREAM, "worker", "--redis", url) as running, Client(url) as client:
        while not client.workers():
            time.sleep(0.05)
        yield running.pid


def figure(error: float) -> str:
    return f"{error:,.0f}" if 1e3 <= error < 1e6 else f"{error:.4g}"


def print_table(header: list[str], rows: Iterator[list[str]]) -> None:
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for cells in rows:
        print("| " + " | ".join(cells) + " |", flush=True)
