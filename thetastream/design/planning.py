"""When a formula's plan is made, and from what."""

from dataclasses import replace

import numpy as np

from thetastream.core.examples import Examples
from thetastream.core.losses import Loss
from thetastream.design.choosing import choice_counts, choose
from thetastream.design.choosing.sample import Sample
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.resolving import factor_of
from thetastream.design.formula.spacing import Spacing
from thetastream.design.times import Cadence, Times
from thetastream.schemas.limits import MAX_HELD_CELLS, MAX_HELD_ROWS

_ROWS_APART = Cadence(1.0, 0.4)
_SPACING_COUNTS = [2**power for power in range(11)]


def planning_counts(design: FormulaDesign) -> list[int]:
    """A formula with nothing to tune needs only its times' spacing."""
    spec = design.spec
    assert spec.uses
    if not spec.uses.is_tuned:
        return _SPACING_COUNTS if spec.time else [1] * spec.uses.has_lags
    most = min(MAX_HELD_ROWS, MAX_HELD_CELLS // (len(design.terms) + len(spec.targets)))
    return choice_counts(most, bool(spec.time))


def cadence_of(times: Times | None) -> Cadence:
    return Cadence.of(times) if times else _ROWS_APART


def next_plan(design: FormulaDesign, values: Examples, loss: Loss) -> Plan:
    """From all its rows so far."""
    # Laid out alike however they were read, as the order of a sum changes its last digits.
    values = replace(values, X=np.asfortranarray(values.X), Y=np.ascontiguousarray(values.Y))
    spec, inputs = design.spec, design.inputs_of(values)
    assert spec.uses
    instants = design.rewound().instants_of(values)
    cadence = cadence_of(Times(instants, inputs.clocks) if spec.time else None)
    plan = Plan(cadence=cadence, origin=float(inputs.clocks[0]))
    if not spec.uses.is_tuned:
        return plan
    offered = [term for term in design.terms if term.parts and spec.is_in_dot(term)]
    sample = Sample(
        [factor_of(term, spec.uses.levels) for term in offered],
        *(inputs, spec.targets, values.Y, values.each_weight(), instants, bool(spec.time)),
        *(Spacing(cadence, spec.horizon), loss, spec.intercept),
    )
    with np.errstate(all="ignore"):
        return choose(sample, design.layout.products if spec.uses.formula else None, plan)
