"""Predictions over HTTP: one process each, and sixteen connections kept alive."""

import json
import selectors
import socket
import sys
import time

from benchmarks.harness import THETASTREAM, Comparison, best_time, linear_data, process, worker
from thetastream import Client

_REQUESTS = 20_000


def predict(url: str, features: int = 10) -> Comparison:
    X, y = linear_data(1000, features)
    body = json.dumps({"rows": [{f"x{j + 1}": value for j, value in enumerate(X[0].tolist())}]})
    with worker(url), Client(url) as client:
        model = client.model("served")
        model.delete()
        model.push(X, y)
        model.sync()
        expected = model.predict(X[:1])[0]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with process(*THETASTREAM, "serve", "--port", port, "--redis", url):
        ours, answer = best_time(lambda: _load(port, body))
    assert abs(answer - expected) < 1e-9
    with process(sys.executable, "-m", "benchmarks.peer_service", port, features):
        peer, _ = best_time(lambda: _load(port, body))
    return Comparison(
        f"HTTP predict, one row of {features}", ours, "FastAPI + River", peer, 2, _REQUESTS
    )


def _load(port: int, body: str) -> float:
    """Send the requests, and return the last prediction."""
    request = (
        "POST /models/served/predict HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    selector, answered, last = selectors.DefaultSelector(), 0, b""
    connections = [_connect(port) for _ in range(16)]
    for connection in connections:
        selector.register(connection, selectors.EVENT_READ, connection)
        connection.sendall(request)
    while answered < _REQUESTS:
        for key, _ in selector.select():
            if (received := key.data.recv(65536)).endswith(b"}"):
                assert received.endswith(b"}]}"), received
                answered, last = answered + 1, received
                key.data.sendall(request)
    for connection in connections:
        connection.close()
    return float(json.loads(last[last.index(b"{") :])["predictions"][0]["y"])


def _connect(port: int) -> socket.socket:
    for _ in range(600):
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")
