"""Any target with two values is a logistic one."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx  # noqa: PT013

from tests.support.streams import Stream, json_array
from thetastream import fit

X = np.arange(40.0)
IS_YES = np.sin(7 * X) + X / 20 > 1
THETA = sm.Logit(IS_YES, sm.add_constant(X)).fit(disp=False).params


def spelt(no, yes):
    return [yes if each else no for each in IS_YES]


@pytest.mark.parametrize(
    ("no", "yes"),
    [(-1, 1), (1, 2), (2, 4), ("N", "Y"), ("<=50K", ">50K"), ("not spam", "spam"), ("neg", "pos")],
)
def test_the_greater_number_or_the_yes_word_is_1(no, yes):
    run = fit(X, spelt(no, yes), loss="logistic")
    assert (run.theta["y"], run.positive) == (approx(THETA, rel=1e-4), {"y": str(yes)})


@pytest.mark.parametrize(("no", "yes"), [("cat", "dog"), (2, 1), ("yes", "no"), (1, 0), ("M", "F")])
def test_positive_settles_the_rest(no, yes):
    run = fit(X, spelt(no, yes), loss="logistic", positive=str(yes).upper())
    assert (run.theta["y"], run.rejected) == (approx(THETA, rel=1e-4), 0)


@pytest.mark.parametrize("options", [{}, {"positive": "cow"}])
@pytest.mark.parametrize("values", [("cat", "dog"), ("M", "F")])
def test_nothing_is_guessed(values, options):
    run = fit(X, spelt(*values), loss="logistic", **options)
    assert (run.status, "positive" in run.message) == ("no_data", True)


def test_a_stray_value_costs_only_its_row():
    run = fit(np.r_[5, X], [7, *spelt(1, 2)], loss="logistic")
    assert (run.theta["y"], run.rejected) == (approx(THETA, rel=1e-4), 1)


@pytest.mark.parametrize("y", [[1] * 1100 + [2] * 3, [0, 1, 2] * 30])
def test_a_run_that_refused_a_whole_class_has_not_converged(y):
    run = fit(np.arange(len(y)) % 7, y, loss="logistic")
    assert (run.status, "whole class" in run.message) == ("invalid", True)


@pytest.mark.parametrize(("first", "options"), [(-1, {}), (0, {"positive": 1})])
def test_a_class_that_comes_after_the_vote_is_learned(first, options):
    y = np.r_[[first] * 1100, np.where(IS_YES, 1, first)]
    assert fit(np.arange(len(y)) % 7, y, loss="logistic", **options).rejected == 0


@pytest.mark.parametrize("is_late", [False, True])
def test_a_stream_finds_its_classes_however_it_is_read(raw, redis_url, is_late):
    stream, rows = Stream(raw, redis_url), list(zip(X.tolist(), spelt(1, 2), strict=True))
    stream.send("configure", loss="logistic", mode="batch")
    for start in range(0, 40, 4):
        for x, y in rows[start : start + 4]:
            late = {"_id": x, "x": x}, {"_label": x, "y": y}
            stream.add(*late if is_late else [json_array([{"x": x, "y": y}])])
        model = stream.drain()
    assert (model.rows, model.rejected, model.theta["y"]) == (40, 0, approx(THETA, rel=1e-4))
    assert stream.ask("configure", positive=1)["theta"]["y"] == approx(-THETA, rel=1e-4)


def test_a_feature_that_separates_some_of_the_rows_is_named_as_separation():
    flagged = np.c_[X, IS_YES & (X % 3 == 0)]
    assert fit(flagged, IS_YES, loss="logistic").warning_codes == ["separation"]
    assert not fit(flagged, IS_YES, loss="logistic", l2=0.01).warnings
    far_out = fit(np.r_[X, 900], np.r_[IS_YES, 1], loss="logistic")
    assert "separation" not in far_out.warning_codes
