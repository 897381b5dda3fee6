"""Evidence from outside the model's own pass, pooled with that of all its layers (docs/method.md)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.calibration import Calibration, fit_terms, tuning_rows
from alice_viz.competence.calibrated.ensemble import Ensemble, fit_ensemble, training_rows
from alice_viz.competence.calibrated.novelty import Familiarity, NormalScale, fit_normal_scale
from alice_viz.competence.calibrated.pool import Pool, fit_pool
from alice_viz.competence.calibrated.trees import MOST_TREE_ROWS, Trees, fit_trees
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Block
from alice_viz.competence.probe import fit_probe
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNKNOWN
from alice_viz.data.opinions import MIRROR, TREES
from alice_viz.data.split import take
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import gathered


@dataclass(frozen=True)
class Opinion:
    """Trees, or an ensemble of its own. With neither, the mirrored image goes through the model's ensemble."""

    name: str
    ensemble: Ensemble | None = None
    trees: Trees | None = None

    def output(self, own: Ensemble, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """As an `EnsembleOutput`. Only features of its own can find a row far away."""
        values, nowhere = block.opinions[self.name], np.zeros(len(block.predictions))
        if self.trees:
            return own.widened(self.trees.log_probabilities(values))[None], nowhere
        if self.ensemble:
            [(class_scores, distances)] = self.ensemble.output([values], block.probabilities, [0])
            return class_scores[2:], distances
        widths = [block.probabilities.shape[1], *(layer.shape[1] for layer in block.layers)]
        probabilities, *layers = np.split(values, np.cumsum(widths)[:-1], axis=1)
        return own.output(layers, probabilities, [len(layers)])[0][0], nowhere

    def arrays(self) -> Arrays:
        return {
            "name": self.name,
            "ensemble": self.ensemble and self.ensemble.arrays(),
            "trees": self.trees and self.trees.arrays(),
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Opinion":
        return Opinion(
            str(stored["name"]),
            Ensemble.from_arrays(stored["ensemble"]) if "ensemble" in stored else None,
            Trees.from_arrays(stored["trees"]) if "trees" in stored else None,
        )


@dataclass(frozen=True)
class SecondOpinion:
    """``pool`` has the model's members and then the opinions'. ``alone`` has only the latter, and is just shown."""

    opinions: tuple[Opinion, ...]
    scales: tuple[NormalScale, ...]
    pool: Pool
    familiarity: Familiarity
    alone: Pool

    def factors(self, own: Ensemble, block: Block, class_scores: np.ndarray, without: Factors) -> Factors:
        """``class_scores`` and ``without`` are what all the model's layers give."""
        outputs = [opinion.output(own, block) for opinion in self.opinions]
        outside = np.concatenate([scores for scores, _ in outputs])
        classes = softmax(self.pool.logits(np.concatenate([class_scores, outside]), block.predictions), axis=1)
        novelty = _greatest_novelty(np.asarray(without.novelty), self.opinions, self.scales, outputs)
        return Factors(
            self.familiarity(novelty, classes),
            classes,
            without.novelty,
            softmax(self.alone.logits(outside, block.predictions), axis=1),
            Factors(without.familiarity, without.classes),
        )

    def arrays(self) -> Arrays:
        return {
            "opinions": [part.arrays() for part in self.opinions],
            "scales": [part.arrays() for part in self.scales],
            "pool": self.pool.arrays(),
            "familiarity": self.familiarity.arrays(),
            "alone": self.alone.arrays(),
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "SecondOpinion":
        return SecondOpinion(
            tuple(map(Opinion.from_arrays, stored["opinions"])),
            tuple(map(NormalScale.from_arrays, stored["scales"])),
            Pool.from_arrays(stored["pool"]),
            Familiarity.from_arrays(stored["familiarity"]),
            Pool.from_arrays(stored["alone"]),
        )


def fit_second_opinion(training: Training, own: Ensemble, calibration: Calibration) -> SecondOpinion:
    """``calibration`` is that of all the model's layers. The tuning rows decide what each opinion weighs."""
    opinions = tuple(_fit_opinion(training, name) for name in training.tuning.opinions)
    tuning = take(training.tuning, tuning_rows(training.tuning.probabilities, training.tuning.labels))
    block, labels, known = Block.of(tuning), tuning.labels, tuning.labels != UNKNOWN
    [(class_scores, distances)] = own.output(block.layers, block.probabilities, [len(block.layers)])
    outputs = [opinion.output(own, block) for opinion in opinions]
    outside = np.concatenate([scores for scores, _ in outputs])
    scales = tuple(fit_normal_scale(distances[known]) for _, distances in outputs)
    novelty = _greatest_novelty(calibration.scale(distances), opinions, scales, outputs)
    pool, familiarity, _ = fit_terms(
        np.concatenate([class_scores, outside]),
        novelty,
        block.predictions,
        labels,
        own.log_prior,
        outsiders=len(outside),
    )
    alone = fit_pool(outside[:, known], None, labels[known], own.log_prior)[0]
    return SecondOpinion(opinions, scales, pool, familiarity, alone)


def _fit_opinion(training: Training, name: str) -> Opinion:
    train, tuning, memo = training.train, training.tuning, training.memo
    if name == MIRROR:
        if tuning.opinions[name].shape[1] != len(train.classes) + sum(v.shape[1] for v in train.features.values()):
            raise InputError(f"{tuning.source}: the name {name!r} is kept for --second-opinion mirror. Choose another.")
        return Opinion(name)
    values = train.opinions[name]
    rows = np.flatnonzero(~np.isnan(values[:, 0]))
    probabilities, labels = gathered(train.probabilities, rows), train.labels[rows]
    if name == TREES and len(np.unique(labels[labels >= 0])) > 1:
        chosen = training_rows(probabilities, labels, MOST_TREE_ROWS)
        return Opinion(name, trees=memo(fit_trees, gathered(values, rows[chosen]), labels[chosen]))
    values = gathered(values, rows)
    probe = memo(fit_probe, values, labels, tuning.opinions[name], tuning.labels, len(train.classes))
    return Opinion(name, memo(fit_ensemble, [values], probabilities, labels, [probe]))


def _greatest_novelty(
    own: np.ndarray,
    opinions: Sequence[Opinion],
    scales: Sequence[NormalScale],
    outputs: Sequence[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    found = zip(opinions, scales, outputs, strict=True)
    return np.max([own, *(scale(distances) for opinion, scale, (_, distances) in found if opinion.ensemble)], axis=0)
