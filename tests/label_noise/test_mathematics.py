"""The probes and the noise model against slow, obvious versions."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from alice_viz.label_noise import fitting, probes
from alice_viz.label_noise.fitting import fit_noise_model
from alice_viz.label_noise.noise_model import Evidence, Shortlists
from alice_viz.label_noise.probes import FOLDS, fit_feature_probes, fit_tree_probes


def blobs(n_rows=300, n_classes=3):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, n_classes, n_rows)
    return 2 * np.eye(n_classes, 5)[labels] + rng.normal(size=(n_rows, 5)), labels, rng.permutation(n_rows) % FOLDS


def drawn(n_rows, n_classes, transitions, lead=4.0, seed=0):
    """Two members' noisy views of the true class, and labels that went astray by ``transitions``."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, n_classes, n_rows)
    scores = lead * np.eye(n_classes)[truth] + rng.normal(size=(2, n_rows, n_classes))
    labels = (rng.random((n_rows, 1)) > np.cumsum(transitions[truth], axis=1)).sum(axis=1)
    return Evidence(scores, labels, rng.normal(size=n_rows), np.array(["a", "b"])), truth


def even_noise(n_classes, rate):
    return np.where(np.eye(n_classes), 1 - rate, rate / (n_classes - 1))


@pytest.mark.parametrize("fit", [partial(fit_feature_probes, familiar=np.arange(300) < 200), fit_tree_probes])
def test_no_label_has_a_part_in_the_scores_of_its_own_fold(fit):
    layer, labels, folds = blobs()
    changed = np.where(folds == 2, (labels + 1) % 3, labels)
    before, after = (fit([layer], given, folds, 3).output([layer], folds)[0] for given in (labels, changed))
    np.testing.assert_allclose(before[:, folds == 2], after[:, folds == 2], atol=1e-4)
    assert np.abs(before - after)[:, folds != 2].max() > 0.1


def test_the_kernel_probe_is_ridge_regression_on_the_other_folds():
    layer, labels, folds = blobs()
    fitted = fit_feature_probes([layer], labels, folds, 3, labels >= 0)
    points = fitted.gaussianisers[0](layer) / fitted.unit
    bumps, among = (np.exp(-cdist(rows, fitted.landmarks, "sqeuclidean")) for rows in (points, fitted.landmarks))
    rest, penalty = folds != 0, probes.RIDGE * (among + 0.01 * np.eye(len(among)))
    weights = np.linalg.solve(bumps[rest].T @ bumps[rest] + penalty, bumps[rest].T @ np.eye(3)[labels[rest]])
    np.testing.assert_allclose(fitted.output([layer], folds)[0][1, ~rest], bumps[~rest] @ weights, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4, 20])
def test_the_gradient(n_classes):
    evidence, _ = drawn(400, n_classes, 0.85 * np.eye(n_classes) + 0.15 * np.roll(np.eye(n_classes), 1, axis=1))
    scales, shares = np.array([2.0, 3.0]), softmax(np.arange(n_classes) / 3)
    problem = fitting._Problem(Shortlists.of(evidence, scales), shares, scales, None)
    values = problem.anchored + np.random.default_rng(1).normal(0, 0.2, len(problem.centre))
    numeric = approx_fprime(values, lambda at: problem.loss(at, problem.sharp)[0], 1e-6)
    np.testing.assert_allclose(problem.loss(values, problem.sharp)[1], numeric, atol=2e-3)


def test_the_posterior_is_bayes_rule():
    evidence, _ = drawn(500, 4, even_noise(4, 0.1))
    model = fit_noise_model(evidence)
    found = model.posterior(evidence)
    for row in range(0, 500, 7):
        scores, label = evidence.scores[:, row], evidence.labels[row]
        behind = (scores - scores.max(axis=1, keepdims=True)) / model.scales[:, None]
        classes = softmax(model.weights @ (10 * np.tanh(behind / 10)) + model.bias)
        apart = expit(model.no_class_level + 2 * (evidence.novelty[row] - 3))
        causes = (1 - apart) * classes * model.transitions[:, label]
        total = causes.sum() + apart * model.shares[label]
        stray = expit(2 * (evidence.novelty[row] - 3)) * (1 - classes.max()) / 0.75
        no_class = max(apart * model.shares[label] / total, stray)
        assert found.no_class[row] == pytest.approx(no_class)
        assert found.wrong[row] == pytest.approx((1 - no_class) * (1 - causes[label] / causes.sum()))
        assert found.suggested[row] == np.where(np.arange(4) == label, -1, causes).argmax()


@pytest.mark.parametrize(("n_classes", "to_one_class"), [(2, False), (5, True), (40, False), (40, True)])
def test_the_rate_is_recovered_and_the_probabilities_are_calibrated(n_classes, to_one_class):
    paired = 0.9 * np.eye(n_classes) + 0.1 * np.roll(np.eye(n_classes), 1, axis=1)
    evidence, truth = drawn(5000, n_classes, paired if to_one_class else even_noise(n_classes, 0.1), lead=3)
    found = fit_noise_model(evidence).posterior(evidence)
    wrong, listed = evidence.labels != truth, found.wrong > 0.5
    assert found.wrong.mean() == pytest.approx(wrong.mean(), abs=0.015)
    assert found.wrong[listed].mean() == pytest.approx(wrong[listed].mean(), abs=0.04)
    assert (found.suggested == truth)[listed & wrong].mean() > 0.9


def test_heavy_noise_is_found_where_the_classes_lie_apart():
    evidence, truth = drawn(3000, 10, even_noise(10, 0.3), lead=6)
    assert np.mean((fit_noise_model(evidence).posterior(evidence).wrong > 0.5) == (evidence.labels != truth)) > 0.99


@pytest.mark.parametrize("n_rows", [80, 5000])
@pytest.mark.parametrize("lead", [0, 0.4, 1.2])
def test_overlap_is_not_taken_for_wrong_labels(n_rows, lead):
    evidence, truth = drawn(n_rows, 3, np.eye(3), lead=lead)
    assert np.mean(evidence.scores.sum(axis=0).argmax(axis=1) != truth) > 0.15
    assert (fit_noise_model(evidence).posterior(evidence).wrong > 0.5).sum() <= 1 + 0.003 * n_rows
