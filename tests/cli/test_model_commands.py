"""The commands that work through Redis."""

import csv
import json

import pytest


@pytest.fixture
def line(served, line_file):
    """The command, once the model "line" has learned the five rows."""
    done = served("push", "line", line_file, "--target", "y")
    assert done.status == 0, done.err
    return served


def test_show_list_and_delete(line):
    assert "y = 0.7 + 2.1·x" in line("show", "line").out
    assert json.loads(line("show", "line", "--json").out)["J"] == pytest.approx(0.19)
    listed = line("list").out.splitlines()[1].split()
    assert listed == ["line", "batch", "5", "0", "0", "0.19", "ok"]
    assert line("delete", "line").status == 0
    assert json.loads(line("list", "--json").out) == []


@pytest.mark.parametrize("name", ["show", "train", "cancel", "predict", "rejected", "delete"])
def test_a_misspelt_model_is_named_and_not_created(line, client, name):
    done = line(name, "lnie")
    assert done.status == 1
    assert 'did you mean "line"' in done.err
    assert client.models() == ["line"]


def test_push_counts_its_own_rows_and_keeps_the_models_target(served, write):
    served("push", "m", write("x,price\n2,10\nNaN,1\n4,20\n"), "--target", "price")
    done = served("push", "m", write("x,price\n6,30\n1,lots\n"))
    assert "Learned 1 row, rejected 1." in done.out
    assert 'column "price"' in done.out
    assert 'column "x"' not in done.out


def test_push_refuses_another_target_and_sends_nothing(line, line_file, raw):
    entries = raw.xlen("theta:{line}:input")
    done = line("push", "line", line_file, "--target", "x")
    assert done.status == 2
    assert '["y"], not ["x"]' in done.err
    assert raw.xlen("theta:{line}:input") == entries


def test_push_with_an_unknown_target_makes_no_model(served, line_file, client):
    assert served("push", "m", line_file, "--target", "price").status == 2
    assert client.models() == []


@pytest.mark.parametrize("text", ["x,y\n", "x,y\n1,\n2,NaN\n"])
def test_push_fails_if_nothing_was_learned(served, write, text):
    done = served("push", "m", write(text))
    assert (done.status, done.out) == (2, "")


def test_configure_sends_only_what_was_given(served):
    served("configure", "m", "--mode", "sgd", "--alpha", "0.01")
    settings = json.loads(served("configure", "m", "--momentum", "0.5", "--json").out)["settings"]
    assert (settings["mode"], settings["alpha"], settings["momentum"]) == ("sgd", 0.01, 0.5)
    assert served("configure", "m", "--mode", "fast").status == 2


def test_train_exits_by_its_status(line):
    done = line("train", "line", "--method", "sgd", "--alpha", "0.01", "--epochs", "1", "--json")
    assert done.status == 0
    assert json.loads(done.out)["theta"]["y"] == pytest.approx([0.2962152399, 1.0165573895])
    assert line("train", "line", "--alpha", "0.5", "--iterations", "1000").status == 1
    assert line("train", "line", "--iterations", "0").status == 2
    assert line("cancel", "line").status == 0


def test_predict_one_row(line):
    assert line("predict", "line", "x=6").out == "y = 13.3\n"
    document = json.loads(line("predict", "line", "x=-1", "--json").out)
    assert document["predictions"] == [{"y": pytest.approx(-1.4)}]
    assert document["version"] == json.loads(line("show", "line", "--json").out)["version"]


@pytest.mark.parametrize("values", ["", "xx=6", "x=six", "x=1 x=2", "x=1 6", "absent.csv"])
def test_predict_refuses_bad_values(line, values):
    done = line("predict", "line", *values.split())
    assert (done.status, done.out) == (2, "")


def test_predict_writes_a_line_for_every_row_of_a_file(line, write):
    file = write("x,y\n6,0\nsix,0\n0,0\n")
    done = line("predict", "line", file)
    header, first, refused, last = csv.reader(done.out.splitlines())
    reason = 'line 3, column "x": expected a number, got "six"'
    assert (header, refused) == (["y", "_rejected"], ["", reason])
    assert [float(first[0]), float(last[0])] == pytest.approx([13.3, 0.7])
    assert f"1 row like {reason}" in done.err
    assert list(map(json.loads, line("predict", "line", file, "--json").out.splitlines())) == [
        {"y": float(first[0])},
        {"y": None, "_rejected": reason},
        {"y": float(last[0])},
    ]


@pytest.mark.parametrize("separator", ",;")
def test_users_text_cannot_become_a_formula(served, write, separator):
    served("push", "m", write("@x,=1+1\n2,10\n4,20\n"), "--target", "=1+1")
    done = served("predict", "m", write('@x,z\n1,1\n=2+2,1\n"a;=3+3,-4",1\n2,1\n'))
    rows = list(csv.reader(done.out.splitlines(), delimiter=separator))
    assert len(rows) == 5
    assert rows[0][0].startswith("'=1+1")
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_with_no_worker_push_says_so_and_sends_no_rows(command, redis_url, raw, line_file):
    done = command("--redis", redis_url, "push", "m", line_file)
    assert done.status == 1
    assert "worker" in done.err
    assert all(b"_command" in fields for _, fields in raw.xrange("theta:{m}:input"))


def test_with_no_redis_a_command_says_so(command, tmp_path):
    done = command("list", "--redis", f"unix://{tmp_path}/absent.sock")
    assert done.status == 1
    assert "Redis" in done.err
