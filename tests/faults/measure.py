"""Measures what docs/guarantees.md quotes: takeover times, and the cost of idle models. Linux."""

import os
import signal
import tempfile
import time
from pathlib import Path

from tests.faults.site import Site
from tests.support.answers import A
from tests.support.processes import eventually


def takeover_seconds(site, how):
    """From a signal to one of two workers, until all 20 models have learned a row sent after it."""
    streams, leaver = [site.stream(f"m{number}") for number in range(20)], site.start_worker()
    for stream in streams:
        stream.add(A[0])
    eventually(lambda: len({site.owner(stream.name) for stream in streams} - {""}) == 2)
    time.sleep(1)
    started = time.monotonic()
    leaver.send_signal(how)
    eventually(lambda: len({site.owner(stream.name) for stream in streams}) == 1)
    for stream in streams:
        stream.add(A[1])
    for stream in streams:
        stream.model.sync()
    return time.monotonic() - started


def idle_share(site, worker, seconds=20):
    """The worker's own CPU time, as a share of one core, while it holds 1,000 quiet models."""
    streams = [site.stream(f"idle{number}") for number in range(1000)]
    for stream in streams:
        stream.add(*A)
    for stream in streams:
        stream.model.sync()
    before = cpu_seconds(worker)
    time.sleep(seconds)
    return (cpu_seconds(worker) - before) / seconds


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main():
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        worker = site.start_worker()
        eventually(site.client.workers)
        for how in (signal.SIGKILL, signal.SIGTERM):
            times = sorted(takeover_seconds(site, how) for _ in range(5))
            print(f"takeover after {how.name}: {times[0]:.2f} to {times[-1]:.2f} s")
        for name in site.client.models():
            site.client.model(name).delete()
        print(f"1,000 idle models: {idle_share(site, worker):.1%} of a core")


if __name__ == "__main__":
    main()
