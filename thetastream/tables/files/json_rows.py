"""JSON Lines, and JSON documents that hold rows or columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.tables.files.sheet import Batch, Sheet
from thetastream.tables.files.source import Source
from thetastream.tables.records import Repeated, parse_json

Numbered = list[tuple[int, Any]]
_DOCUMENT_BATCH = 50_000


def read_json(source: Source) -> Sheet:
    if _is_lines(next(source.chunks())):
        return _sheet(lambda: _lines(source))
    records = list(enumerate(_records(parse_json("\n".join(source.chunks()).encode())), 1))
    starts = range(0, len(records), _DOCUMENT_BATCH)
    return _sheet(lambda: (records[start : start + _DOCUMENT_BATCH] for start in starts))


def _is_lines(head: str) -> bool:
    """Whether the text is one object on each line, even if the first of them is broken."""
    lines = list(islice(filter(str.strip, head.split("\n", 100)), 3))
    if len(lines) < 2 or lines[0].strip() == "{" or lines[0].lstrip().startswith("["):
        return False
    return any(isinstance(_parse_line(line), dict) for line in lines)


def _parse_line(line: str) -> Any:
    with suppress(InputError):
        return parse_json(line.rstrip(", ").encode())
    return None


def _lines(source: Source) -> Iterator[Numbered]:
    first = 1
    for chunk in source.chunks():
        lines = chunk.split("\n")
        yield [(at, _parse_line(line)) for at, line in enumerate(lines, first) if line.strip()]
        first += len(lines)


def _records(document: Any) -> list[Any]:
    match document:
        case {"columns": [*names], "data": [*rows]} if all(isinstance(r, list) for r in rows):
            return [_record(names, row) for row in rows]
        case [[*names], *rows] if all(isinstance(name, str) for name in names):
            return [_record(names, row) for row in rows]
        case [[*first], *_]:
            return [_record([f"x{j + 1}" for j in range(len(first))], row) for row in document]
        case list():
            return document
        case dict():
            return _records_within(document)
    raise InputError("expected a list of rows, each an object of named values")


def _records_within(document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) > 1:
        raise InputError("it holds several lists of rows; save the one to use by itself")
    if tables:
        return tables[0]
    if all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InputError("its columns differ in length")
        return [_record(list(document), list(row)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):  # as pandas writes a frame
        if all(map(str.isdecimal, document)):
            return values
        labels = dict.fromkeys(label for column in values for label in column)
        return [{name: cells.get(label) for name, cells in document.items()} for label in labels]
    return [document]


def _record(names: Sequence[Any], row: Any) -> dict[str, Any] | None:
    fits = isinstance(row, list) and len(row) == len(names)
    return dict(zip(map(str, names), row, strict=True)) if fits else None


def _sheet(parts: Callable[[], Iterator[Numbered]]) -> Sheet:
    """The columns are the fields of the first rows."""
    names: dict[str, str] = {}  # each spelling, and the column that it means
    columns: dict[str, str] = {}
    for _, record in next(parts(), []):
        if isinstance(record, dict) and not record.keys() <= names.keys():
            for name in record:
                column = columns.setdefault(name.strip().casefold(), name)
                names.setdefault(name, name if column in record else column)
    if not names:
        raise InputError("it holds no rows; expected objects of named values")
    header = list(dict.fromkeys(names.values()))
    return Sheet(header, lambda: (_batch(part, names, header) for part in parts() if part))


def _batch(part: Numbered, names: dict[str, str], header: list[str]) -> Batch:
    refused, records, known = {}, [], set(header)
    for line, record in part:
        if isinstance(record, Repeated):
            refused[line] = f'the field "{record.name}" is named twice'
        elif not isinstance(record, dict):
            refused[line] = "expected a valid JSON object of named values"
        elif not record.keys() <= known:
            if unknown := sorted(record.keys() - names.keys()):
                refused[line] = f'the field "{unknown[0]}" is not in the first rows'
            else:
                record = {names[name]: value for name, value in record.items()}
        records.append({} if line in refused else record)
    columns = [[None if (v := row.get(name)) == "" else v for row in records] for name in header]
    return Batch(columns, np.array([line for line, _ in part], np.int64), refused)
