"""internal/test/interop/gymdclient_test.go runs these tests, and passes the options they need."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import pytest

from both_apis import api as api
from gymd_process import GymdProcess
from proxy import Proxy

OPTIONS = {
    "--gymd": "the gymd binary",
    "--lab-url": "a server of internal/test/testenv, whose steps time out after a few seconds",
    "--openenv-url": "internal/test/interop/python/openenv_server.py",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for option, meaning in OPTIONS.items():
        parser.addoption(option, help=meaning)


def required(config: pytest.Config, option: str) -> str:
    return str(config.getoption(option) or pytest.fail(f"pass {option}: {OPTIONS[option]}"))


@pytest.fixture(scope="session")
def url(pytestconfig: pytest.Config) -> Iterator[str]:
    binary = required(pytestconfig, "--gymd")
    with closing(GymdProcess(binary, "echo", "catch", "connect4", "2048")) as server:
        yield server.url


@pytest.fixture
def lab_url(pytestconfig: pytest.Config) -> str:
    return required(pytestconfig, "--lab-url")


@pytest.fixture
def openenv_url(pytestconfig: pytest.Config) -> str:
    return required(pytestconfig, "--openenv-url")


@pytest.fixture
def serve(pytestconfig: pytest.Config) -> Iterator[Callable[..., GymdProcess]]:
    binary = required(pytestconfig, "--gymd")
    with ExitStack() as stack:
        yield lambda *args: stack.enter_context(closing(GymdProcess(binary, *args)))


@pytest.fixture
def proxy_to() -> Iterator[Callable[[str], Proxy]]:
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Proxy(url)))
