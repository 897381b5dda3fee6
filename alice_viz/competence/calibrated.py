"""The calibrated score: the paper's three factors, with two of them repaired (docs/method.md).

It departs from the paper in three ways. The class term pools several probes with the model's own
output. Familiarity is a probability near 1 for usual rows, and not a p-value. All layers work together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from alice_viz.arrays import CHUNK_CELLS, gathered
from alice_viz.competence.factors import Factors
from alice_viz.competence.kernel import KernelProbe, fit_kernel_probe
from alice_viz.competence.neighbours import MOST_ROWS, Neighbours, fit_neighbours, spread_sample
from alice_viz.competence.novelty import Familiarity, NormalScale, fit_familiarity, fit_normal_scale
from alice_viz.competence.pool import Pool, fit_pool, recalibrated
from alice_viz.competence.probe import Probe
from alice_viz.competence.space import Space, Straightener, fit_space, fit_straightener
from alice_viz.split import SMALLEST_PROBABILITY, UNKNOWN, UNLABELLED

RECIPE = 2
"""Raised whenever the same data would be fitted to other scores."""
MOST_TRAINING_ROWS, MOST_TUNING_ROWS = 60_000, 20_000

Evidence = tuple[np.ndarray, np.ndarray]
"""M × n × K opinions on the class, and n distances from the training rows."""


@dataclass(frozen=True)
class Witnesses:
    """Everything that the training rows teach. None of it is calibrated.

    A view is one layer's position, or the number of layers for all of them together. The early space
    has the first half of the layers, and the trunk all but the last.
    """

    straighteners: tuple[Straightener, ...]
    probes: tuple[Probe, ...]
    spaces: tuple[Space, ...]
    kernel: KernelProbe
    neighbours: Neighbours
    early_space: Space | None
    early_kernel: KernelProbe | None
    trunk_space: Space | None
    trunk_neighbours: Neighbours | None
    log_prior: np.ndarray

    def straightened(self, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [straighten(layer) for straighten, layer in zip(self.straighteners, layers, strict=True)]

    def evidence(self, layers: Sequence[np.ndarray], probabilities: np.ndarray, views: Sequence[int]) -> list[Evidence]:
        """What each view has to say on these rows."""
        n_classes = probabilities.shape[1]
        straightened = self.straightened(layers)
        # A forest's exact 0 is no certainty, so the output is also offered with a floor under it.
        outputs = [
            np.log(np.maximum(probabilities, SMALLEST_PROBABILITY)),
            np.log(probabilities + 0.02 / n_classes),
        ]
        result = []
        for view in views:
            layer, space = min(view, len(layers) - 1), self.spaces[view]
            points = space.points(straightened)
            squares = space.squared_distances(points)
            learnt = [-squares / 2]
            if len(space.layers) == len(layers):
                learnt += [self.kernel.scores(points), _closeness(self.neighbours, points)]
                if self.early_space and self.early_kernel and self.trunk_space and self.trunk_neighbours:
                    last = self.spaces[layer]
                    learnt += [
                        self.early_kernel.scores(self.early_space.points(straightened)),
                        _closeness(self.trunk_neighbours, self.trunk_space.points(straightened)),
                        -last.squared_distances(last.points(straightened)) / 2,
                    ]
            learnt.append(self.probes[layer].log_probabilities(layers[layer])[:, space.gaussians.columns])
            opinions = np.stack([*outputs, *(self._widened(scores) for scores in learnt)])
            result.append((opinions, np.cbrt(squares.min(axis=1) / points.shape[1] + 0.01)))
        return result

    def _widened(self, scores: np.ndarray) -> np.ndarray:
        """A class without training rows gets a middling score: the probes know nothing about it."""
        if scores.shape[1] == len(self.log_prior):
            return scores
        wide = np.repeat(scores.mean(axis=1, keepdims=True), len(self.log_prior), axis=1)
        wide[:, self.neighbours.columns] = scores
        return wide


def _closeness(neighbours: Neighbours, points: np.ndarray) -> np.ndarray:
    return -np.log(neighbours.to_classes(points) + 0.1 * np.sqrt(points.shape[1]))


@dataclass(frozen=True)
class Calibration:
    """What the tuning rows teach about one view."""

    scale: NormalScale
    pool: Pool
    familiarity: Familiarity

    def factors(self, evidence: Evidence, predictions: np.ndarray) -> Factors:
        classes = softmax(self.pool.logits(evidence[0], predictions), axis=1)
        novelty = self.scale(evidence[1])
        return Factors(self.familiarity(novelty, classes), classes, novelty)


@dataclass(frozen=True)
class Calibrated:
    """The fitted method, for each layer and then for all together."""

    witnesses: Witnesses
    calibrations: tuple[Calibration, ...]

    def factors(
        self,
        layers: Sequence[np.ndarray],
        probabilities: np.ndarray,
        predictions: np.ndarray,
        views: Sequence[int],
    ) -> list[Factors]:
        """Each view's factors for a block of rows. No row's result depends on another row."""
        found = zip(views, self.witnesses.evidence(layers, probabilities, views), strict=True)
        return [self.calibrations[view].factors(evidence, predictions) for view, evidence in found]


def fit_witnesses(
    layers: Sequence[np.ndarray], probabilities: np.ndarray, labels: np.ndarray, probes: Sequence[Probe]
) -> Witnesses:
    """Fit on the training rows. ``probes`` are the layers' linear probes, which the published score has too."""
    counts = np.bincount(labels[labels >= 0], minlength=probabilities.shape[1])
    log_prior = np.log(counts + 1.0)
    known = np.flatnonzero(labels >= 0)
    rows = known[spread_sample(probabilities.max(axis=1)[known], labels[known], MOST_TRAINING_ROWS)]
    labels = labels[rows]
    layers = [gathered(layer, rows) for layer in layers]
    straighteners = tuple(fit_straightener(layer) for layer in layers)
    straightened = [straighten(layer) for straighten, layer in zip(straighteners, layers, strict=True)]

    spaces = [fit_space(straightened, [index], labels) for index in range(len(layers))]
    spaces.append(fit_space(straightened, range(len(layers)), labels) if len(layers) > 1 else spaces[0])
    points = spaces[-1].points(straightened)
    kept = spread_sample(np.einsum("ij,ij->i", points, points), labels, MOST_ROWS)
    # The early layers err differently from the model, which is what makes their opinion worth having.
    early, trunk = (
        fit_space(straightened, range(count), labels) if count else None
        for count in (len(layers) // 2, len(layers) - 1)
    )
    return Witnesses(
        straighteners=straighteners,
        probes=tuple(probes),
        spaces=tuple(spaces),
        kernel=fit_kernel_probe(points, labels),
        neighbours=fit_neighbours(points[kept], labels[kept]),
        early_space=early,
        early_kernel=fit_kernel_probe(early.points(straightened), labels) if early else None,
        trunk_space=trunk,
        trunk_neighbours=fit_neighbours(trunk.points(straightened)[kept], labels[kept]) if trunk else None,
        log_prior=log_prior - log_prior.mean(),
    )


def fit_calibrations(
    witnesses: Witnesses,
    layers: Sequence[np.ndarray],
    probabilities: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
) -> tuple[Calibration, ...]:
    """Fit on the tuning rows, which the model and the witnesses have not seen."""
    rows = np.flatnonzero(labels != UNLABELLED)
    most = np.clip(CHUNK_CELLS // 2 // probabilities.shape[1], 2000, MOST_TUNING_ROWS)
    rows = rows[spread_sample(probabilities.max(axis=1)[rows], np.zeros(len(rows), dtype=int), int(most))]
    predictions, labels, known = predictions[rows], labels[rows], labels[rows] != UNKNOWN
    layers, probabilities = [layer[rows] for layer in layers], probabilities[rows]

    def calibrate(view: int) -> Calibration:
        [(opinions, distances)] = witnesses.evidence(layers, probabilities, [view])
        scale = fit_normal_scale(distances[known])
        pool, held_out = fit_pool(opinions[:, known], predictions[known], labels[known], witnesses.log_prior)
        logits = pool.logits(opinions, predictions)
        logits[known] = held_out
        novelty, classes = scale(distances), softmax(logits, axis=1)
        familiarity = fit_familiarity(novelty, classes, ~known)
        pool = recalibrated(pool, logits, predictions, labels, familiarity(novelty, classes))
        return Calibration(scale, pool, familiarity)

    each = tuple(calibrate(view) for view in range(len(layers)))
    return (*each, calibrate(len(layers)) if len(layers) > 1 else each[0])
