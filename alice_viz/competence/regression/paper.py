"""The published score carried over to a regression, one layer at a time, with nothing repaired.

Familiarity is the paper's, over ranges of the prediction. The probe is linear, and has one spread for all rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.density import Density
from alice_viz.competence.factors import Factors
from alice_viz.competence.label_values import KNOTS, LabelValues
from alice_viz.competence.method import Block, Method
from alice_viz.competence.probe import Standardiser, fit_standardiser
from alice_viz.competence.regression import ridge
from alice_viz.competence.regression.rows import MOST_TUNING_ROWS, Rows
from alice_viz.competence.training import Training
from alice_viz.execution import progress


@dataclass(frozen=True)
class LinearProbe:
    """``misses`` has the quantiles of its residuals on the tuning rows."""

    standardise: Standardiser
    line: ridge.Ridge
    misses: np.ndarray

    def __call__(self, layer: np.ndarray, predicted: np.ndarray) -> LabelValues:
        centre = self.line(self.standardise(layer))[:, 0] - predicted
        return LabelValues((centre[:, None] + self.misses).astype(np.float32))

    def arrays(self) -> Arrays:
        return {"standardise": self.standardise.arrays(), "line": self.line.arrays(), "misses": self.misses}

    @staticmethod
    def from_arrays(stored: Arrays) -> "LinearProbe":
        standardise = Standardiser.from_arrays(stored["standardise"])
        return LinearProbe(standardise, ridge.Ridge.from_arrays(stored["line"]), stored["misses"])


@dataclass(frozen=True)
class PaperRegression:
    """Each layer's Gaussians and probe."""

    densities: tuple[Density, ...]
    probes: tuple[LinearProbe, ...]

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        assert block.predicted is not None
        return [
            Factors.of_values(
                self.densities[position].familiarity(block.layers[position]),
                self.probes[position](block.layers[position], block.predicted),
            )
            for position in positions
        ]

    def arrays(self) -> Arrays:
        return {
            "densities": [density.arrays() for density in self.densities],
            "probes": [probe.arrays() for probe in self.probes],
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "PaperRegression":
        densities = tuple(map(Density.from_arrays, stored["densities"]))
        return PaperRegression(densities, tuple(map(LinearProbe.from_arrays, stored["probes"])))


def fit_paper_regression(training: Training) -> PaperRegression:
    train, tuning = Rows.of(training.train, ridge.MOST_ROWS), Rows.of(training.tuning, MOST_TUNING_ROWS)
    densities, probes, names = [], [], list(training.train.features)
    for done, (name, old, new) in enumerate(zip(names, train.layers, tuning.layers, strict=True)):
        progress.report(f"Fitting layer {name}", done / len(names))
        densities.append(training.density(name))
        probes.append(training.memo(_fit_probe, old, train.true, new, tuning.true))
    return PaperRegression(tuple(densities), tuple(probes))


def _fit_probe(layer: np.ndarray, true: np.ndarray, tuning_layer: np.ndarray, tuning_true: np.ndarray) -> LinearProbe:
    standardise = fit_standardiser(layer)
    line = ridge.fit_ridge(standardise(layer), true[:, None], linear=True)
    return LinearProbe(standardise, line, np.quantile(tuning_true - line(standardise(tuning_layer))[:, 0], ndtr(KNOTS)))


PAPER_REGRESSION = Method("paper", "As published", 1, fit_paper_regression, readers={1: PaperRegression.from_arrays})
