"""The calibrated score: the paper's three factors, with two of them repaired (docs/method.md).

It departs from the paper in three ways. The class term pools several probes with the model's own
output. Familiarity is a probability near 1 for usual rows, and not a p-value. All layers work together.
Of outputs alone it keeps the model's own order unless the pool is clearly better, so that every label can certify.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.calibration import Calibration, fit_calibrations, tuning_rows
from alice_viz.competence.calibrated.curve import Curve, decision_probability, fit_curve
from alice_viz.competence.calibrated.ensemble import Ensemble, fit_ensemble
from alice_viz.competence.calibrated.second_opinion import SecondOpinion, fit_second_opinion
from alice_viz.competence.calibrated.unweighted import Unweighted, fit_unweighted
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Block, Method
from alice_viz.competence.training import Training
from alice_viz.execution import progress


@dataclass(frozen=True)
class Calibrated:
    """The fitted method, for each layer and then for all together. A ``curve`` stands in for pool and familiarity.

    Where the ensemble weighs features by their relevance, novelty and points come from the ``unweighted`` ones.
    A second opinion joins all layers together, and no single one.
    """

    ensemble: Ensemble
    calibrations: tuple[Calibration, ...]
    curve: Curve | None = None
    unweighted: Unweighted | None = None
    second_opinion: SecondOpinion | None = None

    @property
    def keeps_order(self) -> bool:
        return self.curve is not None

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        found = []
        outputs = self.ensemble.output(block.layers, block.probabilities, positions)
        for position, output in zip(positions, outputs, strict=True):
            factors = self.calibrations[position].factors(output, block.predictions)
            if self.second_opinion and position == len(block.layers):
                factors = self.second_opinion.factors(self.ensemble, block, output[0], factors)
            found.append(factors)
        if self.unweighted:
            novelties = self.unweighted.novelty(block.layers, positions)
            found = [replace(part, novelty=novelty) for part, novelty in zip(found, novelties, strict=True)]
        if self.curve is None:
            return found
        classes = self.curve.classes(block.probabilities, block.predictions)
        return [Factors(np.ones(len(classes)), classes, part.novelty) for part in found]

    def points(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        fitted = self.unweighted or self.ensemble
        gaussianised = fitted.gaussianised(layers)
        return [fitted.spaces[position].points(gaussianised) for position in positions]

    def class_means(self, position: int) -> np.ndarray:
        return (self.unweighted or self.ensemble).spaces[position].gaussians.means

    def arrays(self) -> Arrays:
        return {
            "ensemble": self.ensemble.arrays(),
            "calibrations": [part.arrays() for part in self.calibrations],
            "curve": self.curve and self.curve.arrays(),
            "unweighted": self.unweighted and self.unweighted.arrays(),
            "second_opinion": self.second_opinion and self.second_opinion.arrays(),
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Calibrated":
        return Calibrated(
            Ensemble.from_arrays(stored["ensemble"]),
            tuple(map(Calibration.from_arrays, stored["calibrations"])),
            Curve.from_arrays(stored["curve"]) if "curve" in stored else None,
            Unweighted.from_arrays(stored["unweighted"]) if "unweighted" in stored else None,
            SecondOpinion.from_arrays(stored["second_opinion"]) if "second_opinion" in stored else None,
        )


def fit_calibrated(training: Training) -> Calibrated:
    progress.report("Fitting all layers together")
    train, tuning, memo = training.train, training.tuning, training.memo
    known = (list(train.features.values()), train.probabilities, train.labels)
    ensemble = memo(fit_ensemble, *known, [training.probe(name) for name in train.features])
    rows = (list(tuning.features.values()), tuning.probabilities, tuning.predictions, tuning.labels)
    calibrations, taught = memo(fit_calibrations, ensemble, *rows, training.shared, training.labelled)
    fitted = Calibrated(ensemble, calibrations)
    if ensemble.is_weighted:
        chosen = tuning_rows(tuning.probabilities, tuning.labels)
        usual = [layer[chosen[tuning.labels[chosen] >= 0]] for layer in tuning.features.values()]
        fitted = replace(fitted, unweighted=memo(fit_unweighted, *known, usual))
    if tuning.opinions:
        progress.report("Fitting the second opinion", 0.6)
        return replace(fitted, second_opinion=fit_second_opinion(training, ensemble, calibrations[-1]))
    if (every := training.validation) is None or every.layers or not training.labelled or taught:
        return fitted
    if np.ptp(decision_probability(every.probabilities, every.predictions)) == 0:  # decisions alone have no order
        return fitted
    return replace(fitted, curve=fit_curve(every.probabilities, every.predictions, every.labels))


# The recipes differ in how they were fitted. A curve came with the third, and the other optional parts with the fourth.
CALIBRATED = Method(
    "calibrated",
    "Calibrated",
    5,
    fit_calibrated,
    readers=dict.fromkeys((1, 2, 3, 4, 5), Calibrated.from_arrays),
    joins_layers=True,
    needs_labels=False,
)
