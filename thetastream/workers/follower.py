"""One model, followed: read, decode, learn, commit."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thetastream.learning.replay import take
from thetastream.learning.status import describe
from thetastream.schemas.documents import Rejection, Result
from thetastream.store.connection import Connection
from thetastream.store.custody import Custody, FencedError
from thetastream.store.keys import Keys
from thetastream.store.log import START, Log, Survey
from thetastream.store.reader import Reader
from thetastream.tables.entries import Producers, Reading
from thetastream.tables.page import Page
from thetastream.tables.table import Rows
from thetastream.workers.position import Position, fingerprint
from thetastream.workers.sources import Sources
from thetastream.workers.state import State


class Follower:
    """State changes in memory first. After any error it is void, and must be loaded again."""

    def __init__(
        self,
        name: str,
        state: State,
        connection: Connection,
        custody: Custody,
        has_lease: Callable[[], bool],
    ) -> None:
        self.name, self.state, self.custody = name, state, custody
        self.log, self.reader = Log(connection, Keys(name)), Reader(connection, Keys(name))
        self.sources = Sources(name, connection)
        self._has_lease = has_lease
        self.behind = True  # whether entries are known, or likely, to be waiting

    def has_work(self) -> bool:
        return self.behind or (bool(self.state.learner.settings.sources) and self.sources.is_due())

    def pool_sources(self, always: bool = False) -> bool:
        """Bring a pooled model up to date. Returns whether any source had changed."""
        learner = self.state.learner
        return bool(learner.settings.sources) and self.sources.update(learner, always)

    def step(self) -> Page | None:
        """Learn and commit the next rows. If a command comes first, return it instead."""
        position = self.state.position
        page = self.reader.read(position.last_id)
        survey = self.log.survey(secrets.token_hex(8))
        self.custody.verify(survey)
        self.behind = bool(survey.mark)
        if not survey.mark or (survey.mark != position.mark and self._adopt_stream(survey)):
            return None
        lost = position.count_lost(page, survey)
        self.behind = not survey.is_reached_by(page.id(-1) if page else position.last_id)
        if not page and not lost and not self.pool_sources():
            return None

        self.reader.expect(page, more=self.behind and bool(page))
        reading = Reading(page)
        if reading.commands:
            self.behind, rows_first = True, reading.commands[0]
            self.reader.expect(page.first(rows_first or 1), more=False)
            if not rows_first:
                return page.first(1)
            reading = Reading(page.first(rows_first))
        state = self.state
        state.learner, rejections = take(state.learner, reading.rows(state.producers), self.buffer)
        if page:
            self.pool_sources(always=True)
        self.commit(reading.page, {"kind": "update"}, rejections)
        return None

    def buffer(self) -> Iterator[Rows]:
        """The learned entries that are still in the stream, decoded again."""
        producers = Producers()
        for page in self.reader.pages(START, self.state.position.last_id):
            yield Reading(page).rows(producers)

    def result(self, fields: dict[str, Any]) -> Result:
        state = self.state
        where = {
            "model": self.name,
            "version": state.version,
            "last_id": state.position.last_id,
            "lost": state.position.lost,
        }
        return Result.model_validate(where | describe(state.learner) | fields)

    def commit(
        self, page: Page, fields: dict[str, Any], rejections: Sequence[Rejection] = ()
    ) -> None:
        """Move past these entries, and publish the next version."""
        state, keep = self.state, self.state.learner.settings.keep
        if page:
            state.position.advance(page, keep)
        keep_from = state.position.trim(keep)
        state.version += 1
        parts, result = state.to_parts(), self.result(fields)
        if not self._has_lease():
            raise FencedError("this worker's lease ran out")
        self.custody.commit(parts, result, rejections, keep_from)

    def _adopt_stream(self, survey: Survey) -> bool:
        """Take on a stream with an unfamiliar mark. Returns whether it is a new one."""
        position = self.state.position
        last = self.reader.entry(position.last_id)
        if not position.consumed or (last and fingerprint(last) == position.fingerprint):
            position.mark = survey.mark
            return False
        self.state.position = Position(lost=position.lost, mark=survey.mark)
        return True
