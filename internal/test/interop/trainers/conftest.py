"""trainers_test.go runs these tests, and passes the options they need."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--url", help="a gymd that serves wordle, catch, connect4 and shop")
    parser.addoption("--math-url", help="a gymd that serves math with examples/trl/sums.csv")


@pytest.fixture
def url(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.getoption("--url") or pytest.fail("pass --url"))


@pytest.fixture
def math_url(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.getoption("--math-url") or pytest.fail("pass --math-url"))
