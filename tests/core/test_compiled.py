"""The kernels' cache never outlives their source, and is never needed."""

import shutil
import sys

import pytest

from tests.support.processes import ROOT, output_of

SQUARED_LOSS_OF_THREE = """
import numpy as np
from thetastream.core import scores
from thetastream.core.examples import Examples
from thetastream.core.objective import Objective
rows, H = Examples(np.ones((1, 1)), np.zeros((1, 1))), np.full((1, 1), 3.0)
print(scores.Scores.start(1).add(rows, H, H, Objective(), np.ones(1)).means_of_terms(False)[-1])
"""


@pytest.fixture
def core(tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__", "static")
    return shutil.copytree(ROOT / "thetastream", tmp_path / "thetastream", ignore=unwanted) / "core"


def loss(core, **env):
    return float(
        output_of(sys.executable, "-c", SQUARED_LOSS_OF_THREE, cwd=core.parents[1], env=env)
    )


@pytest.mark.thorough
def test_a_kernel_follows_a_change_in_another_file(core):
    assert loss(core) == 4.5
    assert list(core.glob("__pycache__/*.nbc"))
    losses = core / "losses.py"
    losses.write_text(losses.read_text().replace("(h - y) ** 2 / 2", "(h - y) ** 2 / 10"))
    assert loss(core) == pytest.approx(0.9)


def test_a_kernel_runs_where_nothing_can_be_written(core):
    (blocked := core / "__pycache__").touch()  # a file, since permissions do not bind root
    assert loss(core, HOME=str(blocked), XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR="") == 4.5
