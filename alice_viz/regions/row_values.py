"""What a regression's regions know of a row besides its place. None of it reads the row's label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from alice_viz.competence.factors import Factors
from alice_viz.data.split import Split, numbers, scale_of

PREDICTION = "the prediction"
"""As a column that a rule may speak of."""
TOO_HIGH, TOO_LOW, EITHER_WAY = "too high", "too low", "either way"


@dataclass(frozen=True, eq=False)
class RowValues:
    """``centre`` is where the second model puts the label, and ``spread`` its standard deviation, were it normal."""

    split: Split
    centre: np.ndarray
    spread: np.ndarray

    @staticmethod
    def of(split: Split, factors: Factors) -> "RowValues":
        assert factors.values is not None
        low, centre, high = factors.values.quantiles(numbers(split)[0], scale_of(split), ndtr([-1, 0, 1])).T
        return RowValues(split, centre, (high - low) / 2)

    @property
    def predicted(self) -> np.ndarray:
        return numbers(self.split)[0]

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The prediction and the model's inputs. Any other column may have been made from the label."""
        split = self.split
        inputs = {name: split.meta[name] for name in split.inputs if name != split.text_column}
        return inputs | {PREDICTION: self.predicted}

    def doubt(self, direction: str, *, relative: bool) -> np.ndarray:
        """By how much the second model expects each prediction to be off in a direction."""
        gap = self.predicted - self.centre
        size = {TOO_HIGH: gap, TOO_LOW: -gap, EITHER_WAY: self.spread}[direction]
        return size / (np.abs(self.centre) + 1e-9 * scale_of(self.split).spread) if relative else size
