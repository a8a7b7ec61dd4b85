"""One model, as a Python program sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetastream.client.commands import Commands, accepted, to_wire
from thetastream.client.sending import stamp_of
from thetastream.client.waiting import Results, check_not_held_up
from thetastream.errors import InputError, NoDataError
from thetastream.schemas.documents import Rejection, Result, Snapshot, entry_in
from thetastream.schemas.limits import check_id
from thetastream.schemas.options import ObjectiveOptions, Settings

if TYPE_CHECKING:
    from thetastream.core.examples import Array
    from thetastream.ingest.table import Table
    from thetastream.model.dataset import Dataset
    from thetastream.pictures.scene import Scene
    from thetastream.serving.predictor import Interval, Predictor


class Model(Commands):
    """One model. There is no create step: the first push or command makes it."""

    def push(self, X: Any, y: Any = None, weights: Any = None) -> int:
        """Send arrays, a data frame, a dict or a list of dicts. Returns how many rows were sent."""
        from thetastream.ingest.frames import coded_columns, gather, target_names

        snapshot = self._published.snapshot()
        meaning = {"targets": target_names(y), "categorical": coded_columns(X)}
        meaning = {name: columns for name, columns in meaning.items() if columns}
        settings = snapshot.settings if snapshot else Settings.parse(meaning)
        features = snapshot.inputs or settings.features if snapshot else None
        data = gather(X, y, weights, features=features or (), targets=settings.targets)
        if meaning and not self.exists():  # the data says what it means, and nobody else has
            self.submit("configure", meaning)
        return self.push_tables([data])

    def push_tables(
        self,
        tables: Iterable[Table | list[dict[str, Any]]],
        on_sent: Callable[[str, Any], None] | None = None,
        *,
        producer: str | None = None,
        through: Sequence[str] = (),
    ) -> int:
        """Send tables in order, and return how many rows were sent.

        `on_sent` is told of each entry: its id, and the rows in it. With a `producer` that names
        this very data, what an earlier call got through is not sent again. With `through`, the
        entries go to those models in turn instead, and their ids are given as "model/id".
        """
        from thetastream.ingest.wire.outgoing import entries_of

        models = [self._sibling(name) for name in through] or [self]
        # The model itself may have taken the first entries, before it had partitions.
        read = {m: m.producers().get(producer, -1) if producer else -1 for m in {self, *models}}
        turns = cycle([(model, max(read[model], read[self])) for model in models])
        entries, sent = (entry for table in tables for entry in entries_of(table)), 0
        for seq, (fields, rows), (model, done) in zip(count(), entries, turns):
            if seq > done:
                stamp = stamp_of(producer, seq) if producer else self._sender.stamp()
                entry_id = model._log.append(fields | stamp)
                sent += len(rows)
                if on_sent:
                    on_sent(entry_in(model.name if through else "", entry_id), rows)
                self._sender.pace(model.name, model._log, fields, model._await_progress)
        return sent

    def sync(
        self, timeout: float | None = None, on_progress: Callable[[Snapshot], None] | None = None
    ) -> Snapshot:
        """The model, once it has learned everything sent so far, to it and to its sources."""
        results = Results(self._connection, self.name, timeout)
        info, snapshot = self._log.info(), self._published.snapshot()
        if not info.length:
            snapshot = self.current()
        while snapshot is None or not info.is_reached_by(snapshot.last_id):
            if snapshot and on_progress:
                on_progress(snapshot)
            results.expect()
            snapshot = self._published.snapshot()
        sources = [self._sibling(name) for name in snapshot.settings.sources]
        for source in filter(Model.exists, sources):
            source.sync(timeout)
        return (
            accepted(self.command("configure", {}, None, timeout)).snapshot()
            if sources
            else snapshot
        )

    def current(self) -> Snapshot:
        snapshot = self._published.snapshot()
        if snapshot:
            return snapshot
        self.check_health()
        why = "no worker has read it yet" if self.exists() else "push some rows first"
        raise NoDataError(f'model "{self.name}" has no data: {why}')

    def predict(self, X: Any, *, id: str | Sequence[str] | None = None) -> Array:
        """Apply the current θ: a value for each row or, with several targets, a row of them.

        With an id for each row, the row waits to be learned when `label` brings its targets.
        """
        from thetastream.serving.predictor import Predictor

        predictor = Predictor(self.current())
        predictions = predictor.predict(X)
        if id is not None:
            ids = [id] if isinstance(id, str | int) else id
            self.remember(ids, predictor.records_of(X), predictor.by_target(predictions))
        return predictions

    def remember(
        self,
        ids: Sequence[str],
        rows: Sequence[Mapping[str, Any]],
        served: Sequence[Mapping[str, float]],
    ) -> None:
        """Record rows that were predicted, and what was served for each."""
        if len(ids) != len(rows):
            raise InputError(f"give one id for each row: got {len(ids)} for {len(rows)}")
        for row_id, row, values in zip(list(map(check_id, ids)), rows, served, strict=True):
            self._append({"_id": row_id, "_json": to_wire(row), "_served": to_wire(values)})

    def label(self, id: str, y: Any) -> str:
        """Send the targets of the row predicted under this id: a value, or a dict by target.

        Returns the id of the entry, which any rejection will name.
        """
        if isinstance(id, list | tuple):
            raise InputError("a label is for one id: call label once for each")
        if not isinstance(y, Mapping):
            targets = self.current().settings.targets
            if len(targets) > 1:
                raise InputError(f"give a dict with each target: {', '.join(targets)}")
            y = {targets[0]: y}
        return self._append({"_label": check_id(id), "_json": to_wire(y)})

    def predict_interval(self, X: Any, level: float = 0.95) -> Interval:
        """Predictions, and the bounds within which new targets fall with this probability."""
        return self.interval_predictor().predict_interval(X, level)

    def interval_predictor(self) -> Predictor:
        """The current version, held in memory."""
        from thetastream.model.report import interval_predictor

        return interval_predictor(*self._with_dataset())

    def scene(self, objective: ObjectiveOptions | None = None) -> Scene:
        """What pictures of descent are drawn from. J is the model's, or that of `objective`."""
        from thetastream.client.scenes import scene_of

        snapshot, dataset = self._with_dataset()
        return scene_of(self._connection, snapshot, dataset, objective or snapshot.settings)

    def _with_dataset(self) -> tuple[Snapshot, Dataset]:
        from thetastream.model.stored.codec import load_dataset
        from thetastream.model.stored.migration import state_in

        stored = self._published.with_state()
        if not stored:
            raise NoDataError(f'model "{self.name}" has no data: push some rows first')
        return stored[0], load_dataset(state_in(stored[1]))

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
        """The last `_seq` read from each producer that the model remembers."""
        from thetastream.model.stored.migration import state_in

        stored = self._published.with_state()
        known = state_in(stored[1]).producers if stored else None
        return known.last_seq | known.files if known else {}

    def backlog(self) -> int:
        """How many entries are still to be read."""
        return self._log.info().backlog

    def exists(self) -> bool:
        return self._published.exists()

    def delete(self) -> bool:
        """Remove the model and its rows. Returns whether there was one."""
        return self._published.delete()

    def backup(self, path: str | Path) -> None:
        """Save the model with its buffered and unread rows. It can go on learning meanwhile."""
        from thetastream.store.backup import back_up

        back_up(self._connection, self.name, Path(path))

    def restore(self, path: str | Path, *, replace: bool = False) -> None:
        """Become the model in a backup, whatever its name was. On an error nothing changes."""
        from thetastream.model.stored.migration import check_format
        from thetastream.store.backup import Restoration

        Restoration(self._connection, self.name).run(Path(path), replace, check_format)

    def check_health(self) -> None:
        """Raises StoreError, with the reason, if the worker cannot go on with this model."""
        check_not_held_up(self._published, self.name)

    def _sibling(self, name: str) -> Model:
        return Model(self._connection, self._sender, name)

    def _append(self, fields: Mapping[str, bytes | str]) -> str:
        return self._log.append({**fields, **self._sender.stamp()})

    def _await_progress(self) -> None:
        Results(self._connection, self.name).expect()
