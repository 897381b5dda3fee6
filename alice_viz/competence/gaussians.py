"""Class Gaussians and Mahalanobis distances: one whitening, then matrix products in bounded chunks."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from alice_viz.arrays import chunks

SMALLEST_SHRINKAGE = 1e-6
"""Keeps the covariance invertible where the Ledoit-Wolf estimate asks for no shrinkage at all."""
WIDE = 256
"""Layers wider than this are whitened in float32, if their covariance is well conditioned."""


@dataclass(frozen=True)
class Whitening:
    """x -> (x − centre) / unit @ matrix. The unit keeps squares of tiny or huge layers in range."""

    centre: np.ndarray
    unit: float
    matrix: np.ndarray

    def __call__(self, layer: np.ndarray) -> np.ndarray:
        # Rows absurdly far from the training rows stay far, and stay finite when squared.
        limit = 1e6 if self.matrix.dtype == np.float32 else 1e50
        rescaled = layer - self.centre
        with np.errstate(over="ignore"):
            rescaled /= self.unit
        return np.clip(rescaled, -limit, limit, out=rescaled).astype(self.matrix.dtype, copy=False) @ self.matrix


@dataclass(frozen=True)
class Gaussians:
    """One Gaussian for each class in ``columns``, with one shared whitening or one each.

    ``means`` lie in the whitened space.
    """

    columns: np.ndarray
    means: np.ndarray
    whitenings: tuple[Whitening, ...]

    def squared_distances(self, layer: np.ndarray) -> np.ndarray:
        """n × len(columns) squared Mahalanobis distances."""
        distances = np.empty((len(layer), len(self.columns)))
        for rows in chunks(len(layer), max(layer.shape[1], len(self.columns))):
            if len(self.whitenings) == 1:
                distances[rows] = squared_distances(self.whitenings[0](layer[rows]), self.means)
            else:
                for index, whiten in enumerate(self.whitenings):
                    distances[rows, index] = np.square(whiten(layer[rows]) - self.means[index]).sum(axis=1)
        return distances


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """All squared Euclidean distances, as |a|² − 2 a·b + |b|²."""
    distances = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def centre_and_unit(layer: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean row, and the largest deviation from it (1 for a constant layer)."""
    low, high = layer.min(axis=0).astype(np.float64), layer.max(axis=0).astype(np.float64)
    centre = np.where(low == high, low, layer.mean(axis=0, dtype=np.float64))
    return centre, float(np.maximum(high - centre, centre - low).max()) or 1.0


def membership(predictions: np.ndarray, labels: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (row, class): the rows predicted as each class, or its labelled rows if those are under two."""
    scarce = np.bincount(predictions, minlength=n_classes) < 2
    labelled = np.bincount(labels[labels >= 0], minlength=n_classes) > 0
    by_prediction = np.flatnonzero(~(scarce & labelled)[predictions])
    by_label = np.flatnonzero((labels >= 0) & scarce[np.maximum(labels, 0)])
    return np.concatenate([by_prediction, by_label]), np.concatenate([predictions[by_prediction], labels[by_label]])


def fit_gaussians(layer: np.ndarray, rows: np.ndarray, classes: np.ndarray, *, tied: bool = True) -> Gaussians:
    """Fit a Gaussian to each class's rows, given as pairs from `membership`.

    The covariance is shrunk as in Ledoit and Wolf 2004, which makes it invertible with dead units and
    with more features than rows.
    """
    centre, unit = centre_and_unit(layer)
    columns, groups, counts = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.zeros((len(columns), layer.shape[1]))
    for part in chunks(len(rows), layer.shape[1]):
        size = part.stop - part.start
        picker = sparse.csr_array((np.ones(size), (groups[part], np.arange(size))), (len(columns), size))
        means += picker @ ((layer[rows[part]] - centre) / unit)
    means /= counts[:, None]

    def whitening(chosen: np.ndarray) -> Whitening | None:
        scatter, fourth = np.zeros((layer.shape[1],) * 2), 0.0
        for part in chunks(len(chosen), layer.shape[1]):
            residuals = (layer[rows[chosen[part]]] - centre) / unit - means[groups[chosen[part]]]
            scatter += residuals.T @ residuals
            fourth += np.square(np.einsum("ij,ij->i", residuals, residuals)).sum()
        matrix = _inverse_root(scatter / len(chosen), fourth / len(chosen), len(chosen))
        return None if matrix is None else Whitening(centre, unit, matrix)

    # Rows that do not vary within their classes leave no covariance: plain distances stand in.
    shared = whitening(np.arange(len(rows))) or Whitening(centre, unit, np.eye(layer.shape[1]))
    if tied:
        return Gaussians(columns, (means @ shared.matrix).astype(shared.matrix.dtype), (shared,))
    own = tuple(whitening(np.flatnonzero(groups == index)) or shared for index in range(len(columns)))
    return Gaussians(columns, np.stack([mean @ w.matrix for mean, w in zip(means, own, strict=True)]), own)


def _inverse_root(covariance: np.ndarray, fourth_moment: float, n_rows: int) -> np.ndarray | None:
    """W with W Wᵀ the inverse of the shrunk covariance, or None where nothing varies."""
    width = len(covariance)
    mean_variance = np.trace(covariance) / width
    if mean_variance < 1e-24:
        return None
    norm = np.square(covariance).sum()
    spread = norm - width * mean_variance**2
    noise = (fourth_moment - norm) / n_rows
    shrinkage = float(np.clip(noise / spread, SMALLEST_SHRINKAGE, 1)) if spread > 0 else 1.0
    shrunk = (1 - shrinkage) * covariance + shrinkage * mean_variance * np.eye(width)
    root = linalg.solve_triangular(linalg.cholesky(shrunk, lower=True), np.eye(width), lower=True).T
    # float32 keeps five digits of a distance only while the whitened rows stay moderate in length.
    moderate = np.square(root).sum() / width < 1e4
    return np.ascontiguousarray(root, dtype=np.float32 if width > WIDE and moderate else np.float64)
