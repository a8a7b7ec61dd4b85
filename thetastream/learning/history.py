"""The versions worth keeping, and serving one of them while learning goes on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thetastream.errors import InputError, suggestion
from thetastream.learning.learner import Learner
from thetastream.schemas.documents import Learning, Saved, Snapshot, finite
from thetastream.schemas.limits import MAX_HISTORY
from thetastream.schemas.options import Settings

_HOW_ROWS_ARE_READ = ("targets", "loss", "missing", "na")
_WHAT_PREDICTS = ("features", "theta", "inputs", "levels", "means")


@dataclass
class History:
    names: dict[str, int] = field(default_factory=dict)
    pinned: Saved | None = None

    def __post_init__(self) -> None:
        self.documents: dict[int, bytes] = {}  # by version; stored once, apart from the state

    def save(self, saved: Saved) -> None:
        self.documents[saved.version] = saved.model_dump_json().encode()
        if saved.name:
            self.names[saved.name] = saved.version
        for version in sorted(self.documents)[:-MAX_HISTORY]:
            del self.documents[version]
        self.names = {
            name: version for name, version in self.names.items() if version in self.documents
        }

    def pin(self, wanted: int | str, settings: Settings) -> None:
        version = self.names.get(wanted) if isinstance(wanted, str) else wanted
        if version not in self.documents:
            hint = suggestion(str(wanted), self.names) or "; only trained and saved ones are kept"
            raise InputError(f'the history has no version "{wanted}"{hint}')
        saved = Saved.model_validate_json(self.documents[version])
        check_can_serve(saved, settings)
        self.pinned = saved


def check_can_serve(pinned: Snapshot | None, settings: Settings) -> None:
    for name in _HOW_ROWS_ARE_READ:
        if pinned and getattr(pinned.settings, name) != getattr(settings, name):
            raise InputError(
                f'version {pinned.version} cannot be pinned under another "{name}" than its own'
            )


def as_pinned(fields: dict[str, Any], pinned: Snapshot, learner: Learner) -> dict[str, Any]:
    """A live model's fields, with the pinned θ in the place of its own."""
    learning = Learning(features=fields["features"], theta=fields["theta"], J=fields["J"])
    served = {name: getattr(pinned, name) for name in _WHAT_PREDICTS}
    about = {"pinned": pinned.version, "learning": learning, "J": _cost_now(pinned, learner)}
    return fields | served | about | {"statistics": {}}


def _cost_now(pinned: Snapshot, learner: Learner) -> float | None:
    """J of the pinned θ, if the model has only gained features since."""
    dataset, size = learner.view, 1 + len(pinned.features)
    J = learner.cost() if dataset.rows else None
    if not J or dataset.features[: size - 1] != pinned.features:
        return None
    theta = np.zeros(dataset.theta_shape)
    theta[:, :size] = list(pinned.theta.values())
    return finite(J.cost(theta))
