"""`reproduce`: every experiment at a tiny size, on made-up images that need no download."""

import json

import numpy as np
import pandas as pd
import pytest

from alice_viz import load_run
from alice_viz.experiments import classical, training
from alice_viz.experiments.catalogue import EXPERIMENTS
from alice_viz.experiments.claims import FAILS, HOLDS, UNTESTED, claims
from alice_viz.experiments.networks import ResNet, vgg16
from alice_viz.experiments.results import COLUMNS, read_result
from alice_viz.resources import ASSETS

CASES = {
    "vgg": ["vgg-underfit", "vgg-trained", "vgg-overfit"],
    "imbalance": ["high-count", "low-count"],
    "shift": [f"{kind}-{share}/{100 - share}" for kind in ("far", "near") for share in range(10, 100, 20)],
    "projection": ["classes-overlap", "classes-apart", "all"],
    "calibration": ["epoch-1", "epoch-2", "epoch-3"],
}


def coloured(n_rows, n_classes, seed):
    """Each class has a colour of its own, under noise."""
    rng, labels = np.random.default_rng(seed), np.arange(n_rows) % n_classes
    colours = np.random.default_rng(n_classes).integers(0, 150, (n_classes, 1, 1, 3))
    noise = rng.integers(0, 60, (n_rows, 32, 32, 3)) + rng.integers(0, 45, (n_rows, 1, 1, 3))
    return {"images": (colours[labels] + noise).astype(np.uint8), "labels": labels}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for name, n_classes in (("cifar10", 4), ("cifar100", 5), ("mnist", 3)):
        for seed, part in enumerate(("train", "test")):
            np.savez(folder / f"{name}_{part}.npz", **coloured(240, n_classes, seed))
    return folder


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_each_network_experiment_runs_and_says_that_it_is_not_the_papers_setting(cli, data, tmp_path, name):
    out = tmp_path / "result.csv"
    code, said, err = cli("reproduce", name, "--size", "tiny", "--data", data, "--runs", tmp_path, "--out", out)
    assert code == 0, err
    assert said.startswith("Tiny size, which is not the paper's setting") and "1 trial." in said
    result, table = read_result(out), pd.read_csv(out)
    assert list(table) == COLUMNS
    assert list(table["case"].unique()) == CASES[name]
    assert {"softmax", "trust-score", "alice-paper", "alice-calibrated"} < set(table["estimator"])
    assert {"accuracy", "map", "augrc", "ece"} <= set(table["metric"])
    assert {claim.verdict for claim in claims(result)} == {UNTESTED}
    assert {len(load_run(path).layers) for path in tmp_path.glob(f"{name}*")} == {4}
    if name == "shift":
        assert "MNIST and CIFAR-100" in result.origin.data
        ablated = table.query("case == 'far-30/70' and estimator == 'no-familiarity' and metric == 'map'")
        assert ablated["mean"].item() == pytest.approx(0.3, abs=0.01)


@pytest.mark.slow
def test_digits_has_models_as_badly_fitted_as_their_names_and_a_kept_run_gives_its_figures(cli, tmp_path):
    assert cli("reproduce", "digits", "--trials", 1, "--runs", tmp_path, "--out", tmp_path / "result.csv")[0] == 0
    table = pd.read_csv(tmp_path / "result.csv")
    assert list(table["error"].unique()) == ["cross-entropy", "mse", "zero-one"]
    ours = table[(table["error"] == "cross-entropy") & (table["estimator"] == "alice-paper")]
    found = ours.pivot_table("mean", "case", "metric")
    assert len(found) == 8
    assert (found.filter(like="trained", axis=0)["accuracy"] > 0.8).all()
    assert (found.filter(like="underfit", axis=0)["train_accuracy"] < 0.75).all()
    assert (found.filter(like="overfit", axis=0).eval("train_accuracy - accuracy") > 0.4).all()
    assert ours.set_index(["case", "metric"]).loc[("mlp-underfit", "map"), "published"] == 0.999
    again = load_run(tmp_path / "digits-forest-underfit").metrics(method="paper", error="cross-entropy")
    kept = again.set_index(["estimator", "metric"]).loc[("alice-paper", "map"), "value"]
    assert kept == pytest.approx(found.loc["forest-underfit", "map"], abs=1e-6)


def test_an_interrupted_experiment_resumes_and_a_finished_one_starts_anew(cli, tmp_path, monkeypatch):
    real, fits = classical.LogisticRegression, []

    def counting():
        fits.append(1)
        if len(fits) == 8:  # in the second trial
            raise KeyboardInterrupt
        return real()

    monkeypatch.setattr(classical, "LogisticRegression", counting)
    command = ["reproduce", "overlap", "--trials", 2, "--out"]
    assert cli(*command, tmp_path / "resumed.csv")[0] == 130
    assert not list(tmp_path.iterdir())
    assert "Resuming" in cli(*command, tmp_path / "resumed.csv")[2]
    assert len(fits) == 8 + 6
    assert "Resuming" not in cli(*command, tmp_path / "whole.csv")[2]
    assert (tmp_path / "whole.csv").read_text() == (tmp_path / "resumed.csv").read_text()
    table = pd.read_csv(tmp_path / "whole.csv")
    accuracy = table[(table["metric"] == "accuracy") & (table["estimator"] == "softmax")]
    np.testing.assert_allclose(accuracy["mean"], 1 - accuracy["case"] / 2, atol=0.07)


def test_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    import torch

    rows, real, epochs = coloured(130, 4, 0), training._epoch, []

    def trained(folder):
        schedule, build = training.Schedule(3, 0.01), lambda: ResNet(4, 2, 1)
        return next(training.stages(build, *rows.values(), schedule, seed=0, folder=folder, epochs=[3])).state_dict()

    def failing_once(*arguments):
        epochs.append(arguments[5])
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(training, "best_device", lambda: torch.device("cpu"))
    whole = trained(tmp_path / "whole")
    monkeypatch.setattr(training, "_epoch", failing_once)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "cut")
    torch.testing.assert_close(trained(tmp_path / "cut"), whole)
    assert epochs == [0, 1, 1, 2]


def test_the_networks_have_their_published_depth_and_size():
    def weighted(network):
        return sum(parameter.ndim > 1 for parameter in network.parameters())

    assert (weighted(vgg16(100)), weighted(ResNet(10))) == (16, 32)
    assert sum(parameter.numel() for parameter in ResNet(10).parameters()) == 464_154  # 0.46M in He et al. 2016


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_shipped_result_was_made_at_the_default_size(name):
    origin = read_result(ASSETS / "results" / f"{name}.csv").origin
    assert (origin.experiment, origin.size) == (name, "small" if EXPERIMENTS[name].network else "full")
    assert origin.trials >= {"iris": 50, "digits": 10, "overlap": 10, "projection": 1}.get(name, 3)


def test_a_claim_follows_the_figures_and_a_small_size_tests_no_published_number():
    result = read_result(ASSETS / "results" / "vgg.csv")
    ours = (result.table["estimator"] == "alice-paper") & (result.table["metric"] == "map")
    for value, verdict in ((1.0, HOLDS), (0.0, FAILS)):
        result.table.loc[ours, "mean"] = value
        assert [claim.verdict for claim in claims(result)] == [verdict, UNTESTED]


def test_bad_input_is_refused_before_any_training(cli, data, tmp_path):
    def refusal(*words):
        code, out, err = cli("reproduce", *words)
        assert (code, out, err.count("\n")) == (2, "", 1)
        return err

    out = tmp_path / "result.csv"
    assert "has no cifar10_train.npz" in refusal("shift", "--data", tmp_path, "--out", out)
    np.savez(tmp_path / "cifar10_train.npz", images=np.zeros((9, 5, 5), np.uint8), labels=np.arange(9))
    assert "32 × 32 × 3" in refusal("shift", "--data", tmp_path, "--out", out)
    assert "at least 1" in refusal("overlap", "--trials", 0, "--out", out)
    out.with_suffix(".json").write_text(json.dumps("mine"))
    assert "result.json already exists" in refusal("overlap", "--out", out)
