"""What a model's first rows have decided of its features."""

from dataclasses import dataclass, field, replace
from typing import Any

from thetastream.design.times import Cadence


@dataclass(frozen=True)
class Plan:
    chosen: str = ""  # the formula, under terms=auto
    knots: dict[str, list[float]] = field(default_factory=dict)  # by a curve's id
    centres: dict[str, float] = field(default_factory=dict)  # by a number's id, for shrunk products
    penalties: dict[str, float] = field(default_factory=dict)  # by product, beside summed errors
    anchors: dict[str, int] = field(default_factory=dict)  # drawn to 1, for that target
    cadence: Cadence | None = None
    origin: float = 0.0  # the first row's clock, whose hour, weekday and month are the baselines

    @classmethod
    def of(cls, document: dict[str, Any]) -> "Plan":
        cadence = document["cadence"] and Cadence(**document["cadence"])
        return replace(cls(**document), cadence=cadence)

    @property
    def document(self) -> dict[str, Any]:
        return vars(self) | {"cadence": self.cadence and vars(self.cadence)}
