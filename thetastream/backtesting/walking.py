"""Learning rows as a worker would, and predicting each before its time comes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.examples import Array, Examples, predict
from thetastream.core.objective import Objective
from thetastream.core.scores import Scores
from thetastream.design.alignment import Aligned
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.plan import Plan
from thetastream.design.planning import next_plan, planning_counts
from thetastream.ingest.table import Places
from thetastream.model.learner import Learner
from thetastream.model.learning import concluded, learn_checked
from thetastream.model.modes import mode_of

Progress = Callable[[int, int], None]  # the rows done, and all of them

_WORTH_A_THREAD = 4096  # rows


def predict_in_turn(
    learner: Learner, rows: Aligned, known: Places, every: int | None, on_progress: Progress | None
) -> tuple[Learner, Array]:
    """Row i may be predicted from the first `known[i]` alone. NaN where it could not be."""
    by_row = mode_of(learner.settings).steps_by_row and not learner.settings.horizon
    predictions, start = np.full(rows.targets.shape, np.nan), 0
    with _plans_ahead(learner, rows) as plans:
        while start < len(rows):
            end = min(start + (every or _stride(start, len(learner.design.features))), len(rows))
            first, last = known.searchsorted([start, end]).tolist()
            if first < last and learner.dataset.rows:
                X, places = learner.dataset.published_design.in_turn(rows.only(slice(start, last)))
                with np.errstate(all="ignore"):
                    found = learner.objective.loss.link(predict(learner.theta, X))
                predictions[places[places >= first]] = found[places >= first]
            noting = replace(learner, scores=_Noted(learner.scores.means, learner.scores.sums))
            learner = concluded(learn_checked(noting, rows.only(slice(start, end)), plans))
            # A descent moves θ at every row, and has predicted each just before.
            own, noted = np.arange(start, end), getattr(learner.scores, "predictions", ())
            if by_row and start and sum(map(len, noted)) == len(own):
                predictions[own[known[own] == own]] = np.concatenate(noted)[known[own] == own]
            if on_progress:
                on_progress(end, len(rows))
            start = end
    return learner, predictions


def _stride(rows: int, features: int) -> int:
    """θ moves less as rows come, and costs more to solve the wider it is."""
    return max(1, min(rows // 4, max(16, 3 * features // 2, rows // 25)))


@contextmanager
def _plans_ahead(learner: Learner, rows: Aligned) -> Iterator[dict[int, Callable[[], Plan]]]:
    """A plan needs only the rows before it, so another core can make the largest meanwhile."""
    if not isinstance(design := learner.design, FormulaDesign):
        yield {}
        return
    counts = [each for each in planning_counts(design) if _WORTH_A_THREAD <= each <= len(rows)]
    design, values = design.read(rows.only(slice(max(counts, default=0))))
    pool, loss = ThreadPoolExecutor(1), learner.objective.loss
    try:
        yield {n: pool.submit(next_plan, design, values[:n], loss).result for n in counts}
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class _Noted(Scores):
    """It keeps the predictions that it scores."""

    predictions: tuple[Array, ...] = ()

    def add(
        self, rows: Examples, H: Array, P: Array, objective: Objective, thresholds: Array
    ) -> "_Noted":
        scores = super().add(rows, H, P, objective, thresholds)
        return _Noted(scores.means, scores.sums, (*self.predictions, P))
