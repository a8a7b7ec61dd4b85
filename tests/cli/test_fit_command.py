"""`fit`, and with it the flags and the reports that it shares with `train`."""

import json

import pytest

from thetastream.cli.curve import BLOCKS, WIDTH, loss_curve
from thetastream.schemas.options import Settings, Training


def test_report_gives_the_equation_theta_by_name_and_j(command, line_file):
    done = command("fit", line_file, "--target", "y")
    assert (done.status, done.err) == (0, "")
    assert "batch: converged" in done.out
    assert "y = 0.7 + 2.1·x" in done.out
    assert ["x", "2.1", "0.2517"] in [line.split() for line in done.out.splitlines()]
    assert "J = 0.19, the minimum" in done.out
    assert "J 29.1 │█" in done.out


@pytest.mark.parametrize(
    ("flags", "theta"),
    [
        ("--no-intercept", [0, 126 / 55]),
        ("--intercept false", [0, 126 / 55]),
        ("--intercept=false", [0, 126 / 55]),
        ("--intercept true", [0.7, 2.1]),
        ("--alpha 0.01 --iterations 1 --reduction sum", [0.35, 1.26]),
        ("--alpha 0.01 --epochs 1 --method minibatch --batch-size 2", [0.20920275, 0.80428875]),
        ("--alpha 0.01 --iterations 1 --initial [-1,2]", [-0.98, 2.062]),
        ("--alpha 0.01 --iterations 1 --initial -1 --initial 2", [-0.98, 2.062]),
    ],
)
def test_flags_reach_the_run(command, line_file, flags, theta):
    done = command("--json", "fit", line_file, *flags.split())
    assert json.loads(done.out)["theta"]["y"] == pytest.approx(theta)


@pytest.mark.parametrize("flags", ["--target y --target z", '--targets ["y","z"]'])
def test_two_targets_and_a_dropped_column(command, write, flags):
    file = write("id,x,y,z\n9,1,3,0\n7,2,4,-1\n1,3,8,-2\n5,4,9,-3\n2,5,11,-4\n")
    done = command("fit", file, "--drop", "id", *flags.split())
    assert "y = 0.7 + 2.1·x\nz = 1 - 1·x\n" in done.out


def test_a_diverged_run_fails_and_names_the_limit(command, line_file):
    done = command("fit", line_file, "--alpha", "0.5", "--iterations", "1000")
    assert done.status == 1
    assert "0.169" in done.out
    assert "y =" not in done.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--alpah 1", "--alpha"),
        ("--alpha -1", 'option "alpha"'),
        ("--method newton", 'option "method"'),
        ("--momentum 0.5", "momentum needs a number for alpha"),
        ("--target price", "price"),
        ("--drop price", "price"),
        ("--alpha", "--alpha"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, line_file, flags, cause):
    done = command("fit", line_file, *flags.split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
    assert done.err.count("\n") == 1


def test_a_missing_file_is_bad_input(command, tmp_path):
    done = command("fit", tmp_path / "absent.csv")
    assert done.status == 2
    assert "absent.csv" in done.err


def test_rejections_go_to_standard_error(command, write):
    done = command("fit", write("x,y\n2,10\nten,1\n4,20\n"), "--json")
    assert json.loads(done.out)["rows"] == 2
    assert 'line 3, column "x"' in done.err


def test_column_names_stay_text(command, write):
    name = "[red]a\x1b[2J\x9b\x7f[/]"
    file = write(f"{name},y\n2,10\n4,20\n\x1b[2J,1\n")
    text, document = command("fit", file), command("fit", file, "--json")
    assert r"[red]a\u001b[2J\u009b\u007f[/]" in text.out
    assert json.loads(document.out)["features"] == [name]
    assert (text.out + text.err + document.out).replace("\n", "").isprintable()


@pytest.mark.parametrize(("name", "schema"), [("configure", Settings), ("train", Training)])
def test_help_lists_every_option_of_the_schema(command, name, schema):
    flags = command(name, "--help").out.split()
    assert all(f"--{option.replace('_', '-')}" in flags for option in schema.model_fields)


def test_the_curve_places_thinned_points_by_their_iteration():
    row, axis = loss_curve([8.0, 1.0, 1.0], [0, 1, 1000], height=1)
    assert row.split("│")[1] == BLOCKS[8] + BLOCKS[1] * (WIDTH - 1)
    assert axis.endswith("iteration 1,000")


def test_the_curve_needs_two_finite_points():
    assert loss_curve([1.0, None, float("inf")]) == []
