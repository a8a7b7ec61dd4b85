"""Which names are a model's columns, where no `features` say: those that most early rows have."""

from collections import Counter
from dataclasses import dataclass, replace

from thetastream.design.spec import RowSpec
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import Refusal, Rows
from thetastream.schemas.limits import MAX_FEATURES, MAX_NAME_LENGTH

_FEW_ROWS = 5


@dataclass(frozen=True)
class Shape:
    """Some rows that name the same inputs."""

    names: list[str]  # in the first one's order
    first: int  # how many rows came before that one
    rows: int = 0


def why_unfit(names: tuple[str, ...], spec: RowSpec) -> Refusal | None:
    """Why a row's names could not be a model's columns."""
    inputs = _inputs_among(names, spec)
    if len(inputs) > MAX_FEATURES:
        return Refusal(0, f"a row has at most {MAX_FEATURES} features, and this has {len(inputs)}")
    for name in inputs:
        if not 1 <= len(name) <= MAX_NAME_LENGTH:
            return Refusal(0, f"a column's name has 1 to {MAX_NAME_LENGTH} characters", name)
    return None if inputs else Refusal(0, "the row has no features")


def with_shapes_of(rows: Rows, shapes: list[Shape], spec: RowSpec) -> list[Shape]:
    """Each name keeps the spelling that it first had."""
    earlier = sum(shape.rows for shape in shapes)
    known = list(dict.fromkeys(name for shape in shapes for name in shape.names))
    found = {frozenset(shape.names): shape for shape in shapes}
    parts = [part for part in rows.parts if not why_unfit(part[0].names, spec)]
    for table, places in sorted(parts, key=lambda part: part[1][0]):
        own = tuple(map(str, table.order_of(0))) if table.order_of else table.names
        names = _inputs_among(own, spec)
        for name, j in zip(known, find_columns(names, known), strict=True):
            if j is not None:
                names[j] = name
        known = list(dict.fromkeys([*known, *names]))
        first = earlier + sum(int(each.searchsorted(places[0])) for _, each in parts)
        shape = found.get(frozenset(names), Shape(names, first))
        found[frozenset(names)] = replace(shape, rows=shape.rows + len(table))
    return list(found.values())


def columns_of(shapes: list[Shape], fills: bool) -> list[str]:
    """Where gaps are filled, fewer rows need have a name. A tie goes to the first row."""
    rows: Counter[str] = Counter()
    for shape in shapes:
        rows.update(dict.fromkeys(shape.names, shape.rows + 0.5 * (not shape.first)))
    enough = sum(shape.rows for shape in shapes) * (0.1 if fills else 0.5)
    common = {name for name in rows if rows[name] > enough}
    early = {name for shape in shapes if shape.first < _FEW_ROWS for name in shape.names}
    # A field that a producer added must not cost the rows before it, unless it replaced another.
    if common & early and not fills and all(rows[name] < _FEW_ROWS for name in early - common):
        common &= early
    fullest = max(shapes, key=lambda shape: len(common.intersection(shape.names)), default=None)
    ordered = dict.fromkeys([*(fullest.names if fullest else ()), *rows])
    return [name for name in ordered if name in (common or early)][:MAX_FEATURES]


def _inputs_among(names: tuple[str, ...], spec: RowSpec) -> list[str]:
    targets = find_columns(names, spec.targets)
    inputs = [n for j, n in enumerate(names) if j not in targets and not n.startswith("_")]
    tidy = [name.strip() for name in inputs]
    return tidy if len({*tidy, *spec.targets}) == len(tidy) + len(targets) else inputs
