"""Large parts of a state are stored in pieces, ahead of their commit, so that Redis never stalls.

The part's own field then holds only the names of its pieces, which are never used again.
"""

import secrets
from collections.abc import Callable, Iterable, Mapping

PIECE_PART = "piece:"

_LIST = b"\xc1"  # no MessagePack, JSON or number starts with it
_PIECE_BYTES = 2**20


def cut(part: bytes) -> tuple[bytes, dict[str, memoryview]]:
    """What stands for the part, and its pieces by name."""
    token, whole = secrets.token_hex(6), memoryview(part)
    starts = range(0, len(part), _PIECE_BYTES)
    pieces = {f"{PIECE_PART}{token}:{at}": whole[at : at + _PIECE_BYTES] for at in starts}
    return _LIST + " ".join(pieces).encode(), pieces


def named_in(field: bytes | None) -> list[str]:
    return field[1:].decode(errors="replace").split() if field and field[:1] == _LIST else []


def joined(field: bytes, fetch: Callable[[str], bytes | None]) -> bytes | None:
    """The part itself; or None if a piece is gone, as when the part has been replaced."""
    pieces: Iterable[bytes | None] = map(fetch, named_in(field))
    found = [piece for piece in pieces if piece]
    return (b"".join(found) or field) if len(found) == len(named_in(field)) else None


def whole_parts(fields: Mapping[str, bytes]) -> dict[str, bytes]:
    """Of all the fields of a state."""
    return {
        name: joined(field, fields.get) or field
        for name, field in fields.items()
        if not name.startswith(PIECE_PART)
    }
