"""Versions, late labels, intervals and pictures from the command line."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
import statsmodels.api as sm


@pytest.fixture
def line(served, line_file):
    assert served("push", "line", line_file).status == 0
    return served


def texts_in(svg):
    return [each.text for each in ElementTree.parse(svg).findall(".//{*}text")]


def test_a_pinned_version_serves_until_it_is_unpinned(line, write):
    def predicted():
        return json.loads(line("predict", "line", "x=10", "--json").out)

    version = json.loads(line("save", "line", "good", "--json").out)["version"]
    assert f"serves version {version}" in line("pin", "line", "good").out
    line("push", "line", write("x,y\n10,100\n"))
    assert predicted() == {"version": version, "predictions": [{"y": pytest.approx(21.7)}]}
    assert f"Version {version} is pinned" in line("show", "line").out
    assert f"version {version} is pinned" in line("train", "line").err
    saved, trained = line("history", "line").out.splitlines()[1:]
    assert saved.split() == [str(version), "good", "kept", "5", "0.19", "pinned"]
    assert "batch, converged" in trained
    assert line("pin", "line", "absent").status == 2
    assert line("unpin", "line").status == 0
    assert predicted()["predictions"][0]["y"] > 50


def test_reset_forgets_the_rows_and_keeps_the_history(line, client):
    line("save", "line", "before")
    assert line("reset", "line").status == 0
    assert client.model("line").current().rows == 0
    assert json.loads(line("history", "line", "--json").out)["name"] == "before"


def test_a_trial_says_so(line):
    assert "trial" in line("train", "line", "--alpha", 0.01, "--epochs", 1, "--apply", "false").out
    assert "y = 0.7 + 2.1·x" in line("show", "line").out
    assert "trial" not in line("train", "line").out


def test_a_late_label_is_learned_once_and_scored(line, client, line_file):
    assert line("predict", "line", "x=10", "--id", "a").out == "y = 21.7\n"
    assert "expected a number" in line("label", "line", "a", "soon").err
    assert line("label", "line", "b", "20").status == 2
    assert line("label", "line", "a", "-1").status == 0
    assert line("label", "line", "a", "y=5").status == 0
    assert client.model("line").current().rows == 6
    assert "As served, over 1 late label: MAE 22.7" in line("show", "line").out
    assert line("predict", "line", line_file, "--id", "c").status == 2


def test_show_tells_of_drift(served, client):
    random = np.random.default_rng(0)
    client.model("m").push(
        random.random(3000), random.normal(size=3000) * np.repeat([1, 1, 9], 1000)
    )
    client.model("m").sync()
    assert "Drift: at row 2,0" in served("show", "m").out


def test_intervals_are_those_of_least_squares(line, write):
    fitted = sm.OLS([3, 4, 8, 9, 11], sm.add_constant([1, 2, 3, 4, 5])).fit()
    bounds = fitted.get_prediction([1, 10]).conf_int
    answer = json.loads(line("predict", "line", "x=10", "--interval", "--json").out)
    assert [answer["lower"][0]["y"], answer["upper"][0]["y"]] == pytest.approx(bounds(obs=True)[0])
    head, good, bad = line("predict", "line", write("x\n10\nno\n"), "--level", 0.8).out.splitlines()
    assert head == "y,_lower_y,_upper_y,_rejected"
    assert [*map(float, good.split(",")[1:3])] == pytest.approx(bounds(obs=True, alpha=0.2)[0])
    assert bad.startswith(",,,")


@pytest.mark.parametrize(("alpha", "status"), [("auto", 0), (0.2, 1), (1e90, 1)])
def test_a_plot_keeps_names_as_text_however_the_run_ends(command, write, tmp_path, alpha, status):
    rows = write("$x^{$ <b>\x1b,y\n1,3\n2,4\n3,8\n4,9\n5,11\n")
    assert command("fit", rows, "--alpha", alpha, "--plot", tmp_path / "p.svg").status == status
    assert {r"$x^{$ <b>\u001b", "J_min = 0.19", "5 rows"} <= {*texts_in(tmp_path / "p.svg")}


def test_train_plots_its_own_objective(line, tmp_path):
    line("train", "line", "--loss", "huber", "--plot", tmp_path / "p.svg")
    assert "minimum for the sample" in texts_in(tmp_path / "p.svg")
    assert line("train", "line", "--plot", tmp_path / "p.png").status == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["p.doc", "absent/p.png"])
def test_a_bad_plot_file_is_refused_before_the_run(command, line_file, tmp_path, name):
    done = command("fit", line_file, "--plot", tmp_path / name)
    assert (done.status, done.out) == (2, "")


def test_version_names_a_version_of_the_model_after_a_command(line, write):
    line("save", "line", "champ")
    line("push", "line", write("x,y\n10,100\n"))
    asked = json.loads(line("predict", "line", "x=10", "--version", "champ", "--json").out)
    assert asked["predictions"] == [{"y": pytest.approx(21.7)}]
    assert "CAST(0.7" in line("export", "line", "--format", "sql", "--version", "champ").out
    assert "serves version" in line("pin", "line", "--version", "champ").out
    assert (line("--version").status, line("reset", "line", "--version").status) == (0, 2)
