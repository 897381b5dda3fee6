"""The quicker ways of fitting wide layers with many classes, against the exact ones on the same rows."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_info, threadpool_limits

from alice_viz import analyze
from alice_viz.competence import moments, probe
from alice_viz.competence.calibrated import pool
from alice_viz.competence.calibrated.space import fit_gaussianiser
from alice_viz.competence.density import fit_density
from alice_viz.competence.logistic import Logistic
from alice_viz.competence.probe import fit_probe
from alice_viz.execution import workers
from alice_viz.label_noise import members, noise_model
from alice_viz.label_noise.checking import label_posteriors
from tests.synthetic import World


def layer_rows(n_rows, seed, n_classes=12):
    rng, shape = np.random.default_rng(seed), np.random.default_rng(9)
    means, mixing = shape.normal(0, 0.9, (n_classes, 8)), shape.normal(size=(8, 40))
    labels = np.arange(n_rows) % n_classes
    latent = means[labels] + rng.normal(size=(n_rows, 8))
    return np.maximum(latent @ mixing + rng.normal(size=(n_rows, 40)), 0).astype(np.float32), labels


def word_rows(n_rows, seed, n_classes=12):
    rng, habits = np.random.default_rng(seed), np.random.default_rng(9).dirichlet(np.full(120, 0.05), n_classes)
    labels = np.arange(n_rows) % n_classes
    return rng.multinomial(3, habits[labels]).astype(np.float32), labels


def log_loss(fitted, layer, labels):
    return -fitted.log_probabilities(layer)[np.arange(len(labels)), labels].mean()


@pytest.fixture
def large(monkeypatch):
    def make():
        monkeypatch.setattr(probe, "LARGE_PRODUCTS", 0)
        monkeypatch.setattr(probe, "SAMPLED_CLASSES", 6)

    return make


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("drawn", [layer_rows, word_rows])
def test_a_large_probe_is_about_as_good_as_the_whole_path(large, drawn, balanced):
    train, tuning, test = (drawn(1200, seed) for seed in range(3))
    exact = fit_probe(*train, *tuning, 13, balanced)
    large()
    quick = fit_probe(*train, *tuning, 13, balanced)
    assert quick.weights.dtype == np.float32
    assert log_loss(quick, *test) < log_loss(exact, *test) + 0.03
    assert quick.log_probabilities(test[0])[:, 12].max() < -20  # a class without rows


@pytest.mark.parametrize("case", ["no tuning rows", "a class of one row", "no signal", "a constant layer"])
def test_a_large_probe_gives_probabilities_on_awkward_rows(large, case):
    (layer, labels), tuning = layer_rows(600, 0), layer_rows(300, 1)
    if case == "no tuning rows":
        tuning = (tuning[0], np.full(300, -2))
    if case == "a class of one row":
        labels = np.where((labels == 0) & (np.arange(600) > 0), 1, labels)
    if case == "no signal":
        labels = np.random.default_rng(0).permutation(labels)
    large()
    fitted = fit_probe(layer * (case != "a constant layer"), labels, *tuning, 12)
    loss = log_loss(fitted, *layer_rows(600, 2))
    assert loss == pytest.approx(np.log(12), abs=0.1) if case in ("no signal", "a constant layer") else loss < 2.2


def test_the_start_is_linear_discriminant_analysis():
    layer, labels = layer_rows(3000, 0)
    centred = layer - layer.mean(axis=0, dtype=np.float64)
    variances, axes = moments.scatter_axes(lambda rows: centred[rows], layer.shape)
    points = np.column_stack([centred @ axes, np.ones(3000)])
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(centred, labels).predict_proba(centred)
    problem = Logistic(points, variances, labels, np.full(3000, 1 / 3000))
    means = moments.class_means(centred, labels) @ axes
    problem.start_from_gaussians(means, 1e9, lambda found: np.abs(softmax(points @ found.T, axis=1) - theirs).mean())
    np.testing.assert_allclose(softmax(points @ problem.solution.T, axis=1), theirs, atol=0.02)


def test_one_search_for_many_classes_gives_the_familiarity_of_a_search_for_each():
    (layer, labels), (new, _) = layer_rows(600, 0, 60), layer_rows(200, 1, 60)
    density = fit_density(layer, labels, labels, 60, True, False)
    new = np.vstack([new, layer[:5], 100 * new[:5]])
    known, distances = (density.gaussians.squared_distances(rows) for rows in (layer, new))
    slow = (known[None] >= distances[:, None] - 1e-6).mean(axis=1).max(axis=1)
    np.testing.assert_allclose(density.familiarity(new), slow, atol=1e-12)
    assert (slow.min(), slow.max()) == (0, 1)


def test_a_pool_in_float32_is_the_pool_in_float64(monkeypatch):
    rng, labels = np.random.default_rng(0), np.arange(600) % 30
    scores = rng.normal(size=(4, 600, 30)) + np.array([2.5, 1, 2, 0])[:, None, None] * np.eye(30)[labels]
    given = (scores, scores[0].argmax(axis=1), labels, np.zeros(30))
    exact = softmax(pool.fit_pool(*given)[1], axis=1)
    monkeypatch.setattr(pool, "_EXACT_CELLS", 0)
    assert 0 < np.abs(softmax(pool.fit_pool(*given)[1], axis=1) - exact).max() < 0.01


def test_principal_components_in_float32_keep_the_distances(monkeypatch):
    rng = np.random.default_rng(0)
    layer = np.maximum(rng.normal(size=(900, 30)) @ rng.normal(size=(30, 300)), 0).astype(np.float32)
    exact = fit_gaussianiser(layer)(layer[:50])
    monkeypatch.setattr(moments, "_LARGE_PRODUCTS", 0)
    fitted = fit_gaussianiser(layer)
    assert fitted.axes.dtype == np.float32
    quick = fitted(layer[:50])
    np.testing.assert_allclose(quick @ quick.T, exact @ exact.T, atol=0.05)
    assert np.isfinite(fitted(np.full((1, 300), 3e38, np.float32))).all()


def test_the_check_of_the_labels_in_float32_finds_the_same(monkeypatch):
    world = World(tuple("abcdefghijklmnop"), width=16, separation=4.5)
    splits = [world.split(500, seed) for seed in range(2)]
    splits[0].labels[::25] = (splits[0].labels[::25] + 1) % 16
    exact = label_posteriors(splits[:1], splits[1:])[0]
    for module in (members, noise_model):
        monkeypatch.setattr(module, "MANY_CLASSES", 0)
    quick = label_posteriors(splits[:1], splits[1:])[0]
    assert exact.wrong[::25].mean() > 0.5
    np.testing.assert_allclose(quick.wrong, exact.wrong, atol=0.02)


def test_an_analysis_uses_no_more_threads_than_it_has_cores_and_gives_the_rest_back(monkeypatch):
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    seen, solve = set(), Logistic.solve
    monkeypatch.setattr(Logistic, "solve", lambda *given: seen.update(blas_threads()) or solve(*given))
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    with threadpool_limits(8, "blas"):
        analyze(World().split(200, 0), World().split(200, 1), cache=False)
        with workers.own_threads() as count:
            assert count == 2
        assert blas_threads() == {8}
    assert seen == {1}
