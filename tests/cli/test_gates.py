"""Each gate passes on clean rows and fails on bad ones, wherever its output goes."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from alice_viz import analyze
from tests.synthetic import FAR, as_split


def spoilt(arrays, key, share):
    wrong = np.random.default_rng(0).random(len(arrays[key])) < share
    return arrays | {
        key: np.where(wrong.reshape(-1, *[1] * (arrays[key].ndim - 1)), np.roll(arrays[key], 1, axis=0), arrays[key])
    }


@pytest.fixture(scope="module")
def folder(world, tmp_path_factory):
    folder, test = tmp_path_factory.mktemp("gates"), world.arrays(800, 3)
    train, validation = world.split(600, seed=1), world.split(1200, seed=2)
    for name, rows in (
        ("good", test),
        ("drifted", spoilt(test, "labels", 0.3)),
        ("worse", spoilt(test, "logits", 0.1)),
        ("same", spoilt(test, "logits", 0.002)),
    ):
        analyze(train, validation, as_split(rows), out=folder / name)
    (
        world.file(folder / "clean.npz", 600, 4),
        world.file(folder / "few.npz", 8, 4),
        world.file(folder / "blind.npz", 600, 4, labels=None),
    )
    np.savez(folder / "moved.npz", **world.arrays(600, 4, shift=4))
    np.savez(folder / "far.npz", **world.arrays(600, 4, shift=FAR))
    np.savez(folder / "wrong.npz", **spoilt(world.arrays(600, 4), "labels", 0.3))
    return folder


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("check good --risk 0.1 --min-coverage 0.5", 0, "Passed"),
        ("check drifted --risk 0.1 --min-coverage 0.5", 1, "against 10% promised"),
        ("check good clean.npz --risk 0.1", 0, "rows of clean.npz"),
        ("check good wrong.npz --risk 0.1", 1, "the labels contradict"),
        ("check good wrong.npz --risk 0.1 --by predicted", 1, "rows that are trusted in"),
        ("check good clean.npz --max-missed ant=0.1 bee=0.1", 0, "Passed"),
        ("check good wrong.npz --max-missed ant=0.1", 1, "class 'ant' are trusted and wrong"),
        ("check good far.npz --risk 0.1", 1, "could not be checked"),
        ("check good blind.npz --risk 0.1", 2, "has no labels"),
        ("check good", 2, "The risk is missing"),
        ("check good --max-missed ant", 2, "such as fraud=0.1"),
        ("monitor good clean.npz blind.npz --fail-on-shift", 0, "labels say"),
        ("monitor good moved.npz", 0, "unlike the validation rows"),
        ("monitor good moved.npz clean.npz --fail-on-shift", 1, "unlike the validation rows"),
        ("monitor good wrong.npz absent.npz --fail-on-shift", 1, "By their labels"),
        ("monitor good few.npz --fail-on-shift", 2, "could not check"),
        ("monitor good", 2, "no saved batch"),
        ("compare good same --fail-on-regression", 0, "Passed"),
        ("compare worse good --fail-on-regression", 0, "Passed"),
        ("compare good worse", 0, "Better: good"),
        ("compare good same worse --fail-on-regression", 1, "significantly worse than good: worse."),
        ("compare clean.npz --model fit:forest fit:svm --fail-on-regression", 2, "needs stored runs"),
    ],
)
def test_a_gates_exit_code(cli, folder, monkeypatch, line, code, words):
    monkeypatch.chdir(folder)
    found, out, err = cli(*line.split())
    assert (found, words in out + err) == (code, True), out + err
    assert cli(*line.split(), "--json")[0] == code


def test_check_takes_the_saved_operating_point(cli, folder, tmp_path):
    run = shutil.copytree(folder / "good", tmp_path / "run")
    saved = json.loads(
        cli("threshold", run, "--risk", 0.05, "--validation", folder / "clean.npz", "--save", "--json")[1]
    )
    code, out, _ = cli("check", run, folder / "wrong.npz", "--json")
    assert (code, json.loads(out)["epsilon"], json.loads(out)["status"]) == (1, saved["epsilon"], "contradicted")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("check drifted --risk 0.1 | true", 1),
        ("check drifted --risk 0.1 --json >/dev/full 2>&1", 1),
        ("monitor good moved.npz --fail-on-shift >&- 2>&-", 1),
        ("check good --risk 0.1 >/dev/full", 2),
    ],
)
def test_a_failed_gate_stays_failed_when_its_output_is_closed_or_full(folder, line, code):
    command = f"set -o pipefail; {shlex.quote(sys.executable)} -m alice_viz {line}"
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
