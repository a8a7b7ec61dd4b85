"""All that is stored of a model, as the parts of its state hash."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from thetastream.core.examples import Examples
from thetastream.learning.codec import FORMAT, check_format, decode, encode
from thetastream.learning.history import History
from thetastream.learning.learner import Learner
from thetastream.schemas.options import Settings
from thetastream.store.keys import ID_PART, VERSION_PART
from thetastream.tables.entries import Producers
from thetastream.tables.late import ServedErrors, Waiting
from thetastream.workers.position import Position


@dataclass
class State:
    learner: Learner = field(default_factory=lambda: Learner.new(Settings()))
    position: Position = field(default_factory=Position)
    producers: Producers = field(default_factory=Producers)
    history: History = field(default_factory=History)
    served: ServedErrors = field(default_factory=ServedErrors)
    version: int = 0

    def __post_init__(self) -> None:
        self._pages: dict[int, tuple[Examples, bytes]] = {}  # so that each is encoded only once
        self.commit_times = [0, 0.0]  # how many, and their seconds: no function of the log
        self.waiting = Waiting({}, self.served)

    def take_changed_ids(self) -> dict[str, bytes]:
        """Waiting ids are too many to compare at each commit, so they keep track of changes."""
        changes, self.waiting.changes = self.waiting.changes, {}
        return {f"{ID_PART}{row_id}": data for row_id, data in changes.items()}

    def to_parts(self) -> dict[str, bytes]:
        window, known = self.learner.dataset.window, self._pages
        self._pages = {
            number: known[number]
            if number in known and known[number][0] is page
            else (page, encode(page))
            for number, page in (window.pages.items() if window else ())
        }
        return {
            "format": b"%d" % FORMAT,
            "consumed": b"%d" % self.position.consumed,  # lets clients work out the backlog
            "commit_times": json.dumps(self.commit_times).encode(),
            "state": encode(self),
            **{f"page:{number}": data for number, (_, data) in self._pages.items()},
            **{
                f"{VERSION_PART}{version}": data for version, data in self.history.documents.items()
            },
        }

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> "State":
        if not parts:
            return cls()
        check_format(parts.get("format"))
        state = decode(parts.get("state", b""), cls)
        if window := state.learner.dataset.window:
            numbers = sorted(map(int, _under("page:", parts)))
            window.pages = {number: decode(parts[f"page:{number}"], Examples) for number in numbers}
        state.history.documents = {
            int(name): data for name, data in _under(VERSION_PART, parts).items()
        }
        state.commit_times = json.loads(parts.get("commit_times", b"[0, 0]"))
        state.waiting = Waiting(_under(ID_PART, parts), state.served)
        return state


def _under(prefix: str, parts: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        name.removeprefix(prefix): data for name, data in parts.items() if name.startswith(prefix)
    }
