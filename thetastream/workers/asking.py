"""A worker's commands to other models, and their replies."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from thetastream.client.commands import to_wire
from thetastream.client.sending import stamp_of
from thetastream.client.waiting import Results, Waiting
from thetastream.schemas.documents import Reply
from thetastream.schemas.entries import START, id_order
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import Log


def ask_all(
    connection: Connection,
    models: Sequence[str],
    command: str,
    options: Mapping[str, Any],
    sender: tuple[str, int],
    check: Callable[[], None],
) -> dict[str, Reply]:
    """They are all followed at once, as a busy one's reply is soon pushed out of its results."""
    fields = {name: to_wire(each) for name, each in options.items()} | stamp_of(*sender)
    mark = "{}:{}".format(*sender)
    waits = {name: _asking(connection, name, command, fields, mark) for name in models}
    replies: dict[str, Reply] = {}
    while pending := [name for name in models if name not in replies]:
        pauses = []
        for name in pending:
            try:
                pauses.append(next(waits[name]))
            except StopIteration as end:
                replies[name] = end.value
        time.sleep(min(pauses, default=0))
        check()
    return {name: replies[name] for name in models}


def _asking(
    connection: Connection, model: str, command: str, fields: Mapping[str, Any], sender: str
) -> Waiting[Reply]:
    """From the first result, as an earlier owner may have asked already."""
    log, results = Log(connection, Keys(model)), Results(connection, model, after=START, polls=True)
    request = log.append_command(command, fields)
    while True:
        latest = yield from results.expecting()
        for each in latest:
            if each.kind == b"reply" and (reply := each.parse()).sender == sender:
                return reply
        if latest and id_order(latest[-1].parse().last_id) > id_order(request):
            request = log.append_command(command, fields)  # the reply was missed; a repeat has one
