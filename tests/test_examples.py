"""The programs in examples/, run as their first lines say, find the numbers that they made up."""

import re
import shutil
import sys

import pytest

from tests.support.processes import ROOT, output_of

pytestmark = pytest.mark.usefixtures("worker")


def printed(program, example, redis_url):
    return output_of(program, ROOT / "examples" / example, env={"THETASTREAM_REDIS_URL": redis_url})


def test_deliveries(redis_url):
    said = printed(sys.executable, "deliveries.py", redis_url)
    arrived, error, _, quote = map(float, re.findall(r"[\d.]+", said))
    assert arrived == 280
    assert 1.3 < error < 3  # the noise alone gives 1.6
    assert quote == pytest.approx(10 + 3 * 5 + 6, abs=0.5)


def test_sensors(redis_url):
    gains = re.findall(r"gain (\S+)", printed(sys.executable, "sensors.py", redis_url))
    assert list(map(float, gains)) == pytest.approx([20, 20, 20, 20, 20, 26, 20, 22], abs=0.3)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_producer_in_node(redis_url, client):
    assert printed("node", "producer.mjs", redis_url) == "1000 rides are stored\n"
    model = client.model("rides").sync()
    assert (model.rows, model.features) == (1000, ["km", "minutes"])
    assert model.theta["y"] == pytest.approx([3, 1.5, 0.25], rel=0.06)
