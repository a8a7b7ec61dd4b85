"""Learning while columns' kinds are still being inferred.

The model holds what came during the vote. If the verdict changes, that is gone through again, so
the model is always as if the latest verdict had been known from the start.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.votes import Verdict, Votes, first_vote
from thetastream.ingest.rows import Rows
from thetastream.model.learner import Learner
from thetastream.model.learning import concluded, counting, learn_rows, steered
from thetastream.model.tally import Tally
from thetastream.schemas.design import Feature
from thetastream.schemas.documents import Rejection
from thetastream.schemas.limits import EARLY_ROWS
from thetastream.schemas.options import Settings

_RUNS = 8


@dataclass(frozen=True, eq=False)
class Trained:
    """A θ that was put in place."""

    features: list[Feature]
    theta: Array
    thresholds: Array


@dataclass(frozen=True, eq=False)
class Configured:
    settings: Settings


Step = Rows | Configured | Trained


@dataclass(frozen=True)
class Provisional:
    start: Learner  # as it was when the vote opened
    votes: Votes = field(default_factory=Votes)
    steps: list[Step] = field(default_factory=list)
    refused: Tally = field(default_factory=Tally)  # the rows since then that no verdict could use

    @classmethod
    def of(cls, start: Learner, steps: list[Step], refused: Tally) -> "Provisional":
        votes = Votes()
        for rows in (step for step in steps if isinstance(step, Rows)):
            votes = votes.counted(start.design, rows, rows.places)
        return cls(start, votes, steps, refused)

    @property
    def verdict(self) -> Verdict:
        return self.votes.verdict(self.start.design, has_rows=self.start.dataset.rows > 0)

    def after(self, command: Configured | Trained) -> "Provisional | None":
        """Commands are held too, though not without end."""
        commands = sum(not isinstance(step, Rows) for step in self.steps)
        return replace(self, steps=[*self.steps, command]) if commands < EARLY_ROWS else None

    def holding(self, rows: Rows) -> "Provisional":
        """Every few runs of like size are merged: they stay few, and are seldom stored again."""
        steps = [*self.steps, rows.detached()]
        while len(last := [s for s in steps[-_RUNS:] if isinstance(s, Rows)]) == _RUNS:
            if len(last[0]) > sum(map(len, last[1:])):
                break
            steps[-_RUNS:] = [Rows.join(last)]
        return replace(self, steps=steps)

    def replayed(self) -> tuple[Learner, list[Rejection]]:
        dataset, rejections = self.start.dataset, []
        dataset = replace(dataset, refused=Tally.sum([dataset.refused, self.refused]))
        learner = replace(self.start, dataset=dataset)
        learner = _under(self.verdict, learner)
        for step in self.steps:
            if isinstance(step, Rows):
                learner, refused = learn_rows(learner, step)
                rejections += refused
            elif isinstance(step, Configured):
                learner = steered(concluded(learner), step.settings)
            elif step.features == learner.design.features:
                learner = learner.serving(step.theta, step.thresholds)
        return learner, rejections


def _under(verdict: Verdict, learner: Learner) -> Learner:
    terms, classes = verdict
    return learner.redesigned(replace(learner.design.with_terms(terms), classes=classes))


def after_vote(learner: Learner, source: Iterable[Rows]) -> Learner:
    """A new one, with the verdict that its early rows will give. It has not learned them."""
    design, votes = learner.design, Votes()
    for rows in source:
        if votes.rows < EARLY_ROWS:
            votes = votes.counted(design, rows, votes.voters(design, rows)[0])
    return _under(votes.verdict(design, has_rows=False), learner)


def learn(
    learner: Learner, provisional: Provisional | None, rows: Rows
) -> tuple[Learner, Provisional | None, list[Rejection]]:
    """The rejections include those of earlier rows that a new verdict refuses."""
    rejections: list[Rejection] = []
    while rows:
        if provisional is None:
            opening = first_vote(learner.design, rows)
            learner, refused = learn_rows(learner, rows.between(0, opening))
            rejections += refused
            if opening == np.inf:
                break
            rows = rows.between(opening, np.inf)
            provisional = Provisional(learner := concluded(learner))

        design, before = provisional.start.design, provisional
        voters, refusals = before.votes.voters(design, rows)
        unusable = rows.origins.locate(refusals)
        votes = before.votes.counted(design, rows, voters)
        provisional = replace(before, votes=votes, refused=before.refused.counting(unusable))
        learner, rejections = counting(learner, unusable), rejections + unusable
        if provisional.verdict != before.verdict:
            held = [step for step in before.steps if isinstance(step, Rows)]
            told = {
                (r.entry, r.row) for s in held for r in s.origins.locate(learner.design.check(s)[1])
            }
            learner, refused = provisional.replayed()
            rejections += (each for each in refused if (each.entry, each.row) not in told)

        if votes.rows < EARLY_ROWS:
            learner, refused = learn_rows(learner, rows := rows.at(voters))
            provisional = provisional.holding(rows) if rows else provisional
            rejections += refused
            break
        others = np.setdiff1d(np.arange(voters[-1]), voters, assume_unique=True)
        provisional, rows = None, rows.at(others, invert=True) if len(others) else rows
    return learner, provisional, sorted(rejections, key=Rejection.arrival)
