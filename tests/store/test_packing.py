"""A run with many classes is stored small, and gives the same answers."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from alice_viz import Split, analyze, load_run
from alice_viz.store import packing
from alice_viz.store.packing import Rounded

CLASSES = 100
SETTINGS = [{}, {"error": "top-k"}, {"error": "cross-entropy", "delta": 3.0, "method": "paper"}, {"error": "mse"}]


def rows(n_rows, seed, dtype=np.float32, opinion=False):
    rng, means = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 1.2, (CLASSES, 8))
    labels = np.arange(n_rows) % CLASSES
    layer, other = means[labels] + 0.7 * rng.normal(size=(2, n_rows, 8))
    logits = -np.square(layer[:, None] - means).sum(axis=2).astype(dtype)
    opinions = {"other": other} if opinion else None
    return Split.from_arrays(logits=logits, labels=labels, layers={"last": layer}, opinions=opinions)


def size(folder):
    return sum(file.stat().st_size for file in folder.glob("data-*/*") if file.name.startswith(("rows", "factors")))


@pytest.fixture(scope="module")
def splits():
    return rows(700, 0), rows(700, 1), rows(1000, 2)


@pytest.fixture(scope="module")
def run(splits):
    return analyze(*splits)


@pytest.mark.parametrize("sharpness", [0, 1, 5, 30, 1000])
def test_no_sum_over_classes_moves_far_and_the_kept_class_not_at_all(sharpness):
    rng = np.random.default_rng(sharpness)
    classes = softmax(sharpness * rng.normal(size=(300, 1000)), axis=1)
    columns = np.where(rng.random(300) < 0.8, classes.argmax(axis=1), 0)
    found, kept = Rounded.of(classes, columns).unpacked(), (np.arange(300), columns)
    assert np.array_equal(found[kept], classes[kept])
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-14)
    worst = np.maximum(found - classes, 0).sum(axis=1)  # the sum over all classes that were rounded up
    assert (worst <= 3e-4 * (1 - classes[kept]) + 1e-14).all()


def test_it_takes_a_third_of_the_room_and_no_score_moves_by_a_thousandth(run, splits, tmp_path, monkeypatch):
    run.save(tmp_path / "packed")
    monkeypatch.setattr(packing, "FEWEST_CLASSES", np.inf)
    exact = analyze(*splits)
    exact.save(tmp_path / "exact")
    assert size(tmp_path / "packed") < size(tmp_path / "exact") / 3
    moved = [(run.score(**given).competence - exact.score(**given).competence).abs().max() for given in SETTINGS]
    assert moved[0] == 0
    assert 0 < max(moved) < 3e-4


def test_the_scores_are_the_same_before_storing_after_it_and_in_a_copy(run, tmp_path):
    run.save(tmp_path / "run")
    load_run(tmp_path / "run").save(tmp_path / "copy")
    assert size(tmp_path / "copy") == size(tmp_path / "run")
    for other in (load_run(tmp_path / "copy"), pickle.loads(pickle.dumps(load_run(tmp_path / "run")))):
        for given in SETTINGS:
            assert other.score(**given).equals(run.score(**given))
        assert other.threshold(0.2, error="top-k") == run.threshold(0.2, error="top-k")


@pytest.mark.parametrize("kind", ["float32", "float64", "probabilities of their own"])
def test_the_models_outputs_come_back_exactly(splits, tmp_path, kind):
    test = rows(1000, 2, np.float64 if kind == "float64" else np.float32)
    if kind == "probabilities of their own":
        test = replace(test, probabilities=softmax(test.logits / 2, axis=1))
    analyze(*splits[:2], test).save(tmp_path / "run")
    stored = load_run(tmp_path / "run")._record.test
    for name in ("logits", "probabilities"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(test, name), strict=True)


def test_a_second_opinion_is_packed_too(tmp_path):
    run = analyze(*(rows(700, seed, opinion=True) for seed in range(3)))
    run.save(tmp_path / "run")
    assert not list((tmp_path / "run").glob("data-*/factors.*.classes.npy"))
    before, after = (each._record.results.test["calibrated"][-1] for each in (run, load_run(tmp_path / "run")))
    np.testing.assert_array_equal(after.opinion, before.opinion)
    np.testing.assert_array_equal(after.without_opinion.classes, before.without_opinion.classes)
    assert after.opinion.shape == (700, CLASSES)
