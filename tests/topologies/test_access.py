"""TLS, ACL users and passwords, on one server, a Cluster and a Sentinel service."""

import logging
import traceback
from contextlib import closing

import pytest

from tests.support.answers import A_THETA, A
from tests.support.processes import THETASTREAM, run
from tests.topologies.load import served
from tests.topologies.servers import PASSWORD, Servers, make_certificate
from thetastream import Client
from thetastream.errors import InputError, StoreError, ThetastreamError
from thetastream.store.backup import Restoration, back_up
from thetastream.store.connection import Connection


@pytest.fixture(scope="module", params=["single", "cluster", "sentinel"])
def servers(request, tmp_path_factory):
    with Servers(tmp_path_factory.mktemp(request.param)) as servers:
        yield getattr(servers, request.param)()


@pytest.fixture(autouse=True)
def _no_password_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    yield
    assert "hunter2" not in "".join(map(caplog.handler.format, caplog.get_records("call")))


def refusal(url, kind=StoreError):
    with pytest.raises(ThetastreamError) as caught, Client(url) as client:
        client.workers()
    assert isinstance(caught.value, kind)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_the_documented_rules_are_enough(servers, caplog, tmp_path):
    with served(servers, workers=1) as client:
        model, pool = client.model("m"), client.model("pool")
        model.push([*A, {"x": "many", "y": 1}])
        assert model.sync(30).theta["y"] == pytest.approx(A_THETA)
        assert model.train(timeout=30).theta["y"] == pytest.approx(A_THETA, abs=1e-3)
        assert (len(model.rejections()), model.backlog()) == (1, 0)
        model.predict_interval([1.0])
        pool.configure(sources=["m"])
        assert pool.sync(30).theta["y"] == pytest.approx(A_THETA)
        with closing(Connection.to(servers.url("archivist"))) as archivist:
            back_up(archivist, "m", tmp_path / "backup")
            Restoration(archivist, "copy").run(tmp_path / "backup", False, lambda _: None)
        assert client.model("copy").train(timeout=30).rows == len(A)
        assert client.models() == ["copy", "m", "pool"]
        assert all(client.model(name).delete() for name in client.models())
    assert "is serving" in caplog.text
    # redis-py gives its name with CLIENT, and does without if that is refused.
    denied = {
        e["object"] for node in servers.nodes for e in node.acl_log() if e["reason"] != "auth"
    }
    assert {name for name in denied if not name.startswith("client|")} == set()


def test_a_wrong_password_is_named_as_the_cause(servers):
    urls = [servers.url("client", "hunter2"), servers.url("nobody"), servers.url(None)]
    urls += [servers.url(None, username="client") + "&password=hunter2"]
    if servers.options:
        urls += [servers.url("client", sentinel_password=word) for word in ("hunter2", None)]
    for url in urls:
        assert "wants another user or password" in refusal(url)


def test_a_worker_with_a_wrong_password_says_so_and_exits(servers):
    finished = run(*THETASTREAM, "worker", "--check", "--redis", servers.url("worker", "hunter2"))
    assert finished.returncode
    assert "password" in finished.stderr
    assert "hunter2" not in finished.stdout + finished.stderr


def test_the_servers_certificate_is_checked(servers, tmp_path):
    for authority in (None, make_certificate(tmp_path)["ssl_ca_certs"]):
        url = servers.url("client", ssl_ca_certs=authority, ssl_password=PASSWORD)
        assert "certificate verify failed" in refusal(url)
    assert "cannot reach" in refusal(servers.url("client", ssl_ca_certs=tmp_path / "missing"))
    assert "cannot reach" in refusal(servers.url("client", ssl_certfile=None, ssl_keyfile=None))


def test_one_address_is_enough(servers):
    """For a Cluster, that is any node's, with no `+cluster`."""
    scheme = servers.scheme.removesuffix("+cluster")
    url = servers.url("client").replace(servers.scheme, scheme)
    for node in servers.entrances[1:]:
        url = url.replace(f",127.0.0.1:{node.port}", "")
    with Client(url) as client:
        for name in "abc":
            client.model(name).push(A)
        assert client.models() == list("abc")
        assert all(client.model(name).delete() for name in "abc")


@pytest.mark.parametrize("servers", ["sentinel"], indirect=True)
def test_an_unknown_service_is_refused(servers):
    assert "no Sentinel knows" in refusal(servers.url("client").replace("/theta/", "/other/"))


@pytest.mark.parametrize(
    "url",
    [
        "redis://me:hunter2/hunter2@{host}",
        "redis://me:hunter2#hunter2@{host}",
        "redis://me:hunter2?hunter2@{host}",
        "redis://me:hunter2?password=hunter2@{host}",
        "redis://me:hunter2[hunter2@{host}",
        "redis://me:hunter2",
        "redis://:hunter2@{host},{host}",
        "redis://:hunter2@{host}/first",
        "redis://{host}?passwd=hunter2",
        "redis://{host}?password=hunter2&hunter2",
        "redis://{host}?ssl_password=hunter2",
        "redis://{host}?sentinel_password=hunter2",
        "redis://{host}?password=hunter2&socket_timeout=soon",
        "redis+cluster://:hunter2@{host}/1",
        "redis+cluster://:hunter2@{host}?colour=red",
        "redis+sentinel://:hunter2@{host}?sentinel_password=hunter2",
        "redis+other://:hunter2@{host}",
        "redis:/:hunter2@{host}",
        "me:hunter2@{host}",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url, redis_url):
    refusal(url.format(host=redis_url.rpartition("@")[2].partition("/")[0]), InputError)
