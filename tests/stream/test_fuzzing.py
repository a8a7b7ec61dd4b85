"""No entry may raise, which would hold its model up for ever, or harm the entries around it.

For a long run, set THETASTREAM_TEST_FUZZ to a number of examples, NUMBA_BOUNDSCHECK=1, and
NUMBA_CACHE_DIR to an empty folder.
"""

import json
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.offline import Offline
from thetastream.ingest.wire import groups
from thetastream.ingest.wire.scanning import hash_names
from thetastream.schemas.options import Settings, Training

pytestmark = pytest.mark.thorough

LONG_RUN = int(os.environ.get("THETASTREAM_TEST_FUZZ", 0))
fuzz = settings(
    max_examples=LONG_RUN or 60, derandomize=not LONG_RUN, suppress_health_check=list(HealthCheck)
)

NAMES = st.sampled_from(["x", "y", "c", "X", " x", "", "_weight", "_seq", "é", "x\0", "n" * 300])
TOKENS = st.sampled_from(
    [
        *b'0 1 -0 2.5 -3e2 1e100 -1e100 1e-320 1e999 01 1. .5 1e 1e+ - NaN -Infinity "1"'.split(),
        *rb'true null "a" "B" "na" "" "\ud800" "\u0041" [] {} [1] {"x":1,"x":2} "yes" a'.split(),
        *(b'"\xff"', b'" 1"', b"\xff", b"", b"9" * 45, b"9" * 400, b"9" * 5000, b"[" * 300),
    ]
)
VALUES = TOKENS | st.binary(max_size=6) | st.floats().map(lambda v: repr(v).encode())
PAIRS = st.one_of(
    st.lists(st.tuples(NAMES.map(str.encode) | st.binary(max_size=3), VALUES), min_size=1),
    st.tuples(TOKENS, TOKENS, TOKENS).map(lambda v: list(zip((b"x", b"c", b"y"), v, strict=True))),
    st.tuples(TOKENS, TOKENS).map(
        lambda v: [(b"x", v[0]), (b"c", b'"a"'), (b"y", b"1"), (b"_weight", v[1])]
    ),
)
OBJECTS = PAIRS.map(lambda pairs: b"{%b}" % b", ".join(b'"%b":%b' % pair for pair in pairs))


@st.composite
def damaged(draw, texts):
    text = draw(texts)
    at = draw(st.integers(0, len(text)))
    patch = draw(st.sampled_from([b"", b'"', b",", b"}", b"{", b" ", b"\\", b":", b"\n"]))
    return text[:at] + patch + text[at + draw(st.sampled_from([0, 1, len(text)])) :]


@st.composite
def blocks(draw):
    names = draw(st.just(["x", "c", "y"]) | st.lists(NAMES, max_size=4))
    rows = draw(st.integers(0, 3))
    cells = st.lists(st.floats(), min_size=rows * len(names), max_size=rows * len(names))
    fields = {b"_columns": json.dumps(names).encode(), b"_block": np.array(draw(cells)).tobytes()}
    if draw(st.booleans()):
        labels = st.lists(TOKENS.map(lambda token: token.decode("latin-1")), max_size=3)
        texts = draw(st.dictionaries(st.sampled_from(names or ["x"]), labels, max_size=2))
        codes = [draw(st.integers(-3, 3)) for _ in range(rows * len(texts))]
        fields |= {b"_text": json.dumps(texts).encode(), b"_codes": np.int32(codes).tobytes()}
    if draw(st.booleans()):
        refused = draw(st.dictionaries(st.integers(-1, 4), NAMES, max_size=3))
        fields[b"_refused"] = json.dumps(refused).encode()
    if not draw(st.integers(0, 4)):
        name = draw(st.sampled_from(sorted(fields)))
        fields[name] = draw(damaged(st.just(fields[name])))
    return list(fields.items())


ARRAYS = st.lists(OBJECTS | TOKENS, max_size=4).map(lambda rows: b"[%b]" % b",".join(rows))
DOCUMENTS = (OBJECTS | ARRAYS | damaged(OBJECTS) | TOKENS).map(lambda text: [(b"_json", text)])
LATE = [b"_id", b"_label", b"_served"]
STAMPS = st.just([]) | st.lists(
    st.tuples(st.sampled_from([b"_producer", b"_seq", b"_json", b"_block", *LATE]), TOKENS),
    max_size=2,
)
ENTRIES = st.lists(st.builds(list.__add__, PAIRS | DOCUMENTS | blocks(), STAMPS), max_size=6)
SETTINGS = st.sampled_from(
    [
        {},
        {"mode": "sgd"},
        {"mode": "minibatch", "alpha": 0.1, "batch_size": 2, "scale": True},
        {"missing": "mean", "categorical": ["c"], "intercept": False},
        {"loss": "logistic", "mode": "sgd"},
        {"loss": "huber", "window": 3},
        {"half_life": 2, "l1": 0.1, "features": ["x"]},
    ]
)
WORDS = "auto sgd batch minibatch manual exact huber logistic mean sum current 1/t x c false"
OPTIONS = st.one_of(
    TOKENS.map(lambda token: token.decode(errors="replace")),
    TOKENS.map(lambda token: f"[{token.decode(errors='replace')}]"),
    st.sampled_from([*WORDS.split(), "0.5", "3", "1e-100", '{"y":[1,2,3]}', "[1e100,1e100,1]"]),
)
GOOD = [[(b"x", b"%d" % i), (b"c", b"ab"[i % 2 :][:1]), (b"y", b"%d" % (i % 2))] for i in range(6)]


def settled():
    """A model whose columns no later row can change."""
    model = Offline(mode="manual")
    model.read(GOOD)
    model.close_vote()
    return model


def content(model):
    dataset = model.model.learner.dataset
    rows = dataset.retained.latest
    cells = rows.X.tolist(), rows.Y.tolist(), rows.each_weight().tolist()
    return dataset.rows, dataset.refused.count, dataset.design.names, cells


@fuzz
@given(SETTINGS, ENTRIES, st.booleans(), ENTRIES)
def test_no_entry_raises(options, first, good_between, second):
    model = Offline(**options)
    for entries in (first, GOOD * good_between, second):
        model.read(entries)


@fuzz
@given(ENTRIES)
def test_an_entry_is_read_alike_alone_and_among_others(entries):
    entries = [each for entry in entries for each in (entry, GOOD[1])]
    together, apart = settled(), settled()
    assert together.read(entries).rows >= len(GOOD) + len(entries) // 2
    for entry in entries:
        apart.read([entry])
    assert content(together) == content(apart)


@fuzz
@given(st.lists(OBJECTS | damaged(OBJECTS), max_size=6))
@example([b'{"x":1, "c":"a", "y":1, "x":2}'])
def test_the_json_shortcut_agrees_with_the_parser(texts):
    quick, parsed = settled(), settled()
    quick.read([[(b"_json", text)] for text in texts])
    parsed.read([[(b"_json", b" " + text)] for text in texts])  # the shortcut takes no space first
    assert content(quick) == content(parsed)


@pytest.mark.parametrize("other", [[(b"q", b"1")], [(b"p", b"1"), (b"q", b"1"), (b"r", b"1")]])
def test_entries_whose_hashes_collide_stay_apart(monkeypatch, other):
    def colliding(*page):
        names, entries = hash_names(*page)
        return names, 0 * entries

    monkeypatch.setattr(groups, "hash_names", colliding)
    model = settled().read([other, *GOOD, other])
    assert (model.rows, model.rejected) == (2 * len(GOOD), 2)


def test_a_weight_that_would_underflow_costs_only_its_row():
    rows = [[*GOOD[1], (b"_weight", weight)] for weight in (b"5e-324", b"1e-100", b"0")]
    model = Offline(mode="sgd").read(rows + GOOD)
    assert (model.rows, model.rejected) == (1 + len(GOOD), 1)


def options_of(schema):
    return st.dictionaries(st.sampled_from(list(schema.model_fields)), OPTIONS, max_size=2)


@fuzz
@given(SETTINGS, st.lists(st.tuples(options_of(Settings), options_of(Training)), max_size=4))
@example({}, [({"initial": r'{"\ud800": [1]}'}, {})])
def test_a_command_is_carried_out_or_refused(start, rounds):
    model = Offline(**start)
    model.read(GOOD)
    for configure, train in rounds:
        assert model.command("configure", configure).status in ("ok", "invalid")
        assert model.command("train", train).kind == "reply"
        model.read(GOOD)
