import httpx
import pytest

from tests.support.answers import A


@pytest.fixture
def api(web):
    """An HTTP client of the web service. Add `worker` for it to learn."""
    with httpx.Client(base_url=web, timeout=30) as client:
        yield client


@pytest.fixture
def a(api, worker):
    """An HTTP client whose paths start at a model that has learned y = 0.7 + 2.1·x."""
    api.base_url = api.base_url.join("/models/a/")
    assert api.post("rows", json={"rows": A}).status_code == 200
    return api
