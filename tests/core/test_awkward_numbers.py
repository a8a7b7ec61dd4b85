"""Data whose size or offset defeats naive sums and fixed rates."""

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A, rows_of
from thetastream import fit

every_method = pytest.mark.parametrize("method", ["exact", "batch", "sgd", "minibatch"])


@every_method
def test_unscaled_prices_need_no_tuning(method):
    run = fit([800, 1200, 1600, 2000, 2400], [170e3, 250e3, 330e3, 410e3, 490e3], method=method)
    assert run.theta["y"] == approx([10000, 200], rel=1e-6)
    assert 0 <= run.J < 1e-6


@every_method
def test_a_timestamp_keeps_its_digits(method):
    run = fit(rows_of((1_800_000_000_000 + 1000 * i, 20 + i / 2) for i in range(6)), method=method)
    assert run.theta["y"][1] == approx(0.0005)
    assert run.predict({"x": 1_800_000_006_000}) == approx([23])


@every_method
def test_theta_is_in_the_units_of_the_data(method):
    run = fit(rows_of((x, 5 + 2 * x) for x in [1, 2, 3, 4, 101, 102, 103, 104]), method=method)
    assert run.theta["y"] == approx([5, 2])


def test_a_number_too_large_to_square_costs_only_its_row():
    run = fit([{"x": 1e200, "y": 1}, *A])
    assert [(refusal.row, refusal.field) for refusal in run.rejections] == [(1, "x")]
    assert run.theta["y"] == approx(A_THETA)
