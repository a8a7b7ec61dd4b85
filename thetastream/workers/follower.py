"""One model, followed: read, decode, learn, commit."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thetastream.learning.status import describe
from thetastream.schemas.documents import Rejection, Result
from thetastream.schemas.entries import Entry
from thetastream.store.custody import Custody, FencedError
from thetastream.store.log import START, Log, Survey, next_count
from thetastream.tables.entries import Producers, Reading
from thetastream.tables.table import Rows
from thetastream.workers.position import Position, fingerprint
from thetastream.workers.state import State


class Follower:
    """State changes in memory first. After any error it is void, and must be loaded again."""

    def __init__(
        self, name: str, state: State, log: Log, custody: Custody, has_lease: Callable[[], bool]
    ) -> None:
        self.name, self.state, self.log, self.custody = name, state, log, custody
        self._has_lease = has_lease
        self._count = next_count(0, 0)
        self.behind = True  # whether entries are known, or likely, to be waiting

    def step(self) -> Entry | None:
        """Learn and commit the next rows. If a command comes first, return it instead."""
        position = self.state.position
        entries = self.log.read(position.last_id, self._count)
        survey = self.log.survey(secrets.token_hex(8))
        self.custody.verify(survey)
        if not survey.mark:
            self.behind = False
            return None
        if survey.mark != position.mark and self._adopt_stream(survey):
            self.behind = True
            return None
        lost = position.count_lost(entries, survey)

        reading = Reading(entries)
        if reading.first_command == 0:
            self.behind = True
            return entries[0]
        if reading.first_command:
            reading = Reading(entries[: reading.first_command])
        self._count = next_count(len(reading.entries), int(reading.sizes.sum()))
        if entries or lost:
            rejections = self.state.learner.learn(reading.rows(self.state.producers))
            self.commit(reading, {"kind": "update"}, [reading.locate(r) for r in rejections])
        self.behind = bool(entries) and position.last_id != survey.last_id
        return None

    def buffer(self) -> Iterator[Rows]:
        """The learned entries that are still in the stream, decoded again."""
        producers = Producers()
        for entries in self.log.pages(START, self.state.position.last_id):
            yield Reading(entries).rows(producers)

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
        self, reading: Reading, fields: dict[str, Any], rejections: Sequence[Rejection] = ()
    ) -> None:
        """Move past these entries, and publish the next version."""
        state, keep = self.state, self.state.learner.settings.keep
        if reading.entries:
            state.position.advance(reading.entries, reading.sizes, keep)
        keep_from = state.position.trim(keep)
        state.version += 1
        parts, result = state.to_parts(), self.result(fields)
        if not self._has_lease():
            raise FencedError("this worker's lease ran out")
        self.custody.commit(parts, result, rejections, keep_from)

    def _adopt_stream(self, survey: Survey) -> bool:
        """Take on a stream with an unfamiliar mark. Returns whether it is a new one."""
        position = self.state.position
        last = self.log.entry(position.last_id)
        if not position.consumed or (last and fingerprint(last) == position.fingerprint):
            position.mark = survey.mark
            return False
        self.state.position = Position(lost=position.lost, mark=survey.mark)
        return True
