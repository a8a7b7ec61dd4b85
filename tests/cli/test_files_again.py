"""A file is known by its rows, and a push speaks of its own."""

from datetime import datetime

import numpy as np
import pytest

from thetastream.ingest.wire import outgoing
from thetastream.store.log import Log

pytestmark = pytest.mark.thorough

ROWS = [(n / 4, "ab"[n % 2], round(n / 2 + n % 2 + np.sin(n), 3)) for n in range(1, 121)]


@pytest.fixture(autouse=True)
def _small_entries(monkeypatch):
    monkeypatch.setattr(outgoing, "CELLS_PER_ENTRY", 48)


@pytest.fixture
def push(served, write):
    def push_rows(rows, *options, header="x,kind,y", spell="{},{},{}"):
        text = "\n".join([header, *(spell.format(*row) for row in rows)])
        return served("push", "m", write(text), "--target", "y", *options)

    return push_rows


@pytest.fixture
def assert_holds(client):
    def check(rows):
        model = client.model("m").sync()
        assert model.rows == len(rows)
        X, y = [[1, x, kind == "b"] for x, kind, _ in rows], [y for *_, y in rows]
        asked = [{"x": x, "kind": kind} for x, kind, _ in rows]
        expected = X @ np.linalg.lstsq(np.array(X), y)[0]
        np.testing.assert_allclose(client.model("m").predict(asked), expected)

    return check


@pytest.mark.parametrize("partitions", [(), ("--partitions", 2)])
@pytest.mark.parametrize(
    ("earlier", "later", "new"),
    [
        pytest.param([ROWS[:90]], ROWS, 30, id="grown"),
        pytest.param([ROWS[30:]], ROWS, 30, id="grown at the top"),
        pytest.param([ROWS[:90]], ROWS[::-1], 30, id="sorted"),
        pytest.param([ROWS[:40], ROWS[40:100]], ROWS, 20, id="joined"),
        pytest.param([ROWS[:80]], ROWS[60:], 40, id="the latest rows"),
        pytest.param([ROWS], ROWS[20:50], 0, id="a part"),
    ],
)
def test_only_new_rows_are_sent(push, assert_holds, earlier, later, new, partitions):
    for rows in earlier:
        push(rows, *partitions)
    said = push(later).out
    assert (f"Learned {new} rows" if new else "already read") in said
    assert "already read" in push(later).out
    assert_holds(ROWS)


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("x;kind;y", "{};{};{}"),
        ("\ufeffY,Kind,X\r", '{2:.4f},"{1}",{0:e}\r\n'),
        ("", '{{"x": {}, "kind": "{}", "y": {}}}'),
    ],
)
def test_a_file_saved_another_way_is_the_same_file(push, assert_holds, header, spell):
    push(ROWS[:100])
    assert "Learned 20 rows" in push(ROWS, header=header, spell=spell).out
    assert_holds(ROWS)


@pytest.mark.parametrize(
    ("header", "spell"), [("x,kind,y,note", "{},{},{},hello"), ("x,kind,y", "{}e1,{},{}")]
)
def test_a_file_with_a_column_added_or_rewritten_is_not_doubled(push, assert_holds, header, spell):
    push(ROWS[:50], header=header, spell=spell)
    push(ROWS[:100], header=header, spell=spell)
    assert "--replace" in push(ROWS).err
    assert push(ROWS, "--replace").status == 0
    assert_holds(ROWS)


def test_rows_that_truly_repeat_all_count(push, assert_holds):
    push(ROWS[:50] * 2)
    push(ROWS[:50] * 3)
    assert_holds(ROWS[:50] * 3)


def test_a_file_that_was_added_twice_may_still_grow(push, assert_holds):
    push(ROWS[:50])
    push(ROWS[:50], "--again")
    push(ROWS)
    assert_holds(ROWS[:50] + ROWS)


def test_files_that_share_short_rows_by_chance_are_both_learned(push, assert_holds):
    random = np.random.default_rng(0)
    days = [[(x, "ab"[k], y) for x, k, y in random.integers(0, 2, (80, 3))] for _ in range(3)]
    for rows in days:
        assert "Learned 80 rows" in push(rows).out
    assert_holds([row for rows in days for row in rows])


@pytest.mark.parametrize("partitions", [(), ("--partitions", 2)])
@pytest.mark.parametrize("at", [0, 57, 119])
def test_a_mended_file_is_not_sent_until_told_what_it_is(push, assert_holds, at, partitions):
    spoilt = [*ROWS[:at], (*ROWS[at][:2], 9999), *ROWS[at + 1 :]]
    push(spoilt, *partitions)
    refused = push(ROWS)
    assert (refused.status, "--replace" in refused.err, "--again" in refused.err) == (2, True, True)
    assert_holds(spoilt)
    assert push(ROWS, "--replace").status == 0
    assert_holds(ROWS)
    assert push(spoilt, "--again").status == 0
    assert_holds(ROWS + spoilt)


@pytest.mark.parametrize("mishap", ["reset", "delete"])
def test_a_push_says_when_the_model_was_emptied_under_it(push, assert_holds, client, mishap):
    append, turns = Log.append, iter(range(99))

    def append_around_it(log, fields):
        if next(turns) == 4:
            client.model("m").sync()
            getattr(client.model("m"), mishap)()
        return append(log, fields)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Log, "append", append_around_it)
        cut_short = push(ROWS)
    assert (cut_short.status != 0, "push it again" in cut_short.err) == (True, True)
    assert push(ROWS).status == 0
    assert_holds(ROWS)


def test_a_push_counts_its_own_rows_while_others_produce(push, raw):
    push(ROWS[:10])
    append = Log.append

    def append_among_others(log, fields):
        for y in (1, "bad"):
            raw.xadd("theta:{m}:input", {"x": 1, "kind": "a", "y": y})
        return append(log, fields)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Log, "append", append_among_others)
        said = push([*ROWS[10:], ("big", "a", 1)]).out
    assert "Learned 110 rows, rejected 1." in said


def test_forget_takes_back_a_file_or_a_span_of_time(push, served, assert_holds, tmp_path):
    push(ROWS[:40])
    push(ROWS[40:80])
    (second := tmp_path / "second.csv").write_bytes((tmp_path / "rows.csv").read_bytes())
    moment = datetime.now().astimezone().isoformat()
    push(ROWS[80:])
    assert "40 rows" in served("forget", "m", "--from", moment, "--no-apply").out
    assert served("forget", "m", second).status == 0
    assert_holds(ROWS[:40] + ROWS[80:])
    assert served("forget", "m", "--from", moment).status == 0
    assert_holds(ROWS[:40])
    assert "not a time" in served("forget", "m", "--from", "noon").err
    assert "Learned 80 rows" in push(ROWS).out


def test_the_first_of_february_is_not_the_second_of_january(push, client):
    def push_day(day, *options):
        return push(ROWS[:6], *options, header="day,x,kind,y", spell=day + ",{},{},{}")

    push_day("2024-01-02")
    push_day("2024-02-01")
    assert client.model("m").sync().rows == 12
    push_day("03/01/2024")
    assert "the day or the month first" in push_day("01/03/2024").err
    assert client.model("m").sync().rows == 18
    push_day("01/03/2024", "--time", "day", "--date-order", "dmy")
    push_day("2024-03-01")
    assert client.model("m").sync().rows == 24
