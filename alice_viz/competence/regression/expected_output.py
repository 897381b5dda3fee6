"""What the model usually predicts of an input, by which a prediction that cannot be its own is told.

The members lean on the prediction. In a log it may be off by a constant, joined to the wrong row, or from another
model, while every input is as usual. Nothing in the layers shows that.
"""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.regression.ridge import Ridge, fit_ridge

_USUAL, _NOVELTY_THERE = 0.995, 2.6
_LEAST_OF_THE_ERROR = 0.3
"""A prediction may always stray by this share of the model's mean error, as when it is rounded."""
_PAST_THE_RANGE = 3


@dataclass(frozen=True)
class ExpectedOutput:
    """A ridge from the last layer to the prediction. It may miss by ``factor`` times its usual miss, or ``least``."""

    ridge: Ridge
    factor: float
    least: float

    def __call__(self, layer: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest prediction that is usual, and as a novelty how far the given one strays, or −∞ if it does not."""
        expected, size = self.ridge(layer).T
        leeway = np.maximum(self.factor * np.exp(size), self.least)
        leeway += _PAST_THE_RANGE * np.linalg.norm(self.ridge.outside(layer), axis=1)
        strays = np.abs(predicted - expected) / leeway
        usual = np.clip(predicted, expected - leeway, expected + leeway)
        return usual, np.where(strays > 1, _NOVELTY_THERE * strays, -np.inf)

    def arrays(self) -> Arrays:
        return {"ridge": self.ridge.arrays(), "factor": self.factor, "least": self.least}

    @staticmethod
    def from_arrays(stored: Arrays) -> "ExpectedOutput":
        return ExpectedOutput(Ridge.from_arrays(stored["ridge"]), float(stored["factor"]), float(stored["least"]))


def fit_expected_output(
    layer: np.ndarray, predicted: np.ndarray, tuning_layer: np.ndarray, tuning_predicted: np.ndarray, error: float
) -> ExpectedOutput:
    """``error`` is the model's mean one. The fewer the tuning rows, the further the leeway goes past theirs."""
    ridge = fit_ridge(layer, predicted[:, None])
    expected, size = ridge(tuning_layer).T
    factor = np.quantile(np.abs(tuning_predicted - expected) / np.exp(size), _USUAL) * (1 + 50 / len(expected))
    return ExpectedOutput(ridge, float(factor), _LEAST_OF_THE_ERROR * error + 1e-6)
