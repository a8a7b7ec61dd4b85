"""Rows given one mapping each, as JSON or in Python."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import jiter
import numpy as np

from thetastream.errors import InputError
from thetastream.tables.cells import table_of
from thetastream.tables.table import Places, Rows, Table


class Repeated:
    """Stands for a row that names a field twice, so that which value was meant is unknown."""

    def __init__(self, names: Sequence[str]) -> None:
        self.name = Counter(names).most_common(1)[0][0]


def parse_json(text: bytes) -> Any:
    """One row, or a list of rows."""
    try:
        return jiter.from_json(text, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError:
        pass
    try:
        jiter.from_json(text)
    except ValueError:
        raise InputError("not valid JSON, or nested over 200 deep") from None
    return json.loads(text, object_pairs_hook=record_of)


def record_of(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any] | Repeated:
    record = dict(pairs)
    return record if len(record) == len(pairs) else Repeated([name for name, _ in pairs])


def rows_of(records: Sequence[Any]) -> Rows:
    rows = Rows(len(records))
    add_records(rows, records, np.arange(len(records)))
    return rows


def add_records(rows: Rows, records: Sequence[Any], places: Places) -> None:
    """Give each record its place in `rows`, in one table for each set of names."""
    with suppress(KeyError, TypeError):
        if set(map(type, records)) == {dict} and set(map(len, records)) == {len(records[0]) or -1}:
            rows.parts.append((_tabulate(records), places))
            return
    alike = defaultdict(list)
    for index, record in enumerate(records):
        if isinstance(record, Repeated):
            rows.refuse(places[index], "the field is named twice", record.name)
        elif isinstance(record, dict) and record:
            alike[frozenset(record)].append(index)
        else:
            rows.refuse(places[index], "expected an object of named values", value=record)
    for indices in alike.values():
        rows.parts.append((_tabulate([records[index] for index in indices]), places[indices]))


def _tabulate(records: Sequence[dict[str, Any]]) -> Table:
    columns = [list(map(itemgetter(name), records)) for name in records[0]]
    return table_of([str(name) for name in records[0]], columns, records.__getitem__)
