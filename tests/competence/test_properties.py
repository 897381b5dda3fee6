"""What must hold of the score for any data, under both methods."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alice_viz import analyze
from alice_viz.competence.errors import ERRORS
from alice_viz.data.split import take
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from tests.synthetic import FAR, World, as_split

METHODS = ("calibrated", "paper")
seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
few = settings(seeded, max_examples=4)
choices = {"method": st.sampled_from(METHODS), "layer": st.sampled_from([None, "early", "late"])}


def scores_after(change, seed=0):
    """Both methods' scores where ``change`` has been applied to each split's arrays."""
    world = World(seed=seed)
    parts = [change(world.arrays(size, part), part) for part, size in enumerate((300, 300, 100))]
    run = analyze(*map(as_split, parts))
    return np.array([run.score(method=method)["competence"] for method in METHODS])


def unchanged(arrays, part):
    return arrays


@seeded
@given(
    error=st.sampled_from(ERRORS),
    deltas=st.lists(st.floats(0, 30), min_size=2, max_size=4),
    shift=st.floats(-1e3, 1e3),
    **choices,
)
def test_the_score_lies_in_0_to_1_and_never_falls_as_delta_grows(run, world, error, deltas, shift, method, layer):
    new = world.split(60, seed=4, shift=shift)
    scores = np.array(
        [run.score(new, method=method, layer=layer, error=error, delta=d)["competence"] for d in sorted(deltas)]
    )
    assert ((scores >= 0) & (scores <= 1)).all()
    assert (np.diff(scores, axis=0) >= -1e-12).all()


@seeded
@given(rows=st.lists(st.integers(0, 199), min_size=1, max_size=50), **choices)
def test_a_rows_score_depends_on_neither_its_place_nor_its_batch(run, world, rows, method, layer):
    new = world.split(200, seed=4)
    whole = run.score(new, method=method, layer=layer)["competence"].to_numpy()
    part = run.score(take(new, np.array(rows)), method=method, layer=layer)["competence"]
    np.testing.assert_allclose(part, whole[rows], atol=1e-9)


@few
@given(seed=st.integers(0, 99))
@pytest.mark.slow
def test_the_order_of_the_fitting_rows_does_not_matter(seed):
    def shuffled(arrays, part):
        order = np.random.default_rng(seed).permutation(300) if part < 2 else slice(None)
        return {key: values if key == "classes" else values[order] for key, values in arrays.items()}

    np.testing.assert_allclose(scores_after(shuffled, seed), scores_after(unchanged, seed), atol=1e-4)


@few
@given(order=st.permutations(range(4)), seed=st.integers(0, 99))
@pytest.mark.slow
def test_the_order_of_the_classes_does_not_matter(order, seed):
    def reordered(arrays, part):
        return arrays | {"logits": arrays["logits"][:, order], "classes": arrays["classes"][order]}

    np.testing.assert_allclose(scores_after(reordered, seed), scores_after(unchanged, seed), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-30, 1e-3, 7, 1e30])
def test_a_layers_scale_does_not_matter(scale):
    def scaled(arrays, part):
        return arrays | {"layer_late": arrays["layer_late"] * scale, "layer_early": arrays["layer_early"] / scale}

    np.testing.assert_allclose(scores_after(scaled), scores_after(unchanged), atol=1e-4)


def with_layer(change):
    return lambda arrays, part: arrays | {"layer_late": change(arrays["layer_late"])}


def hard_outputs(arrays, part):
    return {key: v for key, v in arrays.items() if key != "logits"} | {
        "probabilities": np.eye(4)[arrays["logits"].argmax(axis=1)]
    }


def rare_class(arrays, part):
    kept = (arrays["labels"] != "dog") | (np.cumsum(arrays["labels"] == "dog") <= (1 if part == 0 else 1000))
    return {key: values if key == "classes" else values[kept] for key, values in arrays.items()}


AWKWARD = {
    "a singular covariance": with_layer(lambda layer: np.hstack([layer, layer, 2 * layer])),
    "dead units": with_layer(lambda layer: np.hstack([layer, np.zeros_like(layer), np.full_like(layer, 0.1)])),
    "more features than rows": with_layer(lambda layer: layer @ np.random.default_rng(0).normal(size=(12, 700))),
    "float16": lambda arrays, part: {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in arrays.items()},
    "huge float32": with_layer(lambda layer: (layer * 1e30).astype(np.float32)),
    "a constant early layer": lambda arrays, part: arrays | {"layer_early": np.ones((len(arrays["labels"]), 3))},
    "exact zeros and ones": hard_outputs,
    "a class with one training row": rare_class,
    "a class that is never predicted": lambda arrays, part: arrays | {"logits": arrays["logits"] - [0, 0, 0, 1e3]},
    "no layers": lambda arrays, part: {key: values for key, values in arrays.items() if not key.startswith("layer")},
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_finite_and_sensible_scores(case):
    parts = [as_split(AWKWARD[case](World().arrays(size, part), part)) for part, size in enumerate((500, 800, 1000))]
    run, right = analyze(*parts), parts[2].predictions == parts[2].labels
    for method in METHODS:
        for layer in run.layers:
            assert run.score(method=method, layer=layer, error="cross-entropy")["competence"].between(0, 1).all()
    scores = run.score()["competence"].to_numpy()
    assert auroc(scores, right).value > 0.8
    assert ece(scores, right).value < 0.05
    assert auroc(run.score(method="paper")["competence"].to_numpy(), right).value > 0.6


def test_a_handful_of_rows_is_enough_to_run(world):
    run = analyze(world.split(12, seed=1), world.split(4, seed=2), world.split(1, seed=3))
    assert run.score()["competence"].between(0, 1).all()
    assert run.threshold(0.02).epsilon is None


def test_the_calibrated_score_is_calibrated_and_beats_softmax(run):
    for settings_ in ({}, {"error": "cross-entropy"}, {"error": "top-k", "k": 2}):
        table = run.metrics(**settings_).set_index(["estimator", "metric"])["value"]
        assert table["alice-calibrated", "ece"] < 0.03
    table = run.metrics().set_index(["estimator", "metric"])["value"]
    assert table["alice-calibrated", "auroc"] > table["softmax", "auroc"]
    assert table["alice-calibrated", "ece"] < table["alice-paper", "ece"]


@pytest.mark.parametrize("method", METHODS)
def test_far_rows_are_unfamiliar_however_confident_the_model(run, world, method):
    far = run.score(world.split(200, seed=5, shift=FAR), method=method)
    assert far["familiarity"].max() < 0.05 < 0.7 < run.score(method=method)["familiarity"].median()


def test_a_useless_model_is_told_apart_by_its_layers(world):
    parts = [world.arrays(800, part) for part in range(3)]
    for part in parts:
        part["logits"] = np.random.default_rng(len(parts)).normal(size=(800, 4))
    scores = analyze(*map(as_split, parts)).score()
    assert auroc(scores["competence"].to_numpy(), scores["prediction"].to_numpy() == parts[2]["labels"]).value > 0.99


def test_unknown_classes_among_the_validation_rows_are_learnt_from(world):
    def with_strangers(seed):
        usual, strange = (
            world.arrays(900, seed),
            world.arrays(100, seed + 10, shift=5) | {"labels": np.full(100, "eel")},
        )
        return as_split({key: v if key == "classes" else np.concatenate([v, strange[key]]) for key, v in usual.items()})

    train, test = world.split(800, seed=1), with_strangers(3)
    taught, untaught = (
        analyze(train, v, test).score()["familiarity"] for v in (with_strangers(2), world.split(1000, seed=2))
    )
    assert taught[900:].mean() < untaught[900:].mean() - 0.2
    assert taught[:900].mean() > 0.9
