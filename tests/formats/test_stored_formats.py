"""What a release stored must open in every later one. Never change a released fixture.

Each `format-N/NAME.backup` was made by `store_examples`, from ROWS[:STORED] and the settings here.
`format-1/up` is a folder that `up` left; each test of it says what its model was sent.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import redis

from tests.support.processes import THETASTREAM, background, output_of
from tests.support.streams import Stream, json_array
from thetastream.embedded.server import EmbeddedServer
from thetastream.model.stored.format2 import FORMAT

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
    "terms": {"terms": "curve(x)*kind + lag(y, 17)", "half_life": 5000},  # from format 2 on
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
    """Run on an empty server when FORMAT rises, and when it changes before its release."""
    folder = HERE / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    for name in SETTINGS:
        stream = Stream(raw, url, name)
        live_through_the_stored_part(stream)
        stream.model.backup(folder / f"{name}.backup")


@pytest.mark.parametrize("stored_format", range(1, FORMAT + 1))
def test_a_stored_model_goes_on_as_if_it_had_never_stopped(raw, redis_url, stored_format):
    def outcome(begin):
        raw.flushall()
        names = [name for name in SETTINGS if stored_format > 1 or name != "terms"]
        streams = [Stream(raw, redis_url, name) for name in names]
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
        # The steps on auto are free to get better from one release to the next.
        leeway = 0.01 if found["model"] == "auto" and stored_format < FORMAT else 0
        np.testing.assert_allclose(
            found["learning"]["theta"]["y"], expected["learning"]["theta"]["y"], 1e-7, leeway
        )


@pytest.fixture
def released(tmp_path):
    """Gives the models in the folder of a format 1 `up`, which no worker has touched since."""
    with (
        EmbeddedServer(shutil.copytree(HERE / "format-1/up", tmp_path / "up")) as server,
        redis.Redis.from_url(server.url) as raw,
    ):
        yield lambda name: Stream(raw, server.url, name)


@pytest.mark.filterwarnings("ignore:column .* has not seen")
def test_levels_and_versions_of_format_1_predict_as_they_did(released):
    # y = x + 10, 20 (twice as often) or 50, for zip 007, 1.10 or north; saved as "kept".
    codes, rows = released("codes"), [{"x": 1, "zip": code} for code in ("007", "1.10", "north")]
    # Towns a, b, b, b with y 1, 5, 5, 5, saved and pinned; then c with 9.
    pinned, before = released("pinned"), codes.model.current()
    assert codes.model.predict(rows) == pytest.approx([11, 21, 51])
    assert np.ravel(codes.model.predict_interval(rows[:1])) == pytest.approx([11] * 3)

    after = codes.drain()
    assert (after.version, after.theta) == (before.version, before.theta)
    assert codes.raw.hget(codes.key("state"), "format") == b"%d" % FORMAT
    assert pinned.model.predict([{"town": "b"}, {"town": "new"}]) == pytest.approx([5, 4])
    codes.learn(*({"x": 1, "zip": code, "y": y} for code, y in [("007", 11), ("8", 1), ("08", 2)]))
    assert codes.model.current().levels["zip"] == ["7", "1.1", "north", "8", "08"]
    codes.ask("pin", version="kept")
    assert codes.model.predict(rows) == pytest.approx([11, 21, 51])


def test_a_vote_that_format_1_left_open_goes_on(released):
    # Six rows with c = 0 or 1.
    model = released("young").learn(*({"c": "ab"[i % 2], "x": i, "y": i} for i in range(8)))
    assert (model.rows, model.levels) == (14, {"c": ["0", "1", "a", "b"]})


def test_labels_of_format_1_are_replayed_or_known_to_be_lost(released):
    # Five predictions, 150 rows, one that was sent twice, and five labels on y = 100 + 3x.
    whole, trimmed = released("labelled"), released("trimmed")
    assert whole.ask("train", method="sgd")["rows_used"] == 156
    assert whole.ask("configure", window=5)["theta"]["y"] == pytest.approx([100, 3])
    assert "only 0 are still buffered" in trimmed.ask("configure", window=5)["message"]


def test_a_file_that_format_1_read_is_not_read_again(released):
    stream, file = released("file"), HERE / "format-1/pushed.csv"
    with background(*THETASTREAM, "worker", "--redis", stream.server):
        said = output_of(*THETASTREAM, "push", "file", file, "--redis", stream.server)
    assert ("Nothing was sent" in said, stream.model.current().rows) == (True, 12)
