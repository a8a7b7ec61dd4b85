"""The versions worth keeping, one of which may be served while learning goes on."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from thetastream.errors import InputError, suggestion
from thetastream.schemas.documents import Saved
from thetastream.schemas.limits import MAX_HISTORY
from thetastream.schemas.options import Settings

_HOW_ROWS_ARE_READ = ("targets", "loss", "missing", "na")


@dataclass(frozen=True)
class History:
    documents: dict[int, bytes] = field(default_factory=dict)  # by version
    names: dict[str, int] = field(default_factory=dict)
    pinned_document: bytes = b""

    @cached_property
    def pinned(self) -> Saved | None:
        return Saved.model_validate_json(self.pinned_document) if self.pinned_document else None

    def keeping(self, saved: Saved) -> "History":
        documents = self.documents | {saved.version: saved.model_dump_json().encode()}
        documents = dict(sorted(documents.items())[-MAX_HISTORY:])
        names = self.names | ({saved.name: saved.version} if saved.name else {})
        names = {name: version for name, version in names.items() if version in documents}
        return replace(self, documents=documents, names=names)

    def pinning(self, wanted: int | str) -> "History":
        version = self.names.get(wanted) if isinstance(wanted, str) else wanted
        if version not in self.documents:
            hint = suggestion(str(wanted), self.names) or "; only trained and saved ones are kept"
            raise InputError(f'the history has no version "{wanted}"{hint}')
        return replace(self, pinned_document=self.documents[version])

    def check_can_serve(self, settings: Settings) -> None:
        for name in _HOW_ROWS_ARE_READ:
            if self.pinned and getattr(self.pinned.settings, name) != getattr(settings, name):
                pinned = f"version {self.pinned.version}"
                raise InputError(f'{pinned} cannot be pinned under another "{name}" than its own')
