"""Which names are the same."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize


def plain(text: str) -> str:
    """Letter case, stray spaces and Unicode form make no difference to a name or a level."""
    return " ".join(normalize("NFKC", text).split()).casefold()


def find_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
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


def repeated(names: Sequence[str]) -> str | None:
    """A name that stands twice, if any does."""
    return Counter(names).most_common(1)[0][0] if len(set(names)) < len(names) else None
