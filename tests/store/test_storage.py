"""Stored runs and the cache: whole after a move, a crash or a full disk."""

import dataclasses
import errno
import json
import shutil
import subprocess
import sys
from dataclasses import field, fields

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, analyze, load_run
from alice_viz.competence.logistic import Logistic
from alice_viz.execution import cache
from alice_viz.store import storage


def small_run(world, seed=3):
    return analyze(world.split(300, seed=1), world.split(1200, seed=2), world.split(60, seed=seed))


@pytest.fixture(scope="module")
def original(world):
    return small_run(world)


@pytest.fixture
def stored(original, tmp_path):
    storage.save(original._record, tmp_path / "run")
    return tmp_path / "run"


def test_a_moved_run_gives_the_same_scores(world, stored, tmp_path):
    moved, original, new = load_run(stored.rename(tmp_path / "elsewhere")), small_run(world), world.split(9, seed=4)
    for method in ("calibrated", "paper"):
        pd.testing.assert_frame_equal(moved.score(method=method), original.score(method=method))
        pd.testing.assert_frame_equal(moved.score(new, method=method), original.score(new, method=method))
    assert {file.suffix for file in (tmp_path / "elsewhere").rglob("*") if file.is_file()} == {".json", ".npy"}


def edit_manifest(run, **changes):
    (run / "manifest.json").write_text(json.dumps(json.loads((run / "manifest.json").read_text()) | changes))


def flip_a_bit(run):
    file = next(run.glob("data-*/rows.test.probabilities.npy"))
    file.write_bytes(file.read_bytes()[:-1] + bytes([file.read_bytes()[-1] ^ 1]))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda run: edit_manifest(run, format_version=9), "newer alice-viz.*Upgrade"),
        (lambda run: edit_manifest(run, data="../other"), "is damaged"),
        (lambda run: edit_manifest(run, splits=None), "is damaged"),
        (lambda run: (run / "manifest.json").write_text("{"), "manifest.json cannot be read"),
        (lambda run: (run / "manifest.json").unlink(), "manifest.json cannot be read"),
        (lambda run: next(run.glob("data-*/maps.nca.0.npy")).unlink(), "maps.nca.0.npy is missing"),
        (flip_a_bit, "probabilities.npy is missing or has changed"),
        (lambda run: (run / "notes.json").write_text("[]"), "notes.json is damaged"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_damaged_or_newer_run_gets_one_message(stored, damage, words):
    damage(stored)
    with pytest.raises(InputError, match=words):
        load_run(stored)


def test_only_a_run_is_replaced_and_only_when_asked(world, stored, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "thesis.txt").write_text("keep")
    with pytest.raises(InputError, match="already holds a run"):
        small_run(world).save(stored)
    with pytest.raises(InputError, match="left alone"):
        small_run(world).save(tmp_path / "mine", overwrite=True)
    assert [file.name for file in (tmp_path / "mine").iterdir()] == ["thesis.txt"]


def test_analysing_again_keeps_the_notes_and_voids_the_certificate(world, stored, cli):
    epsilon = load_run(stored).threshold(0.05, save=True).epsilon
    small_run(world).save(stored, overwrite=True)
    assert "not certified" not in cli("score", stored)[2]
    small_run(world, seed=4).save(stored, overwrite=True)
    assert load_run(stored).monitor().settings["epsilon"] == epsilon
    assert "analysed again" in cli("score", stored)[2]
    assert len(list(stored.glob("data-*"))) == 1


def test_a_full_disk_leaves_the_earlier_run_whole(world, stored, monkeypatch):
    before, other, saved = load_run(stored).score(), small_run(world, seed=4), []

    def save_until_full(*arguments, **options):
        saved.append(arguments[0])
        if len(saved) > 20:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", save_until_full)
    with pytest.raises(InputError, match="No space left"):
        other.save(stored, overwrite=True)
    pd.testing.assert_frame_equal(load_run(stored).score(), before)
    assert [entry.name for entry in stored.parent.iterdir()] == ["run"]


KILLED_AT_EACH_STEP = """
import os, shutil, sys
from alice_viz import load_run

run, steps = load_run(sys.argv[1]), [0]

def count(event, arguments):
    midway = event == "open" and "rows.test.labels" in str(arguments[0])
    if midway or event in ("os.mkdir", "os.rename", "shutil.rmtree"):
        steps[0] += 1
        if steps[0] == step:
            os._exit(9)

for step in range(1, 20):
    target = shutil.copytree(sys.argv[2], f"{sys.argv[2]}-{step:02}")
    if os.fork() == 0:
        sys.addaudithook(count)
        run.save(target, overwrite=True)
        os._exit(0)
    if os.wait()[1] == 0:
        sys.exit(0)
sys.exit("No attempt was finished.")
"""


def test_a_kill_at_any_step_leaves_the_old_run_or_the_new_one(world, stored, tmp_path):
    small_run(world, seed=4).save(tmp_path / "new")
    runs = [load_run(path).score() for path in (stored, tmp_path / "new")]
    ended = subprocess.run([sys.executable, "-c", KILLED_AT_EACH_STEP, tmp_path / "new", stored], check=False)
    found = [load_run(target).score() for target in sorted(tmp_path.glob("run-*"))]
    seen = [[scores.equals(run) for run in runs].index(True) for scores in found]
    assert ended.returncode == 0
    assert seen == sorted(seen)
    assert min(seen.count(0), seen.count(1)) >= 2


@pytest.fixture
def fits(monkeypatch, tmp_path):
    """A private cache, and a list that grows with each probe that is really fitted."""
    calls, solve = [], Logistic.__init__
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Logistic, "__init__", lambda *given: calls.append(1) or solve(*given))
    return calls


def test_the_cache_goes_by_every_cell(world, fits):
    train, validation = world.split(300, seed=1), world.split(300, seed=2)
    first = analyze(train, validation).score()
    pd.testing.assert_frame_equal(analyze(train, validation).score(), first)
    assert len(fits) == 2
    train.layers["late"][123, 4] += 1e-9
    analyze(train, validation)
    assert len(fits) == 3


def test_a_damaged_entry_is_a_miss_and_a_useless_cache_is_no_error(world, fits, tmp_path, monkeypatch):
    first = small_run(world).score()
    for entry in (tmp_path / "cache" / "fits").iterdir():
        entry.write_bytes(entry.read_bytes()[:-40])
    pd.testing.assert_frame_equal(small_run(world).score(), first)
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(entry))
    pd.testing.assert_frame_equal(small_run(world).score(), first)
    assert len(fits) == 6


def test_the_cache_drops_its_oldest_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LARGEST_BYTES", 20_000)
    for number in range(5):
        cache.write_entry(tmp_path / f"{number}.npz", np.zeros(1000))
    assert len(list(tmp_path.iterdir())) == 2


def test_two_analyses_at_once_share_the_cache(world, fits, tmp_path):
    files = [world.file(tmp_path / f"{seed}.npz", 400, seed) for seed in (1, 2)]
    command = [sys.executable, "-m", "alice_viz", "analyze", "--train", files[0], "--test", files[1], "--out"]
    both = [subprocess.Popen([*command, tmp_path / name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [process.wait() for process in both] == [0, 0]
    again = analyze(files[0], test=files[1]).score()
    assert not fits
    for name in "ab":
        np.testing.assert_allclose(load_run(tmp_path / name).score()["competence"], again["competence"], atol=1e-9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest: manifest.pop("rows"), "missing required field `rows`"),
        (lambda manifest: manifest["options"].pop("seed"), "missing required field `seed`"),
        (lambda manifest: manifest["classes"].reverse(), "has changed since it was written"),
        (lambda manifest: manifest["splits"]["test"]["layers"].reverse(), "has changed since it was written"),
        (lambda manifest: manifest.update(unseen=False), "has changed since it was written"),
        (lambda manifest: manifest.pop("checksum"), "has changed since it was written"),
    ],
)
def test_a_changed_manifest_is_refused(stored, change, words):
    manifest = json.loads((stored / "manifest.json").read_text())
    change(manifest)
    (stored / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=words):
        load_run(stored)


def test_a_manifest_with_other_spacing_is_the_same(stored):
    before = load_run(stored).score()
    edit_manifest(stored)
    assert load_run(stored).score().equals(before)


def with_one_more_field(value):
    """The value as it would be if every dataclass in it had a new field with a default."""
    if isinstance(value, tuple):
        return tuple(map(with_one_more_field, value))
    if isinstance(value, dict):
        return {key: with_one_more_field(item) for key, item in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    added = [("added", np.ndarray, field(default_factory=lambda: np.ones(3)))]
    kind = dataclasses.make_dataclass(type(value).__name__, added, bases=(type(value),), frozen=True, kw_only=True)
    return kind(**{each.name: with_one_more_field(getattr(value, each.name)) for each in fields(value)})


def test_a_new_field_on_every_fitted_class_changes_nothing_on_disk(stored, tmp_path):
    def content(run):
        manifest = json.loads((run / "manifest.json").read_text())
        files = {file.name: file.read_bytes() for file in (run / manifest["data"]).iterdir()}
        return files, manifest | {"data": None, "checksum": None}

    changed = with_one_more_field(storage.load(stored))
    assert changed.results.scorer.methods["paper"].probes[0].added.sum() == 3
    storage.save(changed, tmp_path / "again")
    assert content(tmp_path / "again") == content(stored)


def test_a_run_names_its_inputs_and_none_of_their_folders(tmp_path):
    folder = tmp_path / "private-folder"
    folder.mkdir()
    (folder / "net.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "def make(): return GaussianNB().fit([[0], [1], [3], [4]], ['no', 'no', 'yes', 'yes'])"
    )
    for name, x in zip("ab", np.random.default_rng(0).uniform(0, 4, (2, 200)), strict=True):
        pd.DataFrame({"x": x, "label": np.where(x > 2.2, "yes", "no")}).to_csv(folder / f"{name}.csv", index=False)
    analyze(folder / "a.csv", folder / "b.csv", model=f"{folder}/net.py:make", out=tmp_path / "run")
    manifest = (tmp_path / "run" / "manifest.json").read_text()
    assert "private-folder" not in manifest
    assert all(name in manifest for name in ('"a.csv"', '"b.csv"', '"net.py:make"'))
