"""Matching the names that rows bring to the columns that a model wants."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from thetastream.errors import suggestion
from thetastream.tables.spelling import plain
from thetastream.tables.table import WEIGHT

Fault = tuple[str, str]  # the reason, and the column at fault


@dataclass(frozen=True)
class Wanted:
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    optional: frozenset[str] = frozenset()
    ignores_others: bool = False


def find_columns(names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int | None]:
    """Where each wanted column is: under its own spelling, or else the one name much like it."""
    exact = {name: place for place, name in enumerate(names)}
    found = [exact.get(name) for name in wanted]
    if None in found:
        taken = set(found)
        spare = {place: plain(name) for place, name in enumerate(names) if place not in taken}
        uses = Counter(spare.values())
        loose = {name: place for place, name in spare.items() if uses[name] == 1}
        found = [
            loose.pop(plain(name), None) if place is None else place
            for name, place in zip(wanted, found, strict=True)
        ]
    return found


@lru_cache(maxsize=256)
def match(names: tuple[str, ...], wanted: Wanted) -> list[int | None] | Fault:
    """The places of the inputs, the targets and the weight; or why no such row can be used."""
    if len(set(names)) < len(names):
        return "the field is named twice", Counter(names).most_common(1)[0][0]
    columns = (*wanted.inputs, *wanted.targets)
    *found, weight = find_columns(names, (*columns, WEIGHT))
    used = {*found, weight}
    unknown = [name for place, name in enumerate(names) if place not in used]
    absent = [name for name, place in zip(columns, found, strict=True) if place is None]
    for name in unknown:
        if name.startswith("_") and wanted.targets:
            return 'names that start with "_" are reserved' + suggestion(name, [WEIGHT]), name
        if not wanted.ignores_others:
            return "the model has no such column" + suggestion(name, absent or columns), name
    has_other_names = unknown and set(absent) >= set(wanted.inputs)
    for name in absent:
        # A column may be left out, but not misspelt.
        hint = suggestion(name, unknown or (names if name in wanted.targets else ()))
        if name not in wanted.optional or (hint and not wanted.targets) or has_other_names:
            return "the row lacks this column" + hint, name
    return [*found, weight if wanted.targets else None]
