"""The values of which a formula can make no finite feature."""

import numpy as np

from thetastream.design.alignment import Aligned
from thetastream.design.formula.factors import Column, Inputs, Lag, Scalar
from thetastream.design.formula.layout import Layout
from thetastream.ingest.cells import numeral
from thetastream.ingest.rows import Refusal
from thetastream.ingest.table import Mask
from thetastream.schemas.limits import MAX_MAGNITUDE

AUTO_DEGREE = 3  # whatever it chooses, so that a row is never refused by one choice alone


def refusals(rows: Aligned, names: list[str], layout: Layout, is_auto: bool) -> list[Refusal]:
    """`names` are those of the inputs and targets that are numbers."""
    cells, found = np.concatenate([rows.inputs, rows.targets], axis=1), dict[int, Refusal]()
    degrees = [AUTO_DEGREE if is_auto and name else layout.degrees.get(name, 0) for name in names]
    limits = np.array([MAX_MAGNITUDE ** (1 / each) if each else np.inf for each in degrees])
    for row, j in np.argwhere(np.abs(cells) > limits).tolist():
        reason = f"to be multiplied, a number must be within ±{limits[j]:.3g}"
        found.setdefault(row, Refusal(rows.places[row], reason, names[j], cells[row, j]))
    inputs = Inputs(len(rows), dict(zip(names, cells.T, strict=True)), np.zeros(len(rows)))
    for factor in (each for each in layout.factors if isinstance(each, Scalar) and each.domain):
        within = list(factor.walk())
        if not any(isinstance(each, Lag) or each.needs_time for each in within):
            column = next(each.name for each in within if isinstance(each, Column))
            (argument,) = (
                each.values(inputs) for each in factor.arguments if isinstance(each, Scalar)
            )
            for row in np.flatnonzero(
                np.isnan(factor.values(inputs)) & ~np.isnan(argument)
            ).tolist():
                reason, value = f"{factor.id} needs {factor.domain}", numeral(float(argument[row]))
                found.setdefault(row, Refusal(rows.places[row], reason, column, value))
    return list(found.values())


def are_whole(inputs: Inputs, layout: Layout) -> Mask:
    """Whether each row has its lags, and they have the logarithms and roots that are wanted."""
    are_whole = np.ones(inputs.size, bool)
    for factor in layout.factors:
        if isinstance(factor, Scalar) and (factor.domain or isinstance(factor, Lag)):
            are_whole &= ~np.isnan(factor.values(inputs))
    return are_whole
