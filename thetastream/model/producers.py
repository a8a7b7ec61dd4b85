"""Which numbers each producer has sent, so that an entry counts once however often it comes."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

from thetastream.schemas.entries import Stamp

Runs = list[tuple[int, int]]  # of numbers, each from its first to its last

_MOST_PRODUCERS = 1024
_MOST_RUNS = 256  # past this, the oldest gap is taken as read


@dataclass(frozen=True)
class Producers:
    """The most recent ones, oldest first."""

    senders: dict[str, Runs] = field(default_factory=dict)
    files: dict[str, Runs] = field(default_factory=dict)  # apart, so that chatter cannot oust them

    def has_read(self, producer: str, seq: int) -> bool:
        runs = self._table_of(producer).get(producer, [])
        place = bisect_right(runs, (seq, float("inf")))
        return place > 0 and seq <= runs[place - 1][1]

    def reading(self, stamps: Iterable[Stamp]) -> tuple["Producers", set[str]]:
        """Also the entries that were sent before."""
        after, repeats = Producers(dict(self.senders), dict(self.files)), set()
        for entry, producer, seq in stamps:
            if is_repeat := after.has_read(producer, seq):
                repeats.add(entry)
            known = after._table_of(producer)
            runs = known.pop(producer, [])
            known[producer] = runs if is_repeat else _with(runs, seq)
            if len(known) > _MOST_PRODUCERS:
                del known[next(iter(known))]
        return after, repeats

    def unread(self, stamps: Iterable[Stamp]) -> "Producers":
        """As if these had not come."""
        after = Producers(dict(self.senders), dict(self.files))
        for _, producer, seq in stamps:
            known = after._table_of(producer)
            halves = (
                half
                for first, last in known.get(producer, ())
                for half in ((first, min(last, seq - 1)), (max(first, seq + 1), last))
            )
            known[producer] = [(first, last) for first, last in halves if first <= last]
            if not known[producer]:
                del known[producer]
        return after

    def _table_of(self, producer: str) -> dict[str, Runs]:
        return self.files if producer.startswith("file:") else self.senders


def _with(runs: Runs, seq: int) -> Runs:
    place = bisect_right(runs, (seq, seq))
    before, after = runs[:place], runs[place:]
    first = before.pop()[0] if before and before[-1][1] == seq - 1 else seq
    last = after.pop(0)[1] if after and after[0][0] == seq + 1 else seq
    runs = [*before, (first, last), *after]
    return runs if len(runs) <= _MOST_RUNS else [(runs[0][0], runs[1][1]), *runs[2:]]
