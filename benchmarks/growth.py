"""Time and peak memory at two sizes, ten times apart. Linux only, as it reads /proc."""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.harness import THETASTREAM, linear_data, print_table, process, server, worker
from thetastream import Client


def _peak_megabytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1000 if found else 0.0


def _run(*arguments: object) -> tuple[float, float]:
    """A command's seconds and peak memory."""
    started, peak = time.perf_counter(), 0.0
    with process(*THETASTREAM, *arguments) as running:
        while running.poll() is None:
            peak = max(peak, _peak_megabytes(running.pid))
            time.sleep(0.01)
    assert running.returncode == 0
    return time.perf_counter() - started, peak


def _rows(folder: Path) -> Iterator[list[str]]:
    for rows in (1_000_000, 10_000_000):
        X, y = (array.round(6) for array in linear_data(rows, 10))
        pl.DataFrame(X, orient="row").with_columns(y=y).write_csv(folder / "rows.csv")
        fit_seconds, fit_peak = _run("fit", folder / "rows.csv")
        with server() as url, worker(url) as pid:
            push_seconds, push_peak = _run("push", "m", folder / "rows.csv", "--redis", url)
            assert Client(url).model("m").current().rows == rows
            worker_peak = _peak_megabytes(pid)
        fit, push = (
            f"{fit_seconds:.1f} s, {fit_peak:.0f} MB",
            f"{push_seconds:.1f} s, {push_peak:.0f} MB",
        )
        yield [f"{rows:,}", fit, push, f"{worker_peak:.0f} MB"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Rows of CSV", "`fit`", "`push`", "Its worker"], _rows(Path(scratch)))
