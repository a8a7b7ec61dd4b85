"""JSON that is too long to parse at once: as objects it would take tens of times its size."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetastream.core.compiled import IN_BYTES, INT, kernel
from thetastream.errors import InputError
from thetastream.ingest.records import NOT_JSON, parse_json
from thetastream.schemas.limits import MAX_ROW_BYTES, MAX_ROW_VALUES, ROW_LIMIT

# No more than a row's limits, so that a row that is past them is the last of its piece.
PIECE_BYTES, PIECE_VALUES = 2**19, MAX_ROW_VALUES
_PIECE_ITEMS = 4096
_OTHER_MEMBERS = 8  # any more than these are not looked past

_QUOTE, _BACKSLASH, _COMMA, _OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST = b'"\\,{}[]'
_START = re.compile(rb"\s{0,9999}([\[{])")
_MEMBER = re.compile(rb'\s{0,9999}("(?:[^"\\]|\\.){0,999}")\s{0,9999}:\s{0,9999}(?=[\[{])')


class LongJson:
    """An array or an object, cut at its own commas. It is valid if all of its pieces are."""

    def __init__(self, text: memoryview) -> None:
        if not (start := _START.match(text)):
            raise InputError(NOT_JSON)
        self._text, self._brackets = text, b"[]" if start[1] == b"[" else b"{}"
        self._cuts = [start.end() - 1]
        data, count = np.frombuffer(text, np.uint8), 0
        while (at := self._cuts[-1]) < len(text):
            end, items, last, values = _scan(data, at + 1, _PIECE_ITEMS)
            self._cuts.append(end if _COMMA in text[end : end + 1] else len(text))
            count += items
            if values > MAX_ROW_VALUES or self._cuts[-1] - last > MAX_ROW_BYTES:
                raise InputError(f"{ROW_LIMIT}, and row {count} has more")

    def texts(self) -> Iterator[bytes]:
        """Each piece, as an array or an object of its own."""
        opener, closer = self._brackets[:1], self._brackets[1:]
        for start, end in pairwise(self._cuts):
            start = 0 if start == self._cuts[0] else start + 1
            piece = self._text[start:end]
            yield b"".join([opener * (start > 0), piece, closer * (end < len(self._text))])

    def parsed(self, parse: Callable[[bytes], Any] = parse_json) -> Iterator[Any]:
        for piece in map(parse, self.texts()):
            if not piece and len(self._cuts) > 2:  # a comma too many
                raise InputError(NOT_JSON)
            yield piece


def trimmed(text: memoryview) -> memoryview:
    """Without the spaces at its end, which are no part of any row."""
    while text and not (kept := len(bytes(text[-PIECE_BYTES:]).rstrip(b" \t\r\n"))):
        text = text[:-PIECE_BYTES]
    return text[: max(0, len(text) - PIECE_BYTES) + kept] if text else text


def is_array(text: memoryview) -> bool:
    return bool((start := _START.match(text)) and start[1] == b"[")


def check_row(text: bytes | memoryview) -> None:
    if len(text) > MAX_ROW_BYTES or has_more_values(text, MAX_ROW_VALUES):
        raise InputError(ROW_LIMIT)


def has_more_values(text: bytes | memoryview, limit: int) -> bool:
    """Inside an array or an object, at any depth."""
    return len(text) > limit and _scan(np.frombuffer(text, np.uint8), 0, 1)[3] > limit


def hollowed(text: memoryview, names: Collection[str]) -> tuple[bytes, dict[str, LongJson]]:
    """An object with [] in place of these members' arrays or objects; and those, by name."""
    data, start = np.frombuffer(text, np.uint8), _START.match(text)
    at, kept_from, kept, taken = start.end() if start else len(text), 0, [], {}
    for _ in range(len(names) + _OTHER_MEMBERS):
        end, member = _scan(data, at, 1)[0], _MEMBER.match(text, at)
        if member and (name := parse_json(member[1])) in names:
            taken[name] = LongJson(text[member.end() : end])
            kept.append(text[kept_from : member.end()])
            kept_from = end
        at = end + 1
    return b"[]".join([*kept, text[kept_from:]]), taken


@kernel(IN_BYTES, INT, INT)
def _scan(data: NDArray[np.uint8], at: int, most_items: int) -> tuple[int, int, int, int]:
    """From an item's start to the comma after a piece's worth, or else to the closing bracket.

    Returns that place, how many items there were, where the last starts and its count of values.
    """
    start = last = at
    items, depth, values, earlier_values = 1, 0, 0, 0
    while at < len(data):
        byte = data[at]
        if byte == _QUOTE:
            at += 1
            while at < len(data) and data[at] != _QUOTE:
                at += 1 + (data[at] == _BACKSLASH)
        elif byte in (_OPEN, _OPEN_LIST):
            depth, values = depth + 1, values + 1
        elif byte in (_CLOSE, _CLOSE_LIST):
            if not depth:
                break
            depth -= 1
        elif byte == _COMMA and depth:
            values += 1
        elif byte == _COMMA:
            if items == most_items or values >= PIECE_VALUES or at - start >= PIECE_BYTES:
                break
            items, last, earlier_values = items + 1, at + 1, values
        at += 1
    return min(at, len(data)), items, last, values - earlier_values
