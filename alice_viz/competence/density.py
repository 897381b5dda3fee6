"""The paper's familiarity term: p(D|x) = max_j (1 − CDF_j(d_j))."""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import Gaussians, fit_gaussians, membership
from alice_viz.execution.blocks import CHUNK_CELLS, chunks
from alice_viz.lazy import lazy

FEWEST_KNOTS = 1024
"""Past CHUNK_CELLS training distances, a CDF is kept as at least this many evenly spaced order statistics."""
MOST_DISTANCES, FEWEST_ROWS = 2**26, 100_000
"""Past both, the CDFs are over evenly spaced training rows."""
MOST_PRODUCTS = 1.3e11
"""So they are past this many rows × features × (features + classes)."""

_TIE, _MANY_CLASSES = 1e-9, 50


@dataclass(frozen=True)
class Density:
    """Class Gaussians, and the training rows' sorted squared distances to each, which stop at ``ends``."""

    gaussians: Gaussians
    references: np.ndarray
    ends: np.ndarray

    def familiarity(self, layer: np.ndarray) -> np.ndarray:
        """n values of p(D|x): the share of training rows at least as far from the best-fitting Gaussian."""
        result = np.zeros(len(layer))
        for rows in chunks(len(layer), len(self.ends)):
            # Equal rows must tie whatever rounding their batch caused.
            distances = self.gaussians.squared_distances(layer[rows]) * (1 - _TIE) - _TIE
            if self._by_rank is not None:
                result[rows] = 1 - _least_rank(self._by_rank, distances) / len(self._by_rank)
                continue
            for reference, distance in zip(np.split(self.references, self.ends[:-1]), distances.T, strict=True):
                np.maximum(result[rows], 1 - np.searchsorted(reference, distance) / len(reference), out=result[rows])
        return result

    @lazy
    def _by_rank(self) -> np.ndarray | None:
        """The references with a column for each class, if those are many and equally long."""
        if len(self.ends) < _MANY_CLASSES or np.ptp(np.diff(self.ends, prepend=0)):
            return None
        return np.ascontiguousarray(self.references.reshape(len(self.ends), -1).T)

    def arrays(self) -> Arrays:
        return {"gaussians": self.gaussians.arrays(), "references": self.references, "ends": self.ends}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Density":
        return Density(Gaussians.from_arrays(stored["gaussians"]), stored["references"], stored["ends"])


def _least_rank(references: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The least of each row's ranks in the sorted columns, by one binary search for all of them."""
    low, high = np.zeros(len(distances), dtype=int), np.full(len(distances), len(references))
    while len(rows := np.flatnonzero(low < high)):
        middle = (low[rows] + high[rows]) // 2
        is_within = (distances[rows] <= references[middle]).any(axis=1)
        low[rows], high[rows] = np.where(is_within, low[rows], middle + 1), np.where(is_within, middle, high[rows])
    return low


def most_rows(width: int, n_classes: int) -> int:
    affordable = max(FEWEST_ROWS // 5, int(MOST_PRODUCTS / width / (width + n_classes)))
    return min(affordable, max(FEWEST_ROWS, MOST_DISTANCES // n_classes))


def fit_density(
    layer: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    tied: bool,
    own_class: bool,
) -> Density:
    """Fit on the training rows, grouped by the class that the model predicts (the paper's section 4.1).

    The paper leaves the covariance open; ``tied`` shares it across classes. With ``own_class``, each CDF
    is over the class's own rows and not, as published, over all training rows.
    """
    rows, classes = membership(predictions, labels, n_classes)
    gaussians = fit_gaussians(layer, rows, classes, tied=tied)
    most = len(layer) if own_class else most_rows(layer.shape[1], len(gaussians.columns))
    distances = gaussians.squared_distances(layer[:: -(-len(layer) // most)])
    knots = max(FEWEST_KNOTS, CHUNK_CELLS // len(gaussians.columns))
    references = []
    for index, column in enumerate(gaussians.columns):
        ordered = np.sort(distances[rows[classes == column] if own_class else slice(None), index])
        if len(ordered) > knots:
            ordered = ordered[np.linspace(0, len(ordered) - 1, knots).round().astype(int)]
        references.append(ordered)
    return Density(gaussians, np.concatenate(references), np.cumsum([len(part) for part in references]))
