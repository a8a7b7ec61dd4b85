"""Small inputs of kinds that are easily misread, each with its known answer."""

import json

import pytest
from pytest import approx  # noqa: PT013

from thetastream.cli.app import run

LOGIT = {"1": -2.67338, "x": 0.594084}
KNOWN = [
    ("long_codes.csv --categorical sim", 12, {"1": 10, "sim=8944000000000000004": 30}),
    ("region_na.csv", 12, {"region=NA": 30}),
    ("late_text_column.csv --missing mean", 1100, {"x": 2, "promo=b": 10}),
    ("mixed_ticket.csv", 20, {"age": 2.0053}),
    ("labels_minus_one.csv --loss logistic", 8, LOGIT),
    ("labels_two_words.csv --loss logistic", 8, LOGIT),
    ("spaces_then_tab.data --target 1", 12, dict.fromkeys(["x2", "x3", "x4"])),
    ("hash_comments.txt --target 3", 12, dict.fromkeys(["x1", "x2"])),
    ("merged_cells.xlsx", 12, dict.fromkeys(["x", "z", "site=B", "site=C"])),
    ("two_row_header.xlsx", 12, dict.fromkeys(["x", "z", "site=B"])),
    ("year_columns.csv --target 2013", 8, {"2012": 1.04}),
    ("list_field.jsonl", 6, {"x": 2.0857}),
    ("shift_jis.csv --encoding shift_jis", 40, {"k=大阪": None}),
    ("thousands_only.csv --decimal .", 6, {"x": 2}),
]


@pytest.fixture
def outcome(data_dir, redis_url, worker, capsys):
    def of(command, line):
        file, *flags = line.split()
        start = ["push", "m", "--redis", redis_url, "--mode", "batch"] * (command == "push")
        status = run(
            [*(start or ["fit"]), str(data_dir.parent / "failing" / file), *flags, "--json"]
        )
        out, err = capsys.readouterr()
        return json.loads(out) if status == 0 else err

    return of


@pytest.mark.parametrize("command", ["fit", "push"])
@pytest.mark.parametrize(("line", "rows", "theta"), KNOWN, ids=[each[0] for each in KNOWN])
def test_gives_the_known_answer(outcome, command, line, rows, theta):
    model = outcome(command, line)
    assert (model["rows"], model["rejected"]) == (rows, 0)
    found = dict(zip(["1", *model["features"]], *model["theta"].values(), strict=True))
    for name, value in theta.items():
        assert found[name] == approx(found[name] if value is None else value, rel=1e-3)
    assert len(found) <= 6


@pytest.mark.parametrize("command", ["fit", "push"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("mostly_na_column.csv", '"pool", "fence": give --missing mean'),
        ("labels_two_words.csv", "--loss logistic"),
        ("second_header_reordered.csv", "line 6"),
        ("sparse.libsvm --target 1", "libsvm's"),
        ("shift_jis.csv", "--encoding"),
        ("thousands_only.csv", "--decimal"),
        ("year_columns.csv --target -1", "--header"),
    ],
)
def test_names_the_cause_and_the_remedy(outcome, command, line, words):
    assert words in outcome(command, line)
