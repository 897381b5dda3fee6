"""Other people's scores, to measure ALICE against. Higher means more trusted in each."""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, logsumexp, softmax

from alice_viz.competence.gaussians import Gaussians, centre_and_unit
from alice_viz.competence.neighbours import MOST_ROWS, fit_neighbours, spread_sample
from alice_viz.split import Split

NEIGHBOUR = 10


def max_softmax(split: Split) -> np.ndarray:
    """The model's own confidence (Hendrycks and Gimpel 2017)."""
    return split.probabilities.max(axis=1)


def temperature_scaled(tuning: Split, split: Split) -> np.ndarray:
    """The confidence at the temperature with the least log loss on the tuning rows (Guo et al. 2017)."""
    known = np.flatnonzero(tuning.labels >= 0)[:MOST_ROWS]
    logs, true = _logits(tuning)[known], (np.arange(len(known)), tuning.labels[known])
    best = optimize.minimize_scalar(lambda t: -log_softmax(logs * np.exp(t), axis=1)[true].sum(), bounds=(-5, 5))
    return softmax(_logits(split) * np.exp(best.x), axis=1).max(axis=1)


def energy(split: Split) -> np.ndarray | None:
    """The log of the summed exponentials of the logits (Liu et al. 2020). Probabilities have lost it."""
    return None if split.logits is None else logsumexp(split.logits, axis=1)


def mahalanobis(gaussians: Gaussians, layer: np.ndarray) -> np.ndarray:
    """Minus the distance to the nearest class Gaussian (Lee et al. 2018)."""
    return -np.sqrt(gaussians.squared_distances(layer).min(axis=1))


def trust_score(train: np.ndarray, labels: np.ndarray, layer: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The distance to the nearest other class over that to the predicted class (Jiang et al. 2018).

    As in their code by default, the nearest row counts and no training row is filtered out.
    """
    centre, unit = centre_and_unit(train)
    rows = _reference_rows(train, labels)
    neighbours = fit_neighbours((train[rows] - centre) / unit, labels[rows])
    distances = neighbours.to_classes((layer - centre) / unit)
    predicted = neighbours.columns == predictions[:, None]
    to_own = np.where(predicted, distances, np.inf).min(axis=1)
    to_other = np.where(predicted, 1e12, distances).min(axis=1)
    return to_other / (to_own + 1e-12)


def nearest_neighbours(train: np.ndarray, labels: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """Minus the distance to the tenth nearest training row, all scaled to length 1 (Sun et al. 2022)."""
    rows = _reference_rows(train, labels)
    return -fit_neighbours(_directions(train[rows]), labels[rows]).to_kth(_directions(layer), NEIGHBOUR)


def _logits(split: Split) -> np.ndarray:
    if split.logits is None:
        return split.log_probabilities
    return np.maximum(split.logits - split.logits.max(axis=1, keepdims=True), -1e4)


def _reference_rows(train: np.ndarray, labels: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(labels >= 0)
    return known[spread_sample(train.sum(axis=1)[known], labels[known], MOST_ROWS)]


def _directions(layer: np.ndarray) -> np.ndarray:
    scaled = layer / np.maximum(np.abs(layer).max(axis=1, keepdims=True).astype(np.float64), 1e-300)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)
