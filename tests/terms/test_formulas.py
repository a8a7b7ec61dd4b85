"""What a formula means, against statsmodels, and what is said of a wrong one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.support.series import series, table
from thetastream import InputError, fit

SAME = {
    "a + b": "a + b",
    ". - b - k": "a + g + h",
    "a*g": "a*g",
    "a:g": "a:g",
    "g:h": "g:h",
    "g + g:h": "g + g:h",
    "a*g*h": "a*g*h",
    "(a + b):g + g": "(a + b):g + g",
    "a*b - a:b": "a + b",
    "log(b) + sqrt(b) + poly(a, 3)": "np.log(b) + np.sqrt(b) + a + I(a**2) + I(a**3)",
    "levels(k)*a": "C(k)*a",
    ". + levels(k)": "a + b + g + h + C(k)",
    "poly(log(b), 2):h": "(np.log(b) + I(np.log(b)**2)):h",
    "change(a, b)": "I(a - b)",
}


@pytest.mark.parametrize(("ours", "theirs"), SAME.items())
@pytest.mark.parametrize("intercept", [True, False])
def test_a_formula_agrees_with_statsmodels(ours, theirs, intercept):
    data, new = table(), table(20, seed=1)
    run = fit(data, terms=ours, intercept=intercept)
    peer = smf.ols(f"y ~ {theirs}" + " - 1" * (not intercept), data).fit()
    assert_allclose(run.predict(new), peer.predict(new), atol=1e-8)
    assert len(run.features) + intercept == len(peer.params)
    assert not run.warnings
    assert fit(data, terms=run.terms, intercept=intercept).theta == run.theta


def test_theta_its_errors_and_intervals_can_be_read_as_a_plain_models():
    data = table().sort_values("g", kind="stable")
    run = fit(data, terms="a + g + a:g + log(b)")
    peer = smf.ols("y ~ a + g + a:g + np.log(b)", data).fit()
    order = [
        "Intercept",
        "a",
        "np.log(b)",
        "g[T.south]",
        "a:g[T.south]",
        "g[T.west]",
        "a:g[T.west]",
    ]
    assert run.features == ["a", "log(b)", "g=south", "a:g=south", "g=west", "a:g=west"]
    assert_allclose(run.theta["y"], peer.params[order], atol=1e-8)
    assert_allclose(run.statistics["y"].standard_errors, peer.bse[order], atol=1e-8)
    bounds = peer.get_prediction(data[:5]).summary_frame()
    assert_allclose(run.predict_interval(data[:5]).upper, bounds.obs_ci_upper, atol=1e-8)


def test_calendar_terms_agree_with_statsmodels_and_follow_the_zone():
    data = series(3000, freq="7h")
    local = data.t.dt.tz_localize("UTC").dt.tz_convert("Europe/Madrid").dt
    turns = (local.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds() / (365.2425 * 86_400)
    known = data.assign(
        H=local.hour, D=local.day_of_week, M=local.month, W=local.day_of_week > 4, T=turns
    )
    waves = " + ".join(f"np.{f}({2 * n} * np.pi * T)" for f in ("sin", "cos") for n in (1, 2, 3))
    peer = smf.ols(f"y ~ C(H) + C(D) + C(M) + x + x:W + T + {waves}", known).fit()
    epoch = data.assign(t=(data.t - pd.Timestamp(0)).dt.total_seconds())
    terms = "hour() + weekday() + month() + x + x:weekend() + trend() + yearly()"
    run = fit(epoch, terms=terms, time="t", timezone="Europe/Madrid")
    assert_allclose(run.predict(epoch), peer.fittedvalues, atol=1e-8)


def test_logistic_loss_agrees_with_statsmodels():
    data = table(600)
    data["y"] = 1 * (data.y + np.random.default_rng(1).logistic(size=600) > 0)
    peer = smf.logit("y ~ a*g + np.log(b)", data).fit(disp=0, tol=1e-12)
    assert_allclose(
        fit(data, terms="a*g + log(b)", loss="logistic").predict(data), peer.predict(), atol=1e-8
    )


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
@pytest.mark.parametrize("method", ["sgd", "minibatch"])
def test_every_descent_reaches_the_same_penalised_minimum(loss, method):
    data = table()
    data["y"] = (
        1 * (data.y + np.random.default_rng(1).logistic(size=300) > 0)
        if loss == "logistic"
        else data.y
    )
    options = {"terms": "curve(b, 8) + shrink(a:g) + a", "loss": loss}
    run, best = fit(data, method=method, **options), fit(data, **options)
    assert run.status == best.status == "converged"
    assert_allclose(run.J, best.J, rtol=1e-5)


@pytest.mark.parametrize("method", ["batch", "minibatch"])
def test_the_textbook_rule_descends_the_penalised_cost(method):
    data = table(40).assign(y=np.random.default_rng(2).normal(size=40))
    options = {"terms": "shrink(levels(k):h)", "batch_size": 40}
    best = fit(data, **options)
    alpha = 0.5 / (1 + best._learner.design.shrinkage.amounts.max() / 40)
    run = fit(data, method=method, alpha=alpha, initial=best.theta, iterations=50, **options)
    assert_allclose(run.theta["y"], best.theta["y"], atol=1e-9)
    assert best.J > 1.1 * fit(data, terms="levels(k):h").J  # so the penalty is at work


def test_a_curve_follows_the_data_and_is_tame_beyond_it():
    run = fit(table(3000), terms="curve(b) + a*g")
    b = np.r_[np.linspace(1.1, 4.9, 50), -3, 9]
    found = run.predict(pd.DataFrame({"b": b, "a": 0, "g": "north"}))
    assert_allclose(found[:50], np.sin(2 * b[:50]), atol=0.06)
    assert np.abs(found[50:]).max() < 4


def test_an_unseen_level_is_the_average_of_the_levels_in_products_too():
    data = table()
    run, shares = fit(data, terms="a:g"), data.g.value_counts(normalize=True)
    each = run.predict(pd.DataFrame({"a": 2.0, "g": shares.index}))
    with pytest.warns(UserWarning, match='has not seen "east"'):
        assert_allclose(run.predict({"a": 2.0, "g": "east"}), each @ shares)


def test_a_prediction_is_the_sum_of_its_explanation():
    data = table()
    run = fit(data, terms="curve(b) + a*g")
    base, terms = run.explain(data)
    assert_allclose(base + sum(terms.values()), run.predict(data))
    assert_allclose(base, data.y.mean())
    spreads = {name: each.spread for name, each in run.effects["y"].items()}
    assert spreads == pytest.approx({name: each.std() for name, each in terms.items()}, abs=1e-5)


def test_names_may_be_odd_or_in_another_case_and_other_columns_are_not_read():
    data = (
        table().rename(columns={"a": "Wind `speed`", "b": "pm2.5"}).assign(junk=[None, [1]] * 150)
    )
    run = fit(data, terms="`wind ``speed``` + log(PM2.5)")
    assert (run.rows, run.warnings) == (300, [])
    assert run.theta == fit(table(), terms="a + log(b)").theta


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        (
            "a + curv(b)",
            'character 5, at "curv(b)": there is no function "curv"; did you mean "curve"',
        ),
        ("a + (b", "character 7, at the end"),
        ("y ~ a", "character 3"),
        ("a**2", "use poly"),
        ("a + log(a, 2)", 'character 5, at "log(a, 2)": write it as log(x)'),
        ("a + log(y)", 'character 9, at "y)": a target cannot predict itself'),
        ("a + hour()", "needs time"),
        ("lag(y, 0)", "write it as lag"),
        ("lag(y, 3x)", "a duration is"),
        ("a - 1", "intercept"),
        ("a - a", "no term is left"),
        ("levels(k) + log(k)", "is read as levels"),
        ("poly(a, 99)", "goes up to"),
        ("a:b:g:h:k:log(b)", "at most 5 factors"),
        ("curve(a):curve(b):curve(k)", "use fewer pieces"),
        ("log(" * 200 + "a" + ")" * 200, "nested too deeply"),
        ("__import__('os').system('true')", "character 12"),
        ("a + speed", 'column "speed": the row lacks this column'),
        (". - bb", 'column "bb": the row lacks this column'),
        ("log(g)", "expected a number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_formula_is_told_by_its_place(terms, said):
    run = fit(table(20), terms=terms)
    assert said in run.message
    with pytest.raises(InputError):
        run.predict(table(1))


@given(
    st.lists(
        st.sampled_from([*"ab.g+-:*(),`2 ", "log(", "curve(", "lag(y,", "shrink(", "1"]), max_size=9
    )
)
def test_any_text_gives_a_model_or_a_message(words):
    run = fit(table(12), terms="".join(words))
    assert run.theta or run.message


def test_a_value_with_no_finite_feature_costs_only_its_row():
    data = table(50)
    data.loc[[3, 7], "b"] = [0, 1e60]
    run = fit(data, terms="log(b) + poly(b, 2)")
    assert [str(each) for each in run.rejections] == [
        'row 4, column "b": log(b) needs a value above 0, got "0"',
        'row 8, column "b": to be multiplied, a number must be within ±1e+50, got "1e+60"',
    ]
    assert_allclose(run.theta["y"], fit(data.drop([3, 7]), terms=run.terms).theta["y"])


def test_a_date_that_is_left_out_comes_with_what_to_try():
    (warning,) = fit(series(50)).warnings
    assert "give it as time, with terms=auto" in warning
    assert not fit(series(50), time="t").warnings


@pytest.mark.parametrize("named", [True, False])
def test_an_array_has_its_columns_in_the_order_of_the_data_and_not_of_the_formula(named):
    data = table()
    X, (a, b) = (data[["a", "b"]], "ab") if named else (data[["a", "b"]].to_numpy(), ["x1", "x2"])
    run = fit(X, data.y.to_numpy(), terms=f"log({b}) + {a}")
    assert run.predict([[1, 2]]) == run.predict({a: 1, b: 2})
    if not named:
        assert fit(X, data.y, terms="x2").predict([[1, 2]]).shape == (1,)


def test_unseen_levels_cost_their_features_and_not_every_combination():
    data = pd.DataFrame(np.random.default_rng(0).integers(300, size=(300, 5)), columns=[*"abcdy"])
    run = fit(data, terms="shrink(levels(a):levels(b):levels(c):levels(d))")
    with pytest.warns(UserWarning, match="has not seen"):
        assert_allclose(run.predict(dict.fromkeys("abcd", -1)), run.theta["y"][0], rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "sgd"},
        {"loss": "huber", "huber_delta": 1e3},
        {"method": "minibatch", "alpha": 0.02},
    ],
    ids=str,
)
def test_the_last_value_is_shrunk_towards_itself_by_every_descent(options):
    y = np.random.default_rng(0).normal(size=(20, 2))
    run = fit(
        {"p": y[:, 0], "q": y[:, 1]},
        targets=["p", "q"],
        terms="shrink(last(q, 1))",
        batch_size=19,
        epochs=None if not options.get("alpha") else 3000,
        **options,
    )
    (amount,), x = run._learner.design.shrinkage.amounts, y[:-1, 1] - y[:-1, 1].mean()
    expected = (x @ y[1:] + amount * np.array([0, 1])) / (x @ x + amount)
    assert amount > 1
    assert_allclose([run.theta["p"][1], run.theta["q"][1]], expected, atol=2e-3)
