"""The score as published, one layer at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.density import Density
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Block, Method
from alice_viz.competence.probe import Probe
from alice_viz.competence.training import Training
from alice_viz.execution import progress


@dataclass(frozen=True)
class Paper:
    """Each layer's Gaussians and probe."""

    densities: tuple[Density, ...]
    probes: tuple[Probe, ...]

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        return [self._factors(position, block.layers[position]) for position in positions]

    def _factors(self, position: int, layer: np.ndarray) -> Factors:
        classes = np.exp(self.probes[position].log_probabilities(layer))
        return Factors(self.densities[position].familiarity(layer), classes)

    def arrays(self) -> Arrays:
        return {
            "densities": [density.arrays() for density in self.densities],
            "probes": [probe.arrays() for probe in self.probes],
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Paper":
        densities, probes = map(Density.from_arrays, stored["densities"]), map(Probe.from_arrays, stored["probes"])
        return Paper(tuple(densities), tuple(probes))


def fit_paper(training: Training) -> Paper:
    densities, probes, layers = [], [], training.train.features
    for done, name in enumerate(layers):
        progress.report(f"Fitting layer {name}", done / len(layers))
        densities.append(training.density(name))
        probes.append(training.probe(name))
    return Paper(tuple(densities), tuple(probes))


# The recipes differ only in how they were fitted.
PAPER = Method("paper", "As published", 3, fit_paper, readers=dict.fromkeys((1, 2, 3), Paper.from_arrays))
