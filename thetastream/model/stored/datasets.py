"""A dataset, stored so that one more row rewrites little but itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from thetastream.core.aging import NEVER, Aging, Clock
from thetastream.core.examples import Examples
from thetastream.core.retention import RunningSummary, Window
from thetastream.core.sparse import dense, joined
from thetastream.core.timed_window import TimedWindow
from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.model.dataset import Dataset
from thetastream.model.stored import format2
from thetastream.model.stored.values import decode, encode, encoded_once, loaded, to_stored
from thetastream.schemas.design import DesignDocument

_PAGE_CELLS, _MOST_PAGES = 2048, 256


def store_dataset(value: Dataset, parts: dict[str, bytes] | None, prefix: str) -> format2.Dataset:
    """What is bulky goes into `parts`, if given, under names with this prefix."""

    def apart(name: str, each: Any, convert: Callable[[Any], Any] = to_stored) -> Any:
        if parts is None or each is None:
            return convert(each)
        parts[prefix + name] = encoded_once(each, convert)
        return prefix + name

    retained, latest, loose_rows = value.retained, None, 0
    if retained and parts is None:
        latest = to_stored(retained.latest)
    elif retained and parts is not None:
        parts |= (pages := _pages(retained.latest, value.rows, prefix))
        latest = list(pages)
    oldest = None
    if isinstance(retained, Window):
        loose_rows = retained.loose_rows
        oldest = f"chunk:{min(retained.chunks)}" if retained.chunks and parts is not None else None
    suspects = [
        format2.Suspect(to_stored(s.row), s.at, s.column, s.variance, s.gaps, older)
        for s in value.suspects
        for older in [apart(f"older:{s.at}", s.older)]
    ]
    clock = value.aging if isinstance(value.aging, Clock) else None
    summary = (
        retained.summary if isinstance(retained, TimedWindow) else retained and retained.settled
    )
    return format2.Dataset(
        apart("design", value.design, attrgetter("document")),
        apart("summary", summary),
        latest,
        *(None if clock else value.aging.half_life, value.window_size, value.rows, value.departed),
        *(to_stored(value.refused), to_stored(value.traffic)),
        suspects=suspects,
        oldest=oldest,
        loose_rows=loose_rows,
        clock=to_stored(clock),
        settled_at=retained.settled_at if isinstance(retained, RunningSummary) else NEVER,
        in_window=value.in_window,
    )


def gather(dataset: format2.Dataset, parts: Mapping[str, bytes]) -> None:
    """Put in place what it names among the parts."""

    def found(each: Any, kind: Any) -> Any:
        return decode(parts.get(each, b""), kind) if isinstance(each, str) else each

    design = dataset.design = found(dataset.design, DesignDocument)
    dataset.summary = found(dataset.summary, format2.Summary)
    dataset.oldest = found(dataset.oldest, format2.Chunk)
    for suspect in dataset.suspects:
        suspect.older = found(suspect.older, format2.Summary)
    if isinstance(dataset.latest, list):
        pages = (loaded(found(name, format2.Examples)) for name in dataset.latest)
        rows = joined(list(pages), len(design["features"]))
        dataset.latest = to_stored(rows)


def load(dataset: Any, spec: RowSpec, chunks: dict[int, format2.Chunk] | None) -> Dataset:
    """Without its chunks, a window is known by its summary alone."""
    summary, latest, oldest = loaded((dataset.summary, dataset.latest, dataset.oldest))
    aging = loaded(dataset.clock) or Aging(dataset.half_life)
    design = Design.of(dataset.design, spec)
    retained = summary and RunningSummary(
        summary, latest, aging, dataset.settled_at, design.is_shrunk
    )
    if dataset.window_size and chunks is None:
        rows = Examples.join([dense(oldest, latest.X.shape[1]), latest]) if oldest else latest
        retained = RunningSummary(summary, rows[len(rows) - dataset.loose_rows :])
    elif dataset.window_size and isinstance(aging, Clock):
        retained = TimedWindow.of(dataset.window_size, aging, loaded(chunks), latest)
    elif dataset.window_size:
        retained = Window.of(dataset.window_size, loaded(chunks), latest)
    counts = aging, dataset.window_size, dataset.rows, dataset.departed
    rest = loaded((dataset.refused, dataset.traffic, dataset.suspects, dataset.in_window))
    return Dataset(design, retained, *counts, *rest)


def _pages(rows: Examples, end: int, prefix: str) -> dict[str, bytes]:
    """A row stays on its page as others come and go, and a new feature leaves a page as it was."""
    d, start = rows.X.shape[1], end - len(rows)
    size = 2 ** max(
        2, (_PAGE_CELLS // (d + 1)).bit_length() - 1, (len(rows) // _MOST_PAGES).bit_length()
    )
    pages = {}
    for number in range(start // size, max(start, end - 1) // size + 1):
        page = rows[max(0, number * size - start) : (number + 1) * size - start]
        if d and not page.X[:, -1].any():
            page = replace(
                page, X=page.X[:, : 1 + np.flatnonzero(page.X.any(axis=0)).max(initial=0)]
            )
        pages[f"{prefix}latest:{number}"] = encode(to_stored(page))
    return pages
