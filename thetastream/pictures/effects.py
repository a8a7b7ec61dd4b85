"""What each input, or pair of inputs, adds to a prediction, over the values that it takes.

Terms of the same inputs are drawn as one: `x`, `log(x)` and `curve(x)` make one curve.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.design import Design
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.products import Product
from thetastream.design.formula.resolving import factor_of
from thetastream.design.spec import RowSpec
from thetastream.ingest.table import Places
from thetastream.pictures.scales import Scale, Scales, variable_of
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import Snapshot

_MOST_LEVELS = 24


class EffectShape(NamedTuple):
    scales: list[Scale]  # one or two
    values: Array  # an axis for each scale; 0 is the average over the rows, as in an explanation
    share: float


class _Term(NamedTuple):
    product: Product
    parts: Places
    slopes: Array
    mean: float
    spread: float


def shapes_of(model: Snapshot, scene: Scene, target: str, most: int) -> list[EffectShape]:
    """The largest first. A product of three inputs has none, nor a number of unknown range."""
    design, scales = Design.of(model.design, RowSpec.of(model.settings)), Scales(model, scene)
    terms = [*_terms_of(model, design, scene, target)]
    alike = defaultdict(list)
    for term in terms:
        alike[frozenset(variable_of(each).id for each in term.product.factors)].append(term)
    total, shapes = sum(term.spread for term in terms), list[EffectShape]()
    for group in sorted(alike.values(), key=lambda group: -sum(term.spread for term in group)):
        own = scales.of([factor for term in group for factor in term.product.factors])
        if 1 <= len(own) <= 2 and len(shapes) < most and (spread := sum(t.spread for t in group)):
            values = np.sum([_added_by(term, own, scales) for term in group], axis=0)
            shapes.append(_with_few_levels(EffectShape(list(own.values()), values, spread / total)))
    return shapes


def _terms_of(model: Snapshot, design: Design, scene: Scene, target: str) -> Iterator[_Term]:
    slopes, effects = np.array(model.theta[target][1:]), model.effects.get(target, {})
    if isinstance(design, FormulaDesign):
        for product in (each for each in design.layout.products if each.id in effects):
            (parts, places), effect = design.layout.groups[product.id], effects[product.id]
            yield _Term(product, parts, slopes[places], effect.mean, effect.spread)
    elif len(scene.sample) and model.features:
        # A pinned version may have features that the sample lacks.
        sampled, zeros = (
            dict(zip(scene.features, scene.sample.X.T, strict=True)),
            scene.sample.Y[:, 0] * 0,
        )
        X = np.column_stack([sampled.get(name, zeros) for name in model.features])
        for term, slots in zip(design.terms, design.slots, strict=True):
            places = slots[parts := np.flatnonzero(slots >= 0)]
            adds, product = X[:, places] @ slopes[places], Product((factor_of(term, ()),))
            yield _Term(product, parts, slopes[places], adds.mean(), adds.std())


def _added_by(term: _Term, own: dict[str, Scale], scales: Scales) -> Array:
    """Σ θ·Π factors, at every point of the scales."""
    product, parts = term.product, len(own)  # the parts' axis follows the scales'
    operands: list[Any] = [term.slopes, [parts]]
    for factor, digits in zip(product.factors, product.digits(term.parts), strict=True):
        name = variable_of(factor).id
        operands += [scales.basis(factor, own[name], product.is_shrunk)[:, digits]]
        operands += [[list(own).index(name), parts]]
    operands.append(list(range(parts)))
    return np.asarray(np.einsum(*operands, optimize=True) - term.mean)


def _with_few_levels(shape: EffectShape) -> EffectShape:
    """Of too many to name, those that add or take away the most."""
    scales, values = list(shape.scales), shape.values
    for axis, scale in enumerate(scales):
        if len(scale.labels) > _MOST_LEVELS:
            means = np.moveaxis(values, axis, 0).reshape(len(scale.labels), -1)
            kept = np.sort(np.abs(means).mean(axis=1).argsort()[-_MOST_LEVELS:])
            name = f"{scale.name}, {_MOST_LEVELS} of {len(scale.labels):,}"
            scales[axis] = Scale.of_levels(name, [scale.labels[j] for j in kept])
            values = values.take(kept, axis)
    return EffectShape(scales, values, shape.share)
