import fakeredis
import pytest

from tests.support.streams import Stream
from thetastream.store import connection


@pytest.fixture
def stream(monkeypatch):
    """A model on a fake server."""
    source = connection.script_source
    # fakeredis cannot parse a script's first line, which holds its flags.
    monkeypatch.setattr(connection, "script_source", lambda name: source(name).partition(b"\n")[2])
    # Nor has it a socket to read bytes from, so every read takes the way round.
    monkeypatch.setattr(connection, "exchange", lambda *arguments: iter([b"", b""]))
    server = fakeredis.FakeServer()
    ours, workers = (fakeredis.FakeRedis(server=server, protocol=2) for _ in range(2))
    return Stream(ours, connection.Connection(lambda: workers, "fake"))


@pytest.fixture
def real_stream(raw, redis_url):
    return Stream(raw, redis_url)
