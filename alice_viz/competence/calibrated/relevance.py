"""How far each feature of a layer matters: to the model's output, or to the labels (docs/method.md)."""

import numpy as np
from scipy import sparse

from alice_viz.competence.probe import fit_standardiser
from alice_viz.data.split import SMALLEST_PROBABILITY
from alice_viz.execution.blocks import summed
from alice_viz.execution.workers import in_threads

MOST_ROWS = 10_000
FULL_SHARE = 0.005
"""A feature that explains this share of the variance counts in full."""
_BINS, _MOST_OUTPUTS, _STANDARD_ERRORS, _FEATURES_AT_ONCE = 8, 32, 4.0, 128


def fit_relevance(layer: np.ndarray, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A weight for each feature, from 0 for one that is constant or noise to 1."""
    targets = [np.sqrt(probabilities), probabilities.max(axis=1, keepdims=True), labels[:, None] == np.unique(labels)]
    logs = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY), dtype=np.float64)
    return _relevance(layer, targets, logs - logs.mean(axis=1, keepdims=True))


def fit_regression_relevance(layer: np.ndarray, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The same, where the error and its size count too."""
    targets = (predicted, true, true - predicted, np.abs(true - predicted))
    return _relevance(layer, [np.arcsinh(target)[:, None] for target in targets], predicted[:, None])


def _relevance(layer: np.ndarray, targets: list[np.ndarray], logits: np.ndarray) -> np.ndarray:
    standardise = fit_standardiser(layer)
    alive, values = np.isfinite(standardise.deviation), standardise(layer)
    narrowed = [_narrowed(target) for target in targets]
    parts = [values[:, start : start + _FEATURES_AT_ONCE] for start in range(0, len(alive), _FEATURES_AT_ONCE)]
    alone = np.concatenate(list(in_threads(lambda part: _explained_alone(part, narrowed), parts)))
    shares = np.maximum(alone, _explained_beside_others(values, _narrowed(logits)))
    # Among few rows, evidence that is spread thinly over many features, such as words, shows in none of them.
    if not shares[alive].any() or (len(layer) < 10 * alive.sum() and np.mean(shares[alive] > 0) < 0.5):
        return alive.astype(float) if alive.any() else np.ones(len(alive))
    return alive * np.sqrt(np.minimum(shares / min(FULL_SHARE, shares[alive].mean()), 1))


def _narrowed(target: np.ndarray) -> np.ndarray:
    """Centred, with variances that add up to 1. Many classes are mixed at random into fewer columns."""
    target = target.astype(np.float64)
    if target.shape[1] > _MOST_OUTPUTS:
        target = target @ np.random.default_rng(0).normal(size=(target.shape[1], _MOST_OUTPUTS))
    target -= target.mean(axis=0)
    return target / max(np.sqrt(target.var(axis=0).sum()), 1e-9)


def _explained_alone(values: np.ndarray, targets: list[np.ndarray]) -> np.ndarray:
    """The most that each feature's quantile bins explain of any target, beyond chance."""
    n_rows, width = values.shape
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS, axis=0)
    # An edge is a bin of its own, so that a common value stands apart from the rare ones on either side of it.
    bins = sum((values >= edge).astype(np.int32) + (values > edge) for edge in edges) + 2 * _BINS * np.arange(width)
    members = sparse.csr_array(
        (np.ones(values.size), bins.ravel(), np.arange(0, values.size + 1, width)), (n_rows, 2 * _BINS * width)
    )
    counts = members.sum(axis=0).reshape(width, -1)
    freedom, found = (counts > 0).sum(axis=1) - 1, []
    for target in targets:
        squares = np.square(members.T @ target).sum(axis=1).reshape(width, -1)
        between = (squares / np.maximum(counts, 1)).sum(axis=1)
        # By chance it is chi-squared, and the more columns vary apart from each other, the nearer it stays to its mean.
        spread = np.sqrt(2 * np.square(target.T @ target / n_rows).sum())
        found.append((between - freedom - _STANDARD_ERRORS * spread * (np.sqrt(freedom) + spread)) / n_rows)
    return np.maximum(np.max(found, axis=0), 0)


def _explained_beside_others(values: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """What each feature's slope in a linear copy of the model explains, beyond chance and the copy's own misfit.

    A linear model is copied exactly, so even a slight slope counts, and a move large enough to matter through it shows.
    """
    n_rows, width = values.shape
    if n_rows < 2 * width + 10:
        return np.zeros(width)
    scatter = summed(lambda rows: values[rows].T @ values[rows], n_rows, width)
    inverse = np.linalg.inv(scatter / n_rows + 1e-4 * np.eye(width))
    slopes = inverse @ (values.T @ logits / n_rows)
    misfit = np.square(logits - values @ slopes).sum() / (n_rows - width - 1)
    chance = misfit * (_STANDARD_ERRORS**2 * np.diag(inverse) / n_rows + 0.01)
    return np.maximum(np.square(slopes).sum(axis=1) - chance, 0)
