"""What a worker does with a log, without Redis."""

from dataclasses import replace

from thetastream.ingest.wire.entries import Entries
from thetastream.model.apply import Read, apply
from thetastream.model.learning import new_learner
from thetastream.model.state import Model
from thetastream.model.stored import codec
from thetastream.model.stored.values import encode
from thetastream.schemas.documents import Result, Snapshot
from thetastream.schemas.options import Settings
from thetastream.store.reader import page_of
from thetastream.store.resp import to_resp


class Offline:
    """After each change, the model is stored and loaded again. A run is cancelled at 20 passes."""

    def __init__(self, **options):
        self.model, self._reads, self._ids = (
            Model("m", new_learner(Settings.parse(options))),
            [],
            {},
        )

    def read(self, entries):
        ids = (b"%d-%d" % (self.model.version, 1 + place) for place in range(len(entries)))
        flat = ([item for pair in pairs for item in pair] for pairs in entries)
        batch = Entries(page_of(to_resp(list(map(list, zip(ids, flat, strict=True)))))).decode()
        applied = self._apply(Read(batch, batch.last_id))
        self._reads.append((batch, encode(applied.journal)))
        return Snapshot.model_validate_json(applied.snapshot.model_dump_json())

    def command(self, name, options):
        self._passes = iter(range(20))
        fields = [text.encode() for pair in {"_command": name, **options}.items() for text in pair]
        entry_id = f"{self.model.version}-1"
        return Result.of(*self._apply(Read((entry_id.encode(), fields), entry_id)).results[0])

    def close_vote(self):
        self.model = replace(self.model, provisional=None)

    def _apply(self, read):
        before = codec.dump(self.model)
        applied = apply(self.model, read, self)
        assert codec.dump(self.model) == before, "the model that was passed in has changed"
        for document in (*applied.rejections, *(Result.of(*each) for each in applied.results)):
            document.model_dump_json()
        self._ids |= codec.changed_ids(applied.model)
        ids = {name: data for name, data in self._ids.items() if data}
        self.model = codec.load("m", codec.dump(applied.model) | ids)
        return applied

    def entries(self):
        return (
            (batch, codec.load_journal([record])) for batch, record in self._reads if batch.size
        )

    def commits(self, sources):
        return dict.fromkeys(sources, "")

    def datasets(self, commits):
        return {}

    def carry_on(self, progress):
        return next(self._passes, None) is not None

    def interrupt(self):
        pass

    def ask(self, models, command, options, step):
        return {}
