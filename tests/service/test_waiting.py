"""Requests that wait on one model leave the service to the others."""

import gc
import json
import socket
from contextlib import ExitStack

import httpx
import pytest

from tests.support.answers import ENDLESS, A
from tests.support.processes import eventually
from thetastream.client import waiting
from thetastream.client.commands import accepted
from thetastream.errors import InputError
from thetastream.service import dashboard, learning

pytestmark = pytest.mark.thorough

MANY = 45  # more than the threads that the routes share


def asking(web, path, body):
    """A request that is sent, and whose answer is left unread."""
    url, content = httpx.URL(web), body if isinstance(body, str) else json.dumps(body)
    connection = socket.create_connection((url.host, url.port), timeout=30)
    head = f"POST /models/a/{path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(content)}"
    connection.sendall(f"{head}\r\n\r\n{content}".encode())
    return connection


@pytest.mark.parametrize(
    ("path", "body"), [("save", {}), ("rows", {"rows": A}), ("file", "x,y\n1,3\n2,5\n")]
)
def test_others_are_served_while_many_wait(a, web, raw, monkeypatch, path, body):
    uploads, in_lane = [], dashboard.in_lane
    monkeypatch.setattr(dashboard, "in_lane", lambda *work: uploads.append(1) or in_lane(*work))
    monkeypatch.setattr(learning, "_LEARNING_SECONDS", 60)
    run = a.post("train?wait=false", json=ENDLESS).json()["request"]
    before = raw.xlen("theta:{a}:input")
    with ExitStack() as stack:
        waiters = [stack.enter_context(asking(web, path, body)) for _ in range(MANY)]
        eventually(lambda: raw.xlen("theta:{a}:input") + len(uploads) == before + MANY, 20)
        assert a.post(f"{web}/models/b/rows", json={"rows": A}).status_code == 200
        assert a.get(f"{web}/readyz").status_code == 200
        assert a.post("cancel", json={"request": run}).status_code == 200
        assert {each.recv(12) for each in waiters} == {b"HTTP/1.1 200"}


def test_a_waiter_parses_only_its_reply_and_stops_if_abandoned(a, web, monkeypatch):
    def waits():
        gc.collect()
        return sum(type(each) is waiting.Results for each in gc.get_objects())

    parsed, parse = [], waiting.Unparsed.parse
    monkeypatch.setattr(waiting.Unparsed, "parse", lambda self: parsed.append(self) or parse(self))
    before = waits()
    with asking(web, "train", ENDLESS):
        eventually(lambda: waits() > before, 20)
    eventually(lambda: a.get(f"{web}/readyz") and waits() <= before, 20)
    assert a.post("cancel").status_code == 200
    assert [json.loads(each.document)["command"] for each in parsed] == ["cancel"]


@pytest.mark.parametrize("command", ["train", "configure", "forget"])
def test_ctrl_c_cancels_the_command_by_name(client, worker, raw, monkeypatch, command):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(waiting.Results, "_fetch", interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.model("m").command(command, {})
    (request, _), (_, cancel) = raw.xrange("theta:{m}:input")
    assert (cancel[b"_command"], cancel[b"request"]) == (b"cancel", request)


def test_a_cancelled_command_is_not_accepted(client, worker):
    reply = client.model("m").configure().model_copy(update={"status": "cancelled"})
    with pytest.raises(InputError, match="the configure was cancelled"):
        accepted(reply)
