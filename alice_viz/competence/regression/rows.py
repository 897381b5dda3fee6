"""The rows that a regression's methods are fitted on."""

from dataclasses import dataclass

import numpy as np

from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import Split, numbers, scale_of
from alice_viz.execution.blocks import gathered

MOST_TUNING_ROWS = 10_000


@dataclass(frozen=True)
class Rows:
    """Labelled rows in the order of their predictions, whatever order they came in. The numbers are standardised."""

    layers: list[np.ndarray]
    predicted: np.ndarray
    true: np.ndarray
    ranges: np.ndarray

    @staticmethod
    def of(split: Split, most: int) -> "Rows":
        """At most so many, at even ranks."""
        known = np.flatnonzero(split.labels >= 0)
        predicted, true = (scale_of(split).standardised(values[known]) for values in numbers(split))
        order = np.lexsort((true, predicted))
        order = order[np.linspace(0, len(order) - 1, min(most, len(order))).round().astype(int)]
        layers = [gathered(layer, known[order]) for layer in split.features.values()]
        return Rows(layers, predicted[order], true[order], split.labels[known[order]])

    def every(self, step: int) -> "Rows":
        return Rows(
            [layer[::step] for layer in self.layers], self.predicted[::step], self.true[::step], self.ranges[::step]
        )


def piles_of(scale: LabelScale) -> np.ndarray:
    """The floor and the cap, standardised, with NaN for one that the labels do not have."""
    return scale.standardised(np.array([scale.floor, scale.cap], dtype=np.float64))
