"""Waiting for a worker without using up the threads that all routes share."""

from collections.abc import Callable, Hashable
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect

from thetastream.client.waiting import Waiting

T = TypeVar("T")

_THREADS_A_LANE = 4
_lanes: WeakValueDictionary[Hashable, anyio.CapacityLimiter] = WeakValueDictionary()


async def polled(waiting: Waiting[T], request: Request) -> T:
    """A thread is borrowed for each step, and none for the pauses. It ends if the client goes."""
    outcome: list[T] = []

    def step() -> float:
        try:
            return next(waiting)
        except StopIteration as end:
            outcome.append(end.value)
            return 0

    while True:
        pause = await anyio.to_thread.run_sync(step)
        if outcome:
            return outcome[0]
        await anyio.sleep(pause)
        if await request.is_disconnected():
            raise ClientDisconnect


async def in_lane(lane: Hashable, work: Callable[[], T]) -> T:
    """For work that may block on one model: only the others in its lane queue behind it."""
    limiter = _lanes.setdefault(lane, anyio.CapacityLimiter(_THREADS_A_LANE))
    return await anyio.to_thread.run_sync(work, limiter=limiter)
