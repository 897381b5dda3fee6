import gc
import os
import sys

import pytest

from alice_viz import analyze
from alice_viz.cli.main import main
from alice_viz.projection import competence_map, linear
from alice_viz.projection.competence_map import EARLY_STEPS, STEPS
from alice_viz.projection.linear import NCA_STEPS
from tests.examples import User
from tests.planted import planted_run, usual_test_rows
from tests.synthetic import World


def pytest_addoption(parser):
    parser.addoption("--hub", action="store_true", help="also run the tests that download models")
    parser.addoption("--firefox", action="store_true", help="also run the tests that need Firefox")
    parser.addoption("--housing", help="california-housing.csv, to take the place of a browser test's made-up table")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for marker in ("hub", "firefox"):
        if not config.getoption(f"--{marker}"):
            config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
            items[:] = [item for item in items if not item.get_closest_marker(marker)]
    # One worker takes a file's tests, or all in the browser and on the demo, so that their fixtures are made once.
    for item in items:
        shared = item.get_closest_marker("browser") or item.path.parent.name == "demo"
        item.add_marker(pytest.mark.xdist_group("browser" if shared else item.module.__name__))
    # The longest start first, or one worker would end alone.
    items.sort(key=lambda item: (not item.get_closest_marker("browser"), item.path.name != "test_umap_job.py"))
    gc.freeze()  # or each page's collection of garbage would walk through all of torch


@pytest.fixture(scope="session", autouse=True)
def rough_maps():
    """The maps take most of a small analysis, and few tests look at where a point lies. Those ask for `fine_maps`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linear, "NCA_STEPS", 20)
        patch.setattr(competence_map, "EARLY_STEPS", 2)
        patch.setattr(competence_map, "STEPS", 2)
        yield


@pytest.fixture
def fine_maps(monkeypatch):
    monkeypatch.setattr(linear, "NCA_STEPS", NCA_STEPS)
    monkeypatch.setattr(competence_map, "EARLY_STEPS", EARLY_STEPS)
    monkeypatch.setattr(competence_map, "STEPS", STEPS)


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


@pytest.fixture(scope="session")
def planted_record():
    """Shared, so a test that writes notes saves a copy."""
    return planted_run(usual_test_rows())._record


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
