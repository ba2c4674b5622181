"""The Go test starts the servers, and passes their URLs as options."""

import pytest

SERVERS = {
    "--simulation-url": "gymd serve echo catch connect4",
    "--production-url": "go run ./examples/counter --mode production",
    "--one-slot-url": "gymd serve --max-sessions 1",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for option, command in SERVERS.items():
        parser.addoption(option, required=True, help=f"base URL of: {command}")


@pytest.fixture
def url(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.getoption("--simulation-url"))


@pytest.fixture
def production_url(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.getoption("--production-url"))


@pytest.fixture
def one_slot_url(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.getoption("--one-slot-url"))


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
