"""All that is stored of a model, as the parts of its state hash."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thetastream.core.examples import Examples
from thetastream.learning.codec import FORMAT, check_format, decode, encode
from thetastream.learning.learner import Learner
from thetastream.schemas.options import Settings
from thetastream.tables.entries import Producers
from thetastream.workers.position import Position


@dataclass
class State:
    learner: Learner = field(default_factory=lambda: Learner.new(Settings()))
    position: Position = field(default_factory=Position)
    producers: Producers = field(default_factory=Producers)
    version: int = 0

    def __post_init__(self) -> None:
        self._pages: dict[int, tuple[Examples, bytes]] = {}  # so that each is encoded only once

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
            "state": encode(self),
            **{f"page:{number}": data for number, (_, data) in self._pages.items()},
        }

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> "State":
        if not parts:
            return cls()
        check_format(parts.get("format"))
        state = decode(parts.get("state", b""), cls)
        if window := state.learner.dataset.window:
            numbers = sorted(int(name[5:]) for name in parts if name.startswith("page:"))
            window.pages = {number: decode(parts[f"page:{number}"], Examples) for number in numbers}
        return state
