"""JSON Lines, and JSON documents that hold rows or columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.files.sheet import Batch, Sheet
from thetastream.ingest.files.source import Source
from thetastream.ingest.records import Repeated, json_as_written, parse_json
from thetastream.schemas import limits

Parse = Callable[[bytes], Any]
Part = Callable[[Parse], list[tuple[int, Any]]]  # some rows, each with its line


def read_json(source: Source) -> Sheet:
    head = [line for line in source.start(limits.MAX_LINE).split("\n", 100) if line.strip()][:3]
    is_lines = len(head) > 1 and head[0].strip() != "{" and not head[0].lstrip().startswith("[")
    if is_lines and any(isinstance(_parse_line(line, parse_json), dict) for line in head):
        return _sheet(partial(_lines, source))
    text = source.start(limits.MAX_JSON_BYTES + 2).encode()
    if len(text) > limits.MAX_JSON_BYTES or sum(map(text.count, b"{[")) > limits.MAX_JSON_NESTS:
        raise InputError("it is over 64 MiB, or 4 million objects; save it as JSON Lines")
    rows = cache(lambda parse: list(enumerate(_records(parse(text)), 1)))
    starts = range(0, len(rows(parse_json)), 50_000)
    return _sheet(
        lambda: (partial(lambda i, parse: rows(parse)[i : i + 50_000], i) for i in starts)
    )


def _parse_line(line: str, parse: Parse) -> Any:
    with suppress(InputError):
        return parse(line.rstrip(", ").encode())


def _lines(source: Source) -> Iterator[Part]:
    def part(lines: list[str], first: int, parse: Parse) -> list[tuple[int, Any]]:
        return [(n, _parse_line(s, parse)) for n, s in enumerate(lines, first) if s.strip()]

    first = 1
    for chunk in source.chunks():
        yield partial(part, lines := chunk.split("\n"), first)
        first += len(lines)


def _records(document: Any) -> list[Any]:
    values = list(document.values()) if isinstance(document, dict) else []
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    match document:
        case {"columns": [*names], "data": [[*_], *_] as rows}:
            return _named(names, rows)
        case [[*names], *rows] if all(isinstance(name, str) for name in names):
            return _named(names, rows)
        case [[*first], *_]:
            return _named([f"x{j + 1}" for j in range(len(first))], document)
        case dict() if len(tables) > 1:
            raise InputError("it holds several lists of rows; save the one to use by itself")
        case dict() if not tables and all(isinstance(value, list) for value in values):
            if len(set(map(len, values))) > 1:
                raise InputError("its columns differ in length")
            return _named(list(document), list(map(list, zip(*values, strict=True))))
        case dict() if all(isinstance(value, dict) for value in values):  # as pandas writes
            labels = dict.fromkeys(label for column in values for label in column)
            by_row = ({name: cells.get(at) for name, cells in document.items()} for at in labels)
            return values if all(map(str.isdecimal, document)) else list(by_row)
    return tables[0] if tables else document if isinstance(document, list) else [document]


def _named(names: Sequence[Any], rows: Sequence[Any]) -> list[dict[str, Any] | None]:
    fitting = (row if isinstance(row, list) and len(row) == len(names) else None for row in rows)
    return [dict(zip(map(str, names), row, strict=True)) if row else None for row in fitting]


def _sheet(parts: Callable[[], Iterator[Part]]) -> Sheet:
    """The columns are the fields of the first rows."""
    names, columns = dict[str, str](), dict[str, str]()  # the column, by spelling and plainly
    for _, record in next((part(parse_json) for part in parts()), []):
        for name in record if isinstance(record, dict) and record.keys() - names.keys() else ():
            column = columns.setdefault(name.strip().casefold(), name)
            names.setdefault(name, name if column in record else column)
    if not (header := list(dict.fromkeys(names.values()))):
        raise InputError("it holds no rows; expected objects of named values")

    def batch(part: Part, parse: Parse = parse_json) -> Batch:
        numbered, refused, records, known = part(parse), {}, [], set(header)
        for line, record in numbered:
            if isinstance(record, Repeated):
                refused[line] = f'the field "{record.name}" is named twice'
            elif not isinstance(record, dict):
                refused[line] = "expected a valid JSON object of named values"
            elif not record.keys() <= known:
                sheet.late.update(record.keys() - names.keys() if len(sheet.late) < 20 else ())
                record = {names.get(name): value for name, value in record.items()}
            records.append({} if line in refused else record)
        cells = [[None if (v := row.get(name)) == "" else v for row in records] for name in header]
        lines = np.array([line for line, _ in numbered], np.int64)
        return Batch(cells, lines, refused, partial(batch, part, json_as_written))

    return (sheet := Sheet(header, lambda: filter(lambda b: len(b.lines), map(batch, parts()))))
