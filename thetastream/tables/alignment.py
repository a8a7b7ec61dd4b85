"""Rows of many shapes, put back in order under one model's columns."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.schemas.documents import Rejection
from thetastream.tables.header import Wanted, match
from thetastream.tables.table import NOT_TEXT, Places, Rows, Table, Text, rejection


@dataclass
class Aligned:
    """Columns are numbered across the inputs, the targets and the weight. An absent one is NaN."""

    inputs: Array
    targets: Array
    weights: Array | None
    texts: dict[int, Text] = field(default_factory=dict)
    places: Places | None = None  # where each row stood among those given; None if all are here

    def __len__(self) -> int:
        return len(self.inputs)

    def each_place(self) -> Places:
        return np.arange(len(self)) if self.places is None else self.places

    def only(self, rows: slice | NDArray[np.bool_] | Places) -> "Aligned":
        weights = None if self.weights is None else self.weights[rows]
        texts = {j: Text(text.codes[rows], text.labels) for j, text in self.texts.items()}
        return Aligned(
            self.inputs[rows], self.targets[rows], weights, texts, self.each_place()[rows]
        )


def align(rows: Rows, wanted: Wanted) -> tuple[Aligned, list[Rejection]]:
    """The rows whose names fit, and a rejection for each of the others."""
    parts: list[Aligned] = []
    rejections = [refusal.model_copy() for refusal in rows.refused]
    for table, places in rows.parts:
        found = match(
            table.names, replace(wanted, ignores_others=True) if table.may_have_extras else wanted
        )
        if isinstance(found, tuple):
            every = range(len(table)) if places is None else places.tolist()
            rejections += (rejection(place, *found) for place in every)
        else:
            parts.append(_aligned(table, found, len(wanted.inputs), places))
    if len(parts) == 1:
        return parts[0], rejections
    nothing = Aligned(np.empty((0, len(wanted.inputs))), np.empty((0, len(wanted.targets))), None)
    return _merged([nothing, *parts]), rejections


def _aligned(table: Table, found: list[int | None], inputs: int, places: Places | None) -> Aligned:
    texts = {j: table.texts[place] for j, place in enumerate(found) if place in table.texts}
    weights = None if found[-1] is None else table.numbers([found[-1]])[:, 0]
    return Aligned(
        _numbers(table, found[:inputs]), _numbers(table, found[inputs:-1]), weights, texts, places
    )


def _numbers(table: Table, found: list[int | None]) -> Array:
    present = [place for place in found if place is not None]
    if len(present) == len(found):
        return table.numbers(present)
    numbers = np.full((len(table), len(found)), np.nan)
    numbers[:, [place is not None for place in found]] = table.numbers(present)
    return numbers


def _merged(parts: list[Aligned]) -> Aligned:
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(len(p)) if p.weights is None else p.weights for p in parts]
        )
    merged = Aligned(
        np.concatenate([part.inputs for part in parts]),
        np.concatenate([part.targets for part in parts]),
        weights,
        places=np.concatenate([part.each_place() for part in parts]),
    )
    start = 0
    for part in parts:
        for j, text in part.texts.items():
            if j not in merged.texts:
                merged.texts[j] = Text(np.full(len(merged), NOT_TEXT, np.int32), [])
            whole = merged.texts[j]
            renumbered = text.codes + (text.codes >= 0) * len(whole.labels)
            whole.codes[start : start + len(part)] = renumbered
            whole.labels.extend(text.labels)
        start += len(part)
    places = merged.each_place()
    is_in_order = (places[1:] > places[:-1]).all()
    return merged if is_in_order else merged.only(places.argsort(kind="stable"))
