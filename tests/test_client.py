"""The Python client, with a real server and a live worker."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, ENDLESS, A
from tests.support.processes import free_port
from thetastream import (
    Client,
    InputError,
    NoDataError,
    NoWorkerError,
    UnreachableError,
    WaitTimeoutError,
    fit,
)

X, Y = [1, 2, 3, 4, 5], [3, 4, 8, 9, 11]


@pytest.fixture
def model(client, worker):
    return client.model("m")


@pytest.mark.parametrize(
    "data",
    [
        (np.array(X)[:, None], Y),
        (A,),
        ({"x": X, "y": Y},),
        (pd.DataFrame(A),),
        (pd.DataFrame({"x": X}), pd.Series(Y)),
    ],
)
def test_rows_may_be_pushed_in_any_common_shape(model, data):
    assert model.push(*data) == 5
    assert model.sync().theta == {"y": approx(A_THETA)}


def test_several_targets_and_weights_are_pushed_beside_the_features(model):
    model.push(X, {"y": Y, "z": [1 - x for x in X]}, weights=[1, 1, 1, 1, 3])
    assert model.sync().theta == {"y": approx([17 / 22, 227 / 110]), "z": approx([1, -1])}
    assert model.predict([6, 7]).shape == (2, 2)


def test_predictions_match_columns_by_name_and_arrays_by_place(model):
    model.push([{"a": a, "b": a * a, "y": 1 + 2 * a + 3 * a * a} for a in X])
    model.sync()
    row = {"b": 10, "a": 1}
    for given in (row, [row], pd.DataFrame([row]), [1, 10], np.array([[1, 10]])):
        assert model.predict(given) == approx([33])
    with pytest.raises(InputError, match="3 columns for 2"):
        model.predict([[1, 2, 3]])


def test_a_prediction_without_its_feature_is_an_error(model):
    model.push(A)
    model.sync()
    with pytest.raises(InputError, match='column "x"'):
        model.predict({"xx": 6})


def test_a_model_says_that_it_has_no_data_and_then_learns(model):
    with pytest.raises(NoDataError, match="no data"):
        model.predict([6])
    assert model.train().status == "no_data"
    with pytest.raises(NoDataError, match="no data"):
        model.predict([6])
    model.push(A)
    assert model.train().theta["y"] == approx(A_THETA)


def test_predicting_does_not_change_a_model(client, worker):
    asked, left_alone = client.model("asked"), client.model("left-alone")
    for model in (asked, left_alone):
        model.configure(mode="sgd")
    left_alone.push(A)
    for row in A:
        asked.push(row)
        asked.sync()
        asked.predict({"x": 1e7})
    assert asked.sync().theta == left_alone.sync().theta


@pytest.mark.parametrize("method", ["batch", "sgd", "minibatch", "exact"])
@pytest.mark.parametrize("alpha", [0.01, "auto"])
def test_train_and_fit_agree(model, method, alpha):
    options = {"method": method, "alpha": alpha, "epochs": 3, "batch_size": 2}
    model.push(A)
    run, expected = model.train(**options), fit(A, **options)
    assert (run.status, run.history) == (expected.status, approx(expected.history))
    assert model.current().theta == run.theta == {"y": approx(expected.theta["y"])}


def test_a_long_train_reports_progress_holds_up_no_other_model_and_can_be_cancelled(client, model):
    model.push(A)
    served, progress, under_way = model.sync().theta, [], Event()

    def note(result):
        progress.append(result)
        if len(progress) == 2:
            under_way.set()

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(model.train, on_progress=note, timeout=60, **ENDLESS)
        assert under_way.wait(30)
        other = client.model("other")
        other.push(A)
        assert other.train(timeout=30).status == "converged"
        assert not running.done()
        model.cancel()
    assert running.result().status == "cancelled"
    assert progress[0].iterations < progress[1].iterations
    assert model.current().theta == served


def test_ctrl_c_cancels_the_run(model):
    def interrupt(_):
        raise KeyboardInterrupt

    model.push(A)
    results = model.watch()
    with pytest.raises(KeyboardInterrupt):
        model.train(on_progress=interrupt, **ENDLESS)
    assert next(result for result in results if result.kind == "reply").status == "cancelled"


def test_a_wait_may_be_given_a_time_limit(model):
    model.push(A)
    with pytest.raises(WaitTimeoutError):
        model.train(timeout=0.2, **ENDLESS)


def test_refused_settings_raise(model):
    with pytest.raises(InputError, match='did you mean "mode"'):
        model.configure(mdoe="sgd")


def test_with_no_worker_rows_wait_and_the_client_says_so(client):
    model = client.model("m")
    model.push(A)
    for wait in (model.sync, model.train):
        with pytest.raises(NoWorkerError, match="thetastream worker"):
            wait()
    assert model.backlog() == 1


def test_with_no_redis_the_error_names_the_address_and_not_the_password():
    port = free_port()
    with pytest.raises(UnreachableError, match=f"127.0.0.1:{port}") as raised:
        Client(f"redis://:hunter2@127.0.0.1:{port}").model("m").push(A)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("name", ["", "a b", "a}:b", "m\n", "m" * 129])
def test_a_bad_model_name_is_refused(client, name):
    with pytest.raises(InputError, match="not a model name"):
        client.model(name)
