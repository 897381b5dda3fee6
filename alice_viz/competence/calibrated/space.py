"""One or more layers as a single space in which distances mean something."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import Gaussians, fit_gaussians, squared_distances
from alice_viz.competence.moments import precision_for, scatter_axes
from alice_viz.competence.probe import Standardiser, fit_standardiser
from alice_viz.execution.blocks import chunks, rowwise

WIDEST = 256
"""A wider layer keeps this many principal components, and the length of the rest as one more feature."""
_MOST_CELLS, _FEWEST_ROWS = 2**25, 10_000
"""Past both, the scales and axes of such a layer are those of evenly spaced rows."""
_CATEGORY_VARIANCE = 0.1
"""What a feature of two values gets besides its own, where they lie 1 apart."""


@dataclass(frozen=True)
class Gaussianiser:
    """Brings a layer nearer to a Gaussian: roots of the features that are never negative, then standardised.

    With ``relevance``, each feature is shrunk by its weight, and those that have none are left out.
    """

    rooted: np.ndarray
    standardise: Standardiser
    axes: np.ndarray | None
    relevance: np.ndarray | None = None

    def __call__(self, layer: np.ndarray) -> np.ndarray:
        return rowwise(lambda rows: self._block(layer[rows]), *layer.shape)

    def _block(self, layer: np.ndarray) -> np.ndarray:
        if self.axes is None:
            return self.standardised(layer, np.float64)
        values = self.standardised(layer, self.axes.dtype.type)
        kept = values @ self.axes
        rest = np.einsum("ij,ij->i", values, values) - np.einsum("ij,ij->i", kept, kept)
        return np.column_stack([kept, np.sqrt(np.maximum(rest, 0) + 1)]).astype(np.float64, copy=False)

    def standardised(self, layer: np.ndarray, dtype: type) -> np.ndarray:
        """All the features that are not left out, before any are cut to principal components."""
        values = self.standardise(_roots(layer, self.rooted, dtype), dtype)
        return values if self.relevance is None else (values * self.relevance.astype(dtype))[:, self.relevance > 0]

    def lost_variance(self) -> np.ndarray:
        """What shrinking takes from each feature. A Gaussian must get it back, or whitening would undo the weights."""
        if self.axes is not None:
            return np.zeros(self.axes.shape[1] + 1)
        return np.zeros(len(self.rooted)) if self.relevance is None else 1 - self.relevance[self.relevance > 0] ** 2

    def arrays(self) -> Arrays:
        standardise = self.standardise.arrays()
        return {"rooted": self.rooted, "standardise": standardise, "axes": self.axes, "relevance": self.relevance}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Gaussianiser":
        standardise = Standardiser.from_arrays(stored["standardise"])
        return Gaussianiser(stored["rooted"], standardise, stored.get("axes"), stored.get("relevance"))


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


def fit_gaussianiser(layer: np.ndarray, relevance: np.ndarray | None = None) -> Gaussianiser:
    """Fit on the training rows."""
    rooted = layer.min(axis=0) >= 0
    if layer.shape[1] > WIDEST:
        layer = layer[:: -(-len(layer) // max(_FEWEST_ROWS, _MOST_CELLS // layer.shape[1]))]
    values = rowwise(lambda rows: _roots(layer[rows], rooted, np.float64), *layer.shape)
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
    whole = Gaussianiser(rooted, standardise, None, relevance)
    if (layer.shape[1] if relevance is None else np.count_nonzero(relevance)) <= WIDEST:
        return whole
    dtype = precision_for(*layer.shape)
    axes = scatter_axes(lambda rows: whole.standardised(layer[rows], dtype), layer.shape, dtype)[1]
    return replace(whole, axes=axes[:, -min(WIDEST, max(1, len(layer) // 2)) :].copy())


def fit_space(
    gaussianisers: Sequence[Gaussianiser], gaussianised: Sequence[np.ndarray], layers: Sequence[int], labels: np.ndarray
) -> Space:
    """Fit on labelled training rows."""
    joined = np.hstack([gaussianised[index] for index in layers])
    added = np.concatenate([gaussianisers[index].lost_variance() for index in layers])
    # A column's categories always add up to 1, so a row with none of them would otherwise lie endlessly far away.
    has_two_values = ((joined == joined.min(axis=0)) | (joined == joined.max(axis=0))).all(axis=0)
    added += _CATEGORY_VARIANCE * has_two_values * np.square(np.ptp(joined, axis=0))
    return Space(np.array(layers), fit_gaussians(joined, np.arange(len(labels)), labels, added=added))


def fit_spaces(
    gaussianisers: Sequence[Gaussianiser], gaussianised: Sequence[np.ndarray], labels: np.ndarray
) -> tuple[Space, ...]:
    """One for each layer, and then one for all together."""
    every = range(len(gaussianised))
    each = [fit_space(gaussianisers, gaussianised, [index], labels) for index in every]
    return (*each, fit_space(gaussianisers, gaussianised, every, labels) if len(each) > 1 else each[0])


def nearest_distances(squares: np.ndarray, width: int) -> np.ndarray:
    """From n × K squared distances, those to the nearest class on the scale that `NormalScale` takes."""
    return np.cbrt(squares.min(axis=1) / width + 0.01)


def _roots(layer: np.ndarray, rooted: np.ndarray, dtype: type) -> np.ndarray:
    values = layer.astype(np.result_type(layer, dtype), copy=False)
    return np.where(rooted, np.copysign(np.sqrt(np.abs(values)), values), values)
