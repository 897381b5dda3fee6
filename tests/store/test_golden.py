"""What a release has stored opens whole, and gives the answers that the release gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from alice_viz import load_run
from tests.store.make_golden import RUNS, answers

GOLDEN = Path(__file__).parent / "golden"


def unpacked(name, folder):
    shutil.unpack_archive(GOLDEN / f"{name}.tar.xz", folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    return unpacked("format-1", tmp_path_factory.mktemp("format-1"))


def assert_same(found, stored, where=""):
    """Every stored key has its value. A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_same(found[key], value, f"{where}/{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for position, value in enumerate(stored):
            assert_same(found[position], value, f"{where}/{position}")
    elif isinstance(stored, float):
        # Wide layers and networks work in float32, which processors round in different ways.
        assert found == pytest.approx(stored, abs=1e-4, nan_ok=True), where
    else:
        assert found == stored, where


def assert_gives_its_answers(folder):
    assert_same(answers(folder), json.loads((folder / "answers.json").read_text()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", RUNS)
def test_a_run_of_format_1_gives_its_stored_answers(format_1, name):
    assert_gives_its_answers(format_1 / name)


def test_a_run_of_recipe_1_opens_with_its_scores(tmp_path):
    unpacked("format-1-recipe-1", tmp_path)
    run, expected = load_run(tmp_path / "run"), json.loads((tmp_path / "scores.json").read_text())
    for method, scores in expected.items():
        np.testing.assert_allclose(run.score(method=method)["competence"], scores, atol=1e-12)
        np.testing.assert_allclose(run.score(tmp_path / "test.npz", method=method)["competence"], scores, atol=1e-8)
    assert run.score()["id"][0] == "r0"
    saved = json.loads((tmp_path / "run" / "notes.json").read_text())["operating_point"]["settings"]
    assert run.monitor().settings["epsilon"] == saved["epsilon"]


def test_a_comparison_of_format_1_gives_its_stored_answer(cli, tmp_path):
    folder = unpacked("results-1", tmp_path) / "results"
    found = json.loads(cli("compare", folder / "comparison.json", "--json")[1])
    assert_same(found, json.loads((folder / "answers.json").read_text()))
