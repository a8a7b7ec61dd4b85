"""A model with `terms` as people read it: shares, explanations and plots."""

import csv
import json

import numpy as np
import pytest

from tests.support.hourly import as_csv

CELLS = np.random.default_rng(2).normal(size=(100, 16))
SLOPES = np.arange(16.0, 0, -1)


@pytest.fixture
def wide_file(write):
    rows = [{f"x{j}": x for j, x in enumerate(row)} | {"y": row @ SLOPES} for row in CELLS]
    return write(as_csv(rows))


def words_in(text):
    return [line.split() for line in text.splitlines()]


def test_a_small_formula_keeps_its_equation_and_standard_errors(command, write):
    file = write("x,kind,y\n1,a,3\n2,a,5\n3,a,7\n1,b,6\n2,b,11\n4,b,21\n")
    said = command("fit", file, "--terms", "x + x:kind").out
    assert "y = 1 + 2·x + 3·x·[kind=b]\n" in said
    assert "std. error" in said
    assert "Terms: x + x:kind\n" in said


def test_shares_take_the_place_of_shrunken_slopes(served, wide_file):
    terms = " + ".join(f"shrink(x{j})" for j in range(16))
    said = served("push", "m", wide_file, "--terms", terms).out
    slopes = json.loads(served("show", "m", "--json").out)["theta"]["y"][1:]
    spreads = np.abs(slopes) * CELLS.std(axis=0)
    shares = np.sort(spreads / spreads.sum())[::-1]
    lines = words_in(said)
    start = lines.index(["share", "term", "of", "y"]) + 1
    assert [line[0] for line in lines[start : start + 12]] == [f"{s:.1%}" for s in shares[:12]]
    assert lines[start + 12] == [f"{shares[12:].sum():.1%}", "(4", "more", "terms)"]
    assert "(intercept)" not in said
    assert terms not in said
    assert served("show", "m", "--terms").out == f"{terms}\n"


@pytest.mark.parametrize(("flags", "base", "adds"), [([], 0.7, 21), (["--terms", "x"], 7, 14.7)])
def test_an_explanation_adds_up(served, line_file, write, flags, base, adds):
    served("push", "m", line_file, *flags)
    said = words_in(served("predict", "m", "x=10", "--explain").out)
    assert (said[0][-1], said[1][0], said[2]) == ("21.7", str(base), [f"+{adds}", "x"])
    answer = json.loads(served("predict", "m", "x=10", "--explain", "--json").out)
    parts = {"base": pytest.approx(base), "terms": {"x": pytest.approx(adds)}}
    assert answer["explanations"] == [{"y": parts}]
    lines = served("predict", "m", write("x\n10\n"), "--explain").out.splitlines()
    (row,) = csv.DictReader(lines)
    assert [float(row["_base_y"]), float(row["_term_x_y"])] == pytest.approx([base, adds])


def test_plots_keep_users_text_as_text(served, write, tmp_path):
    rows = [{"$a^$": x, "kind": "$b_$" if z > 0 else "c", "y": x * z} for x, z in CELLS[:, :2]]
    file, plot = write(as_csv(rows)), tmp_path / "plot.svg"
    assert served("fit", file, "--terms", "`$a^$` * kind", "--plot", plot).status == 0
    assert ">$a^$<" in plot.read_text()
    served("push", "plain", file)
    assert served("show", "plain", "--plot", plot).status == 0
    assert ">$b_$<" in plot.read_text()
