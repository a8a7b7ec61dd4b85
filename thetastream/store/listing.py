"""Which models exist. A scan costs as much as the whole database, so workers keep a list."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from thetastream.errors import StoreError, UnreachableError
from thetastream.schemas.entries import START
from thetastream.schemas.limits import MODEL_NAME
from thetastream.store.connection import Connection
from thetastream.store.keys import INPUT_PATTERN, MODELS, NEW_MODELS, Keys, model_of

_KEYS_A_PAGE = 1000
_NAMES_A_CALL = _ANNOUNCEMENTS_KEPT = 1000


def announce(connection: Connection, model: str) -> None:
    """Tell the workers of a new model. Should this fail, their scan finds it."""
    with suppress(StoreError):
        connection.call("XADD", NEW_MODELS, "MAXLEN", _ANNOUNCEMENTS_KEPT, "*", "model", model)


def announced(connection: Connection, after: str, seconds: float = 0) -> tuple[set[str], str]:
    """The models announced after this id, waiting so long for one; and the id to go on from."""
    block = ["BLOCK", round(seconds * 1000)] if seconds else []
    reply = connection.call("XREAD", *block, "STREAMS", NEW_MODELS, after, key=NEW_MODELS)
    entries = reply[0][1] if reply else []
    return _names([fields[1] for _, fields in entries]), entries[-1][0].decode() if reply else after


def listed(connection: Connection) -> set[str]:
    return _names(connection.call("ZRANGEBYSCORE", MODELS, 1, 1))


def set_listed(connection: Connection, models: Collection[str], are_listed: bool) -> None:
    names = iter(models)
    while some := list(islice(names, _NAMES_A_CALL)):
        connection.script("list", [MODELS], int(are_listed), *some)


def existing(connection: Connection, models: Collection[str]) -> set[str]:
    """Of these, the ones that have an input stream, or whose node cannot say."""
    names = {Keys(name).input: name for name in models}
    replies = connection.call_many({key: ("EXISTS", key) for key in names})
    return {name for key, name in names.items() if replies[key]}


def existing_models(connection: Connection) -> list[str]:
    """All but those that a bare XADD made and no worker has found yet."""
    return sorted(existing(connection, listed(connection) | announced(connection, START)[0]))


def scan_models(connection: Connection) -> Iterator[tuple[list[str], bool]]:
    """The models in each page of the keyspace, and whether its node has more pages.

    A node that does not answer fails the scan only after the others have given theirs.
    """
    failure = None
    for call in connection.nodes():
        cursor = None
        try:
            while cursor != b"0":
                page = "MATCH", INPUT_PATTERN, "COUNT", _KEYS_A_PAGE
                cursor, keys = call("SCAN", cursor or 0, *page)
                yield [name for name in map(model_of, keys) if name], cursor != b"0"
        except UnreachableError as error:
            failure = error
    if failure:
        raise failure


def _names(values: list[bytes]) -> set[str]:
    return set(filter(MODEL_NAME.fullmatch, (each.decode(errors="replace") for each in values)))
