"""What is drawn of each effect, against the function that made the rows."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import thetastream
from thetastream.pictures.answers import forecasts_of
from thetastream.pictures.effects import shapes_of
from thetastream.pictures.timelines import timeline_of_forecast

X, Z = np.random.default_rng(3).uniform(1, 4, (2, 300))
KINDS = np.array(["a", "b", "c"] * 100)


def shapes(y, **options):
    fit = thetastream.fit({"x": X, "z": Z, "kind": KINDS}, y, method="exact", **options)
    found = shapes_of(fit, fit.scene(), "y", 12)
    return fit, {tuple(scale.name for scale in each.scales): each for each in found}


def test_terms_of_one_input_make_one_curve_and_a_pair_a_surface():
    curve, pair = X**2 + 3 * np.log(X), Z * (KINDS == "b")
    _, found = shapes(curve + pair, terms="poly(x, 2) + log(x) + z:kind")
    assert list(found) == [("x",), ("z", "kind")]
    x, (z, kinds) = found["x",].scales[0].points, found["z", "kind"].scales
    assert (x[0], x[-1]) == (X.min(), X.max())
    assert found["x",].values == pytest.approx(x**2 + 3 * np.log(x) - curve.mean())
    surface = np.outer(z.points, np.equal(kinds.labels, "b")) - pair.mean()
    assert found["z", "kind"].values == pytest.approx(surface, abs=1e-8)


def test_a_shrunken_pair_is_drawn_as_it_is_explained():
    fit, found = shapes(np.sin(X) * Z, terms="curve(x, 6):z")
    x, z = (scale.points for scale in found["x", "z"].scales)
    (adds,) = fit.explain({"x": x, "z": z[::-1]}).terms.values()
    assert np.fliplr(found["x", "z"].values).diagonal() == pytest.approx(adds)


def test_a_plain_model_has_lines_and_bars():
    _, found = shapes(2 * X + 9 * (KINDS == "c"))
    assert found["kind",].values == pytest.approx([-3, -3, 6])
    assert found["x",].values == pytest.approx(2 * (found["x",].scales[0].points - X.mean()))


def test_a_trend_is_drawn_by_year_and_a_forecast_follows_the_last_values():
    days = np.arange(1500.0)
    dates = [(datetime(2021, 1, 1) + timedelta(day)).date().isoformat() for day in days]
    fit = thetastream.fit({"t": dates, "y": days}, time="t", terms="trend()", method="exact")
    (trend,) = shapes_of(fit, fit.scene(), "y", 12)
    assert trend.scales[0].points[[0, -1]] == pytest.approx([2021, 2025.1], abs=0.01)
    assert trend.values[[0, -1]] == pytest.approx([-749.5, 749.5])

    line = timeline_of_forecast(forecasts_of(fit.predictor, 5, 0.9), fit.scene(), "y")
    assert (np.diff(line.at) == np.timedelta64(1, "D")).all()
    assert [*line.actual[:-5], *line.predicted[-5:]] == pytest.approx(np.arange(1400, 1505))


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_the_contours_of_a_shrunken_model_are_lowest_at_its_theta(loss):
    fit = thetastream.fit({"x": X[:20]}, np.sin(3 * X[:20]), terms="curve(x, 6)", loss=loss)
    theta = np.array([fit.theta["y"]])
    ranges = tuple((each - 0.01, each + 0.01) for each in theta[0, 2:4])
    grid = fit.scene().surface(theta, 0, (2, 3), ranges, points=3)
    assert (grid.argmin(), grid.min()) == (4, pytest.approx(fit.J))
