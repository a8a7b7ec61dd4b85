"""What counts as a number. Pydantic checks whole columns, and single cells only after a failure."""

import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from thetastream.core.examples import Array
from thetastream.tables.table import NOT_TEXT, UNREADABLE, Table, Text

# Pydantic's lax float would also take true as 1 and "1_000" as 1000.
_NUMBER = schema.float_schema(strict=True)
_NUMERAL = schema.chain_schema([schema.str_schema(pattern="^[^_]*$"), schema.float_schema()])

_NUMBERS = SchemaValidator(schema.list_schema(_NUMBER, fail_fast=True))
_CELLS = SchemaValidator(
    schema.list_schema(
        schema.union_schema([_NUMBER, _NUMERAL, schema.any_schema()], mode="left_to_right")
    )
)


def table_of(
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    order_of: Callable[[int], Iterable[str]] | None = None,
) -> Table:
    parsed = [parse_column(cells) for cells in columns]
    texts = {j: text for j, (_, text) in enumerate(parsed) if text}
    return Table(tuple(names), [np.array([numbers for numbers, _ in parsed]).T], texts, order_of)


def parse_numerals(array: bytes) -> Array:
    """A JSON array of numbers."""
    numbers = _NUMBERS.validate_json(array)
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}d", *numbers)))


def parse_column(cells: Sequence[Any]) -> tuple[Array, Text | None]:
    """The numbers among Python values or the wire's bytes, and whatever else the column holds."""
    with suppress(ValidationError):
        return np.fromiter(_NUMBERS.validate_python(cells), float, len(cells)), None
    if not set(map(type, cells)) <= {str, bytes, type(None)}:
        return _parse_mixed(_CELLS.validate_python(cells))
    distinct = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    numbers, text = _parse_mixed(_CELLS.validate_python(list(distinct)))
    places = np.fromiter(map(distinct.__getitem__, cells), np.int64, len(cells))
    return numbers[places], text and Text(text.codes[places], text.labels)


def _parse_mixed(cells: list[Any]) -> tuple[Array, Text | None]:
    places = [place for place, cell in enumerate(cells) if type(cell) is not float]
    labels: dict[str, int] = {}
    known: dict[Any, int] = {None: NOT_TEXT}
    found = []
    for place in places:
        cell, cells[place] = cells[place], np.nan
        try:
            if cell not in known:
                known[cell] = labels.setdefault(_label(cell), len(labels))
            found.append(known[cell])
        except (TypeError, ValueError):
            found.append(UNREADABLE)
    codes = np.full(len(cells), NOT_TEXT, dtype=np.int32)
    codes[places] = found
    text = Text(codes, list(labels)) if (codes != NOT_TEXT).any() else None
    return np.fromiter(cells, float, len(cells)), text


def _label(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, tuple):
        raise TypeError
    return (cell if isinstance(cell, bytes) else str(cell).encode()).decode()
