"""Who may ask, from where, and how much."""

import signal

import httpx
import pytest

from tests.support.answers import ENDLESS, A
from tests.support.processes import THETASTREAM, background
from thetastream.service.guard import MAX_BODY_BYTES
from thetastream.service.server import WebServer

TOKEN = "a-token-for-the-tests"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test"},
        {"host": "localhost.other.test", "origin": "http://localhost.other.test"},
        {"origin": "https://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_site_can_neither_write_nor_read(api, client, headers):
    written = api.post("/models/a/rows?wait=false", json={"rows": A}, headers=headers)
    assert (written.status_code, client.models()) == (403, [])
    assert api.get("/models", headers=headers).status_code == 403


def test_its_own_pages_can(api, web):
    for host in (web.removeprefix("http://"), "localhost:9000", "[::1]:9000"):
        headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
        assert api.get("/models", headers=headers).status_code == 200


def test_with_a_token_every_route_that_touches_a_model_needs_it(redis_url):
    with (
        WebServer(redis_url, "127.0.0.1", 0, TOKEN).in_background() as web,
        httpx.Client(base_url=web.url) as api,
    ):
        paths = api.get("/openapi.json").json()["paths"]
        for wrong in ({}, {"authorization": f"Bearer {TOKEN[:-1]}"}):
            unguarded = {
                path
                for path, methods in paths.items()
                for method in methods
                if api.request(method, path.format(name="a"), headers=wrong).status_code != 401
            }
            assert unguarded == {"/healthz", "/readyz"}
        for scheme in ("Bearer", "bearer"):
            right = {"authorization": f"{scheme} {TOKEN}", "host": "models.test"}
            assert api.get("/models", headers=right).json() == []
        assert api.get("/models", headers=right | {"origin": "http://x.test"}).status_code == 403


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_has_a_limit(a, chunked):
    row = b'{"rows": [{"x": 1, "y": 3}]}'
    a.post("predict", content=row)  # with θ in memory, the quick path sees the request first
    for path in ("predict", "rows"):
        for size, status in [(MAX_BODY_BYTES, 200), (MAX_BODY_BYTES + 1, 413)]:
            body = row.ljust(size)
            assert a.post(path, content=iter([body]) if chunked else body).status_code == status


@pytest.mark.parametrize(("token", "why"), [("", "needs a token"), ("short", "16 characters")])
def test_serve_refuses_to_leave_loopback_unguarded(cli, token, why):
    arguments = "serve", "--host", "0.0.0.0", "--port", "0"
    refused = cli(*arguments, env={"THETASTREAM_TOKEN": token}, timeout=20)
    assert (refused.returncode, why in refused.stderr) == (2, True)


def test_serve_keeps_the_users_token_secret_and_stops_quietly_mid_request(redis_url, worker):
    env = {"THETASTREAM_REDIS_URL": redis_url, "THETASTREAM_TOKEN": TOKEN}
    with background(*THETASTREAM, "serve", "--port", "0", "--random-token", env=env) as process:
        said = process.stdout.readline()
        with httpx.Client(base_url=said.split()[-1], timeout=30) as api:
            assert api.get("/models").status_code == 401
            api.headers["authorization"] = f"Bearer {TOKEN}"
            assert api.post("/models/a/rows", json={"rows": A}).status_code == 200
            with pytest.raises(httpx.ReadTimeout):
                api.post("/models/a/train", json=ENDLESS, timeout=0.3)
            with api.stream("GET", "/models/a/results"):
                process.send_signal(signal.SIGINT)
                assert process.wait(10) == 0
        said += process.stdout.read()
    assert not any(word in said for word in (TOKEN, "Traceback", "ERROR")), said
