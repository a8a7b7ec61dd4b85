"""Replies in Redis's own encoding, RESP2, taken from beneath redis-py's parser."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import redis

_RECEIVE_BYTES = 2**20


class TooLargeError(Exception):
    """A reply was dropped on the way. The argument is its start."""


def exchange(
    pool: redis.ConnectionPool, command: Sequence[Any], most_bytes: float
) -> Iterator[bytearray]:
    """Yields once when the command is sent, and then its reply. It may be dropped in between.

    The echo of a random word after the command shows where the reply ends.
    """
    word = secrets.token_hex(16).encode()
    ending, reply = to_resp(word), bytearray()
    connection: Any = pool.get_connection()
    try:
        connection.send_packed_command(connection.pack_commands([command, ("PING", word)]))
        yield reply
        while not reply.endswith(ending) and not reply.startswith(b"-"):
            received = connection._sock.recv(_RECEIVE_BYTES)
            if not received:
                raise redis.ConnectionError("the server closed the connection")
            reply += received
            if len(reply) > most_bytes:
                raise TooLargeError(reply)
    except OSError as error:
        raise redis.ConnectionError(str(error)) from None
    finally:
        if not reply.endswith(ending):
            connection.disconnect()
        pool.release(connection)
    yield reply


def to_resp(value: bytes | list[Any]) -> bytes:
    if isinstance(value, bytes):
        return b"$%d\r\n%b\r\n" % (len(value), value)
    return b"*%d\r\n%b" % (len(value), b"".join(map(to_resp, value)))
