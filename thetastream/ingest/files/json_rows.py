"""JSON Lines, and JSON documents that hold rows or columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.files.sheet import Batch, Sheet
from thetastream.ingest.files.source import Source
from thetastream.ingest.records import Repeated, json_as_written, parse_json

Numbered = list[tuple[int, Any]]
Parse = Callable[[bytes], Any]
Part = Callable[[Parse], Numbered]
_DOCUMENT_BATCH = 50_000


def read_json(source: Source) -> Sheet:
    if _is_lines(next(source.chunks())):
        return _sheet(lambda: _lines(source))
    text = "\n".join(source.chunks()).encode()
    records = cache(lambda parse: list(enumerate(_records(parse(text)), 1)))

    def part(start: int, parse: Parse) -> Numbered:
        return records(parse)[start : start + _DOCUMENT_BATCH]

    starts = range(0, len(records(parse_json)), _DOCUMENT_BATCH)
    return _sheet(lambda: (partial(part, start) for start in starts))


def _is_lines(head: str) -> bool:
    """Whether the text is one object on each line, even if the first of them is broken."""
    lines = list(islice(filter(str.strip, head.split("\n", 100)), 3))
    if len(lines) < 2 or lines[0].strip() == "{" or lines[0].lstrip().startswith("["):
        return False
    return any(isinstance(_parse_line(line), dict) for line in lines)


def _parse_line(line: str, parse: Parse = parse_json) -> Any:
    with suppress(InputError):
        return parse(line.rstrip(", ").encode())
    return None


def _lines(source: Source) -> Iterator[Part]:
    def part(lines: list[str], first: int, parse: Parse) -> Numbered:
        numbered = enumerate(lines, first)
        return [(at, _parse_line(line, parse)) for at, line in numbered if line.strip()]

    first = 1
    for chunk in source.chunks():
        yield partial(part, lines := chunk.split("\n"), first)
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


def _sheet(parts: Callable[[], Iterator[Part]]) -> Sheet:
    """The columns are the fields of the first rows."""
    names: dict[str, str] = {}  # each spelling, and the column that it means
    columns: dict[str, str] = {}
    for _, record in next((part(parse_json) for part in parts()), []):
        if isinstance(record, dict) and not record.keys() <= names.keys():
            for name in record:
                column = columns.setdefault(name.strip().casefold(), name)
                names.setdefault(name, name if column in record else column)
    if not names:
        raise InputError("it holds no rows; expected objects of named values")
    header = list(dict.fromkeys(names.values()))

    def batch(part: Part, parse: Parse = parse_json) -> Batch:
        reread = partial(batch, part, json_as_written)
        return replace(_batch(part(parse), names, header), reread=reread)

    return Sheet(header, lambda: (each for each in map(batch, parts()) if len(each.lines)))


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
