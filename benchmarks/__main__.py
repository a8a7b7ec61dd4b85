"""Prints the speed table. Name parts to run only those: python -m benchmarks fit http"""

import gc
import sys
from collections.abc import Iterator

from benchmarks import in_memory, processes, serving, streaming, terms
from benchmarks.harness import Comparison, print_table, server
from benchmarks.streaming import MODES, Backlog


def backlog(url: str) -> Iterator[Comparison]:
    for form in ("fields", "JSON"):
        yield from Backlog(url, form).compare(form, 4, MODES)
        yield from Backlog(url, form, bad_share=0.01).compare(f"{form}, 1% bad", 3)


def stream(url: str) -> Iterator[Comparison]:
    yield streaming.push(url)
    yield streaming.latency(url)
    yield streaming.train_by_size(url)


def fit(url: str) -> Iterator[Comparison]:
    yield in_memory.batch(1_000_000, 10)
    yield in_memory.batch(200_000, 100)
    yield in_memory.textbook_iterations()
    yield from in_memory.textbook_pass(1_000_000, 10)
    yield from in_memory.textbook_pass(200_000, 100)
    yield in_memory.auto_sgd()


def cli(url: str) -> Iterator[Comparison]:
    yield processes.fit_file()
    yield processes.show(url)


def http(url: str) -> Iterator[Comparison]:
    yield serving.predict(url)


def auto(url: str) -> Iterator[Comparison]:
    yield from terms.fits()
    yield terms.backlog(url)
    yield terms.latency(url)


def sizes(url: str) -> Iterator[Comparison]:
    """Other shapes of the same work, all held to 2x. Run only when named."""
    yield from Backlog(url, features=1).compare("1 feature", 2)
    yield from Backlog(url, rows=20_000, features=100).compare("100 features", 2)
    yield from Backlog(url, rows=5_000, features=1000).compare("1,000 features", 2)
    yield from Backlog(url, rows=100).compare("100 rows", 2)
    yield from Backlog(url, rows=2_000_000).compare("2M rows", 2)
    yield from Backlog(url, text=True).compare("a text column", 2)
    yield from Backlog(url, rows=2000, models=100).compare("100 models of 2,000 rows", 2)
    for rows, features in ((100, 10), (10_000_000, 10), (1_000_000, 1), (20_000, 1000)):
        yield in_memory.batch(rows, features)
    for rows, features in ((1_000_000, 1), (100_000, 100)):
        yield in_memory.auto_sgd(rows, features, target=2)
    for rows, features in ((100, 10), (500_000, 10), (200_000, 100)):
        yield processes.fit_file(rows, features)
    yield serving.predict(url, 100)


if __name__ == "__main__":
    # As the worker's process does; the peers run in this process too, and gain alike.
    gc.freeze()
    gc.set_threshold(200_000, 50, 50)
    parts = {part.__name__: part for part in (backlog, stream, fit, cli, http, auto, sizes)}
    with server() as redis_url:
        chosen = sys.argv[1:] or list(parts)[:-1]
        rows = (comparison.cells() for name in chosen for comparison in parts[name](redis_url))
        print_table(["Work", "thetastream", "Beside", "Ratio", "Target", ""], rows)
