"""One model, followed: read, decode, learn, commit."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thetastream.learning.history import as_pinned
from thetastream.learning.learner import Learner
from thetastream.learning.replay import take
from thetastream.learning.status import describe
from thetastream.schemas.documents import Rejection, Result, Saved, Snapshot
from thetastream.store.connection import Connection
from thetastream.store.custody import Change, Custody, FencedError
from thetastream.store.keys import Keys
from thetastream.store.log import START, Log, Survey
from thetastream.store.reader import Reader
from thetastream.tables.entries import Producers, Reading
from thetastream.tables.late import ServedErrors, Waiting
from thetastream.tables.page import Page
from thetastream.tables.table import Rows
from thetastream.workers.position import Position, fingerprint
from thetastream.workers.sources import Sources
from thetastream.workers.state import State

_DRIFTS_A_COMMIT = 10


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
        self._has_lease, self._keeps_nothing = has_lease, False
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
        rows = self._decode(reading, state.producers, state.waiting)
        state.learner, rejections = take(state.learner, rows, self.buffer)
        if page:
            self.pool_sources(always=True)
        self.commit(reading.page, {"kind": "update"}, rejections)
        return None

    def buffer(self) -> Iterator[Rows]:
        """The learned entries that are still in the stream, decoded again."""
        producers, waiting = self.state.producers.rewound(), Waiting({}, ServedErrors())
        for page in self.reader.pages(START, self.state.position.last_id):
            yield self._decode(Reading(page), producers, waiting)

    def reset(self) -> None:
        """Forget every row. The commit then trims them."""
        state = self.state
        state.learner = Learner.new(state.learner.settings)
        state.waiting.clear()
        state.producers.reset()
        state.position.lost, self._keeps_nothing = 0, True
        self.pool_sources(always=True)

    def snapshot(self) -> Snapshot:
        """The model as it is served."""
        state, fields = self.state, self._live_fields()
        pinned = state.history.pinned
        return Snapshot.model_validate(
            as_pinned(fields, pinned, state.learner) if pinned else fields
        )

    def result(self, snapshot: Snapshot, fields: dict[str, Any]) -> Result:
        """A run's own θ, if `fields` has one, is not the pinned one."""
        model = self._live_fields() if "theta" in fields and snapshot.pinned else dict(snapshot)
        return Result.model_validate(model | fields)

    def commit(
        self, page: Page, fields: dict[str, Any], rejections: Sequence[Rejection] = ()
    ) -> None:
        """Move past these entries, and publish the next version."""
        state, learner, started = self.state, self.state.learner, time.perf_counter()
        if page:
            state.position.advance(page, learner.settings.keep)
        keep_from = state.position.trim(0 if self._keeps_nothing else learner.settings.keep)
        state.version += 1
        snapshot = self.snapshot()
        results = [self.result(snapshot, fields)]
        results += (
            self.result(snapshot, {"kind": "drift", "drift": drift})
            for drift in learner.unpublished_drifts[-_DRIFTS_A_COMMIT:]
        )
        if results[0].saved:
            about = {name: fields.get(name) for name in ("name", "method", "status")}
            state.history.save(Saved.model_validate(self._live_fields() | about))
        learner.unpublished_drifts, self._keeps_nothing = [], False
        change = Change(
            state.to_parts(), state.take_changed_ids(), snapshot, results, rejections, keep_from
        )
        if not self._has_lease():
            raise FencedError("this worker's lease ran out")
        self.custody.commit(change)
        state.commit_times[0] += 1
        state.commit_times[1] += time.perf_counter() - started

    def _live_fields(self) -> dict[str, Any]:
        state = self.state
        where = {
            "model": self.name,
            "version": state.version,
            "last_id": state.position.last_id,
            "lost": state.position.lost,
        }
        return where | describe(state.learner, state.served)

    def _decode(self, reading: Reading, producers: Producers, waiting: Waiting) -> Rows:
        learner = self.state.learner
        rules, lifetime = learner.dataset.layout.rules, learner.settings.id_lifetime
        return reading.rows(producers, lambda late: waiting.resolve(late, rules, lifetime))

    def _adopt_stream(self, survey: Survey) -> bool:
        """Take on a stream with an unfamiliar mark. Returns whether it is a new one."""
        position = self.state.position
        last = self.reader.entry(position.last_id)
        if not position.consumed or (last and fingerprint(last) == position.fingerprint):
            position.mark = survey.mark
            return False
        self.state.position = Position(lost=position.lost, mark=survey.mark)
        return True
