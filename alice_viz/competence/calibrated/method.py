"""The calibrated score: the paper's three factors, with two of them repaired (docs/method.md).

It departs from the paper in three ways. The class term pools several probes with the model's own
output. Familiarity is a probability near 1 for usual rows, and not a p-value. All layers work together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.ensemble import Ensemble, EnsembleOutput, fit_ensemble
from alice_viz.competence.calibrated.novelty import Familiarity, NormalScale, fit_familiarity, fit_normal_scale
from alice_viz.competence.calibrated.pool import Pool, among, fit_pool, model_alone, recalibrated
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Block, Method
from alice_viz.competence.neighbours import spread_sample
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.execution import progress
from alice_viz.execution.blocks import CHUNK_CELLS

MOST_TUNING_ROWS = 20_000


@dataclass(frozen=True)
class Calibration:
    """What the tuning rows teach about one position."""

    scale: NormalScale
    pool: Pool
    familiarity: Familiarity

    def factors(self, output: EnsembleOutput, predictions: np.ndarray) -> Factors:
        classes = softmax(self.pool.logits(output[0], predictions), axis=1)
        novelty = self.scale(output[1])
        return Factors(self.familiarity(novelty, classes), classes, novelty)

    def arrays(self) -> Arrays:
        return {"scale": self.scale.arrays(), "pool": self.pool.arrays(), "familiarity": self.familiarity.arrays()}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Calibration":
        return Calibration(
            NormalScale.from_arrays(stored["scale"]),
            Pool.from_arrays(stored["pool"]),
            Familiarity.from_arrays(stored["familiarity"]),
        )


@dataclass(frozen=True)
class Calibrated:
    """The fitted method, for each layer and then for all together."""

    ensemble: Ensemble
    calibrations: tuple[Calibration, ...]

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        found = zip(positions, self.ensemble.output(block.layers, block.probabilities, positions), strict=True)
        return [self.calibrations[position].factors(output, block.predictions) for position, output in found]

    def points(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        gaussianised = self.ensemble.gaussianised(layers)
        return [self.ensemble.spaces[position].points(gaussianised) for position in positions]

    def class_means(self, position: int) -> np.ndarray:
        return self.ensemble.spaces[position].gaussians.means

    def arrays(self) -> Arrays:
        return {"ensemble": self.ensemble.arrays(), "calibrations": [part.arrays() for part in self.calibrations]}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Calibrated":
        return Calibrated(
            Ensemble.from_arrays(stored["ensemble"]), tuple(map(Calibration.from_arrays, stored["calibrations"]))
        )


def fit_calibrations(
    ensemble: Ensemble,
    layers: Sequence[np.ndarray],
    probabilities: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
    shared: bool = False,
    labelled: bool = True,
) -> tuple[Calibration, ...]:
    """Fit on the tuning rows, which the model has not seen. The last two arguments are as in `Training`."""
    rows = np.flatnonzero(labels != UNLABELLED)
    most = np.clip(CHUNK_CELLS // 2 // probabilities.shape[1], 2000, MOST_TUNING_ROWS)
    rows = rows[spread_sample(probabilities.max(axis=1)[rows], np.zeros(len(rows), dtype=int), int(most))]
    predictions, labels, known = predictions[rows], labels[rows], labels[rows] != UNKNOWN
    layers, probabilities = [layer[rows] for layer in layers], probabilities[rows]

    def calibrate(position: int) -> Calibration:
        [(class_scores, distances)] = ensemble.output(layers, probabilities, [position])
        scale = fit_normal_scale(distances[known])
        if not labelled:
            familiarity = fit_familiarity(scale(distances), probabilities, ~known)
            return Calibration(scale, model_alone(*class_scores.shape[::2]), familiarity)
        members = _unable_to_memorise(*class_scores.shape) if shared else np.arange(len(class_scores))
        heard = class_scores[members] if shared else class_scores
        pool, held_out = fit_pool(heard[:, known], predictions[known], labels[known], ensemble.log_prior, alone=shared)
        pool = among(pool, members, len(class_scores))
        logits = pool.logits(class_scores, predictions)
        logits[known] = held_out
        novelty, classes = scale(distances), softmax(logits, axis=1)
        familiarity = fit_familiarity(novelty, classes, ~known)
        pool = recalibrated(pool, logits, predictions, labels, familiarity(novelty, classes))
        return Calibration(scale, pool, familiarity)

    each = tuple(calibrate(position) for position in range(len(layers)))
    return (*each, calibrate(len(layers)) if len(layers) > 1 else each[0])


def _unable_to_memorise(n_members: int, n_rows: int, n_classes: int) -> np.ndarray:
    """The members that can be judged on their own training rows: the outputs, and a probe with rows to spare."""
    return np.array([0, 1, n_members - 1] if n_rows >= 20 * n_classes**2 else [0, 1])


def fit_calibrated(training: Training) -> Calibrated:
    progress.report("Fitting all layers together")
    train, tuning = training.train, training.tuning
    probes = [training.probe(name) for name in train.features]
    ensemble = training.memo(fit_ensemble, list(train.features.values()), train.probabilities, train.labels, probes)
    rows = (list(tuning.features.values()), tuning.probabilities, tuning.predictions, tuning.labels)
    return Calibrated(ensemble, training.memo(fit_calibrations, ensemble, *rows, training.shared, training.labelled))


# The recipes differ only in how they were fitted.
CALIBRATED = Method(
    "calibrated",
    "Calibrated",
    2,
    fit_calibrated,
    readers={1: Calibrated.from_arrays, 2: Calibrated.from_arrays},
    joins_layers=True,
    needs_labels=False,
)
