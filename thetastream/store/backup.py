"""Copying a live model to a file and back, in plain commands that every server version has."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from thetastream.errors import InputError, NoDataError, StoreError
from thetastream.schemas.entries import START, Entry, id_order
from thetastream.store.archive import (
    Closing,
    Entries,
    Opening,
    Record,
    Renaming,
    Value,
    read_archive,
    write_archive,
)
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys, staged
from thetastream.store.listing import announce
from thetastream.store.log import Log
from thetastream.store.pieces import whole_parts
from thetastream.store.published import Published

_OWNERSHIP = (
    b"owner",
    b"progress_at",
    b"running",
)  # fields of the state that belong to one server's workers
_MOST_LUA_ARGUMENTS = 7_000


def back_up(connection: Connection, model: str, path: Path, partitions: Sequence[str] = ()) -> None:
    if not Published(connection, Keys(model)).exists():
        raise NoDataError(f'there is no model "{model}"')
    openings = [Opening(model, tuple(partitions)), *map(Opening, partitions)]
    write_archive(
        path, (r for each in openings for r in chain([each], _records(connection, each.model)))
    )


def _records(connection: Connection, model: str) -> Iterator[Record]:
    """The input comes first, so that what the worker trims meanwhile is in the state."""
    keys = Keys(model)
    log, saved = Log(connection, keys), keys.saved

    def stream(part: str, after: str, last: str) -> Iterator[Entries]:
        while entries := connection.script("excerpt", [saved[part]], after, last):
            yield Entries(part, entries)
            after = entries[-1][0].decode()

    start, last_id = log.info(), log.last_id()
    yield from stream("input", START, last_id)

    replies = connection.script("capture", list(saved.values()))
    values = {
        part: Value(part, kind.decode(), content)
        for part, (kind, content) in zip(saved, replies, strict=True)
    }
    fields = {
        name.decode(): part for name, part in _pairs(values["state"]) if name not in _OWNERSHIP
    }
    state = {name.encode(): part for name, part in whole_parts(fields).items()}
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
    """A backup's models, each put in place only when all of them have been copied."""

    def __init__(self, connection: Connection, model: str, partitions: Sequence[str] = ()) -> None:
        self._connection, self._model, self._former_partitions = connection, model, partitions

    def run(self, path: Path, replace: bool, check_format: Callable[[bytes], object]) -> None:
        opening, closings = self._verify(path)
        parts = {old: self._model + old.removeprefix(opening.model) for old in opening.partitions}
        names = [self._model, *parts.values()]
        other_sources = set(closings[0].sources) - parts.keys()
        for name in names:
            if name in other_sources:
                raise InputError(f'"{name}" is a source of the model in {path}')
            if not replace and Published(self._connection, Keys(name)).exists():
                raise _in_the_way(name)
        for state_format in filter(None, (closing.state_format for closing in closings)):
            check_format(state_format)
        renamed = parts if self._model != opening.model else {}
        copies = [
            _Copy(self._connection, Renaming(name, {} if place else renamed), closing)
            for place, (name, closing) in enumerate(zip(names, closings, strict=True))
        ]
        try:
            unfinished = list(copies)
            for record in read_archive(path):
                if isinstance(record, Entries | Value):
                    unfinished[0].write(record)
                elif isinstance(record, Closing):
                    del unfinished[0]
            # The model itself comes last, so that an interrupted restore can be run again.
            for copy in copies[1:]:
                copy.put_in_place(replace)
            for stale in set(self._former_partitions) - {*names, *other_sources}:
                Published(self._connection, Keys(stale)).delete()
            copies[0].put_in_place(replace)
        finally:
            with suppress(StoreError):  # they expire
                for copy in copies:
                    copy.clear_up()

    def _verify(self, path: Path) -> tuple[Opening, list[Closing]]:
        """Read the whole file before anything is written."""
        records, closings, known = read_archive(path), [], Keys(self._model).saved
        if not isinstance(opening := next(records), Opening):
            raise InputError(f"{path} is cut off or damaged")
        for record in records:
            if isinstance(record, Entries | Value) and record.part not in known:
                raise InputError(f'{path} holds "{record.part:.40}"; upgrade thetastream')
            if isinstance(record, Closing):
                closings.append(record)
        return opening, closings


class _Copy:
    """One model on its way into temporary keys, which then become its own in one step."""

    def __init__(self, connection: Connection, renaming: Renaming, closing: Closing) -> None:
        self._connection, self._renaming, self._closing = connection, renaming, closing
        self._keys, token = Keys(renaming.model), secrets.token_hex(8)
        self._receipt = staged(self._keys.model, f"{token}:done")
        self._twins = {key: staged(key, token) for key in self._keys.all}
        self._written: set[str] = set()
        self._length, self._unread, self._last_id = 0, 0, START  # of the input

    def write(self, record: Entries | Value) -> None:
        key, closing = self._twins[self._keys.saved[record.part]], self._closing
        renaming = self._renaming
        if isinstance(record, Entries):
            entries = record.entries
            if record.part == "input":
                entries = self._counted([e for e in entries if _is_kept(e, closing)], closing)
                entries = [renaming.command(e) if _is_unread(e, closing) else e for e in entries]
            if record.part == "results":
                entries = [(id_, [*f[:3], renaming.document(f[3]), *f[4:]]) for id_, f in entries]
            self._add_entries(key, [[entry_id, *fields] for entry_id, fields in entries])
        elif record.kind == "hash":
            self._stage(key, "HSET", [(n, renaming.state_part(n, v)) for n, v in _pairs(record)])
        elif record.kind == "zset":
            self._stage(key, "ZADD", [(score, member) for member, score in _pairs(record)])
        else:
            (text,) = record.content
            self._stage(key, "SET", [[renaming.document(text) if record.part == "model" else text]])

    def put_in_place(self, replace: bool) -> None:
        if not self._connection.script(
            "restore",
            [self._receipt, *(key for pair in self._twins.items() for key in pair)],
            int(replace),
            self._closing.mark,
            max(self._last_id, self._closing.read_to, key=id_order),
            self._length,
            max(self._closing.consumed + self._unread, self._length),
            len(self._written),
        ):
            raise _in_the_way(self._renaming.model)
        announce(self._connection, self._renaming.model)

    def clear_up(self) -> None:
        self._connection.call("UNLINK", self._receipt, *self._twins.values())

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


def _in_the_way(model: str) -> InputError:
    return InputError(f'model "{model}" exists; replace it, or use another name')


def _pairs(value: Value) -> list[tuple[bytes, bytes]]:
    return list(zip(value.content[::2], value.content[1::2], strict=True))


def _is_unread(entry: Entry, closing: Closing) -> bool:
    return id_order(entry[0].decode()) > id_order(closing.read_to)


def _is_kept(entry: Entry, closing: Closing) -> bool:
    is_buffered = id_order(START) < id_order(closing.keep_from) <= id_order(entry[0].decode())
    return is_buffered or _is_unread(entry, closing)
