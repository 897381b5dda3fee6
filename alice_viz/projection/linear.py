"""Linear maps to two dimensions: principal components and neighbourhood components."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.gaussians import centre_and_unit, squared_distances
from alice_viz.competence.moments import precision_for, scatter_axes
from alice_viz.execution.blocks import rowwise

SAMPLE = 20_000
"""Projections are fitted on at most this many rows, drawn evenly across classes."""
NCA_STEPS, NCA_BATCH, NCA_WIDTH = 400, 256, 128


@dataclass(frozen=True)
class LinearMap:
    """x -> (x − centre) / unit @ matrix."""

    centre: np.ndarray
    unit: float
    matrix: np.ndarray

    def __call__(self, layer: np.ndarray) -> np.ndarray:
        points = rowwise(lambda rows: (layer[rows] - self.centre) / self.unit @ self.matrix, *layer.shape)
        return np.clip(points, -1e6, 1e6).astype(np.float32)


def stratified_sample(classes: np.ndarray, size: int) -> np.ndarray:
    """Sorted row numbers: all rows of small classes, and equally many of each large one."""
    if len(classes) <= size:
        return np.arange(len(classes))
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    place_in_class = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(place_in_class, kind="stable")[:size]])


def fit_pca(layer: np.ndarray) -> LinearMap:
    """The two directions of greatest variance."""
    centre, unit = centre_and_unit(layer)
    return LinearMap(centre, unit, _two_columns(_leading_axes(layer, centre, unit, 2)[1]))


def fit_nca(layer: np.ndarray, labels: np.ndarray) -> LinearMap:
    """Neighbourhood components analysis (Goldberger et al. 2004), by Adam on minibatches.

    It maximises the chance that a row's soft nearest neighbour in the picture has the same label.
    """
    centre, unit = centre_and_unit(layer)
    span = np.ptp(layer, axis=0) / unit
    span = np.where(span > 1e-7, span, np.inf)  # so that no feature counts for its unit of measure
    variances, axes = _leading_axes(layer, centre, unit * span, NCA_WIDTH)
    if len(variances) < 3 or len(np.unique(labels)) < 2:
        return fit_pca(layer)
    whiten = axes / np.sqrt(variances + 1e-3 * variances.mean()) / span[:, None]
    points = LinearMap(centre, unit, whiten)(layer)

    rng = np.random.default_rng(0)
    # Each class is drawn about equally often, so that a rare one gets a place of its own.
    _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    crowding, batch = sizes[groups], min(NCA_BATCH, len(points))
    matrix = _discriminants(points, labels)
    momentum, energy = np.zeros_like(matrix), np.zeros_like(matrix)
    for step in range(1, NCA_STEPS + 1):
        rows = np.argpartition(rng.exponential(size=len(points)) * crowding, batch - 1)[:batch]
        gradient = nca_gradient(matrix, points[rows], labels[rows])
        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (gradient**2 - energy)
        rate = 0.1 * (1 - step / (NCA_STEPS + 1))
        matrix += rate * momentum / (1 - 0.9**step) / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
    return LinearMap(centre, unit, whiten @ matrix)


def nca_gradient(matrix: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The gradient of the mean chance that a point picks a neighbour of its own class."""
    embedded = points @ matrix
    picks = squared_distances(embedded, embedded)
    np.fill_diagonal(picks, np.inf)
    picks -= picks.min(axis=1, keepdims=True)
    np.exp(-np.minimum(picks, 40, out=picks), out=picks)
    picks /= picks.sum(axis=1, keepdims=True)
    same = picks * (labels[:, None] == labels)
    pulls = picks * same.sum(axis=1, keepdims=True) - same  # each row sums to 0
    moves = pulls.sum(axis=0)[:, None] * embedded - pulls @ embedded - pulls.T @ embedded
    return 2 * points.T @ moves / len(points)


def principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The greatest variances that are not 0, and their axes, with signs that do not depend on the machine."""
    return _leading_axes(centred, np.zeros(centred.shape[1]), 1.0, count)


def _leading_axes(
    layer: np.ndarray, centre: np.ndarray, unit: np.ndarray | float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    dtype = precision_for(*layer.shape)
    variances, axes = scatter_axes(lambda rows: (layer[rows] - centre) / unit, layer.shape, dtype)
    variances, axes = variances[-count:], axes[:, -count:].astype(np.float64)
    alive = variances > (1e-12 if dtype == np.float64 else 1e-6) * max(variances[-1], 1e-12)
    variances, axes = variances[alive][::-1], axes[:, alive][:, ::-1]
    return variances, axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


def _discriminants(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A start for NCA: the directions in which the class means differ most, then those of most variance."""
    means = np.stack([points[labels == label].mean(axis=0) for label in np.unique(labels)])
    between = means.T @ means / len(means) + np.diag(np.linspace(1e-4, 0, points.shape[1]))
    return 2 * np.ascontiguousarray(linalg.eigh(between, driver="evd")[1][:, :-3:-1], dtype=np.float32)


def _two_columns(axes: np.ndarray) -> np.ndarray:
    return np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))
