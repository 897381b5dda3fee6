"""The fast mathematics against slow, obvious versions in float64."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KDTree, KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize

from alice_viz import Split
from alice_viz.competence import baselines
from alice_viz.competence.calibrated.novelty import fit_normal_scale
from alice_viz.competence.calibrated.relevance import fit_relevance
from alice_viz.competence.calibrated.trees import Trees, boosting, exported
from alice_viz.competence.density import fit_density
from alice_viz.competence.gaussians import fit_gaussians, membership
from alice_viz.competence.neighbours import spread_sample
from alice_viz.competence.probe import fit_probe
from alice_viz.execution import blocks
from alice_viz.projection.lasso import MOST_CORNERS, inside, simplified
from alice_viz.projection.linear import fit_nca, fit_pca, nca_gradient, stratified_sample


def blobs(n_rows, width, seed=0, n_classes=3):
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    labels = np.arange(n_rows) % n_classes
    means, mixing = (
        shape.normal(size=(n_classes, width)),
        np.eye(width) + shape.normal(size=(width, width)) / width**0.5,
    )
    return means[labels] + rng.normal(size=(n_rows, width)) @ mixing, labels


def slow_distances(train, groups, new, tied=True):
    means = {group: train[groups == group].mean(axis=0) for group in np.unique(groups)}
    residuals = train - np.array([means[group] for group in groups])
    columns = []
    for group, mean in means.items():
        covariance = LedoitWolf(assume_centered=True).fit(residuals if tied else residuals[groups == group]).covariance_
        columns.append(
            [
                (row - mean) @ solved
                for row, solved in zip(new, np.linalg.solve(covariance, (new - mean).T).T, strict=True)
            ]
        )
    return np.array(columns).T


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize(("n_rows", "width", "tolerance"), [(300, 7, 1e-9), (30, 50, 1e-9), (900, 300, 1e-4)])
def test_distances_match_one_solve_for_each_class(n_rows, width, tolerance, tied):
    (train, labels), (new, _) = blobs(n_rows, width), blobs(40, width, seed=1)
    fast = fit_gaussians(train, np.arange(n_rows), labels, tied=tied).squared_distances(new)
    np.testing.assert_allclose(fast, slow_distances(train, labels, new, tied), rtol=tolerance)


def test_chunking_changes_no_distance(monkeypatch):
    train, labels = blobs(200, 6)
    whole = fit_gaussians(train, np.arange(200), labels).squared_distances(train)
    monkeypatch.setattr(blocks, "CHUNK_CELLS", 50)
    assert len(list(blocks.chunks(200, 6))) == 25
    np.testing.assert_allclose(fit_gaussians(train, np.arange(200), labels).squared_distances(train), whole)


@pytest.mark.parametrize("own_class", [False, True])
def test_familiarity_is_the_published_formula(own_class):
    (train, labels), (new, _) = blobs(240, 5), blobs(50, 5, seed=1)
    predictions = np.where(np.arange(240) % 7 == 0, (labels + 1) % 3, labels)  # the Gaussians follow these
    known, distances = slow_distances(train, predictions, train), slow_distances(train, predictions, new)
    rows = [predictions == j if own_class else slice(None) for j in range(3)]
    slow = [max(1 - np.mean(known[rows[j], j] <= row[j]) for j in range(3)) for row in distances]
    np.testing.assert_allclose(fit_density(train, predictions, labels, 3, True, own_class).familiarity(new), slow)


def test_a_class_that_is_hardly_predicted_uses_its_labelled_rows():
    rows, classes = membership(np.array([0, 0, 0, 0, 1]), np.array([0, 0, 1, 1, 0]), 2)
    assert sorted(rows[classes == 1]) == [2, 3]
    assert sorted(rows[classes == 0]) == [0, 1, 2, 3]


@pytest.mark.parametrize("strength", [0.001, 1.0, 100.0])
def test_the_probe_is_scikit_learns_logistic_regression(strength):
    (train, labels), (new, new_labels) = blobs(300, 6), blobs(60, 6, seed=1)
    scaler = StandardScaler().fit(train)
    theirs = LogisticRegression(C=strength, tol=1e-10, max_iter=5000).fit(scaler.transform(train), labels)
    ours = fit_probe(train, labels, new, new_labels, 3, strengths=(strength,))
    np.testing.assert_allclose(
        np.exp(ours.log_probabilities(new)), theirs.predict_proba(scaler.transform(new)), atol=1e-4
    )


def test_the_probe_is_regularised_more_where_the_layer_is_noise():
    (train, labels), (new, new_labels), rng = blobs(150, 30), blobs(300, 30, seed=1), np.random.default_rng(0)
    noise = fit_probe(train, rng.permutation(labels), new, rng.permutation(new_labels), 3)
    assert noise.strength < 0.1 <= fit_probe(train, labels, new, new_labels, 3).strength


@pytest.mark.parametrize("width", [4, 120])
def test_trust_score_matches_kd_trees(width):
    (train, labels), (new, predictions) = blobs(200, width), blobs(40, width, seed=1)
    nearest = np.column_stack([KDTree(train[labels == j]).query(new)[0] for j in range(3)])
    slow = [np.delete(row, j).min() / row[j] for row, j in zip(nearest, predictions, strict=True)]
    np.testing.assert_allclose(baselines.trust_score(train, labels, new, predictions), slow, rtol=1e-6)


def test_nearest_neighbours_match_a_kd_tree():
    (train, labels), (new, _) = blobs(200, 5), blobs(40, 5, seed=1)
    old, fresh = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (train, new))
    np.testing.assert_allclose(
        baselines.nearest_neighbours(train, labels, new), -KDTree(old).query(fresh, 10)[0][:, -1]
    )


def test_novelty_is_standard_normal_on_new_rows_and_goes_on_past_the_last_rank():
    rng = np.random.default_rng(0)
    scale = fit_normal_scale(rng.gamma(3, size=2000))
    scores = scale(rng.gamma(3, size=20_000))
    np.testing.assert_allclose(np.quantile(scores, [0.16, 0.5, 0.84, 0.97]), [-1, 0, 1, 1.88], atol=0.1)
    assert 4 < scale(np.array([20.0]))[0] < scale(np.array([40.0]))[0]


def test_samples_keep_small_classes_whole():
    rng = np.random.default_rng(0)
    labels, keys = np.repeat([0, 1, 2], [500, 300, 10]), rng.random(810)
    assert np.bincount(labels[stratified_sample(labels, 110)]).tolist() == [50, 50, 10]
    chosen, order = spread_sample(keys, labels, 110), rng.permutation(810)
    assert np.bincount(labels[chosen]).tolist() == [50, 50, 10]
    assert set(order[spread_sample(keys[order], labels[order], 110)]) == set(chosen)


def test_the_nca_gradient_matches_finite_differences():
    (points, labels), matrix = blobs(30, 4), np.random.default_rng(0).normal(size=(4, 2)) / 2

    def objective(matrix):
        embedded = points @ matrix
        picks = np.exp(-np.square(embedded[:, None] - embedded).sum(axis=2)) * (1 - np.eye(30))
        return ((picks * (labels[:, None] == labels)).sum(axis=1) / picks.sum(axis=1)).mean()

    slow = [(objective(matrix + step) - objective(matrix - step)) / 2e-6 for step in 1e-6 * np.eye(8).reshape(8, 4, 2)]
    np.testing.assert_allclose(nca_gradient(matrix, points, labels).ravel(), slow, atol=1e-7)


def test_nca_finds_the_classes_where_pca_finds_the_noise(fine_maps):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 1200)
    layer = np.hstack([3 * np.eye(3)[labels] + rng.normal(0, 0.5, (1200, 3)), rng.normal(0, 20, (1200, 8))])

    def accuracy(project):
        return (
            KNeighborsClassifier(10).fit(project(layer[:800]), labels[:800]).score(project(layer[800:]), labels[800:])
        )

    assert accuracy(fit_pca(layer[:800])) < 0.5 < 0.97 < accuracy(fit_nca(layer[:800], labels[:800]))


def test_a_lasso_holds_what_lies_inside_it():
    points, angles = np.random.default_rng(0).uniform(-1, 1, (2000, 2)), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    corner = np.array([[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]])
    assert (inside(points, corner) == ((points > 0).all(axis=1) & ~(points > 0.5).all(axis=1))).all()
    circle = simplified(0.8 * np.column_stack([np.cos(angles), np.sin(angles)]))
    assert len(circle) == MOST_CORNERS
    assert np.mean(inside(points, circle) == (np.linalg.norm(points, axis=1) < 0.8)) > 0.995


@pytest.mark.parametrize("n_classes", [2, 4])
def test_stored_trees_give_scikit_learns_probabilities(n_classes):
    (train, labels), (new, _) = blobs(300, 5, n_classes=n_classes), blobs(80, 5, seed=1, n_classes=n_classes)
    fitted = boosting(n_classes).fit(train, labels)
    rows = np.vstack([new, train])
    found = Trees.from_arrays(exported(fitted).arrays()).log_probabilities(rows)
    np.testing.assert_allclose(np.exp(found), fitted.predict_proba(rows), atol=1e-9)


def test_relevance_leaves_out_noise_and_constants_and_keeps_what_the_model_or_the_labels_follow():
    rng = np.random.default_rng(0)
    layer = rng.normal(size=(3000, 5)) * [1, 1, 1, 1, 0]
    labels = (layer[:, 0] + layer[:, 1] ** 2 > 1).astype(int)
    probabilities = softmax(np.outer(layer[:, 0] + layer[:, 2], [-1, 1]), axis=1)
    np.testing.assert_allclose(fit_relevance(layer, probabilities, labels), [1, 1, 1, 0, 0], atol=0.05)


def test_the_margin_is_the_lead_of_the_greatest_logit():
    logits = np.random.default_rng(0).normal(size=(50, 5))
    ordered = np.sort(logits, axis=1)
    for given in ({"logits": logits}, {"probabilities": softmax(logits, axis=1)}):
        np.testing.assert_allclose(baselines.margin(Split.from_arrays(**given)), ordered[:, -1] - ordered[:, -2])


def test_p_norm_logits_undo_a_scale_that_means_nothing_and_else_leave_softmax():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3000, 10))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    sound = Split.from_arrays(logits=logits, labels=labels)
    np.testing.assert_array_equal(baselines.p_norm(sound, sound), sound.confidence)
    scaled = Split.from_arrays(logits=logits * np.exp(2 * rng.normal(size=(3000, 1))), labels=labels)
    found, centred = baselines.p_norm(scaled, scaled), logits - logits.mean(axis=1, keepdims=True)
    slow = [[row.max() / np.sum(np.abs(row) ** p) ** (1 / p) for row in centred] for p in range(1, 11)]
    assert any(np.allclose(found, each) for each in slow)


def test_normalised_mahalanobis_is_the_distance_between_directions():
    (train, labels), (new, _) = blobs(300, 6), blobs(40, 6, seed=1)
    slow = slow_distances(normalize(train), labels, normalize(new))
    np.testing.assert_allclose(
        baselines.normalised_mahalanobis(train, labels, 7 * new), -np.sqrt(slow.min(axis=1)), rtol=1e-4
    )
