"""What each command does to a model's state. Each returns the fields that its reply adds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thetastream.errors import InputError, NoDataError, suggestion
from thetastream.learning import commands
from thetastream.learning.history import check_can_serve
from thetastream.learning.replay import Buffer
from thetastream.schemas import options
from thetastream.schemas.entries import Entry
from thetastream.tables.late import Late
from thetastream.tables.prediction import Predictor
from thetastream.tables.records import rows_of
from thetastream.workers.follower import Follower

Fields = dict[str, Any]

_NAMES = ("configure", "train", "cancel", "predict", "save", "pin", "unpin", "reset")


@dataclass
class Command:
    follower: Follower
    entry: Entry
    given: dict[str, str]
    buffer: Buffer
    carry_on: Callable[[Callable[[], Fields]], bool]

    def carry_out(self, name: str) -> Fields:
        if name not in _NAMES:
            hint = suggestion(name, _NAMES) or f"; use one of {', '.join(_NAMES)}"
            raise InputError(f'unknown command "{name:.80}"{hint}')
        fields: Fields = {"status": "ok"} | (getattr(self, name)() or {})
        return fields

    def configure(self) -> None:
        follower, state = self.follower, self.follower.state
        settings = commands.settings_after(state.learner.settings, self.given)
        check_can_serve(state.history.pinned, settings)
        if settings.sources and self.given:
            follower.sources.check(settings)
        state.learner = commands.configure(state.learner, settings, self.buffer)
        follower.pool_sources(always=bool(self.given))

    def train(self) -> Fields:
        self.follower.pool_sources()
        return commands.train(self.follower.state.learner, self.given, self.buffer, self.carry_on)

    def cancel(self) -> None:
        options.Cancellation.parse(self.given)  # any run that it named has seen it, and ended

    def predict(self) -> Fields:
        state, late = self.follower.state, Late.of(*self.entry)
        try:
            predictor = Predictor(self.follower.snapshot())
            features = predictor.check_all(rows_of([late.record]))
            late.served = predictor.by_target(predictor.apply(features.X))[0]
        except NoDataError as error:
            return {"status": "no_data", "message": str(error)}
        finally:  # with or without an answer, as a replay of the log would
            state.waiting.remember(late, state.learner.settings.id_lifetime)
        return {"predictions": [late.served], "message": "; ".join(features.notes) or None}

    def save(self) -> Fields:
        name = options.Saving.parse(self.given).name
        if not self.follower.state.learner.view.rows:
            raise InputError("the model has no rows yet, and so no θ to save")
        return {"saved": True, "name": name}

    def pin(self) -> None:
        state = self.follower.state
        state.history.pin(options.Pinning.parse(self.given).version, state.learner.settings)

    def unpin(self) -> None:
        options.Options.parse(self.given)
        self.follower.state.history.pinned = None

    def reset(self) -> Fields:
        options.Options.parse(self.given)
        self.follower.reset()
        pools = self.follower.state.learner.settings.sources
        return {"message": "its sources keep their rows" if pools else None}
