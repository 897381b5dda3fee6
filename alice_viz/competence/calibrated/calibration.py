"""What the tuning rows teach the calibrated method: the scale of distances, the pool's weights and familiarity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.curve import decision_probability
from alice_viz.competence.calibrated.ensemble import Ensemble, EnsembleOutput
from alice_viz.competence.calibrated.novelty import Familiarity, NormalScale, fit_familiarity, fit_normal_scale
from alice_viz.competence.calibrated.pool import Pool, among, fit_pool, model_alone, recalibrated
from alice_viz.competence.factors import Factors
from alice_viz.competence.neighbours import spread_sample
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.execution.blocks import CHUNK_CELLS

MOST_TUNING_ROWS = 20_000
_CLEAR_LEAD, _FEWEST_FAILURES = 2.5, 10


@dataclass(frozen=True)
class Calibration:
    """That of one position."""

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


def tuning_rows(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labelled rows, or as many as memory allows, whatever order they came in."""
    rows = np.flatnonzero(labels != UNLABELLED)
    most = np.clip(CHUNK_CELLS // 2 // probabilities.shape[1], 2000, MOST_TUNING_ROWS)
    return rows[spread_sample(probabilities.max(axis=1)[rows], np.zeros(len(rows), dtype=int), int(most))]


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
    rows = tuning_rows(probabilities, labels)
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
        pool, familiarity, classes = fit_terms(
            heard, scale(distances), predictions, labels, ensemble.log_prior, alone=shared
        )
        ours, theirs = (decision_probability(values, predictions) for values in (classes, probabilities))
        taught = not known.all() or _ranks_clearly_better(ours, theirs, predictions == labels)
        return Calibration(scale, among(pool, members, len(class_scores)), familiarity), taught

    each = [calibrate(position) for position in range(len(layers))]
    together, taught = calibrate(len(layers)) if len(layers) > 1 else each[0]
    return (*(calibration for calibration, _ in each), together), taught


def fit_terms(
    class_scores: np.ndarray,
    novelty: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
    log_prior: np.ndarray,
    *,
    alone: bool = False,
    outsiders: int = 0,
) -> tuple[Pool, Familiarity, np.ndarray]:
    """The class term and familiarity, calibrated together, and each row's classes from a pool that has not seen it.

    The keywords are those of `fit_pool`.
    """
    known = labels != UNKNOWN
    pool, held_out = fit_pool(
        class_scores[:, known], predictions[known], labels[known], log_prior, alone=alone, outsiders=outsiders
    )
    logits = pool.logits(class_scores, predictions)
    logits[known] = held_out
    classes = softmax(logits, axis=1)
    familiarity = fit_familiarity(novelty, classes, ~known)
    return recalibrated(pool, logits, predictions, labels, familiarity(novelty, classes)), familiarity, classes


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
