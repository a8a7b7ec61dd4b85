"""A model with terms is still a function of its log, and every command still holds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.series import Streamed, records, series, table
from thetastream import InputError, backtest, fit
from thetastream.design import planning
from thetastream.model.stored import codec

TUNED = {"terms": "curve(x) + hour() + lag(y, 1) + shrink(lag(y, 24h):weekend())", "time": "t"}


@pytest.mark.parametrize("terms", [TUNED["terms"], "auto", "x*weekday() + lag(y, 3h)"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mode": "sgd"},
        {"mode": "minibatch", "alpha": 1e-3},
        {"loss": "huber"},
        {"half_life": "2d"},
    ],
    ids=str,
)
def test_theta_does_not_depend_on_how_rows_were_read(terms, options):
    data = series(150)
    whole, split = (
        Streamed(terms=terms, time="t", **options).learn(data, cuts)
        for cuts in ([], [1, 3, 64, 65, 140])
    )
    assert (whole.terms, whole.features, whole.rows) == (split.terms, split.features, 150)
    if whole.settings.mode == "batch":
        assert_allclose(whole.theta["y"], split.theta["y"], atol=1e-6)
    else:
        assert whole.theta == split.theta


def test_the_stream_and_fit_agree_also_past_the_last_plan(monkeypatch):
    monkeypatch.setattr(planning, "MAX_HELD_ROWS", 128)
    data, model = series(400), Streamed(**TUNED)
    model.learn(data[:100])
    assert "held:0" in codec.dump(model.model)
    live, run = model.learn(data[100:], [20, 200]), fit(data, **TUNED)
    assert "held:0" not in codec.dump(model.model)
    assert (live.features, live.rows) == (run.features, 400)
    assert_allclose(live.theta["y"], run.theta["y"], atol=1e-6)


def test_a_number_for_alpha_is_still_the_textbook_rule():
    data, theta = series(80), np.zeros(3)
    for x, y in zip(np.c_[np.ones(80), data.x, data.y.shift(2)][2:], data.y[2:], strict=True):
        theta -= 1e-3 * (x @ theta - y) * x
    live = Streamed(terms="x + lag(y, 2h)", time="t", mode="sgd", alpha=1e-3).learn(data, [1, 40])
    assert_allclose(live.theta["y"], theta)


def test_changing_the_terms_learns_the_rows_again_and_a_wrong_formula_changes_nothing():
    data, model = table(), Streamed()
    plain = model.learn(data)
    assert "character 5" in model.ask_to("configure", terms="a + curv(b)").message
    assert "log(a) needs a value above 0" in model.ask_to("configure", terms="log(a)").message
    assert model.ask_to("configure", terms="a + speed").status == "invalid"
    assert model.snapshot.theta == plain.theta
    model.ask_to("configure", terms="a*g + curve(b)")
    assert_allclose(model.predict(data), fit(data, terms="a*g + curve(b)").predict(data), atol=1e-6)
    assert_allclose(model.ask_to("configure", terms="null").theta["y"], plain.theta["y"])


def test_forgetting_a_row_takes_it_out_of_the_lags_too():
    data, model = series(100), Streamed(**TUNED)
    model.learn(data.assign(y=data.y.mask(data.index == 49, 1e9)))
    after = model.ask_to("forget", from_id="0-50", to_id="0-50")
    assert_allclose(after.theta["y"], fit(data.drop(49), **TUNED).theta["y"], atol=1e-6)


def test_a_trained_manual_model_goes_on_predicting_when_a_plan_changes():
    data, model = table(), Streamed(terms="a*g + curve(b)", mode="manual")
    model.learn(data[:100])
    model.ask_to("train")
    model.learn(data[100:])
    assert np.std(model.predict(data) - data.y) < 0.2


def test_a_column_that_comes_late_joins_the_dot():
    data, model = table(200)[["a", "b", "y"]], Streamed(terms=". + curve(a)", missing="mean")
    model.learn(data[:100].assign(b=None))
    model.close_vote()
    assert "b" in model.learn(data[100:], [10]).features


def test_a_pinned_version_predicts_from_the_latest_values(stream):
    data, options = series(121), {"terms": "x + lag(y, 1)", "time": "t"}
    stream.send("configure", **options)
    stream.model.push(data[:100])
    b, slope, carried = stream.ask("save", name="old")["theta"]["y"]
    stream.send("pin", version="old")
    stream.model.push(data[100:120])
    assert stream.ask("configure", terms="x")["status"] == "invalid"
    expected = [b + slope * data.x[120] + carried * data.y[119]]
    assert_allclose(stream.model.predict_interval(data[120:], 0.9).prediction, expected)
    stream.ask("unpin")
    assert_allclose(stream.model.predict(data[120:], version="old"), expected)


def test_the_wire_predicts_from_the_time_and_learns_from_a_late_label(stream):
    data, options = series(101), {"terms": "x + lag(y, 1)", "time": "t"}
    stream.send("configure", **options)
    stream.model.push(data[:100])
    (row,) = records(data[100:])
    reply = stream.ask("predict", _id="next", t=row["t"], x=row["x"])
    assert_allclose(reply["predictions"][0]["y"], fit(data[:100], **options).predict(data[100:]))
    live = stream.learn({"_label": "next", "y": row["y"]})
    assert_allclose(live.theta["y"], fit(data, **options).theta["y"])
    assert 0.8 < live.metrics.coverage <= 1


@pytest.mark.parametrize("terms", ["a*g*h + log(b)", "g:h + a:g", "hour()*h + poly(a, 2)"])
def test_sources_pool_exactly_though_their_levels_came_in_other_orders(stream, terms):
    data = table(900).assign(t=series(900).t)
    halves = (
        data[:450].sort_values(["g", "h"]),
        data[450:][data.g[450:] != "north"].sort_values("h")[::-1],
    )
    for name, half in zip("pq", halves, strict=True):
        stream.sibling(name).send("configure", terms=terms, time="t")
        stream.sibling(name).model.push(half)
    stream.sibling("p").drain()
    assert stream.ask("configure", terms=terms, time="t", sources=["p", "q"])["status"] == "ok"
    together = fit(data.loc[[*halves[0].index, *halves[1].index]], terms=terms, time="t")
    assert_allclose(stream.model.predict(data), together.predict(data), atol=1e-8)
    assert " to match" in stream.ask("configure", terms="sqrt(b)")["message"]
    assert "has terms" in stream.ask("configure", terms="null")["message"]


@pytest.mark.parametrize("terms", ["auto", "curve(a)", "lag(y, 1)"])
def test_what_cannot_pool_exactly_is_refused(stream, terms):
    assert (
        "cannot be pooled exactly" in stream.ask("configure", terms=terms, sources=["p"])["message"]
    )


def test_a_series_forecasts_through_the_client(stream):
    data = series(200)[["t", "y"]]
    stream.send("configure", terms="hour() + lag(y, 1)", time="t")
    stream.model.push(data)
    stream.drain()
    forecast, offline = (
        stream.model.forecast(5),
        fit(data, terms="hour() + lag(y, 1)", time="t").forecast(5),
    )
    assert forecast.times == offline.times
    assert_allclose(forecast.prediction, offline.prediction)
    with pytest.raises(InputError, match="1 to 100,000 steps"):
        stream.model.forecast(0)


@pytest.mark.parametrize("options", [{"mode": "sgd"}, {"half_life": 24}], ids=str)
def test_errors_are_those_of_a_theta_as_old_as_the_horizon(options):
    data = series(900)[["t"]].assign(y=np.random.default_rng(0).normal(size=900).cumsum())
    options |= {"terms": "last(y, 1)", "time": "t", "horizon": "24h"}
    live, tested = Streamed(**options).learn(data, [500]), backtest(data, every=6, **options)
    assert_allclose(live.metrics.recent_rmse, tested.scores(600)["the model"].rmse, rtol=0.2)


@pytest.mark.parametrize("horizon", ["1s", "5min"])
def test_a_horizon_may_be_shorter_than_a_step(horizon):
    assert Streamed(terms="auto", time="t", horizon=horizon).learn(series(70)).rows == 70


def test_a_pinned_version_outlasts_any_row_and_any_change_that_is_allowed():
    data, model = series(110), Streamed(terms="x + lag(y, 1)", time="t")
    model.learn(data[:100])
    model.ask_to("pin", version=model.ask_to("save").version)
    assert model.learn(data[100:101].assign(y="oops")).rejected == 1
    assert model.ask_to("predict", _id="a", t=str(data.t[100]), x="1").status == "ok"
    assert model.ask_to("configure", features=[]).status == "invalid"
    model.ask_to("unpin")
    model.ask_to("configure", terms="curve(x) + hour()")
    model.ask_to("pin", version=model.ask_to("save").version)
    before = model.predict(data)
    assert model.ask_to("configure", terms="null").status == "ok"
    model.learn(data[100:])
    assert_allclose(model.predict(data), before)


def test_a_version_whose_lags_are_no_longer_kept_is_refused(stream):
    stream.send("configure", terms="lag(y, 1)")
    stream.model.push(series(50)[["x", "y"]])
    stream.send("save", name="old")
    stream.ask("configure", terms="null")
    with pytest.raises(InputError, match="no longer keeps"):
        stream.model.predict({"x": 1}, version="old")


def test_a_trimmed_buffer_gives_no_row_a_wrong_lag():
    data, model = series(500), Streamed(terms="x + last(y, 7d)", time="t")
    model.learn(data, [300])
    del model._reads[0]
    assert model.ask_to("train", method="sgd", epochs=1).rows_used == 200 - 168
    model = Streamed(terms="x + lag(y, 1)", time="t", window=100)
    model.learn(data, [300])
    del model._reads[0]
    assert "for their lags" in model.ask_to("configure", terms="x + last(y, 7d)").message
    model.ask_to("configure", terms="x + last(y, 1d)")
    expected = fit(data, terms="x + last(y, 1d)", time="t", window=100)
    assert_allclose(model.snapshot.theta["y"], expected.theta["y"])
