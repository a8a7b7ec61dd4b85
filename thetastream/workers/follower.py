"""One model, followed: read, decode, apply, commit."""

import json
import math
import secrets
import time
from collections.abc import Mapping, Sequence

import msgspec

from thetastream.ingest.table import Places
from thetastream.ingest.wire.entries import Entries
from thetastream.ingest.wire.page import Page
from thetastream.model.apply import Applied, Read, apply
from thetastream.model.report import as_served
from thetastream.model.state import Model
from thetastream.model.stored import codec, format2, migration
from thetastream.model.stored.values import decode, encode
from thetastream.schemas.entries import START
from thetastream.store.connection import Connection
from thetastream.store.fence import Change, Fence, FencedError
from thetastream.store.log import StreamInfo
from thetastream.store.position import Position, fingerprint
from thetastream.workers.cancels import Cancels
from thetastream.workers.context import RedisContext


class Follower:
    """After any error it is void, and the model must be loaded again."""

    def __init__(
        self,
        name: str,
        parts: Mapping[str, bytes],
        connection: Connection,
        fence: Fence,
    ) -> None:
        self.model, self.position, self.fence = Model(name), Position(), fence
        self.context = RedisContext(name, connection, lambda: self.position.last_id)
        self.cancels = Cancels(self.context.reader)
        self._is_behind, self._info = True, StreamInfo("", "")
        self._commit_times = json.loads(parts.get("commit_times", b"[0, 0]"))  # count, and seconds
        if parts:
            self._load(parts)

    @property
    def due_at(self) -> float:
        """When to take another step, though no further entry comes."""
        if self._is_behind:
            return 0.0
        return self.context.next_look if self.model.pool else math.inf

    def step(self) -> tuple[Page, Read] | None:
        """Learn and commit the next rows. If a command comes first, return it instead."""
        position, reader, pool = self.position, self.context.reader, self.model.pool
        reader.columns = len(self.model.learner.design.terms)
        page = reader.read(position.last_id)
        info = self._info = self.context.log.info(secrets.token_hex(8))
        self.fence.verify(info)
        if not info.mark:
            raise FencedError("its input stream is gone")
        self._is_behind = True
        if info.mark != position.mark and self._adopt_stream(info):
            return None
        self._is_behind = info.added != position.consumed + len(page) and (
            reader.was_full
            or self.context.log.has_entry_after(page.id(-1) if page else position.last_id)
        )
        lost = position.count_lost(page, info, self._is_behind)
        held_by = position.held_by(info, self.model.settings.keep, page)
        has_news = page or lost or held_by != self.model.held_by
        if not (has_news or (pool and self.context.commits(list(pool.commits)) != pool.commits)):
            return None

        reader.expect(page, more=self._is_behind and bool(page))
        entries = Entries(page)
        if entries.commands:
            self._is_behind, rows_first = True, entries.commands[0]
            page = page.first(rows_first or 1)
            reader.expect(page, more=False)
            if not rows_first:
                return page, Read(page.entry(0), page.id(0), lost, self.model.held_by)
            entries = Entries(page)
        batch = entries.decode()
        read = Read(batch, batch.last_id or position.last_id, lost, held_by)
        applied = apply(self.model, read, self.context)
        sizes = page.sizes.copy()
        for index, late in batch.late.items():  # the journal is part of the buffer
            if late.entry in applied.journal.labelled:
                sizes[index] += len(encode(applied.journal.labelled[late.entry]))
        self.commit(applied, page, sizes)
        return None

    def commit(self, applied: Applied, page: Page, sizes: Places) -> None:
        """Move past these entries, and publish the next version."""
        position, keep = self.position, applied.model.settings.keep
        is_first = position.last_id == START
        if page:
            position.advance(page, sizes, keep)
        keep_from = position.trim(0 if applied.empties_buffer else keep, self._info)
        self._store(applied, [(position.last_id, applied.journal)], is_first, keep_from)

    def _store(
        self,
        applied: Applied,
        journals: Sequence[tuple[str, format2.Journal]],
        restarts_journal: bool,
        keep_from: str = "",
    ) -> None:
        started = time.perf_counter()
        position = msgspec.convert(self.position, format2.Position, from_attributes=True)
        parts = codec.dump(applied.model) | {
            "position": encode(position),
            "consumed": b"%d" % position.consumed,  # lets clients work out the backlog
            "commit_times": json.dumps(self._commit_times).encode(),
        }
        records = [(at, encode(each)) for at, each in journals if each != format2.Journal()]
        published = applied.snapshot, applied.results, applied.rejections
        change = Change(
            parts,
            codec.changed_ids(applied.model),
            *published,
            keep_from,
            records,
            restarts_journal,
        )
        self.fence.commit(change)
        self.model = applied.model
        count, seconds = self._commit_times
        self._commit_times = [count + 1, seconds + time.perf_counter() - started]

    def _load(self, stored: Mapping[str, bytes]) -> None:
        parts = migration.upgraded(stored)
        self.model = codec.load(self.model.name, parts)
        position = decode(parts.get("position", b""), format2.Position)
        self.position = msgspec.convert(position, Position, from_attributes=True)
        if migration.check_format(stored["format"]) < format2.FORMAT:
            pages = self.context.reader.pages(START, self.position.last_id)
            buffer = (Entries(page).decode() for page in pages)
            model, journals = migration.completed(self.model, stored["state"], buffer)
            self._store(Applied(model, as_served(model)), journals, restarts_journal=True)

    def _adopt_stream(self, info: StreamInfo) -> bool:
        """Take on a stream with an unfamiliar mark. Returns whether it is a new one."""
        position = self.position
        last = self.context.reader.entry(position.last_id)
        if not position.consumed or (last and fingerprint(last) == position.fingerprint):
            position.mark = info.mark
            return False
        self.position, self.cancels = Position(mark=info.mark), Cancels(self.context.reader)
        return True
