"""Counting refused rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from thetastream.schemas.documents import Rejection, RejectionCount
from thetastream.schemas.limits import LATEST_ROWS

_REASONS_KEPT = 50


@dataclass(frozen=True)
class Tally:
    count: int = 0
    reasons: list[RejectionCount] = field(default_factory=list)  # the most recent last
    latest: list[list[int]] = field(default_factory=list)  # when the last few arrived

    def counting(self, rejections: Sequence[Rejection]) -> "Tally":
        if not rejections:
            return self
        kinds = [rejection.kind for rejection in rejections]
        examples, counts = dict(zip(kinds, rejections, strict=True)), Counter(kinds)
        reasons = [RejectionCount(count=counts[kind], example=examples[kind]) for kind in counts]
        latest = [each.arrival() for each in rejections[-LATEST_ROWS:]]
        return Tally.sum([self, Tally(len(kinds), reasons, latest)])

    def withdrawing(self, rejection: Rejection) -> "Tally":
        reasons = [
            each.model_copy(update={"count": each.count - (each.example.kind == rejection.kind)})
            for each in self.reasons
        ]
        latest = [each for each in self.latest if each != rejection.arrival()]
        return Tally(self.count - 1, [each for each in reasons if each.count], latest)

    @classmethod
    def sum(cls, tallies: Sequence["Tally"]) -> "Tally":
        if len(tallies := [tally for tally in tallies if tally.count]) < 2:
            return tallies[0] if tallies else cls()
        kinds: dict[tuple[str, str], RejectionCount] = {}
        every = [each for tally in tallies for each in tally.reasons]
        for each in sorted(every, key=lambda each: each.example.arrival()):
            earlier = kinds.pop(each.example.kind).count if each.example.kind in kinds else 0
            kinds[each.example.kind] = each.model_copy(update={"count": earlier + each.count})
        latest = sorted(each for tally in tallies for each in tally.latest)[-LATEST_ROWS:]
        return cls(
            sum(tally.count for tally in tallies), [*kinds.values()][-_REASONS_KEPT:], latest
        )
