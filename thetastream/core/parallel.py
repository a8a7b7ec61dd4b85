"""Sharing a pass over many rows among the cores.

BLAS's own threads gain little on tall, thin blocks, and then spin for a while, in the way of any
others. So within `own_threads` BLAS keeps to one, and the rows are split among as many as it had.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from thetastream.core.examples import Examples

T = TypeVar("T")

_CELLS_A_THREAD = 1_000_000
_THREADS = ContextVar("threads", default=1)
_BLAS_LIMIT = threading.Lock()  # it holds for the whole process, so one caller sets it at a time


@contextmanager
def own_threads() -> Iterator[None]:
    if not _BLAS_LIMIT.acquire(blocking=False):
        yield
        return
    token = _THREADS.set(min((each["num_threads"] for each in _blas().info()), default=1))
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _THREADS.reset(token)
        _BLAS_LIMIT.release()


def in_parallel(work: Callable[[Examples], T], examples: Examples) -> list[T]:
    """`work` on slices of the rows."""
    threads = min(_THREADS.get(), examples.X.size // _CELLS_A_THREAD)
    if threads < 2:
        return [work(examples)]
    size = -(-len(examples) // threads)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, [examples[i : i + size] for i in range(0, len(examples), size)]))


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
