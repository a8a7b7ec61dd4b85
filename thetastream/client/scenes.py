"""A live model's scene: its stored dataset, and a sample of the rows that are still buffered."""

from thetastream.ingest.wire.entries import Entries
from thetastream.model.admission import admitted
from thetastream.model.stored import format2
from thetastream.model.stored.codec import load_dataset, load_journal
from thetastream.pictures.sampler import Sampler
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.options import ObjectiveOptions
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import Log
from thetastream.store.reader import page_of
from thetastream.store.resp import to_resp

_MOST_ENTRIES, _MOST_BYTES = 1000, 2 * 2**20  # a read ends with the entry that reaches either
_MOST_SOURCES = 3


def scene_of(
    connection: Connection, snapshot: Snapshot, state: format2.Model, objective: ObjectiveOptions
) -> Scene:
    dataset = load_dataset(state)
    settings, sampler = snapshot.settings, Sampler()
    ends = dict.fromkeys(settings.sources[:_MOST_SOURCES], "+") | {snapshot.model: snapshot.last_id}
    for name, last_id in ends.items() if dataset.rows else ():
        keys = Keys(name)
        if latest := connection.script("latest", [keys.input], last_id, _MOST_ENTRIES, _MOST_BYTES):
            page = page_of(to_resp(latest[::-1]))
            journal = load_journal(Log(connection, keys).journal(page.id(0), page.id(-1)))
            forgotten = state.forgotten if name == snapshot.model else []
            for rows in admitted(Entries(page).decode(), journal, settings.targets, forgotten):
                sampler.add(dataset, rows)
    return Scene.of(dataset, objective, sampler)
