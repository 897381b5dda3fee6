"""The layers with every feature at full weight. They tell whether a row is unusual, be that harmful or not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.ensemble import training_rows
from alice_viz.competence.calibrated.novelty import NormalScale, fit_normal_scale
from alice_viz.competence.calibrated.space import Gaussianiser, Space, fit_gaussianiser, fit_spaces, nearest_distances
from alice_viz.execution.blocks import gathered


@dataclass(frozen=True)
class Unweighted:
    """A space and a scale for each layer, and then for all together."""

    gaussianisers: tuple[Gaussianiser, ...]
    spaces: tuple[Space, ...]
    scales: tuple[NormalScale, ...]

    def gaussianised(self, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [gaussianise(layer) for gaussianise, layer in zip(self.gaussianisers, layers, strict=True)]

    def novelty(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        return self.novelty_of(self.gaussianised(layers), positions)

    def novelty_of(self, gaussianised: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        return [self.scales[position](_distances(self.spaces[position], gaussianised)) for position in positions]

    def arrays(self) -> Arrays:
        return {
            "gaussianisers": [part.arrays() for part in self.gaussianisers],
            "spaces": [part.arrays() for part in self.spaces],
            "scales": [part.arrays() for part in self.scales],
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Unweighted":
        return Unweighted(
            tuple(map(Gaussianiser.from_arrays, stored["gaussianisers"])),
            tuple(map(Space.from_arrays, stored["spaces"])),
            tuple(map(NormalScale.from_arrays, stored["scales"])),
        )


def fit_unweighted(
    layers: Sequence[np.ndarray], probabilities: np.ndarray, labels: np.ndarray, usual: Sequence[np.ndarray]
) -> Unweighted:
    """Fit on the training rows. ``usual`` has the layers of tuning rows of known classes, which set the scales."""
    rows = training_rows(probabilities, labels)
    return fit_novelty([gathered(layer, rows) for layer in layers], labels[rows], usual)


def fit_novelty(
    layers: Sequence[np.ndarray], labels: np.ndarray, usual: Sequence[np.ndarray], weights: Sequence[np.ndarray] = ()
) -> Unweighted:
    """The same on all these rows. With ``weights``, each feature counts as far as its relevance says after all."""
    gaussianisers = tuple(map(fit_gaussianiser, layers, weights) if weights else map(fit_gaussianiser, layers))
    old, new = ([each(layer) for each, layer in zip(gaussianisers, part, strict=True)] for part in (layers, usual))
    spaces = fit_spaces(gaussianisers, old, labels)
    return Unweighted(gaussianisers, spaces, tuple(fit_normal_scale(_distances(space, new)) for space in spaces))


def _distances(space: Space, gaussianised: Sequence[np.ndarray]) -> np.ndarray:
    points = space.points(gaussianised)
    return nearest_distances(space.squared_distances(points), points.shape[1])
