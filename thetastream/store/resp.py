"""Replies in Redis's own encoding, RESP2, taken from beneath redis-py's parser."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import hiredis
import redis

_RECEIVE_BYTES = 2**20


class TooLargeError(Exception):
    """A reply was dropped on the way. The argument is its start."""


def exchange(
    pool: redis.ConnectionPool, command: Sequence[Any], most_bytes: float, echoes: bool
) -> Iterator[bytearray]:
    """Yields once when the command is sent, and then its reply. It may be dropped in between.

    The echo of a random word after the command shows where the reply ends. That is quicker than
    to parse it, but needs the right to PING.
    """
    word, parser = secrets.token_hex(16).encode(), hiredis.Reader()
    reply, has_ended = bytearray(), False
    connection: Any = pool.get_connection()
    try:
        commands = [command, ("PING", word)] if echoes else [command]
        connection.send_packed_command(connection.pack_commands(commands))
        yield reply
        while not has_ended and not reply.startswith(b"-"):
            if not (received := connection._sock.recv(_RECEIVE_BYTES)):
                raise redis.ConnectionError("the server closed the connection")
            reply += received
            if len(reply) > most_bytes:
                raise TooLargeError(reply)
            if not echoes:
                parser.feed(received)
            has_ended = reply.endswith(to_resp(word)) if echoes else parser.gets() is not False
    except OSError as error:
        raise redis.ConnectionError(str(error)) from None
    finally:
        if not has_ended:
            connection.disconnect()
        pool.release(connection)
    yield reply


def to_resp(value: bytes | list[Any]) -> bytes:
    if isinstance(value, bytes):
        return b"$%d\r\n%b\r\n" % (len(value), value)
    return b"*%d\r\n%b" % (len(value), b"".join(map(to_resp, value)))
