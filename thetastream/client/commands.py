"""Commands to a model's worker, and waiting for their replies."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from thetastream.client.sending import Sender
from thetastream.client.waiting import Results, Waiting, awaiting_worker, finish
from thetastream.errors import InputError
from thetastream.schemas.documents import Result, Saved
from thetastream.schemas.entries import LONG_COMMANDS
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import Log
from thetastream.store.published import Published


class Commands:
    """The part of a `Model` that gives orders."""

    def __init__(self, connection: Connection, sender: Sender, name: str) -> None:
        keys = Keys(name)
        self.name = name
        self._connection, self._sender = connection, sender
        self.log, self._published = Log(connection, keys), Published(connection, keys)

    def configure(self, **options: Any) -> Result:
        """Change the settings named; None restores a default. Raises InputError if refused."""
        return accepted(self.command("configure", options))

    def train(
        self,
        *,
        on_progress: Callable[[Result], None] | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Result:
        """Run over the rows sent so far. See the result's `status`; Ctrl-C cancels the run."""
        return self.command("train", options, on_progress, timeout)

    def cancel(self, request: str | None = None) -> Result:
        """Stop the train with this entry id, or else every one that is running or waiting."""
        return accepted(self.command("cancel", {"request": request} if request else {}))

    def save(self, name: str | None = None) -> Result:
        """Keep the latest θ in the history."""
        return accepted(self.command("save", {"name": name}))

    def history(self) -> list[Saved]:
        """The last trained or saved versions, oldest first."""
        return self._published.history()

    def pin(self, version: int | str) -> Result:
        """Serve a version from the history, by number or name, while learning goes on."""
        return accepted(self.command("pin", {"version": version}))

    def unpin(self) -> Result:
        return accepted(self.command("unpin", {}))

    def reset(self) -> Result:
        """Forget every row, and delete those buffered. Settings, history and any pin stay."""
        return accepted(self.command("reset", {}))

    def forget(
        self, from_id: str | None = None, to_id: str | None = None, **options: Any
    ) -> Result:
        """Undo these entries, as if they had never come. The reply has the rows `removed`."""
        return accepted(self.command("forget", {"from_id": from_id, "to_id": to_id, **options}))

    def submit(self, command: str, options: Mapping[str, Any]) -> str:
        """Send a command without waiting. Returns the `request` that its results will name."""
        return self._send(command, options)[0]

    def _send(self, command: str, options: Mapping[str, Any]) -> tuple[str, str]:
        """Returns the entry's id, and the `sender` that its results will name."""
        stamp = self._sender.stamp(self.name)
        fields = {name: to_wire(value) for name, value in options.items()} | stamp
        return self.log.append_command(command, fields), f"{stamp['_producer']}:{stamp['_seq']}"

    def command(
        self,
        command: str,
        options: Mapping[str, Any],
        on_progress: Callable[[Result], None] | None = None,
        timeout: float | None = None,
    ) -> Result:
        """Send any command of the wire protocol, and return its reply."""
        return finish(self.commanding(command, options, on_progress, timeout))

    def commanding(
        self,
        command: str,
        options: Mapping[str, Any],
        on_progress: Callable[[Result], None] | None = None,
        timeout: float | None = None,
        polls: bool = False,
    ) -> Waiting[Result]:
        """`command`, for a caller that does its own pausing."""
        if command in ("reset", "forget"):
            self._sender.unfinished.pop(self.name, None)
        yield from awaiting_worker(self._connection)
        results = Results(self._connection, self.name, timeout, polls=polls)
        request, sender = self._send(command, options)
        # By sender, as the id is that of the last copy if the command had to be re-sent.
        mark = f'"sender":"{sender}"'.encode()
        try:
            while True:
                for each in (yield from results.expecting()):
                    if each.kind == b"reply" and mark in each.document:
                        return each.parse()
                    if on_progress and mark in each.document:
                        on_progress(each.parse())
        except KeyboardInterrupt:
            if command in LONG_COMMANDS:
                self._send("cancel", {"request": request})
            raise


def accepted(reply: Result) -> Result:
    if reply.status in ("invalid", "cancelled"):
        raise InputError(reply.message or f"the {reply.command} was cancelled")
    return reply


def to_wire(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=lambda v: v.tolist())
