"""Rows of many shapes, put back in order under one model's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.design.times import Times, unfolded
from thetastream.errors import suggestion
from thetastream.ingest.names import find_columns, repeated
from thetastream.ingest.rows import Origins, Refusal, Rows
from thetastream.ingest.table import WEIGHT, Mask, Places, Table, Text

_OTHERS_NOTED = 20
_WIDEST_CACHED = 5000


@dataclass(frozen=True)
class Wanted:
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    optional: frozenset[str] = frozenset()
    as_text: frozenset[int] = frozenset()  # the inputs whose numerals are wanted as written
    minds_slips: bool = False  # an optional column may be left out, but not misspelt
    needs_one: bool = False  # of the inputs, if the row has other names


@dataclass(frozen=True)
class Aligned:
    """Columns are numbered across the inputs, the targets and the weight. An absent one is NaN."""

    inputs: Array
    targets: Array
    weights: Array  # one column, or none if all are 1
    texts: dict[int, Text]
    places: Places
    origins: Origins
    others: dict[str, int]  # each field that was not wanted, and the last place that has it
    times: Times | None = None  # by the `time` columns

    def __len__(self) -> int:
        return len(self.places)

    def only(self, rows: slice | Mask | Places) -> "Aligned":
        texts = {j: Text(text.codes[rows], text.strings) for j, text in self.texts.items()}
        blocks = self.inputs[rows], self.targets[rows], self.weights[rows]
        times = self.times and Times(*(each[rows] for each in self.times))
        return Aligned(*blocks, texts, self.places[rows], self.origins, self.others, times)

    @classmethod
    def in_time(cls, parts: Sequence["Aligned"], zone: str | None) -> "Aligned":
        """Together, oldest first, at the places from 0. Of their origins, the numbers are kept."""
        weighted = any(each.weights.size for each in parts)
        weights = [
            each.weights if each.weights.size else np.ones((len(each), int(weighted)))
            for each in parts
        ]
        pairs = zip(parts, weights, strict=True)
        table = Table.join([Table((), [p.inputs, p.targets, own], p.texts) for p, own in pairs])
        numbers = np.concatenate([each.origins.of(each.places).numbers for each in parts])
        places, own = np.arange(len(table)), [each.times for each in parts if each.times]
        order, times = places, None
        if own:
            both = np.concatenate(own, axis=1)
            both[0] = unfolded(Times(*both), zone, -np.inf)
            order = both[0].argsort(kind="stable")
            table, times = table.only(order), Times(*both[:, order])
        inputs, targets, weighting = table.blocks
        origins = Origins(places, numbers[order])
        return cls(inputs, targets, weighting, table.texts, places, origins, {}, times)

    def without(self, refusals: Sequence[Refusal]) -> "Aligned":
        refused = [each.place for each in refusals]
        return self.only(np.isin(self.places, refused, invert=True)) if refused else self

    def examples(self, X: Array) -> Examples:
        """These rows, given their features."""
        origins, weights = self.origins, self.weights[:, 0] if self.weights.size else None
        times = None if origins.times is None else origins.times[origins.runs(self.places)]
        times = self.times.instants if self.times else times
        served = None if origins.served is None else origins.served[self.places]
        return Examples(X, self.targets, weights, origins.ids(self.places), times, served)


def align(rows: Rows, wanted: Wanted) -> tuple[Aligned, list[Refusal]]:
    """The rows whose names fit, and the refusals of all the others."""
    refusals, fitting = list(rows.refused), []
    others: dict[str, int] = {}
    for table, places in rows.parts:
        found = (match.__wrapped__ if len(table.names) > _WIDEST_CACHED else match)(
            table.names, wanted
        )
        if isinstance(found, Refusal):
            refusals += (found._replace(place=place) for place in places.tolist())
        else:
            fitting.append((table, found[0], places))
            others |= {name: max(others.get(name, 0), int(places[-1])) for name in found[1]}
    weighted = any(found[-1] is not None for _, found, _ in fitting)
    tables = [_under(table, found, wanted, weighted) for table, found, _ in fitting]
    if len(tables) == 1:
        table, places = tables[0], fitting[0][2]
    else:
        widths = len(wanted.inputs), len(wanted.targets), int(weighted)
        table = Table.join([Table((), [np.empty((0, width)) for width in widths]), *tables])
        places = np.concatenate([np.arange(0), *(places for *_, places in fitting)])
        table, places = table.only(order := places.argsort()), places[order]
    inputs, targets, weights = table.blocks
    return Aligned(inputs, targets, weights, table.texts, places, rows.origins, others), refusals


@lru_cache(maxsize=256)
def match(names: tuple[str, ...], wanted: Wanted) -> tuple[list[int | None], list[str]] | Refusal:
    """The places of the inputs, targets and weight, and the other names; or why none can serve."""
    if (twice := repeated(names)) is not None:
        return Refusal(0, "the field is named twice", twice)
    columns = (*wanted.inputs, *wanted.targets)
    *found, weight = find_columns(names, (*columns, WEIGHT))
    used = {*found, weight}
    others = [name for place, name in enumerate(names) if place not in used]
    absent = [name for name, place in zip(columns, found, strict=True) if place is None]
    for name in others:
        if name.startswith("_") and wanted.targets:
            reason = 'names that start with "_" are reserved' + suggestion(name, [WEIGHT])
            return Refusal(0, reason, name)
    has_only_others = wanted.needs_one and others and set(absent) >= set(wanted.inputs)
    for name in sorted(absent, key=lambda name: name not in wanted.targets):
        is_needed = name not in wanted.optional or has_only_others
        if is_needed or wanted.minds_slips:
            hint = suggestion(name, others or (names if name in wanted.targets else ()))
            if is_needed or hint:
                return Refusal(0, "the row lacks this column" + hint, name)
    return [*found, weight if wanted.targets else None], others[:_OTHERS_NOTED]


def _under(table: Table, found: list[int | None], wanted: Wanted, weighted: bool) -> Table:
    d = len(wanted.inputs)
    texts = {
        j: text
        for j, place in enumerate(found if table.texts or wanted.as_text else ())
        if place is not None
        and (text := table.text(place) if j in wanted.as_text else table.texts.get(place))
    }
    weights = _numbers(table, found[-1:], absent=1.0) if weighted else np.empty((len(table), 0))
    return Table((), [_numbers(table, found[:d]), _numbers(table, found[d:-1]), weights], texts)


def _numbers(table: Table, found: list[int | None], absent: float = np.nan) -> Array:
    present = [place for place in found if place is not None]
    if len(present) == len(found):
        return table.numbers(present)
    numbers = np.full((len(table), len(found)), absent)
    if present:
        numbers[:, [place is not None for place in found]] = table.numbers(present)
    return numbers
