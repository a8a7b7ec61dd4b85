"""A live model's scene: its stored dataset, and a sample of the rows that are still buffered."""

from typing import Any

from thetastream.learning.dataset import Dataset
from thetastream.learning.pictures import Sampler, Scene
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.options import Objective
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.reader import page_of
from thetastream.store.resp import to_resp
from thetastream.tables.entries import Producers, Reading
from thetastream.tables.late import ServedErrors, Waiting
from thetastream.tables.table import Rows

_MOST_ENTRIES, _MOST_BYTES = 1000, 2 * 2**20  # a read ends with the entry that reaches either
_MOST_SOURCES = 3


def scene_of(
    connection: Connection, snapshot: Snapshot, dataset: Dataset, objective: Objective
) -> Scene:
    settings, sampler = snapshot.settings, Sampler(dataset.reach)
    ends = dict.fromkeys(settings.sources[:_MOST_SOURCES], "+") | {snapshot.model: snapshot.last_id}
    for name, last_id in ends.items() if dataset.rows else ():
        entries = connection.script(
            "latest", [Keys(name).input], last_id, _MOST_ENTRIES, _MOST_BYTES
        )
        if entries:
            sampler.add(dataset.layout.check(_rows_in(entries, snapshot, dataset))[0])
    return Scene.of(dataset, objective, sampler)


def _rows_in(newest_first: list[Any], snapshot: Snapshot, dataset: Dataset) -> Rows:
    waiting, lifetime = Waiting({}, ServedErrors()), snapshot.settings.id_lifetime
    return Reading(page_of(to_resp(newest_first[::-1]))).rows(
        Producers(), lambda late: waiting.resolve(late, dataset.layout.rules, lifetime)
    )
