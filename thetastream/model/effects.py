"""How much of a prediction each term of a formula makes."""

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.triangles import column_norms
from thetastream.model.dataset import Dataset
from thetastream.schemas.documents import Effect


def effects_of(dataset: Dataset, theta: Array) -> dict[str, dict[str, Effect]]:
    """By target and term. A model with no formula has none: its slopes can be read."""
    if dataset.design.formula is None or not (summary := dataset.summary):
        return {}
    groups, d = dataset.design.groups, theta.shape[1] - 1
    membership = np.zeros((d, len(groups)))
    for j, places in enumerate(groups.values()):
        membership[places, j] = 1.0
    effects = {}
    for target, slopes in zip(dataset.targets, theta[:, 1:], strict=True):
        with np.errstate(all="ignore"):
            by_term = membership * slopes[:, None]
            spreads = column_norms(summary.factor[1:, 1 : 1 + d] @ by_term) / np.sqrt(
                summary.weight
            )
            figures = np.column_stack(
                [summary.mean[:d] @ by_term, spreads, spreads / spreads.sum()]
            )
        rows = zip(groups, np.nan_to_num(figures).tolist(), strict=True)
        effects[target] = {
            name: Effect(mean=m, spread=s, share=share) for name, (m, s, share) in rows
        }
    return effects
