import pytest
from consumer import Published
from servers import Nginx


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    return Published.into(tmp_path_factory.mktemp("published"))


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    """A server whose cache starts empty."""
    with Nginx(tmp_path_factory.mktemp("nginx")) as server:
        yield server
