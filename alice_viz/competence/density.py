"""The paper's familiarity term: p(D|x) = max_j (1 − CDF_j(d_j))."""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import Gaussians, fit_gaussians, membership
from alice_viz.execution.blocks import CHUNK_CELLS, chunks

FEWEST_KNOTS = 1024
"""Past CHUNK_CELLS training distances, a CDF is kept as at least this many evenly spaced order statistics."""
MOST_DISTANCES, FEWEST_ROWS = 2**26, 100_000
"""Past both, the CDFs are over evenly spaced training rows."""

_TIE = 1e-9


@dataclass(frozen=True)
class Density:
    """Class Gaussians, and the training rows' sorted squared distances to each, which stop at ``ends``."""

    gaussians: Gaussians
    references: np.ndarray
    ends: np.ndarray

    def familiarity(self, layer: np.ndarray) -> np.ndarray:
        """n values of p(D|x): the share of training rows at least as far from the best-fitting Gaussian."""
        result = np.zeros(len(layer))
        references = np.split(self.references, self.ends[:-1])
        for rows in chunks(len(layer), len(references)):
            distances = self.gaussians.squared_distances(layer[rows]).T
            for reference, distance in zip(references, distances, strict=True):
                # Equal rows must tie whatever rounding their batch caused.
                nearer = np.searchsorted(reference, distance * (1 - _TIE) - _TIE)
                np.maximum(result[rows], 1 - nearer / len(reference), out=result[rows])
        return result

    def arrays(self) -> Arrays:
        return {"gaussians": self.gaussians.arrays(), "references": self.references, "ends": self.ends}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Density":
        return Density(Gaussians.from_arrays(stored["gaussians"]), stored["references"], stored["ends"])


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
    most = len(layer) if own_class else max(FEWEST_ROWS, MOST_DISTANCES // len(gaussians.columns))
    distances = gaussians.squared_distances(layer[:: -(-len(layer) // most)])
    knots = max(FEWEST_KNOTS, CHUNK_CELLS // len(gaussians.columns))
    references = []
    for index, column in enumerate(gaussians.columns):
        ordered = np.sort(distances[rows[classes == column] if own_class else slice(None), index])
        if len(ordered) > knots:
            ordered = ordered[np.linspace(0, len(ordered) - 1, knots).round().astype(int)]
        references.append(ordered)
    return Density(gaussians, np.concatenate(references), np.cumsum([len(part) for part in references]))
