"""One model, as a Python program sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetastream.client.commands import Commands, accepted, to_wire
from thetastream.client.sending import Fields, Unfinished, stamp_of
from thetastream.client.waiting import Results, Waiting, check_not_held_up, finish
from thetastream.errors import InputError, NoDataError, StoreError, UnreachableError
from thetastream.ingest.names import plain
from thetastream.schemas.design import continued
from thetastream.schemas.documents import Rejection, Result, Saved, Snapshot
from thetastream.schemas.entries import MARGINS_PART, START, VERSION_PART, id_order
from thetastream.schemas.limits import check_id
from thetastream.schemas.options import ObjectiveOptions, Pinning, Settings
from thetastream.store.listing import announce

if TYPE_CHECKING:
    from thetastream.core.examples import Array
    from thetastream.design.design import Design
    from thetastream.ingest.table import Table
    from thetastream.model.producers import Producers
    from thetastream.model.stored import format2
    from thetastream.pictures.scene import Scene
    from thetastream.serving.features import Explanation, Forecast, Interval
    from thetastream.serving.predictor import Predictor


class Model(Commands):
    """One model. There is no create step: the first push or command makes it."""

    def push(self, X: Any, y: Any = None, weights: Any = None) -> int:
        """Send arrays, a data frame, a dict or a list of dicts. Returns how many rows were sent."""
        from thetastream.ingest.frames import as_frame, coded_columns, gather, target_names

        X, y, snapshot = as_frame(X), as_frame(y), self._published.snapshot()
        meaning = {"targets": target_names(y, X), "categorical": coded_columns(X)}
        meaning = {name: columns for name, columns in meaning.items() if columns}
        settings = snapshot.settings if snapshot else Settings.parse(meaning)
        features = snapshot.inputs or settings.features if snapshot else None
        data = gather(X, y, weights, features=features or (), targets=settings.targets)
        if meaning and not self.exists():  # the data says what it means, and nobody else has
            self.submit("configure", meaning)
        return self._push_or_resume(data)

    def _push_or_resume(self, data: Table | list[dict[str, Any]]) -> int:
        """If this very data was cut short before, go on from there."""
        from thetastream.ingest.wire.outgoing import digest_of, entries_of

        unfinished = self._sender.unfinished.setdefault(self.name, {})
        done, stamp = unfinished.pop(digest_of(data), (0, None)) if unfinished else (0, None)
        try:
            for fields, _ in islice(entries_of(data), done, None):
                self.send(fields, stamp := stamp or self._sender.stamp(self.name))
                done, stamp = done + 1, None
        except BaseException as error:
            if not isinstance(error, InputError):  # which the same data would only raise again
                unfinished[digest_of(data)] = Unfinished(done, stamp)
            raise
        return len(data)

    def push_tables(
        self,
        tables: Iterable[Table | list[dict[str, Any]]],
        on_sent: Callable[[str, Any], None] | None = None,
        *,
        producer: str | None = None,
    ) -> int:
        """Send tables in order, and return how many rows were sent.

        `on_sent` is told of each entry: its id, and the rows in it. With a `producer` that names
        this very data, what an earlier call got through is not sent again.
        """
        from thetastream.ingest.wire.outgoing import entries_of

        read, sent = self.read_so_far() if producer else None, 0
        for seq, (fields, rows) in enumerate(
            entry for table in tables for entry in entries_of(table)
        ):
            if not (producer and read and read.has_read(producer, seq)):
                entry_id = self.send(fields, stamp_of(producer, seq) if producer else None)
                sent += len(rows)
                if on_sent:
                    on_sent(entry_id, rows)
        return sent

    def send(self, fields: Fields, stamp: Fields | None = None) -> str:
        """Add one entry, and wait if the worker is far behind. Returns its id."""
        entry_id = self.log.append({**fields, **(stamp or self._sender.stamp(self.name))})
        self._sender.pace(self.name, self.log, fields, self._await_progress)
        return entry_id

    def sync(
        self, timeout: float | None = None, on_progress: Callable[[Snapshot], None] | None = None
    ) -> Snapshot:
        """The model, once it has learned everything sent so far, to it and to its sources."""
        return finish(self.syncing(timeout, on_progress))

    def syncing(
        self,
        timeout: float | None = None,
        on_progress: Callable[[Snapshot], None] | None = None,
        polls: bool = False,
    ) -> Waiting[Snapshot]:
        """`sync`, for a caller that does its own pausing."""
        results = Results(self._connection, self.name, timeout, polls=polls)
        last_id, snapshot = self.log.last_id(), self._published.snapshot()
        if last_id == START:
            snapshot = self.current()
        elif not snapshot:  # a bare XADD may have made it
            announce(self._connection, self.name)
        while snapshot is None or id_order(snapshot.last_id) < id_order(last_id):
            if snapshot and on_progress:
                on_progress(snapshot)
            if {each.kind for each in (yield from results.expecting())} != {b"progress"}:
                snapshot = self._published.snapshot()
        sources = [self._sibling(name) for name in snapshot.settings.sources]
        for source in filter(Model.exists, sources):
            yield from source.syncing(timeout, polls=polls)
        if sources:
            reply = yield from self.commanding("configure", {}, None, timeout, polls)
            return accepted(reply).snapshot()
        return snapshot

    def current(self) -> Snapshot:
        snapshot = self._published.snapshot()
        if snapshot:
            return snapshot
        self.check_health()
        why = "no worker has read it yet" if self.exists() else "push some rows first"
        raise NoDataError(f'model "{self.name}" has no data: {why}')

    def predict(
        self, X: Any, *, id: str | Sequence[str] | None = None, version: int | str | None = None
    ) -> Array:
        """Apply the served θ: a value for each row or, with several targets, a row of them.

        With an id for each row, the row waits to be learned when `label` brings its targets. It
        does so even if the model has no data yet, and so raises.
        """
        ids = None if id is None else [id] if isinstance(id, str | int) else id
        try:
            predictor = self.predictor(version)
        except NoDataError:
            if ids is not None:
                self.remember(ids, self._records_of(X))
            raise
        predictions = predictor.predict(X)
        if ids is not None:
            self.remember(ids, predictor.records_of(X), predictor.by_target(predictions))
        return predictions

    def remember(
        self,
        ids: Sequence[str],
        rows: Sequence[Mapping[str, Any]],
        served: Sequence[Mapping[str, float]] | None = None,
    ) -> None:
        """Record rows that were predicted, and what was served for each, if anything was."""
        if len(ids) != len(rows):
            raise InputError(f"give one id for each row: got {len(ids)} for {len(rows)}")
        targets = set(map(plain, served[0] if served else self._settings().targets))
        for row_id, row, values in zip(
            [*map(check_id, ids)], rows, served or repeat({}), strict=False
        ):
            inputs = {name: value for name, value in row.items() if plain(str(name)) not in targets}
            self._append({"_id": row_id, "_json": to_wire(inputs), "_served": to_wire(values)})

    def label(self, id: str, y: Any) -> str:
        """Send the targets of the row predicted under this id: a value, or a dict by target.

        Returns the id of the entry, which any rejection will name.
        """
        if isinstance(id, list | tuple):
            raise InputError("a label is for one id: call label once for each")
        if not isinstance(y, Mapping):
            targets = self._settings().targets
            if len(targets) > 1:
                raise InputError(f"give a dict with each target: {', '.join(targets)}")
            y = {targets[0]: y}
        return self._append({"_label": check_id(id), "_json": to_wire(y)})

    def predict_interval(
        self, X: Any, level: float = 0.95, *, version: int | str | None = None
    ) -> Interval:
        """Predictions, and the bounds within which new targets fall with this probability."""
        return self.predictor(version, with_intervals=True).predict_interval(X, level)

    def forecast(
        self, steps: int, level: float | None = 0.95, *, version: int | str | None = None
    ) -> Forecast:
        """The next times, for a model that needs no input but time. With no level, no bounds."""
        return self.predictor(version, with_intervals=bool(level)).forecast(steps, level)

    def explain(self, X: Any, *, version: int | str | None = None) -> Explanation:
        """Each prediction, split by term."""
        return self.predictor(version).explain(X)

    def predictor(
        self, version: int | str | None = None, with_intervals: bool = False
    ) -> Predictor:
        """The served version, or one in the history, held in memory."""
        from thetastream.serving.predictor import Predictor

        model = self.current() if version is None else self.version(version)
        if version is not None and model.terms:
            model.design = continued(model.design, self.current().design)
        if not with_intervals:
            return Predictor(model)
        from thetastream.model.report import margins_of
        from thetastream.model.stored.codec import load_learner, load_margins

        if version is None and not (stored := self._stored())[0].pinned:
            return Predictor(stored[0], margins_of(stored[0], load_learner(stored[1])))
        if not (margins := self._published.part(f"{MARGINS_PART}{model.served_version}")):
            raise InputError(f"version {model.served_version} was kept without intervals")
        return Predictor(model, load_margins(margins))

    def version(self, version: int | str) -> Saved:
        """One in the history, by number or name."""
        from thetastream.model.history import no_such_version

        wanted = Pinning.parse({"version": version}).version
        names = self._stored()[1].version_names if isinstance(wanted, str) else {}
        if document := self._published.part(f"{VERSION_PART}{names.get(str(wanted), wanted)}"):
            return Saved.model_validate_json(document)
        raise no_such_version(wanted, names)

    def design(self) -> Design:
        """How the model now reads the rows that are sent to it."""
        from thetastream.model.stored.codec import load_dataset

        return load_dataset(self._stored()[1], pooled=False).design

    def scene(self, objective: ObjectiveOptions | None = None) -> Scene:
        """What pictures of descent are drawn from. J is the model's, or that of `objective`."""
        from thetastream.client.scenes import scene_of

        snapshot, state = self._stored()
        return scene_of(self._connection, snapshot, state, objective or snapshot.settings)

    def watch(self) -> Iterator[Result]:
        """Every result from now on."""
        reads = iter(Results(self._connection, self.name).read, None)
        return (result for results in reads for result in results)

    def rejections(self, count: int = 100, since: str = "0") -> list[Rejection]:
        """The latest refused rows, newest last, with its sources'; or those since an entry id."""
        snapshot, found = self._published.snapshot(), self._published.rejections(count, since)
        for name in snapshot.settings.sources if snapshot else ():
            theirs = (
                each.in_source(name)
                for each in self._sibling(name)._published.rejections(count, since)
            )
            found = sorted([*found, *theirs], key=Rejection.arrival)[-count:]
        return found

    def producers(self) -> dict[str, int]:
        """The highest `_seq` read from each producer that the model remembers."""
        read = self.read_so_far()
        return {name: runs[-1][1] for name, runs in (read.senders | read.files).items()}

    def read_so_far(self) -> Producers:
        from thetastream.model.producers import Producers
        from thetastream.model.stored.codec import load_producers

        try:
            return load_producers(self._stored()[1])
        except NoDataError:
            return Producers()

    def backlog(self) -> int:
        """How many entries are still to be read."""
        return self.log.info().backlog

    def exists(self) -> bool:
        return self._published.exists()

    def partitions(self) -> list[str]:
        """The models that hold its rows. None are known if its published model is damaged."""
        try:
            snapshot = self._published.snapshot()
        except UnreachableError:
            raise
        except (StoreError, ValueError):
            return []
        return snapshot.partitions if snapshot else []

    def delete(self) -> bool:
        """Remove the model, its partitions and their rows. Returns whether there was one."""
        for name in self.partitions():  # first, so that an interrupted delete can be run again
            self._sibling(name).delete()
        self._sender.unfinished.pop(self.name, None)
        return self._published.delete()

    def backup(self, path: str | Path) -> None:
        """Save the model and its partitions, with their rows. They can go on learning meanwhile."""
        from thetastream.store.backup import back_up

        back_up(self._connection, self.name, Path(path), self.partitions())

    def restore(self, path: str | Path, *, replace: bool = False) -> None:
        """Become the model in a backup, whatever its name was. A bad file changes nothing."""
        from thetastream.model.stored.migration import check_format
        from thetastream.store.backup import Restoration

        restoration = Restoration(self._connection, self.name, self.partitions())
        restoration.run(Path(path), replace, check_format)

    def check_health(self) -> None:
        """Raises StoreError, with the reason, if the worker cannot go on with this model."""
        check_not_held_up(self._published, self.name)

    def _stored(self) -> tuple[Snapshot, format2.Model]:
        from thetastream.model.stored.migration import state_in

        if not (stored := self._published.with_state()):
            raise NoDataError(f'model "{self.name}" has no data: push some rows first')
        return stored[0], state_in(stored[1])

    def _settings(self) -> Settings:
        snapshot = self._published.snapshot()
        return snapshot.settings if snapshot else Settings()

    def _records_of(self, X: Any) -> list[dict[str, Any]]:
        from thetastream.ingest.frames import as_records, gather

        return as_records(gather(X, features=self._settings().features or ()))

    def _sibling(self, name: str) -> Model:
        return Model(self._connection, self._sender, name)

    def _append(self, fields: Mapping[str, bytes | str]) -> str:
        return self.log.append({**fields, **self._sender.stamp(self.name)})

    def _await_progress(self) -> None:
        finish(Results(self._connection, self.name).expecting())
