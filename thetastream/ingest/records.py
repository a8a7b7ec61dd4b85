"""Rows given one mapping each, as JSON or in Python."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

import jiter
import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.cells import parse_column, text_of
from thetastream.ingest.names import repeated
from thetastream.ingest.rows import Origins, Refusal, Rows
from thetastream.ingest.table import Places, Table, Text

Reread = Callable[[], Sequence[Any]]  # gives the same records, through `json_as_written`

NOT_JSON = "not valid JSON, or nested over 200 deep"
_TIMES = np.datetime64, np.timedelta64, timedelta
_ODD_DECIMAL = re.compile(rb"\.\d+0[],}\s]|\.\d{15}|\.0000|\d[eE]")


@dataclass
class Repeated:
    """Stands for a row that names a field twice, so that which value was meant is unknown."""

    name: str


def parse_json(text: bytes) -> Any:
    """One row, or a list of rows."""
    try:
        return jiter.from_json(text, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError:
        pass
    try:
        jiter.from_json(text)
    except ValueError:
        raise InputError(NOT_JSON) from None
    return json.loads(text, object_pairs_hook=record_of)


def json_as_written(text: bytes) -> Any:
    """As `parse_json`, but a decimal that would lose its spelling, like 1.10, is a string."""
    document = parse_json(text)
    if not _ODD_DECIMAL.search(text):
        return document
    return json.loads(text, object_pairs_hook=record_of, parse_float=_decimal)


def _decimal(text: str) -> float | str:
    return number if repr(number := float(text)) == text else text


def record_of(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any] | Repeated:
    record = dict(pairs)
    return record if len(record) == len(pairs) else Repeated(repeated([n for n, _ in pairs]) or "")


def portable(cell: Any) -> Any:
    """As in a frame, a NumPy time is ISO text, a duration is its seconds, and NaT is a gap."""
    if not isinstance(cell, (*_TIMES, datetime)):
        return cell
    if cell != cell:
        return None
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return str(cell) if isinstance(cell, np.datetime64) else cell


def _portable_column(cells: list[Any]) -> list[Any]:
    has_times = any(issubclass(kind, _TIMES) for kind in set(map(type, cells)))
    return list(map(portable, cells)) if has_times else cells


def rows_of(records: Sequence[Any], earlier: int = 0) -> Rows:
    rows = Rows(Origins(np.array([0]), np.array([earlier + 1])))
    add_records(rows, records, np.arange(len(records)))
    return rows


def add_records(
    rows: Rows, records: Sequence[Any], places: Places, reread: Reread | None = None
) -> None:
    """Give each record its place in `rows`, in one table for each set of names."""

    def add(chosen: Sequence[int], alike: Sequence[dict[str, Any]]) -> None:
        names = list(alike[0])
        columns = [list(map(itemgetter(name), alike)) for name in names]
        columns = columns if reread else list(map(_portable_column, columns))  # JSON has no times
        parsed = [parse_column(cells) for cells in columns]

        def as_written(j: int) -> Text | None:
            if not (reread and float in map(type, columns[j])):
                return text_of(columns[j])
            exact = reread()
            return text_of([exact[index][names[j]] for index in chosen])

        numbers = np.array([numbers for numbers, _ in parsed]).T
        texts = {j: text for j, (_, text) in enumerate(parsed) if text}
        table = Table(tuple(map(str, names)), [numbers], texts, as_written, alike.__getitem__)
        rows.add(table, places if alike is records else places[chosen])

    with suppress(KeyError, TypeError):
        if set(map(type, records)) == {dict} and set(map(len, records)) == {len(records[0]) or -1}:
            add(range(len(records)), records)
            return
    shapes = defaultdict(list)
    for index, record in enumerate(records):
        if isinstance(record, Repeated):
            rows.refused.append(Refusal(places[index], "the field is named twice", record.name))
        elif isinstance(record, dict) and record:
            shapes[frozenset(record)].append(index)
        else:
            reason = "expected an object of named values"
            rows.refused.append(Refusal(places[index], reason, value=record))
    for chosen in shapes.values():
        add(chosen, [records[index] for index in chosen])
