"""The versions worth keeping, one of which may be served while learning goes on."""

from dataclasses import dataclass, field, replace

from thetastream.core.inference import Margins
from thetastream.core.lazy import cached_property
from thetastream.core.recent_errors import RecentErrors
from thetastream.errors import InputError, suggestion
from thetastream.schemas.documents import Saved
from thetastream.schemas.limits import MAX_HISTORY, MAX_NAMED_VERSIONS
from thetastream.schemas.options import Settings
from thetastream.serving.predictor import Predictor

_HOW_ROWS_ARE_READ: tuple[str, ...] = ("targets", "loss", "missing", "na", "positive")
_MARGINS_BYTES = 32 * 2**20  # for the versions that are neither named nor pinned


@dataclass(frozen=True)
class History:
    documents: dict[int, bytes] = field(default_factory=dict)  # by version
    margins: dict[int, Margins | RecentErrors] = field(
        default_factory=dict
    )  # of those that have intervals
    names: dict[str, int] = field(default_factory=dict)
    pin: int | None = None

    @cached_property
    def pinned(self) -> Predictor | None:
        return Predictor(Saved.model_validate_json(self.documents[self.pin])) if self.pin else None

    def keeping(self, saved: Saved, margins: Margins | RecentErrors | None) -> "History":
        names = self.names | ({saved.name: saved.version} if saved.name else {})
        documents = self.documents | {saved.version: saved.model_dump_json().encode()}
        every = self.margins | ({saved.version: margins} if margins else {})
        passing = sorted(documents.keys() - {*names.values(), self.pin}, reverse=True)
        size = 0
        for age, version in enumerate(passing):
            size += every[version].nbytes if version in every else 0
            if age >= MAX_HISTORY or (age and size > _MARGINS_BYTES):
                every.pop(version, None)
            if age >= MAX_HISTORY:
                del documents[version]
        return History(documents, every, names, self.pin)

    def check_name(self, name: str | None) -> None:
        if name and name not in self.names and len(self.names) >= MAX_NAMED_VERSIONS:
            raise InputError(
                f"a model has at most {MAX_NAMED_VERSIONS} names; use one of them again"
            )

    def pinning(self, wanted: int | str) -> "History":
        version = self.names.get(wanted) if isinstance(wanted, str) else wanted
        if version not in self.documents:
            raise no_such_version(wanted, self.names)
        return replace(self, pin=version)

    def check_can_serve(self, settings: Settings) -> None:
        if not self.pinned:
            return
        own, names = self.pinned.model.settings, _HOW_ROWS_ARE_READ
        names += ("time", "timezone", "date_order") * bool(own.terms and own.time)
        for name in (
            names + ("terms", "horizon", "features", "categorical") * self.pinned.has_lags
        ):  # which keep its lags
            if getattr(own, name) != getattr(settings, name):
                raise InputError(
                    f'version {self.pin} cannot be pinned under another "{name}" than its own'
                )


def no_such_version(wanted: int | str, names: dict[str, int]) -> InputError:
    hint = suggestion(str(wanted), names) or "; only trained and saved ones are kept"
    return InputError(f'the history has no version "{wanted}"{hint}')
