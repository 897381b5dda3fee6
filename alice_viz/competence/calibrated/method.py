"""The calibrated score: the paper's three factors, with two of them repaired (docs/method.md).

It departs from the paper in three ways. The class term pools several probes with the model's own
output. Familiarity is a probability near 1 for usual rows, and not a p-value. All layers work together.
Of outputs alone it keeps the model's own order unless the pool is clearly better, so that every label can certify.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.curve import Curve, decision_probability, fit_curve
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
_CLEAR_LEAD, _FEWEST_FAILURES = 2.5, 10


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
    """The fitted method, for each layer and then for all together. A ``curve`` stands in for pool and familiarity."""

    ensemble: Ensemble
    calibrations: tuple[Calibration, ...]
    curve: Curve | None = None

    @property
    def keeps_order(self) -> bool:
        return self.curve is not None

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        found = zip(positions, self.ensemble.output(block.layers, block.probabilities, positions), strict=True)
        factors = [self.calibrations[position].factors(output, block.predictions) for position, output in found]
        if self.curve is None:
            return factors
        classes = self.curve.classes(block.probabilities, block.predictions)
        return [Factors(np.ones(len(classes)), classes, part.novelty) for part in factors]

    def points(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        gaussianised = self.ensemble.gaussianised(layers)
        return [self.ensemble.spaces[position].points(gaussianised) for position in positions]

    def class_means(self, position: int) -> np.ndarray:
        return self.ensemble.spaces[position].gaussians.means

    def arrays(self) -> Arrays:
        calibrations = [part.arrays() for part in self.calibrations]
        return {"ensemble": self.ensemble.arrays(), "calibrations": calibrations} | (
            {"curve": self.curve.arrays()} if self.curve else {}
        )

    @staticmethod
    def from_arrays(stored: Arrays) -> "Calibrated":
        return Calibrated(
            Ensemble.from_arrays(stored["ensemble"]),
            tuple(map(Calibration.from_arrays, stored["calibrations"])),
            Curve.from_arrays(stored["curve"]) if "curve" in stored else None,
        )


def fit_calibrations(
    ensemble: Ensemble,
    layers: Sequence[np.ndarray],
    probabilities: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
    shared: bool = False,
    labelled: bool = True,
) -> tuple[tuple[Calibration, ...], bool]:
    """Fit on the tuning rows, which the model has not seen. The last two arguments are as in `Training`.

    Also returns whether the labels taught something that the model's own order of the rows lacks.
    """
    rows = np.flatnonzero(labels != UNLABELLED)
    most = np.clip(CHUNK_CELLS // 2 // probabilities.shape[1], 2000, MOST_TUNING_ROWS)
    rows = rows[spread_sample(probabilities.max(axis=1)[rows], np.zeros(len(rows), dtype=int), int(most))]
    predictions, labels, known = predictions[rows], labels[rows], labels[rows] != UNKNOWN
    layers, probabilities = [layer[rows] for layer in layers], probabilities[rows]

    def calibrate(position: int) -> tuple[Calibration, bool]:
        [(class_scores, distances)] = ensemble.output(layers, probabilities, [position])
        scale = fit_normal_scale(distances[known])
        if not labelled:
            familiarity = fit_familiarity(scale(distances), probabilities, ~known)
            return Calibration(scale, model_alone(*class_scores.shape[::2]), familiarity), False
        members = _unable_to_memorise(*class_scores.shape) if shared else np.arange(len(class_scores))
        heard = class_scores[members] if shared else class_scores
        pool, held_out = fit_pool(heard[:, known], predictions[known], labels[known], ensemble.log_prior, alone=shared)
        pool = among(pool, members, len(class_scores))
        logits = pool.logits(class_scores, predictions)
        logits[known] = held_out
        novelty, classes = scale(distances), softmax(logits, axis=1)
        familiarity = fit_familiarity(novelty, classes, ~known)
        pool = recalibrated(pool, logits, predictions, labels, familiarity(novelty, classes))
        ours, theirs = (decision_probability(values, predictions) for values in (classes, probabilities))
        taught = not known.all() or _ranks_clearly_better(ours, theirs, predictions == labels)
        return Calibration(scale, pool, familiarity), taught

    each = [calibrate(position) for position in range(len(layers))]
    together, taught = calibrate(len(layers)) if len(layers) > 1 else each[0]
    return (*(calibration for calibration, _ in each), together), taught


def _ranks_clearly_better(ours: np.ndarray, theirs: np.ndarray, right: np.ndarray) -> bool:
    """Whether the failed rows lie lower among our scores than among theirs, by more than noise."""
    from scipy.stats import rankdata

    if (~right).sum() < _FEWEST_FAILURES or not right.any():
        return False
    moves = (rankdata(theirs) - rankdata(ours)) * (right.mean() - right)
    return bool(moves.sum() > _CLEAR_LEAD * np.linalg.norm(moves - moves.mean()))


def _unable_to_memorise(n_members: int, n_rows: int, n_classes: int) -> np.ndarray:
    """The members that can be judged on their own training rows: the outputs, and a probe with rows to spare."""
    return np.array([0, 1, n_members - 1] if n_rows >= 20 * n_classes**2 else [0, 1])


def fit_calibrated(training: Training) -> Calibrated:
    progress.report("Fitting all layers together")
    train, tuning = training.train, training.tuning
    probes = [training.probe(name) for name in train.features]
    ensemble = training.memo(fit_ensemble, list(train.features.values()), train.probabilities, train.labels, probes)
    rows = (list(tuning.features.values()), tuning.probabilities, tuning.predictions, tuning.labels)
    calibrations, taught = training.memo(fit_calibrations, ensemble, *rows, training.shared, training.labelled)
    if (every := training.validation) is None or every.layers or not training.labelled or taught:
        return Calibrated(ensemble, calibrations)
    if np.ptp(decision_probability(every.probabilities, every.predictions)) == 0:  # decisions alone have no order
        return Calibrated(ensemble, calibrations)
    return Calibrated(ensemble, calibrations, fit_curve(every.probabilities, every.predictions, every.labels))


# The recipes differ in how they were fitted, and only the third can have a curve.
CALIBRATED = Method(
    "calibrated",
    "Calibrated",
    3,
    fit_calibrated,
    readers=dict.fromkeys((1, 2, 3), Calibrated.from_arrays),
    joins_layers=True,
    needs_labels=False,
)
