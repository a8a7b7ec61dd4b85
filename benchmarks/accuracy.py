"""Prints the accuracy tables, with the peers run live. THETASTREAM_TEST_DATA names the data."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import statsmodels.api as sm
import vowpalwabbit
from river import linear_model, preprocessing
from sklearn.linear_model import LinearRegression

from benchmarks import auto_terms
from benchmarks.harness import figure, print_table, server
from benchmarks.streams import NIST, STREAMS, load_nist, load_stream
from thetastream import Client, fit
from thetastream.core.examples import Array
from thetastream.schemas.documents import Snapshot
from thetastream.workers.worker import Worker


def river_predictions(model: Any, X: Array, y: Array) -> Iterator[float]:
    for values, target in zip(X.tolist(), y.tolist(), strict=True):
        row = dict(enumerate(values))
        yield model.predict_one(row)
        model.learn_one(row, target)


def wabbit_predictions(flags: str, X: Array, y: Array) -> Iterator[float]:
    model = vowpalwabbit.Workspace(f"--quiet {flags}")
    for values, target in zip(X.tolist(), y.tolist(), strict=True):
        row = "| " + " ".join(f"x{j}:{value}" for j, value in enumerate(values))
        yield model.predict(row)
        model.learn(f"{target} {row}")
    model.finish()


def scaled_regression(**options: float) -> Any:
    return preprocessing.StandardScaler() | linear_model.LinearRegression(**options)


def peer_errors(X: Array, y: Array) -> dict[str, float]:
    peers = {
        "River": river_predictions(scaled_regression(), X, y),
        "River, intercept_lr": river_predictions(scaled_regression(intercept_lr=0.1), X, y),
        "River, Bayesian": river_predictions(linear_model.BayesianLinearRegression(), X, y),
        "VW": wabbit_predictions("", X, y),
        "VW, coin": wabbit_predictions("--coin", X, y),
    }
    return {name: float(np.abs(list(each) - y).mean()) for name, each in peers.items()}


@contextmanager
def service() -> Iterator[Client]:
    with server() as url, Client(url) as client:
        stop = threading.Event()
        worker = threading.Thread(target=Worker(url).run, args=[stop])
        worker.start()
        try:
            yield client
        finally:
            stop.set()
            worker.join()


def streamed(client: Client, X: Array, y: Array, **settings: Any) -> Snapshot:
    model = client.model(f"run{len(client.models())}")
    model.configure(**settings)
    model.push(X, y)
    return model.sync()


def stream_rows(client: Client, folder: Path) -> Iterator[list[str]]:
    ratios = []
    for name in STREAMS:
        X, y = load_stream(folder, name)
        sgd, batch = (streamed(client, X, y, mode=mode).metrics.mae for mode in ("sgd", "batch"))
        repeat, peers = np.abs(np.diff(y, prepend=0)).mean(), peer_errors(X, y)
        best = min(peers, key=peers.get)
        ratios.append(np.array([sgd, repeat, batch, peers["River"]]) / peers[best])
        figures = map(figure, (sgd, repeat, batch, peers["River"]))
        yield [name, *figures, f"{figure(peers[best])} ({best})", f"{ratios[-1][0]:.2f}"]
    means = [f"{geometric_mean(column):.3g}" for column in np.transpose(ratios)]
    yield ["geometric mean, over the best peer", *means, "1", means[0]]


def nist_rows(client: Client, folder: Path) -> Iterator[list[str]]:
    for name in NIST:
        X, y, intercept, _ = problem = load_nist(folder, name)
        scikit = LinearRegression(fit_intercept=intercept).fit(X, y)
        answers = (
            fit(X, y, intercept=intercept).theta["y"],
            streamed(client, X, y, intercept=intercept).theta["y"],
            sm.OLS(y, problem.design).fit(method="qr").params,
            np.r_[scikit.intercept_, scikit.coef_],
        )
        yield [name, *(f"{problem.digits(theta):.1f}" for theta in answers)]


def main() -> None:
    if not (folder := os.environ.get("THETASTREAM_TEST_DATA")):
        sys.exit("Set THETASTREAM_TEST_DATA to the folder of datasets: see docs/accuracy.md")
    ours = ["`sgd`", "Repeat the last target", "`batch`"]
    with service() as client:
        print_table(
            ["Stream", *ours, "River's default", "Best peer", "`sgd` / best peer"],
            stream_rows(client, Path(folder)),
        )
        print()
        print_table(
            ["NIST set", "`fit`", "Stream", "statsmodels QR", "scikit-learn"],
            nist_rows(client, Path(folder)),
        )
    print()
    auto_terms.print_tables(Path(folder))


if __name__ == "__main__":
    main()
