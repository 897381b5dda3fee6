"""A probe that is not linear: ridge regression on Gaussian bumps around landmark rows (Nyström)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.moments import class_sums
from alice_viz.competence.neighbours import spread_sample
from alice_viz.execution.blocks import rowwise, summed
from alice_viz.lazy import lazy

LANDMARKS = 1000
RIDGE = 0.3


@dataclass(frozen=True)
class KernelProbe:
    """Far from every landmark, all its class scores fall to 0, where a linear probe's would grow."""

    landmarks: np.ndarray
    weights: np.ndarray

    def scores(self, points: np.ndarray) -> np.ndarray:
        """n × (classes with rows): about 1 for a row's class and 0 for the others, less their mean."""
        landmarks, norms = self.landmarks, self._norms
        return rowwise(lambda rows: _rbf(points[rows], landmarks, norms) @ self.weights, len(points), len(landmarks))

    @lazy
    def _norms(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.landmarks, self.landmarks)

    def arrays(self) -> Arrays:
        return {"landmarks": self.landmarks, "weights": self.weights}

    @staticmethod
    def from_arrays(stored: Arrays) -> "KernelProbe":
        return KernelProbe(stored["landmarks"], stored["weights"])


def fit_kernel_probe(points: np.ndarray, labels: np.ndarray) -> KernelProbe:
    """``points`` are whitened, so that a squared distance of one for each feature is a natural width."""
    columns, targets, counts = np.unique(labels, return_inverse=True, return_counts=True)
    landmarks = points[spread_sample(np.einsum("ij,ij->i", points, points), labels, LANDMARKS)].astype(np.float64)
    # Halfway to balanced: a rare class is heard, and its few rows do not carry the whole fit.
    row_weights = np.sqrt(counts.mean() / counts)[targets, None]

    def sums(rows: slice) -> np.ndarray:
        roots = np.sqrt(row_weights[rows])
        kernel = _rbf(points[rows], landmarks) * roots
        return np.vstack([kernel.T @ kernel, class_sums(kernel * roots, targets[rows], len(columns))])

    gram, by_class = np.split(summed(sums, len(points), len(landmarks)), [len(landmarks)])
    gram += RIDGE * _rbf(landmarks, landmarks)
    moments = (by_class - by_class.mean(axis=0)).T
    gram[np.diag_indices_from(gram)] += 1e-5 * np.trace(gram) / len(gram)
    return KernelProbe(landmarks, linalg.cho_solve(linalg.cho_factor(gram), moments))


def _rbf(points: np.ndarray, landmarks: np.ndarray, norms: np.ndarray | None = None) -> np.ndarray:
    exponents = squared_distances(points.astype(np.float64, copy=False), landmarks, norms)
    exponents *= -1 / landmarks.shape[1]
    return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)
