"""One or more layers as a single space in which distances mean something."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import Gaussians, fit_gaussians, squared_distances
from alice_viz.competence.probe import Standardiser, fit_standardiser
from alice_viz.execution.blocks import chunks, rowwise

WIDEST = 256
"""A wider layer keeps this many principal components, and the length of the rest as one more feature."""


@dataclass(frozen=True)
class Gaussianiser:
    """Brings a layer nearer to a Gaussian: roots of the features that are never negative, then standardised."""

    rooted: np.ndarray
    standardise: Standardiser
    axes: np.ndarray | None

    def __call__(self, layer: np.ndarray) -> np.ndarray:
        return rowwise(lambda rows: self._block(layer[rows]), *layer.shape)

    def _block(self, layer: np.ndarray) -> np.ndarray:
        values = self.standardise(_roots(layer, self.rooted))
        if self.axes is None:
            return values
        kept = values @ self.axes
        rest = np.einsum("ij,ij->i", values, values) - np.einsum("ij,ij->i", kept, kept)
        return np.column_stack([kept, np.sqrt(np.maximum(rest, 0) + 1)])

    def arrays(self) -> Arrays:
        return {"rooted": self.rooted, "standardise": self.standardise.arrays(), "axes": self.axes}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Gaussianiser":
        return Gaussianiser(stored["rooted"], Standardiser.from_arrays(stored["standardise"]), stored.get("axes"))


@dataclass(frozen=True)
class Space:
    """Some of the Gaussianised layers side by side, with class Gaussians of one shared covariance."""

    layers: np.ndarray
    gaussians: Gaussians

    def points(self, gaussianised: Sequence[np.ndarray]) -> np.ndarray:
        """The rows, whitened."""
        return self.gaussians.whitenings[0](np.hstack([gaussianised[index] for index in self.layers]))

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        """From whitened rows to each class's mean."""
        return squared_distances(points.astype(np.float64), self.gaussians.means.astype(np.float64))

    def arrays(self) -> Arrays:
        return {"layers": self.layers, "gaussians": self.gaussians.arrays()}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Space":
        return Space(stored["layers"], Gaussians.from_arrays(stored["gaussians"]))


def fit_gaussianiser(layer: np.ndarray) -> Gaussianiser:
    """Fit on the training rows."""
    rooted = layer.min(axis=0) >= 0
    values = rowwise(lambda rows: _roots(layer[rows], rooted), *layer.shape)
    plain = fit_standardiser(values)
    alive = np.isfinite(plain.deviation)
    # A unit that is all but dead would be blown up by its own deviation, and one that is dead would be
    # ignored when it wakes. Both are measured against the unit that is typical of the layer.
    typical = np.median(plain.deviation[alive]) if alive.any() else np.abs(plain.centre).max() or 1.0
    least = values.min(axis=0)
    rare = sum((values[rows] != least).sum(axis=0) for rows in chunks(*layer.shape)) / len(layer) < 0.05
    own = np.where(alive, plain.deviation, 0)
    floor = np.where(alive, np.minimum(typical, np.ptp(values, axis=0)), np.maximum(typical, np.abs(plain.centre)))
    standardise = Standardiser(plain.centre, np.where(rare | ~alive, np.maximum(own, floor), own))
    width = layer.shape[1]
    if width <= WIDEST:
        return Gaussianiser(rooted, standardise, None)
    scatter = sum((block := standardise(values[rows])).T @ block for rows in chunks(*layer.shape))
    axes = linalg.eigh(scatter, driver="evd")[1]  # asked for a subset, eigh can fail on repeated eigenvalues
    return Gaussianiser(rooted, standardise, axes[:, -min(WIDEST, max(1, len(layer) // 2)) :].copy())


def fit_space(gaussianised: Sequence[np.ndarray], layers: Sequence[int], labels: np.ndarray) -> Space:
    """Fit on labelled training rows."""
    joined = np.hstack([gaussianised[index] for index in layers])
    return Space(np.array(layers), fit_gaussians(joined, np.arange(len(labels)), labels))


def _roots(layer: np.ndarray, rooted: np.ndarray) -> np.ndarray:
    values = layer.astype(np.float64)
    return np.where(rooted, np.copysign(np.sqrt(np.abs(values)), values), values)
