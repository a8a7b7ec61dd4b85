"""A model need not keep a summary: it then does all that does not rest on one."""

from dataclasses import replace

import pytest

from tests.support.answers import A_THETA, A
from tests.support.offline import Offline
from thetastream import InputError
from thetastream.model.report import margins_of


def test_a_model_without_a_summary_learns_and_trains_on_its_buffer():
    offline = Offline(mode="sgd", alpha=0.01)
    learner = offline.model.learner
    lacking = replace(learner, dataset=replace(learner.dataset, retained=None))
    offline.model = replace(offline.model, learner=lacking)
    model = offline.read([[(k.encode(), b"%d" % v) for k, v in row.items()] for row in A])
    assert model.theta["y"] == pytest.approx([0.2962152399, 1.0165573895])
    assert (model.J_min, model.statistics) == (None, {})
    assert offline.command("train", {}).theta["y"] == pytest.approx(A_THETA)
    with pytest.raises(InputError, match="intervals need"):
        margins_of(model, offline.model.learner)
