"""What a release stored must open in every later one. Never change a released fixture.

Each `format-N/NAME.backup` was made by `store_examples`, from ROWS[:STORED] and the settings here.
"""

from pathlib import Path

import numpy as np
import pytest

from tests.support.streams import Stream, json_array
from thetastream.learning.codec import FORMAT

HERE = Path(__file__).parent
STORED, UNREAD = 1210, 10
ROWS = [
    {"x": i % 17 if i % 50 else None, "kind": "abc"[i * i % 3], "y": 2 * (i % 17) + i * 7 % 5}
    for i in range(1, 1401)
]
SETTINGS = {
    "window": {"window": 600, "missing": "mean"},
    "auto": {"mode": "minibatch", "half_life": 300, "loss": "huber"},
    "textbook": {"mode": "sgd", "alpha": 0.01, "scale": True, "momentum": 0.5},
    "pooled": {"sources": ["textbook"]},
}


def live_through_the_stored_part(stream):
    stream.send("configure", id_lifetime=1e12, **SETTINGS[stream.name])
    stream.add(json_array(ROWS[: STORED - UNREAD]) | {"_producer": "p", "_seq": 1})
    stream.add({"_id": "waiting", "x": 3, "kind": "a", "_served": '{"y": 7}'})
    stream.send("save", name="kept")
    stream.drain()
    stream.add(*({"_json": json_array([row])["_json"]} for row in ROWS[STORED - UNREAD : STORED]))


def go_on(stream):
    resent = json_array(ROWS[:5]) | {"_producer": "p", "_seq": 1}
    stream.add(resent, {"_label": "waiting", "y": 9}, json_array(ROWS[STORED:]))


def store_examples(raw, url):
    """Run once, on an empty server, when FORMAT rises."""
    folder = HERE / f"format-{FORMAT}"
    folder.mkdir()
    for name in SETTINGS:
        stream = Stream(raw, url, name)
        live_through_the_stored_part(stream)
        stream.model.backup(folder / f"{name}.backup")


@pytest.mark.parametrize("stored_format", range(1, FORMAT + 1))
def test_a_stored_model_goes_on_as_if_it_had_never_stopped(raw, redis_url, stored_format):
    def outcome(begin):
        raw.flushall()
        streams = [Stream(raw, redis_url, name) for name in SETTINGS]
        for stream in streams:
            begin(stream)
            go_on(stream)
        streams[0].drain()
        return [stream.ask("pin", version="kept") for stream in streams]

    folder = HERE / f"format-{stored_format}"
    restored = outcome(lambda stream: stream.model.restore(folder / f"{stream.name}.backup"))
    for found, expected in zip(restored, outcome(live_through_the_stored_part), strict=True):
        for fact in ("status", "rows", "rejected", "lost", "features"):
            assert found[fact] == expected[fact]
        assert found["metrics"]["served_mae"] == 2
        np.testing.assert_allclose(
            found["learning"]["theta"]["y"], expected["learning"]["theta"]["y"], rtol=1e-7
        )
