"""The calibrated method's members: Gaussians, neighbours and probes, fitted on the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated import relevance
from alice_viz.competence.calibrated.kernel import KernelProbe, fit_kernel_probe
from alice_viz.competence.calibrated.space import (
    Gaussianiser,
    Space,
    fit_gaussianiser,
    fit_space,
    fit_spaces,
    nearest_distances,
)
from alice_viz.competence.neighbours import MOST_ROWS, Neighbours, fit_neighbours, spread_sample
from alice_viz.competence.probe import Probe
from alice_viz.data.split import SMALLEST_PROBABILITY
from alice_viz.execution.blocks import gathered

MOST_TRAINING_ROWS = 60_000

EnsembleOutput = tuple[np.ndarray, np.ndarray]
"""M × n × K class scores, one set for each member, and n distances from the training rows."""


@dataclass(frozen=True)
class Ensemble:
    """Everything that the training rows teach. None of it is calibrated.

    There is a space for each layer and then one for all together. The early space has the first half of the layers,
    and the trunk all but the last.
    """

    gaussianisers: tuple[Gaussianiser, ...]
    probes: tuple[Probe, ...]
    spaces: tuple[Space, ...]
    kernel: KernelProbe
    neighbours: Neighbours
    early_space: Space | None
    early_kernel: KernelProbe | None
    trunk_space: Space | None
    trunk_neighbours: Neighbours | None
    log_prior: np.ndarray

    @property
    def is_weighted(self) -> bool:
        return any(gaussianiser.relevance is not None for gaussianiser in self.gaussianisers)

    def gaussianised(self, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [gaussianise(layer) for gaussianise, layer in zip(self.gaussianisers, layers, strict=True)]

    def output(
        self, layers: Sequence[np.ndarray], probabilities: np.ndarray, positions: Sequence[int]
    ) -> list[EnsembleOutput]:
        """The members' scores for these rows, at each position."""
        n_classes = probabilities.shape[1]
        gaussianised = self.gaussianised(layers)
        # A forest's exact 0 is no certainty, so the output is also offered with a floor under it.
        outputs = [
            np.log(np.maximum(probabilities, SMALLEST_PROBABILITY)),
            np.log(probabilities + 0.02 / n_classes),
        ]
        result = []
        for position in positions:
            layer, space = min(position, len(layers) - 1), self.spaces[position]
            points = space.points(gaussianised)
            squares = space.squared_distances(points)
            learnt = [-squares / 2]
            if len(space.layers) == len(layers):
                learnt += [self.kernel.scores(points), _closeness(self.neighbours, points)]
                if self.early_space and self.early_kernel and self.trunk_space and self.trunk_neighbours:
                    last = self.spaces[layer]
                    learnt += [
                        self.early_kernel.scores(self.early_space.points(gaussianised)),
                        _closeness(self.trunk_neighbours, self.trunk_space.points(gaussianised)),
                        -last.squared_distances(last.points(gaussianised)) / 2,
                    ]
            learnt.append(self._probed(layer, layers[layer])[:, space.gaussians.columns])
            class_scores = np.stack([*outputs, *(self.widened(scores) for scores in learnt)])
            result.append((class_scores, nearest_distances(squares, points.shape[1])))
        return result

    def _probed(self, position: int, layer: np.ndarray) -> np.ndarray:
        """The published score shares the probe, so it is the layer that is weighted."""
        probe, weights = self.probes[position], self.gaussianisers[position].relevance
        centre = probe.standardise.centre
        return probe.log_probabilities(layer if weights is None else centre + weights * (layer - centre))

    def widened(self, scores: np.ndarray) -> np.ndarray:
        return widened(scores, self.neighbours.columns, len(self.log_prior))

    def arrays(self) -> Arrays:
        return {
            "gaussianisers": [part.arrays() for part in self.gaussianisers],
            "probes": [part.arrays() for part in self.probes],
            "spaces": [part.arrays() for part in self.spaces],
            "kernel": self.kernel.arrays(),
            "neighbours": self.neighbours.arrays(),
            "early_space": self.early_space and self.early_space.arrays(),
            "early_kernel": self.early_kernel and self.early_kernel.arrays(),
            "trunk_space": self.trunk_space and self.trunk_space.arrays(),
            "trunk_neighbours": self.trunk_neighbours and self.trunk_neighbours.arrays(),
            "log_prior": self.log_prior,
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Ensemble":
        return Ensemble(
            tuple(map(Gaussianiser.from_arrays, stored["gaussianisers"])),
            tuple(map(Probe.from_arrays, stored["probes"])),
            tuple(map(Space.from_arrays, stored["spaces"])),
            KernelProbe.from_arrays(stored["kernel"]),
            Neighbours.from_arrays(stored["neighbours"]),
            Space.from_arrays(stored["early_space"]) if "early_space" in stored else None,
            KernelProbe.from_arrays(stored["early_kernel"]) if "early_kernel" in stored else None,
            Space.from_arrays(stored["trunk_space"]) if "trunk_space" in stored else None,
            Neighbours.from_arrays(stored["trunk_neighbours"]) if "trunk_neighbours" in stored else None,
            stored["log_prior"],
        )


def widened(scores: np.ndarray, columns: np.ndarray, n_classes: int) -> np.ndarray:
    """A class without training rows gets a middling score: the probes know nothing about it."""
    if scores.shape[1] == n_classes:
        return scores
    wide = np.repeat(scores.mean(axis=1, keepdims=True), n_classes, axis=1)
    wide[:, columns] = scores
    return wide


def _closeness(neighbours: Neighbours, points: np.ndarray) -> np.ndarray:
    return -np.log(neighbours.to_classes(points) + 0.1 * np.sqrt(points.shape[1]))


def training_rows(probabilities: np.ndarray, labels: np.ndarray, most: int = MOST_TRAINING_ROWS) -> np.ndarray:
    """The rows to fit on, whatever order they came in."""
    known = np.flatnonzero(labels >= 0)
    return known[spread_sample(probabilities.max(axis=1)[known], labels[known], most)]


def fit_ensemble(
    layers: Sequence[np.ndarray], probabilities: np.ndarray, labels: np.ndarray, probes: Sequence[Probe]
) -> Ensemble:
    """Fit on the training rows. ``probes`` are the layers' linear probes, which the published score has too."""
    counts = np.bincount(labels[labels >= 0], minlength=probabilities.shape[1])
    log_prior = np.log(counts + 1.0)
    rows = training_rows(probabilities, labels)
    labels = labels[rows]
    layers = [gathered(layer, rows) for layer in layers]
    sample = spread_sample(probabilities.max(axis=1)[rows], labels, relevance.MOST_ROWS)
    weights = [relevance.fit_relevance(layer[sample], probabilities[rows[sample]], labels[sample]) for layer in layers]
    gaussianisers = tuple(
        fit_gaussianiser(layer, None if own.min() == 1 else own) for layer, own in zip(layers, weights, strict=True)
    )
    gaussianised = [gaussianise(layer) for gaussianise, layer in zip(gaussianisers, layers, strict=True)]

    spaces = fit_spaces(gaussianisers, gaussianised, labels)
    points = spaces[-1].points(gaussianised)
    kept = spread_sample(np.einsum("ij,ij->i", points, points), labels, MOST_ROWS)
    # The early layers err differently from the model, which is what makes their scores worth having.
    early, trunk = (
        fit_space(gaussianisers, gaussianised, range(count), labels) if count else None
        for count in (len(layers) // 2, len(layers) - 1)
    )
    return Ensemble(
        gaussianisers=gaussianisers,
        probes=tuple(probes),
        spaces=tuple(spaces),
        kernel=fit_kernel_probe(points, labels),
        neighbours=fit_neighbours(points[kept], labels[kept]),
        early_space=early,
        early_kernel=fit_kernel_probe(early.points(gaussianised), labels) if early else None,
        trunk_space=trunk,
        trunk_neighbours=fit_neighbours(trunk.points(gaussianised)[kept], labels[kept]) if trunk else None,
        log_prior=log_prior - log_prior.mean(),
    )
