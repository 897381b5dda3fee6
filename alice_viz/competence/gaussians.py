"""Class Gaussians and Mahalanobis distances: one whitening, then matrix products in bounded chunks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.moments import class_sums
from alice_viz.execution.blocks import chunks, rowwise
from alice_viz.execution.workers import on_workers
from alice_viz.lazy import lazy

SMALLEST_SHRINKAGE = 1e-6
"""Keeps the covariance invertible where the Ledoit-Wolf estimate asks for no shrinkage at all."""
WIDE = 256
"""Layers wider than this are whitened in float32, if their covariance is well conditioned."""


Piece = tuple[np.ndarray, np.ndarray]
"""Some rows of a layer, and the group of each."""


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

    def arrays(self) -> Arrays:
        return {"centre": self.centre, "unit": self.unit, "matrix": self.matrix}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Whitening":
        return Whitening(stored["centre"], float(stored["unit"]), stored["matrix"])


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

        def block(rows: slice) -> np.ndarray:
            if len(self.whitenings) == 1:
                points = self.whitenings[0](layer[rows])
                return squared_distances(points, self.means, self._norms).astype(np.float64, copy=False)
            pairs = zip(self.whitenings, self.means, strict=True)
            return np.column_stack(
                [np.square(whiten(layer[rows]) - mean).sum(axis=1) for whiten, mean in pairs]
            ).astype(float)

        return rowwise(block, len(layer), max(layer.shape[1], len(self.columns)))

    @lazy
    def _norms(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.means, self.means)

    def arrays(self) -> Arrays:
        return {"columns": self.columns, "means": self.means, "whitenings": [part.arrays() for part in self.whitenings]}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Gaussians":
        return Gaussians(stored["columns"], stored["means"], tuple(map(Whitening.from_arrays, stored["whitenings"])))


def shortened(points: np.ndarray, longest: float | np.ndarray) -> np.ndarray:
    """No longer than ``longest``, so that a few wild rows do not set every direction."""
    return points * np.minimum(1, longest / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9))


def squared_distances(points: np.ndarray, others: np.ndarray, norms: np.ndarray | None = None) -> np.ndarray:
    """All squared Euclidean distances, as |a|² − 2 a·b + |b|². ``norms`` are the |b|², where they are known."""
    distances = (-2 * points) @ others.T if len(points) < len(others) else points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others) if norms is None else norms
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


def fit_gaussians(
    layer: np.ndarray, rows: np.ndarray, classes: np.ndarray, *, tied: bool = True, added: np.ndarray | float = 0.0
) -> Gaussians:
    """Fit a Gaussian to each class's rows, given as pairs from `membership`. ``added`` widens each feature's variance.

    The covariance is shrunk as in Ledoit and Wolf 2004, which makes it invertible with dead units and
    with more features than rows. The fit is two passes of sums over pieces of the rows, which any worker can take.
    """
    centre, unit = centre_and_unit(layer)
    columns, groups, counts = np.unique(classes, return_inverse=True, return_counts=True)

    def pieces(chosen: np.ndarray) -> Iterator[Piece]:
        return ((layer[rows[chosen[part]]], groups[chosen[part]]) for part in chunks(len(chosen), layer.shape[1]))

    sums = on_workers(_class_sums, (centre, unit, len(columns)), pieces(np.arange(len(rows))))
    means = sum(sums) / counts[:, None]

    def whitening(chosen: np.ndarray) -> Whitening | None:
        scatter, fourth = np.zeros((layer.shape[1],) * 2), 0.0
        for squares, fourths in on_workers(_scatter_sums, (centre, unit, means), pieces(chosen)):
            scatter += squares
            fourth += fourths
        matrix = _inverse_root(scatter / len(chosen), fourth / len(chosen), len(chosen), added / unit / unit)
        return None if matrix is None else Whitening(centre, unit, matrix)

    # Rows that do not vary within their classes leave no covariance: plain distances stand in.
    shared = whitening(np.arange(len(rows))) or Whitening(centre, unit, np.eye(layer.shape[1]))
    if tied:
        return Gaussians(columns, (means @ shared.matrix).astype(shared.matrix.dtype), (shared,))
    own = tuple(whitening(np.flatnonzero(groups == index)) or shared for index in range(len(columns)))
    return Gaussians(columns, np.stack([mean @ w.matrix for mean, w in zip(means, own, strict=True)]), own)


def _class_sums(shared: tuple[np.ndarray, float, int], piece: Piece) -> np.ndarray:
    (centre, unit, n_groups), (values, groups) = shared, piece
    return class_sums((values - centre) / unit, groups, n_groups)


def _scatter_sums(shared: tuple[np.ndarray, float, np.ndarray], piece: Piece) -> tuple[np.ndarray, float]:
    """The residuals' products, and the sum of their lengths to the fourth, which sets the shrinkage."""
    (centre, unit, means), (values, groups) = shared, piece
    residuals = (values - centre) / unit - means[groups]
    return residuals.T @ residuals, float(np.square(np.einsum("ij,ij->i", residuals, residuals)).sum())


def _inverse_root(
    covariance: np.ndarray, fourth_moment: float, n_rows: int, added: np.ndarray | float
) -> np.ndarray | None:
    """W with W Wᵀ the inverse of the shrunk covariance, or None where nothing varies."""
    width = len(covariance)
    mean_variance = np.trace(covariance) / width
    if mean_variance < 1e-24:
        return None
    norm = np.square(covariance).sum()
    spread = norm - width * mean_variance**2
    noise = (fourth_moment - norm) / n_rows
    shrinkage = float(np.clip(noise / spread, SMALLEST_SHRINKAGE, 1)) if spread > 0 else 1.0
    shrunk = (1 - shrinkage) * covariance + (shrinkage * mean_variance + added) * np.eye(width)
    root = linalg.solve_triangular(linalg.cholesky(shrunk, lower=True), np.eye(width), lower=True).T
    # float32 keeps five digits of a distance only while the whitened rows stay moderate in length.
    moderate = np.square(root).sum() / width < 1e4
    return np.ascontiguousarray(root, dtype=np.float32 if width > WIDE and moderate else np.float64)
