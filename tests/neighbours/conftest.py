import pytest
from threadpoolctl import threadpool_limits

from tests.faults.conftest import site

__all__ = ["site"]


@pytest.fixture(autouse=True)
def _one_blas_thread():
    """As in a worker's process."""
    with threadpool_limits(1):
        yield
