"""Compiled passes over a page's bytes. They only find and copy: Pydantic reads the numbers."""

import numpy as np
from numpy.typing import NDArray

from thetastream.core.compiled import IN_BYTES, INTS, PAIRS, inlined, kernel
from thetastream.core.examples import EntryIds
from thetastream.ingest.table import Places
from thetastream.ingest.wire.page import Bytes
from thetastream.schemas.limits import MAX_ROW_VALUES

MOST_SPANS = 1 + 2 * MAX_ROW_VALUES  # in an entry

_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN, _CLOSE, _UNDERSCORE, _SPACE = b'"\\:,{}_ '
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _LOWER_E, _UPPER_E, _OPEN_LIST, _CLOSE_LIST = b"-+.09eE[]"
_JSON_FIELD = np.frombuffer(b"_json", np.uint8)
_LONGEST_NUMERAL = 40
_LONGEST_UNFOLDED = 2**18
_OBJECT_WEIGHT = 16


@inlined
def _digits_end(data: Bytes, at: int, end: int) -> int:
    while at < end and _ZERO <= data[np.uint64(at)] <= _NINE:
        at += 1
    return at


@inlined
def _numeral_end(data: Bytes, at: int, end: int) -> int:
    """Where the JSON number that starts here ends, or -1 if none does."""
    start = at + (at < end and data[at] == _MINUS)
    at = _digits_end(data, start, end)
    if at == start or (data[start] == _ZERO and at > start + 1):
        return -1
    if at < end and data[at] == _POINT:
        start, at = at + 1, _digits_end(data, at + 1, end)
    if at > start and at + 1 < end and (data[at] == _LOWER_E or data[at] == _UPPER_E):
        start = at + 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS)
        at = _digits_end(data, start, end)
    return at if at > start else -1


@kernel(IN_BYTES, PAIRS, INTS)
def numerals_as_json(data: Bytes, spans: Places, cells: Places) -> tuple[Bytes, NDArray[np.bool_]]:
    """These cells as a JSON array, and which are not plain numerals. Each of those stands as 0."""
    array, size = np.empty(len(cells) * (_LONGEST_NUMERAL + 1) + 1, np.uint8), 0
    other = np.zeros(len(cells), np.bool_)
    for i in range(len(cells)):
        start, end = spans[cells[i], 0], spans[cells[i], 1]
        array[size] = _COMMA
        # Only `unfold_json` gives a cell that follows these, and it has checked the numeral.
        checked = data[start - 1] == _COLON or data[start - 1] == _SPACE
        if end - start <= _LONGEST_NUMERAL and (checked or _numeral_end(data, start, end) == end):
            # A copy of fixed length needs no branch; the next cell overwrites the excess.
            for at in range(
                _LONGEST_NUMERAL if start + _LONGEST_NUMERAL <= len(data) else end - start
            ):
                array[np.uint64(size + 1 + at)] = data[np.uint64(start + at)]
            size += 1 + end - start
        else:
            other[i], array[size + 1] = True, _ZERO
            size += 2
    array[0], array[size] = _OPEN_LIST, _CLOSE_LIST
    return array[: size + 1], other


@kernel(IN_BYTES, PAIRS, INTS)
def hash_names(data: Bytes, spans: Places, heads: Places) -> tuple[Places, Places]:
    """A hash of each name, at its span; and of each entry's names, whatever their order."""
    names, entries = np.empty(heads[-1], np.int64), np.zeros(len(heads) - 1, np.int64)
    for entry in range(len(entries)):
        for span in range(heads[entry] + 1, heads[entry + 1], 2):
            code = -0x340D631B7BDDDCDB  # FNV-1a, then a mix so that sums do not collide
            for at in range(spans[span, 0], spans[span, 1]):
                code = (code ^ data[np.uint64(at)]) * 0x100000001B3
            code = (code ^ (code >> 32)) * 0x5851F42D4C957F2D
            names[span] = code = code ^ (code >> 29)
            entries[entry] += code
    return names, entries


@inlined
def _spaces_end(data: Bytes, at: int, end: int) -> int:
    while at < end and data[at] == _SPACE:
        at += 1
    return at


@inlined
def _string_end(data: Bytes, at: int, end: int) -> int:
    """Where the JSON string that starts here closes, or -1 if none does without escapes."""
    if at < end and data[at] == _QUOTE:
        for close in range(at + 1, end):
            if data[close] == _QUOTE:
                return close
            if data[close] == _BACKSLASH or data[close] < _SPACE:
                break
    return -1


@inlined
def _unfold(data: Bytes, at: int, end: int, spans: Places, count: int) -> int:
    """Append the names and values of a flat object. Returns the new count, or -1 if it is not."""
    opener = _OPEN
    while at < end and data[at] == opener and count + 2 <= len(spans):
        at = _spaces_end(data, at + 1, end)
        close = _string_end(data, at, end)
        if (
            close < 0
            or data[at + 1] == _UNDERSCORE
            or close + 1 >= end
            or data[close + 1] != _COLON
        ):
            return -1
        spans[count, 0], spans[count, 1] = at + 1, close
        at = _spaces_end(data, close + 2, end)
        close = _string_end(data, at, end)
        quoted = close >= 0
        close = close if quoted else _numeral_end(data, at, end)
        if close < 0:
            return -1
        spans[count + 1, 0], spans[count + 1, 1] = at + quoted, close
        at, count, opener = close + quoted, count + 2, _COMMA
    return count if opener == _COMMA and at == end - 1 and data[at] == _CLOSE else -1


@kernel(IN_BYTES, PAIRS, INTS)
def unfold_json(data: Bytes, spans: Places, heads: Places) -> tuple[Places, Places]:
    """Spans and heads in which a `_json` entry of one simple row has that row's fields instead.

    Any other JSON, valid or not, is left as it is for the real parser. An entry with too many
    fields keeps none.
    """
    unfolded = np.empty((heads[-1] + len(data) // 2, 2), np.int64)
    new_heads = np.zeros(len(heads), np.int64)
    for entry in range(len(heads) - 1):
        head, count, done = heads[entry], new_heads[entry], -1
        is_json = heads[entry + 1] - head == 3 and spans[head + 1, 1] - spans[head + 1, 0] == 5
        for at in range(5):
            is_json = is_json and data[spans[head + 1, 0] + at] == _JSON_FIELD[at]
        if is_json and spans[head + 2, 1] - spans[head + 2, 0] <= _LONGEST_UNFOLDED:
            done = _unfold(data, spans[head + 2, 0], spans[head + 2, 1], unfolded, count + 1)
        kept = 1 if done >= 0 or heads[entry + 1] - head > MOST_SPANS else heads[entry + 1] - head
        for span in range(kept):
            unfolded[count + span, 0] = spans[head + span, 0]
            unfolded[count + span, 1] = spans[head + span, 1]
        new_heads[entry + 1] = max(done, count + kept)
    return unfolded[: new_heads[-1]], new_heads


@kernel(IN_BYTES, PAIRS, INTS)
def weigh_json(data: Bytes, spans: Places, cells: Places) -> Places:
    """At least the count of values in each. An object counts for more, as it may become a table."""
    weights = np.zeros(len(cells), np.int64)
    for i in range(len(cells)):
        weight = 0
        for at in range(spans[cells[i], 0], spans[cells[i], 1]):
            byte = data[np.uint64(at)]
            weight += (byte == _COMMA) + (byte == _OPEN_LIST) + _OBJECT_WEIGHT * (byte == _OPEN)
        weights[i] = weight
    return weights


@kernel(IN_BYTES, PAIRS, INTS)
def entry_ids(data: Bytes, spans: Places, heads: Places) -> EntryIds:
    ids = np.zeros((len(heads) - 1, 2), np.uint64)
    for entry in range(len(ids)):
        number = np.uint64(0)
        for at in range(spans[heads[entry], 0], spans[heads[entry], 1]):
            if data[at] == _MINUS:
                ids[entry, 0], number = number, np.uint64(0)
            else:
                number = number * np.uint64(10) + np.uint64(data[at] - _ZERO)
        ids[entry, 1] = number
    return ids
