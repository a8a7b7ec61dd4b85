"""What counts as a number. Pydantic checks whole columns, and single cells only after a failure."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from thetastream.core.examples import Array
from thetastream.ingest.table import NOT_TEXT, UNREADABLE, Text

# Pydantic's lax float would also take true as 1 and "1_000" as 1000.
_NUMBER = schema.float_schema(strict=True)
_NUMERAL = schema.chain_schema([schema.str_schema(pattern="^[^_]*$"), schema.float_schema()])

_NUMBERS = SchemaValidator(schema.list_schema(_NUMBER, fail_fast=True))
_CELLS = SchemaValidator(
    schema.list_schema(
        schema.union_schema([_NUMBER, _NUMERAL, schema.any_schema()], mode="left_to_right")
    )
)


def parse_numerals(array: bytes) -> Array:
    """A JSON array of numbers."""
    numbers = _NUMBERS.validate_json(array)
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}d", *numbers)))


def parse_column(cells: Sequence[Any]) -> tuple[Array, Text | None]:
    """The numbers among Python values or the wire's bytes, and whatever else the column holds."""
    with suppress(ValidationError):
        return np.fromiter(_NUMBERS.validate_python(cells), float, len(cells)), None
    colon: Any = b":" if (kinds := set(map(type, cells))) == {bytes} else ":"
    if kinds in ({bytes}, {str}) and all(colon in cell for cell in cells):
        return np.full(len(cells), np.nan), text_of(cells)  # times, each of which would fail twice
    if not kinds <= {str, bytes, type(None)}:
        return _parse_mixed(_CELLS.validate_python(cells))
    distinct = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    numbers, text = _parse_mixed(_CELLS.validate_python(list(distinct)))
    places = np.fromiter(map(distinct.__getitem__, cells), np.int64, len(cells))
    return numbers[places], text and Text(text.codes[places], text.strings)


def text_of(cells: Sequence[Any]) -> Text | None:
    """Each cell as it was written, whether or not it is a number."""
    with suppress(TypeError, UnicodeError):  # the quick way, for all bytes or all text
        unique = dict.fromkeys(cells)
        encoded = map(str.encode, unique) if unique and type(cells[0]) is str else unique
        if distinct := list(map(bytes.decode, encoded)):
            places = dict(zip(unique, range(len(unique)), strict=True))
            return Text(np.fromiter(map(places.__getitem__, cells), np.int32, len(cells)), distinct)
    strings: dict[str, int] = {}
    known: dict[Any, int] = {}

    def code(cell: Any) -> int:
        try:
            if (key := (type(cell), cell)) not in known:  # 1 is equal to 1.0, and to True
                is_gap = cell is None or (isinstance(cell, float) and cell != cell)
                known[key] = NOT_TEXT if is_gap else strings.setdefault(_string(cell), len(strings))
            return known[key]
        except (TypeError, ValueError):
            return UNREADABLE

    codes = list(map(code, cells))
    return (
        Text(np.array(codes, np.int32), list(strings)) if strings or UNREADABLE in codes else None
    )


def numeral(number: float) -> str:
    """The text of a number that came with none."""
    return repr(number + 0.0).removesuffix(".0")


def _parse_mixed(cells: list[Any]) -> tuple[Array, Text | None]:
    numbers = np.fromiter((c if type(c) is float else np.nan for c in cells), float, len(cells))
    return numbers, text_of([None if type(cell) is float else cell for cell in cells])


def _string(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, tuple):
        raise TypeError
    return (cell if isinstance(cell, bytes) else str(cell).encode()).decode()
