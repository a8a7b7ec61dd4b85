"""Which rows of a file came with earlier ones.

Two files may share rows by chance, where rows are short. So rows count as the same only if the
files are akin: one holds the other whole, or they share much that is distinctive, or an edge.
"""

from dataclasses import dataclass, field

import numpy as np

from thetastream.client.fingerprints import UNTOLD, Fingerprints, Hashes
from thetastream.design.times.text import MONTH_FIRST
from thetastream.ingest.table import Mask, Places

_AKIN = 0.5  # the share of the smaller file that both have
_DISTINCTIVE = 0.6  # the share of the common rows that stand only once in each
_IN_PLACE = 0.8  # where rows repeat, the share that must be the same line for line


@dataclass(frozen=True)
class Earlier:
    """The rows that one push sent."""

    producer: str
    rows: Hashes
    is_whole: bool  # none of them has been forgotten for age
    order: str = ""  # of its days and months


@dataclass
class Recognised:
    known: Mask  # by row of the file
    akin: list[Earlier] = field(default_factory=list)
    shrunk: list[Earlier] = field(default_factory=list)  # those with rows that the file lacks
    mostly_others: bool = False  # one of them had more rows besides than the file shares with it
    changed: int = 0  # how many rows seem to have given way to others
    doubtful: int = 0  # how many are known only if their day and month are read one way


def recognise(file: Fingerprints, order: str, earlier: list[Earlier]) -> Recognised:
    rows, readings, lacks = file.rows, [(own, np.sort(own)) for own in file[:2]], []
    found, in_doubt = Recognised(np.zeros(len(rows), bool)), np.zeros(len(rows), bool)
    for each in earlier if len(rows) else ():
        free = np.flatnonzero(~found.known)
        matches = [
            (*_match(*readings[is_swapped], free, each.rows), is_sure)
            for is_swapped, is_sure in _ways_to_read(order, each.order)
        ]
        ours, theirs, is_sure = max(matches, key=lambda match: len(match[0]))
        # One day may be another's double by chance, but several days are not.
        if not is_sure and len(days := np.unique(file.days[free[ours]])) == 1 and days[0]:
            in_doubt[free[ours]] = True
            continue
        if not len(ours) and _have_the_same_targets(rows[free], each.rows):
            found.akin.append(each)
            found.shrunk.append(each)
            found.changed += min(len(rows), len(each.rows))
        if len(ours):
            found.known[free[ours]] = True
            found.akin.append(each)
            if len(lacking := np.delete(np.arange(len(each.rows)), theirs)):
                found.shrunk.append(each)
                found.mostly_others |= len(lacking) > len(ours)
                lacks.append((lacking, len(each.rows), free[ours]))
    new = np.flatnonzero(~found.known)
    found.doubtful = int(in_doubt[new].sum())
    for lacking, size, kept in lacks if len(new) else ():
        # An export of the latest rows loses some at one end, and gains others at the other.
        moved_on = lacking[-1] < len(lacking) and new[0] > kept.min()
        moved_back = lacking[0] >= size - len(lacking) and new[-1] < kept.max()
        found.changed += 0 if moved_on or moved_back else len(lacking)
    return found


def _ways_to_read(ours: str, theirs: str) -> list[tuple[bool, bool]]:
    """Given two files' orders: whether to swap our days and months, and whether that is sure."""
    if UNTOLD not in (ours, theirs):
        return [((ours == MONTH_FIRST) != (theirs == MONTH_FIRST), True)]
    return [(False, bool(ours and theirs)), (True, False)]  # the same text is the same date


def _match(rows: Hashes, ordered: Hashes, free: Places, theirs: Hashes) -> tuple[Places, Places]:
    nearest = ordered[ordered.searchsorted(theirs).clip(max=len(rows) - 1)]
    shares_any = len(free) and (nearest == theirs).any()
    return _in_common(rows[free], theirs) if shares_any else (free[:0], free[:0])


def _in_common(ours: Hashes, theirs: Hashes) -> tuple[Places, Places]:
    """Where the same rows stand in each, if the two are akin."""
    if (start := _find_run(ours, theirs)) is not None:
        return np.arange(len(theirs)) + start, np.arange(len(theirs))
    (our_keys, our_counts), (their_keys, their_counts) = map(_told_apart, (ours, theirs))
    _, here, there = np.intersect1d(our_keys, their_keys, assume_unique=True, return_indices=True)
    common, fewest = len(here), min(len(ours), len(theirs))
    if not common or common == len(ours) == len(theirs):
        return here, there
    if ((our_counts[here] == 1) & (their_counts[there] == 1)).mean() >= _DISTINCTIVE:
        ends_theirs = here.max() < common and there.min() >= len(theirs) - common
        ends_ours = there.max() < common and here.min() >= len(ours) - common
        if common >= _AKIN * fewest or ends_theirs or ends_ours:
            return here, there
    same = np.flatnonzero(ours[:fewest] == theirs[:fewest])
    return (same, same) if len(same) >= _IN_PLACE * len(theirs) else (same[:0], same[:0])


def _have_the_same_targets(ours: Hashes, theirs: Hashes) -> bool:
    """As when a column has been added, renamed or rewritten, which changes every row."""
    shorter, longer = sorted((each & np.uint64(255) for each in (ours, theirs)), key=len)
    first = shorter[:1000].astype(np.uint8).tobytes()
    is_telling = len(set(first)) >= 12 or len({first[i : i + 8] for i in range(len(first))}) >= 40
    return is_telling and _find_run(longer, shorter) is not None


def _find_run(ours: Hashes, theirs: Hashes) -> int | None:
    starts = np.flatnonzero(ours[: max(0, len(ours) - len(theirs) + 1)] == theirs[0])
    for probe in np.linspace(0, len(theirs) - 1, 64, dtype=int):
        starts = starts[ours[starts + probe] == theirs[probe]]
    runs = (at for at in starts[:100].tolist() if (ours[at : at + len(theirs)] == theirs).all())
    return next(runs, None)


def _told_apart(rows: Hashes) -> tuple[Hashes, Places]:
    """Each row's hash, moved on by how often it has stood before; and how often it stands."""
    order = rows.argsort(kind="stable")
    ordered = rows[order]
    first, end = ordered.searchsorted(ordered), ordered.searchsorted(ordered, "right")
    keys, counts = rows.copy(), np.empty(len(rows), np.int64)
    keys[order] += (np.arange(len(rows)) - first).astype(np.uint64)
    counts[order] = end - first
    return keys, counts
