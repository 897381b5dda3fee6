"""Probes that score a row's classes without having seen its label.

Every row belongs to a fold, and is scored by the probes that were fitted on the other folds. Only the features'
scaling and the kernel's landmarks are shared between folds, and neither reads a label.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import linalg

from alice_viz.competence.calibrated.ensemble import widened
from alice_viz.competence.calibrated.space import Gaussianiser, fit_gaussianiser
from alice_viz.competence.gaussians import Gaussians, fit_gaussians, squared_distances
from alice_viz.competence.moments import class_sums
from alice_viz.execution.blocks import summed
from alice_viz.execution.workers import in_threads

FOLDS = 5
LANDMARKS, RIDGE = 1000, 0.3
_MOST_TREES, _MOST_ROUNDS, _FEWEST_ROUNDS = 200, 50, 10
_MAD_OF_A_NORMAL = 0.6745


class Probes(Protocol):
    def output(self, layers: Sequence[np.ndarray], folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """M × n × K class scores, and how far each row is from every class, as a standard normal score."""


@dataclass(frozen=True)
class FeatureProbes:
    """Class Gaussians, and ridge regression on Gaussian bumps around landmark rows, for each fold."""

    gaussianisers: tuple[Gaussianiser, ...]
    unit: float
    gaussians: tuple[Gaussians, ...]
    landmarks: np.ndarray
    weights: np.ndarray
    usual_distance: float
    distance_spread: float

    def output(self, layers: Sequence[np.ndarray], folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = _joined(self.gaussianisers, layers) / self.unit
        scores, distances = np.empty((2, len(points), self.weights.shape[2])), np.empty(len(points))
        for fold in np.unique(folds):
            rows, gaussians = folds == fold, self.gaussians[fold]
            squares = gaussians.squared_distances(points[rows])
            scores[0, rows] = widened(-squares / 2, gaussians.columns, scores.shape[2])
            scores[1, rows] = _bumps(points[rows], self.landmarks) @ self.weights[fold]
            distances[rows] = np.cbrt(squares.min(axis=1))
        return scores, (distances - self.usual_distance) / self.distance_spread


@dataclass(frozen=True)
class TreeProbes:
    """Boosted trees for each fold. They cannot tell that a row is far away."""

    classifiers: tuple[Any, ...]
    n_classes: int

    def output(self, layers: Sequence[np.ndarray], folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.zeros((len(folds), self.n_classes))
        for fold in np.unique(folds):
            rows, fitted = folds == fold, self.classifiers[fold]
            probabilities[np.ix_(rows, fitted.classes_)] = fitted.predict_proba(layers[0][rows])
        return np.log(probabilities + 0.05 / self.n_classes)[None], np.full(len(folds), -np.inf)


def fit_feature_probes(
    layers: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray, n_classes: int, familiar: np.ndarray
) -> FeatureProbes:
    """The Gaussians are fitted on the rows that ``familiar`` marks, so that other rows can stand out as far away."""
    gaussianisers = tuple(map(fit_gaussianiser, layers))
    points = _joined(gaussianisers, layers)
    unit = float(np.sqrt(np.einsum("ij,ij->", points, points) / len(points))) or 1.0
    points /= unit
    others = [np.flatnonzero(familiar & (folds != fold)) for fold in range(FOLDS)]
    gaussians = tuple(fit_gaussians(points, rows, labels[rows]) for rows in others)
    squares = [gaussians[fold].squared_distances(points[folds == fold]).min(axis=1) for fold in np.unique(folds)]
    distances = np.cbrt(np.concatenate(squares))
    usual = float(np.median(distances))
    spread = max(float(np.median(np.abs(distances - usual))) / _MAD_OF_A_NORMAL, 0.02 * usual, 1e-9)
    landmarks = points[np.random.default_rng(0).permutation(len(points))[:LANDMARKS]].astype(np.float32)
    weights = _ridge_weights(points, landmarks, labels, folds, n_classes)
    return FeatureProbes(gaussianisers, unit, gaussians, landmarks, weights, usual, spread)


def fit_tree_probes(layers: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray, n_classes: int) -> TreeProbes:
    from sklearn.ensemble import HistGradientBoostingClassifier

    rounds = int(np.clip(_MOST_TREES // n_classes, _FEWEST_ROUNDS, _MOST_ROUNDS))
    options = {"max_iter": rounds, "learning_rate": 0.2, "l2_regularization": 1, "early_stopping": False}
    fitted = (
        HistGradientBoostingClassifier(**options, random_state=0).fit(layers[0][folds != fold], labels[folds != fold])
        for fold in range(FOLDS)
    )
    return TreeProbes(tuple(fitted), n_classes)


def _ridge_weights(
    points: np.ndarray, landmarks: np.ndarray, labels: np.ndarray, folds: np.ndarray, n_classes: int
) -> np.ndarray:
    """folds × landmarks × K. A fold's sums are those of all rows less its own, so the rows are read once."""

    def sums(rows: np.ndarray) -> np.ndarray:
        bumps = _bumps(points[rows], landmarks).astype(np.float64)
        return np.hstack([bumps.T @ bumps, class_sums(bumps, labels[rows], n_classes).T])

    def of_fold(fold: int) -> np.ndarray:
        own = np.flatnonzero(folds == fold)
        return summed(lambda part: sums(own[part]), len(own), len(landmarks))

    grams, moments = np.split(np.array(list(in_threads(of_fold, range(FOLDS)))), [len(landmarks)], axis=2)
    # The diagonal is raised by more than the rounding of float32 can take from an eigenvalue.
    whole = grams.sum(axis=0) + RIDGE * (_bumps(landmarks, landmarks) + 1e-2 * np.eye(len(landmarks)))
    rest = zip(whole - grams, moments.sum(axis=0) - moments, strict=True)
    return np.array([linalg.lu_solve(linalg.lu_factor(gram), moment) for gram, moment in rest], dtype=np.float32)


def _joined(gaussianisers: Sequence[Gaussianiser], layers: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack([gaussianise(layer) for gaussianise, layer in zip(gaussianisers, layers, strict=True)])


def _bumps(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    squares = squared_distances(points.astype(np.float32), landmarks)
    return np.exp(-np.minimum(squares, 30, out=squares), out=squares)
