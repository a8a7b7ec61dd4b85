"""Reading requests' bodies. A long list in one is never held whole as Python's objects."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from thetastream.errors import InputError
from thetastream.ingest.long_json import hollowed
from thetastream.ingest.names import repeated
from thetastream.ingest.records import Repeated, parse_json
from thetastream.ingest.rows import excerpt
from thetastream.schemas.limits import MAX_WHOLE_BYTES, MAX_WHOLE_VALUES, WHOLE_LIMIT
from thetastream.service.problems import named

Body = TypeVar("Body", bound=BaseModel)

_SHORT_BYTES = 250_000


class Listing(Generic[Body]):
    """A body whose `listed` fields may be long. Making one checks all of it.

    `asked` may have only the start of those fields, and `pieces` gives them to their ends.
    """

    def __init__(self, body: memoryview, kind: type[Body], *listed: str) -> None:
        is_short = len(body) <= _SHORT_BYTES
        self._rest, self._long = (bytes(body), {}) if is_short else hollowed(body, listed)
        firsts = {name: next(long.parsed()) for name, long in self._long.items()}
        given = _parse_object(self._rest) | firsts
        self.asked = _validated(given, kind)
        self.counts = {name: len(given.get(name) or ()) for name in listed}
        for name, long in self._long.items():
            self.counts[name] = 0
            for piece in long.parsed():
                _validated(given | {name: piece}, kind, self.counts[name])
                self.counts[name] += len(piece)
            if isinstance(firsts[name], dict):
                self._check_keys_differ(name)

    def pieces(self, name: str, parse: Callable[[bytes], Any] = parse_json) -> Iterator[Any]:
        long = self._long.get(name)
        return long.parsed(parse) if long else iter([parse(self._rest)[name]])

    def _check_keys_differ(self, name: str) -> None:
        def keys() -> Iterator[str]:
            return (key for piece in self.pieces(name) for key in piece)

        hashes = np.frombuffer(array("q", map(hash, keys())), np.int64)
        hashes.sort()
        for shared in map(int, hashes[1:][hashes[1:] == hashes[:-1]]):
            if twice := repeated([key for key in keys() if hash(key) == shared]):
                raise InputError(f'field "{name}": "{excerpt(twice)}" is named twice')


def parse_body(body: memoryview, kind: type[Body]) -> Body:
    return _validated(_parse_object(body), kind)


def parse_options(body: memoryview) -> dict[str, Any]:
    """A command's options. They are sent on as JSON, so they must be whole at every depth."""
    given = _parse_object(body)
    for option, value in given.items():
        for name in _repeated_names(value):
            raise InputError(f'option "{excerpt(option)}" names "{excerpt(name)}" twice')
    return given


def _parse_object(body: bytes | memoryview) -> dict[str, Any]:
    """As JSON is read on the stream, so that a field named twice is noticed."""
    # Those in strings count too, as an option's text may be JSON itself.
    if (
        len(body) > MAX_WHOLE_BYTES
        or sum(map((text := bytes(body)).count, b",[{")) > MAX_WHOLE_VALUES
    ):
        raise InputError(f"apart from any rows, ids or labels, a body has at most {WHOLE_LIMIT}")
    document = parse_json(text or b"{}")
    if isinstance(document, Repeated):
        raise InputError(f'"{excerpt(document.name)}" is given twice')
    if not isinstance(document, dict):
        raise InputError("the body must be a JSON object")
    return document


def _repeated_names(value: Any) -> Iterator[str]:
    if isinstance(value, Repeated):
        yield value.name
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _repeated_names(part)


def _validated(given: dict[str, Any], kind: type[Body], earlier: int = 0) -> Body:
    """A list in it may be a piece, which follows this many earlier items."""
    known = list(kind.model_fields)
    # One stray is named, and an error for each would take far more memory than the body.
    stray = next((name for name in given if name not in known), None)
    try:
        return kind.model_validate({n: v for n, v in given.items() if n in known or n == stray})
    except ValidationError as error:
        problems = error.errors()
    for problem in problems:
        problem["loc"] = tuple(at + earlier if isinstance(at, int) else at for at in problem["loc"])
    raise named(problems, known)
