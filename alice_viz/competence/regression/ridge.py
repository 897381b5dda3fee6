"""The probe of one layer: ridge regression on its features and on Gaussian bumps around landmark rows (Nyström)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import squared_distances
from alice_viz.execution.blocks import rowwise

MOST_ROWS, LANDMARKS = 12_000, 500
_RIDGES = 10.0 ** np.arange(-3, 5, 0.5)
_SIZE_FLOOR, _MATTERS = 0.2, 0.2


@dataclass(frozen=True)
class Ridge:
    """Features are held to the training rows' range, where the fit means something, and ``stretch`` weighs them."""

    low: np.ndarray
    high: np.ndarray
    stretch: np.ndarray
    landmarks: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """n × 2T: each of the T targets, and then the logarithm of each one's usual miss."""

        def block(rows: slice) -> np.ndarray:
            points = np.clip(features[rows], self.low, self.high) * self.stretch
            return _expanded(points, self.landmarks) @ self.weights + self.bias

        return rowwise(block, len(features), len(self.weights))

    def outside(self, features: np.ndarray) -> np.ndarray:
        """By how much each feature passes that range, weighed so that all rows' deviation is 1."""
        return (features - np.clip(features, self.low, self.high)) * self.stretch

    def beyond(self, features: np.ndarray) -> np.ndarray:
        """How far rows lie `outside` along the features that matter."""
        reach = (self.high - self.low) * self.stretch
        return np.linalg.norm(self.outside(features)[:, reach > _MATTERS * reach.max()], axis=1)

    def arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in _NAMES}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Ridge":
        return Ridge(*(stored[name] for name in _NAMES))


_NAMES = ("low", "high", "stretch", "landmarks", "weights", "bias")


def fit_ridge(features: np.ndarray, targets: np.ndarray, *, linear: bool = False) -> Ridge:
    """``targets`` is n × T, and the rows are in an order that does not depend on how they came.

    A first fit shows how steeply the first target follows each feature, and the second weighs them by that
    (Radhakrishnan et al. 2024).
    """
    step = -(-len(features) // MOST_ROWS)
    features, targets = features[::step], targets[::step]
    low, high = np.quantile(features, [0.0005, 0.9995], axis=0)
    features = np.clip(features, low, high)
    chosen = np.linspace(0, len(features) - 1, 0 if linear else min(LANDMARKS, len(features))).astype(int)
    stretch = _normalised(np.ones(features.shape[1]), features)
    if not linear:
        points = features * stretch
        first = _Solver(points, points[chosen[::2]]).fit(targets[:, :1])[0][:, 0]
        stretch = _normalised(
            np.sqrt(_steepness(points[:: -(-len(points) // 2000)], points[chosen[::2]], first)), features
        )
    points = features * stretch
    solver = _Solver(points, points[chosen])
    weights, bias, misses = solver.fit(targets)
    size_weights, size_bias, _ = solver.fit(log_sizes(misses))
    return Ridge(low, high, stretch, points[chosen], np.hstack([weights, size_weights]), np.r_[bias, size_bias])


def log_sizes(misses: np.ndarray) -> np.ndarray:
    """With a floor, or a lucky hit would weigh more than any miss."""
    return np.log(np.abs(misses) + _SIZE_FLOOR * np.abs(misses).mean(axis=0) + 1e-9)


class _Solver:
    """One decomposition gives every target's fit at every ridge, and each row's miss were it left out."""

    def __init__(self, points: np.ndarray, landmarks: np.ndarray) -> None:
        design = _expanded(points, landmarks)
        self._mean = design.mean(axis=0)
        design -= self._mean
        penalty = linalg.block_diag(
            _bumps(landmarks, landmarks) + 1e-6 * np.eye(len(landmarks)), np.eye(points.shape[1])
        )
        variances, self._axes = linalg.eigh(design.T @ design, penalty)
        self._variances, self._design = np.maximum(variances, 0), design @ self._axes

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights, the bias and the misses, at the ridge with the least absolute miss for each target."""
        shrunk, means = 1 / (self._variances[:, None] + _RIDGES), targets.mean(axis=0)
        leverage = np.square(self._design) @ shrunk + 1 / len(targets)
        weights, misses = [], []
        for target in (targets - means).T:
            each = (target @ self._design)[:, None] * shrunk
            missed = (target[:, None] - self._design @ each) / np.maximum(1 - leverage, 1e-6)
            best = np.abs(missed).mean(axis=0).argmin()
            weights.append(self._axes @ each[:, best])
            misses.append(missed[:, best])
        return np.column_stack(weights), means - self._mean @ np.column_stack(weights), np.column_stack(misses)


def _normalised(stretch: np.ndarray, features: np.ndarray) -> np.ndarray:
    """So that the rows' total variance is 1."""
    return stretch / max(np.sqrt(features.var(axis=0) @ np.square(stretch)), 1e-9)


def _steepness(points: np.ndarray, landmarks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean squared slope of a fit along each feature."""
    pulls = _bumps(points, landmarks) * weights[: len(landmarks)]
    slopes = pulls @ landmarks - pulls.sum(axis=1, keepdims=True) * points + weights[len(landmarks) :]
    return np.square(slopes).mean(axis=0) + 1e-18


def _bumps(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    exponents = squared_distances(points, landmarks)
    exponents *= -0.5
    return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)


def _expanded(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.hstack([_bumps(points, landmarks), points])
