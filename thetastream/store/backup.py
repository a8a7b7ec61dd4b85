"""Copying a live model to a file and back, in plain commands that every server version has."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from thetastream.errors import InputError, NoDataError, StoreError
from thetastream.schemas.entries import START, Entry, id_order
from thetastream.store.archive import (
    Closing,
    Entries,
    Opening,
    Record,
    Value,
    read_archive,
    write_archive,
)
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys, staged
from thetastream.store.listing import announce
from thetastream.store.log import Log
from thetastream.store.published import Published

_OWNERSHIP = (
    b"owner",
    b"progress_at",
    b"running",
)  # fields of the state that belong to one server's workers
_MOST_LUA_ARGUMENTS = 7_000


def back_up(connection: Connection, model: str, path: Path) -> None:
    if not Published(connection, Keys(model)).exists():
        raise NoDataError(f'there is no model "{model}"')
    write_archive(path, _records(connection, model))


def _records(connection: Connection, model: str) -> Iterator[Record]:
    """The input comes first, so that what the worker trims meanwhile is in the state."""
    keys = Keys(model)
    log, saved = Log(connection, keys), keys.saved

    def stream(part: str, after: str, last: str) -> Iterator[Entries]:
        while entries := connection.script("excerpt", [saved[part]], after, last):
            yield Entries(part, entries)
            after = entries[-1][0].decode()

    yield Opening(model)
    start, last_id = log.info(), log.last_id()
    yield from stream("input", START, last_id)

    replies = connection.script("capture", list(saved.values()))
    values = {
        part: Value(part, kind.decode(), content)
        for part, (kind, content) in zip(saved, replies, strict=True)
    }
    state = {name: value for name, value in _pairs(values["state"]) if name not in _OWNERSHIP}
    values["state"].content = [item for pair in state.items() for item in pair]
    document = json.loads(values["model"].content[0]) if values["model"].content else {}
    read_to, ends = document.get("last_id", START), values.pop("input").content
    first_id = ends[0].decode() if ends else START

    catches_up = id_order(read_to) > id_order(last_id)
    if catches_up:
        yield from stream("input", last_id, read_to)
    for part, value in values.items():
        if value.kind == "stream" and value.content:
            yield from stream(part, START, value.content[-1].decode())
        elif value.content:
            yield value
    end = log.info()
    if start.mark not in ("", end.mark):
        raise StoreError(f'model "{model}" was deleted or replaced during the backup')
    # Trimming may have overtaken the copy, and the buffer and its journal must have no hole.
    if catches_up or values["journal"].content:
        ((_, ends),) = connection.script("capture", [keys.input])
        first_id = ends[0].decode() if ends else START
    yield Closing(
        state_format=state.get(b"format"),
        sources=document.get("settings", {}).get("sources", []),
        mark=end.mark,
        keep_from=first_id,
        read_to=read_to,
        consumed=int(state.get(b"consumed", 0)),
    )


class Restoration:
    """A backup on its way into temporary keys, which then become the model's in one step."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model, self._keys = connection, model, Keys(model)
        self._token = secrets.token_hex(8)
        self._written: set[str] = set()
        self._length, self._unread, self._last_id = 0, 0, START  # of the input

    def run(self, path: Path, replace: bool, check_format: Callable[[bytes], object]) -> None:
        in_the_way = InputError(f'model "{self._model}" exists; replace it, or use another name')
        if not replace and Published(self._connection, self._keys).exists():
            raise in_the_way
        closing = self._verify(path)
        if closing.state_format:
            check_format(closing.state_format)
        receipt = staged(self._keys.model, f"{self._token}:done")
        twins = {key: staged(key, self._token) for key in self._keys.all}
        try:
            for record in read_archive(path):
                if isinstance(record, Entries | Value):
                    self._write(twins[self._keys.saved[record.part]], record, closing)
            if not self._connection.script(
                "restore",
                [receipt, *(key for pair in twins.items() for key in pair)],
                int(replace),
                closing.mark,
                max(self._last_id, closing.read_to, key=id_order),
                self._length,
                max(closing.consumed + self._unread, self._length),
                len(self._written),
            ):
                raise in_the_way
            announce(self._connection, self._model)
        finally:
            with suppress(StoreError):  # they expire
                self._connection.call("UNLINK", receipt, *twins.values())

    def _verify(self, path: Path) -> Closing:
        """Read the whole file before anything is written."""
        for record in read_archive(path):
            if isinstance(record, Entries | Value) and record.part not in self._keys.saved:
                raise InputError(f'{path} holds "{record.part:.40}"; upgrade thetastream')
        assert isinstance(record, Closing)
        if self._model in record.sources:
            raise InputError(f'"{self._model}" is a source of the model in {path}')
        return record

    def _write(self, key: str, record: Entries | Value, closing: Closing) -> None:
        if isinstance(record, Entries):
            entries = record.entries
            if record.part == "input":
                entries = self._counted([e for e in entries if _is_kept(e, closing)], closing)
            if record.part == "results":
                entries = [(id_, [*f[:3], self._renamed(f[3]), *f[4:]]) for id_, f in entries]
            self._add_entries(key, [[entry_id, *fields] for entry_id, fields in entries])
        elif record.kind == "hash":
            self._stage(key, "HSET", _pairs(record))
        elif record.kind == "zset":
            self._stage(key, "ZADD", [(score, member) for member, score in _pairs(record)])
        else:
            (text,) = record.content
            self._stage(key, "SET", [[self._renamed(text) if record.part == "model" else text]])

    def _counted(self, entries: list[Entry], closing: Closing) -> list[Entry]:
        self._length += len(entries)
        self._unread += sum(_is_unread(entry, closing) for entry in entries)
        self._last_id = entries[-1][0].decode() if entries else self._last_id
        return entries

    def _add_entries(self, key: str, entries: list[list[bytes]]) -> None:
        start = 0
        for place, entry in enumerate(entries):
            if len(entry) > _MOST_LUA_ARGUMENTS:
                self._stage(key, "XADD", entries[start:place])
                self._connection.call("XADD", key, *entry)
                self._written.add(key)
                start = place + 1
        self._stage(key, "XADD", entries[start:])

    def _stage(self, key: str, command: str, calls: Sequence[Sequence[bytes]]) -> None:
        if calls:
            arguments = (item for call in calls for item in (b"%d" % len(call), *call))
            self._connection.script("stage", [key], command, *arguments)
            self._written.add(key)

    def _renamed(self, document: bytes) -> bytes:
        fields = json.loads(document)
        if fields["model"] == self._model:
            return document
        fields["model"] = self._model
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def _pairs(value: Value) -> list[tuple[bytes, bytes]]:
    return list(zip(value.content[::2], value.content[1::2], strict=True))


def _is_unread(entry: Entry, closing: Closing) -> bool:
    return id_order(entry[0].decode()) > id_order(closing.read_to)


def _is_kept(entry: Entry, closing: Closing) -> bool:
    is_buffered = id_order(START) < id_order(closing.keep_from) <= id_order(entry[0].decode())
    return is_buffered or _is_unread(entry, closing)
