import pytest

from tests.server.servers import serving


@pytest.fixture(scope="package")
def server(tiny):
    with serving(tiny) as client:
        yield client
