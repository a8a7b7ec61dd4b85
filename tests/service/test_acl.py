"""The manual's ACL rule for a client is enough for the web service."""

import httpx

from tests.support.answers import A
from tests.topologies.load import served
from tests.topologies.servers import Servers
from thetastream.service.server import WebServer


def test_on_a_cluster_no_route_is_denied_a_command(tmp_path):
    with Servers(tmp_path) as servers:
        servers.cluster()
        with (
            served(servers, workers=1),
            WebServer(servers.url("client"), "127.0.0.1", 0, None).in_background() as web,
            httpx.Client(base_url=web.url, timeout=30) as api,
        ):
            for path, body in {
                "rows": {"rows": A},
                "predict": {"rows": [{"x": 6}], "ids": ["p"], "interval": 0.9},
                "labels": {"labels": {"p": {"y": 14}}},
                "train": {"name": "first"},
                "pin": {"version": "first"},
                "unpin": {},
                "reset": {},
            }.items():
                api.post(f"/models/a/{path}", json=body).raise_for_status()
            api.post("/models/b/file", content="x,y\n1,3\n2,5\n").raise_for_status()
            for path in ("models", "models/a/history", "models/a/rejections", "metrics", "readyz"):
                api.get(path).raise_for_status()
            api.delete("/models/a").raise_for_status()
        log = [entry for node in servers.nodes for entry in node.acl_log()]
    denied = {entry["object"] for entry in log if entry["reason"] != "auth"}
    assert {name for name in denied if not name.startswith("client|")} == set()
