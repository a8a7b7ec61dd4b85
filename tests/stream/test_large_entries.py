"""A large entry is read in pieces, which nothing but the memory that it takes may show."""

import json
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.large_inputs import CASES, listed, reply_of
from tests.support.offline import Offline
from tests.support.processes import ROOT, output_of
from thetastream import fit
from thetastream.errors import InputError
from thetastream.ingest import long_json
from thetastream.ingest.wire.entries import Entries
from thetastream.model.state import Model
from thetastream.store.reader import page_of

pytestmark = pytest.mark.thorough

VALUES = st.recursive(
    st.integers(0, 9) | st.text('",\\[]{}:é', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('",]', max_size=2), inner),
    max_leaves=6,
)


def as_json(rows):
    return [(b"_json", json.dumps(rows).encode())]


def as_block(cells):
    return [(b"_columns", b'["x", "y"]'), (b"_block", cells.tobytes())]


def reading(*entries):
    model, _, rejections = Model("m").reading(Entries(page_of(reply_of(entries))).decode())
    return model.learner.dataset, rejections


@settings(max_examples=300)
@given(st.lists(VALUES, max_size=5), st.integers(1, 60), st.sampled_from(["", *',"]}[\\ ']))
def test_cut_json_is_valid_exactly_when_python_finds_it_so(items, at, slip):
    text = json.dumps(items)
    text = text[:at] + slip + text[at + (not slip) :]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_json, "_PIECE_ITEMS", 1)
        pieces = long_json.LongJson(memoryview(text.encode())).parsed()
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(InputError):
            list(pieces)
    else:
        assert [item for piece in pieces for item in piece] == expected


@pytest.mark.parametrize(
    ("count", "entry_of"),
    [(70_000, as_block), (10_000, lambda c: as_json([{"x": x, "y": y} for x, y in c.tolist()]))],
)
def test_theta_and_row_numbers_do_not_depend_on_the_cuts(count, entry_of):
    cells = np.random.default_rng(0).normal(size=(count, 2))
    cells[count - 100, 0] = np.nan
    whole, apart = Offline(mode="sgd"), Offline(mode="sgd")
    label = [(b"_id", b"a"), (b"x", b"1"), (b"y", b"2")]
    model = whole.read([entry_of(cells[:0]), entry_of(cells), label])
    assert model.rejected_by_reason[0].example.row == count - 99
    for part in np.array_split(cells, 7):
        apart.read([entry_of(part)])
    assert (model.rows, model.theta) == (count, apart.read([label]).theta)

    without = Offline(mode="sgd").read([entry_of(np.delete(cells, count - 8, axis=0)), label])
    reply = whole.command("forget", {"from_id": "0-2", "to_id": "0-2", "row": str(count - 7)})
    assert (reply.removed, reply.theta) == (1, without.theta)


def test_every_refused_row_is_counted_and_the_last_are_returned():
    dataset, rejections = reading(CASES["ones"](50_000)[0])
    assert dataset.refused.count == 25_000
    assert [each.row for each in rejections] == list(range(15_001, 25_001))


def test_a_blocks_long_text_stays_with_its_rows():
    count = 70_000
    odd = np.arange(count) % 2
    text = {"x": [f"{i}.000" for i in range(count)], "kind": ["a", "b"]}
    cells = np.column_stack([np.zeros((count, 2)), np.arange(count) + 5.0 * odd])
    codes = np.column_stack([np.arange(count), odd]).astype("<i4")
    fields = {"_columns": json.dumps(["x", "kind", "y"]), "_text": json.dumps(text)}
    entry = [(name.encode(), value.encode()) for name, value in fields.items()]
    entry += [(b"_block", cells.tobytes()), (b"_codes", codes.tobytes())]
    model = Offline().read([[*entry, (b"_refused", b'{"69000": "torn"}')]])
    assert model.theta["y"] == pytest.approx([0, 1, 5], abs=1e-6)
    assert (model.rows, model.rejected_by_reason[0].example.row) == (count - 1, 69_001)


ROWS, KEYS = listed(b'{"x":%d,"y":1}', 200_000), listed(b'"k%d":1', 1_300_000)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ([b"_json", b"[%b,]" % ROWS], "not valid JSON"),
        ([b"_json", b"[%b" % ROWS], "not valid JSON"),
        ([b"_json", b"[%b]]" % ROWS], "not valid JSON"),
        ([b"_json", b"[{},{%b},%b]" % (KEYS, ROWS)], "100,000 values and 4 MiB, and row 2"),
        ([b"_json", b"{%b}" % KEYS], "100,000 values"),
        ([b"_id", b"a", b"_json", b"{%b}" % KEYS], "100,000 values"),
        ([b"%d" % i for i in range(200_002)], "100,000 values"),
        ([b"x", b"1", b"y", b"1", b"note", bytes(2**22)], "4 MiB"),
    ],
)
def test_a_flaw_refuses_its_whole_entry_and_no_other(fields, reason):
    good = [b"x", b"1", b"y", b"2"]
    dataset, [rejection] = reading(good, fields, good)
    assert (dataset.rows, rejection.entry) == (2, "1-1")
    assert reason in rejection.reason


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_stays_small():
    """Read whole, each of these takes over 100 MB."""
    sizes = {"block with no target": 0.8, "good JSON": 8, "many JSON entries": 8, "nested": 8}
    script = (
        "from tests.support.large_inputs import *; compile_kernels(); "
        f"[measure(case, int(size * 1e6)) for case, size in {sizes}.items()]"
    )
    lines = output_of(sys.executable, "-c", script, cwd=ROOT).splitlines()
    added = {each["case"]: each["added_MB"] for each in map(json.loads, lines)}
    assert added.keys() == sizes.keys()
    assert max(added.values()) < 60, added


def test_fit_holds_few_rejections_at_once(monkeypatch):
    monkeypatch.setattr("thetastream.model.state._FEW_ROWS", 1000)
    fit(np.arange(9.0), np.arange(9.0))
    tracemalloc.start()
    try:
        run = fit(np.ones(15_000), np.full(15_000, np.nan))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (run.rejected, run.rejections[0].row, len(run.rejections)) == (15_000, 1, 1000)
    assert peak < 8e6  # all at once, they take 20 MB
