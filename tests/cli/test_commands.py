"""The commands on array files and stored runs."""

import io
import json
import shutil
import socket

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze
from alice_viz.competence.errors import ERRORS


@pytest.fixture(scope="module")
def files(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    named = {"ids": [f"=r{row}" for row in range(500)], "meta_week": np.arange(500) // 250}
    paths = [
        world.file(folder / "train.npz", 800, 1),
        world.file(folder / "validation.npz", 1600, 2),
        world.file(folder / "test.npz", 500, 3, **named),
    ]
    analyze(*paths).save(folder / "run")
    return folder


@pytest.fixture
def stored(files, tmp_path):
    return shutil.copytree(files / "run", tmp_path / "run")


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_analyze_says_what_it_held_out_and_never_overwrites_unasked(cli, files, tmp_path):
    command = ["analyze", "--train", files / "train.npz", "--out", tmp_path / "run"]
    code, out, err = cli(*command)
    assert (code, "Layers: early, late" in out) == (0, True)
    assert "Held out" in err and "no threshold will be certified" in err
    code, out, err = cli(*command)
    assert (code, out, err.count("\n"), "--overwrite" in err) == (2, "", 1, True)
    assert "certified" not in cli(*command, "--overwrite", "--unseen")[2]


def test_score_writes_the_contracts_columns_in_input_order(cli, stored, files, tmp_path):
    code, out, err = cli("score", stored, "--epsilon", 0.8)
    scores = table(out)
    assert (code, err) == (0, "")
    assert list(scores) == ["row", "id", "prediction", "competence", "familiarity", "trusted", "week"]
    assert scores["row"].tolist() == list(range(500))
    assert (scores["trusted"] == (scores["competence"] > 0.8)).all()
    assert scores["id"][7] == "'=r7"  # no formula in a spreadsheet
    assert cli("score", stored, files / "test.npz", "--out", tmp_path / "s.parquet")[:2] == (0, "")
    again = pd.read_parquet(tmp_path / "s.parquet")
    np.testing.assert_allclose(again["competence"], scores["competence"])
    assert again["id"][7] == "=r7"
    assert "already exists" in cli("score", stored, "--out", tmp_path / "s.parquet")[2]


def test_threshold_saves_an_operating_point_that_replaces_the_defaults(cli, stored):
    found = json.loads(
        cli("threshold", stored, "--risk", 0.05, "--error", "cross-entropy", "--delta", 0.7, "--save", "--json")[1]
    )
    assert (found["target_risk"], found["confidence"], found["settings"]["delta"]) == (0.05, 0.9, 0.7)
    assert found["observed_risk"] < 0.06
    _, out, err = cli("score", stored)
    assert (table(out)["trusted"].mean(), err) == (found["coverage"], "")
    assert "not certified" in cli("score", stored, "--delta", 0.3)[2]
    assert (
        json.loads(cli("threshold", stored, "--risk", 0.05, "--error", "mse", "--json")[1])["settings"]["delta"]
        == 0.1 / 4
    )


def test_an_uncertifiable_risk_is_null_with_exit_0_and_saves_nothing(cli, stored):
    code, out, err = cli("threshold", stored, "--risk", 0.0001, "--save", "--json")
    assert (code, json.loads(out)["epsilon"], json.loads(out)["coverage"]) == (0, None, None)
    assert "more labelled" in err
    assert not (stored / "notes.json").exists()


@pytest.mark.parametrize(("risk", "coverage", "code"), [(0.03, 0.5, 0), (0.03, 0.999, 1), (0.0001, 0, 1)])
def test_check_is_a_gate(cli, stored, risk, coverage, code):
    found = cli("check", stored, "--risk", risk, "--min-coverage", coverage, "--json")
    assert (found[0], json.loads(found[1])["passed"]) == (code, not code)
    assert cli("check", stored, "--risk", risk, "--min-coverage", coverage)[1].startswith(
        "Failed" if code else "Passed"
    )


def test_monitor_gives_a_timeline_and_warns_of_the_shifted_batch(cli, stored, files, world, tmp_path):
    moved = world.file(tmp_path / "moved.npz", 500, 4, **world.arrays(500, 4, shift=8) | {"labels": None})
    code, out, err = cli("monitor", stored, files / "test.npz", moved, "--json")
    found = json.loads(out)
    assert (code, [batch["shifted"] for batch in found["batches"]]) == (0, [False, True])
    assert found["low"] <= found["estimated_competence"] <= found["high"]
    assert found["unfamiliar_share"] > 0.9
    assert "moved.npz" in err and "test.npz" not in err
    lines = cli("monitor", stored, files / "test.npz", "--time", "week")[1].splitlines()
    assert [line[:6] for line in lines] == ["week 0", "week 1"]


@pytest.mark.parametrize(
    "words",
    [
        ["score", "--delta", 0.3],
        ["score", "--k", 2],
        ["score", "--confidence", 0.8],
        ["threshold", "--risk", 0.1, "--epsilon", 0.5],
    ],
)
def test_an_option_without_effect_warns(cli, stored, words):
    code, _, err = cli(words[0], stored, *words[1:])
    assert (code, "has no effect" in err) == (0, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["score", "RUN", "--layer", "middle"], "early, late, all"),
        (["score", "RUN", "--epsilon", "nan"], "from 0 to 1"),
        (["score", "RUN", "--out", "scores.xls"], ".csv, .parquet"),
        (["score", "RUN", "nowhere.npz"], "nowhere.npz: There is no such file"),
        (["score", "nowhere"], "nowhere does not exist"),
        (["threshold", "RUN", "--risk", "2"], "such as 0.02"),
        (["threshold", "RUN"], "--risk"),
        (["check", "RUN", "--risk", "0.1", "--min-coverage", "80"], "such as 0.8"),
        (["report", "RUN", "--out", "nowhere/report.html"], "does not lie in one"),
        (["serve", "nowhere"], "nowhere does not exist"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, stored, words, cause):
    code, out, err = cli(*(stored if word == "RUN" else word for word in words))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_new_rows_from_another_model_are_refused(cli, stored, world, tmp_path):
    err = cli("score", stored, world.file(tmp_path / "other.npz", 5, 1, layer_late=np.ones((5, 3))))[2]
    assert "other.npz: layer 'late' has 3 features, but 12" in err


def test_a_port_in_use_is_named(cli, stored, monkeypatch):
    monkeypatch.setattr("alice_viz.ui.hosting.HOSTING.runs", [])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = cli("serve", stored, "--no-browser", "--port", taken.getsockname()[1])
    assert (code, "Choose another with --port" in err) == (2, True)


def test_the_parser_offers_the_librarys_errors(cli):
    assert "{" + ",".join([*ERRORS, "absolute", "relative"]) + "}" in cli("score", "--help")[1]
