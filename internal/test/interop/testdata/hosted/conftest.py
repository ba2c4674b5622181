import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gymd", help="the path of the program")
