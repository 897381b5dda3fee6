import os
import sys

import pytest

from alice_viz import analyze
from alice_viz.cli.main import main
from tests.examples import User
from tests.synthetic import World


def pytest_addoption(parser):
    parser.addoption("--hub", action="store_true", help="also run the tests that download models")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--hub"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("hub")])
        items[:] = [item for item in items if not item.get_closest_marker("hub")]


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or writes the user's own cache or runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("ALICE_VIZ_CACHE", "ALICE_VIZ_RUNS", "ALICE_VIZ_DATASETS"):
            patch.setenv(name, os.fspath(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(scope="session")
def run(world):
    """Shared, so no test may save it or add to it."""
    return analyze(world.split(1200, seed=1), world.split(1600, seed=2), world.split(1000, seed=3))


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit code, standard output and standard error."""

    def call(*words):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def user(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # FILE.py:FUNCTION adds its folder
    return User(cli, tmp_path)
