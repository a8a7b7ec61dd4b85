import pytest

from tests.faults.site import Site
from tests.support.processes import eventually


@pytest.fixture
def site(tmp_path):
    """A server of the test's own, with no worker yet."""
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.workers_proxy = site.proxy()
        site.worker = site.start_worker(site.workers_proxy.url)
        yield site


@pytest.fixture
def served(_served):
    """An empty server, and a worker behind a proxy that must outlive every test of the module."""
    site = _served
    site.raw.config_set("maxmemory", 0)
    for name in site.client.models():
        site.client.model(name).delete()
    eventually(site.client.workers)
    yield site
    assert site.worker.poll() is None
    assert "Traceback" not in site.workers_log()
