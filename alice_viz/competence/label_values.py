"""A regression's third factor: what the label may be, as equally likely values that take the classes' place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from alice_viz.competence.arrays import Arrays
from alice_viz.data.label_scale import LabelScale

VALUES = 100
LEVELS = (np.arange(VALUES) + 0.5) / VALUES
KNOTS = np.r_[-2.6, -2, np.linspace(-1.6, 1.6, 17), 2, 2.6]
"""The standard normal scores at which a row's quantiles are stored. Runs hold them, so they never change."""
_SLIGHT = 0.002
"""Piles that are less likely than this move no value."""


@dataclass(frozen=True)
class LabelValues:
    """Each row's distribution of the label, in far fewer numbers than the values that it stands for.

    Attributes
    ----------
    offsets : n × KNOTS quantiles of the label less the prediction, in units of the label's spread.
    piles : where labels pile up at a floor or a cap, the n × 2 probabilities of each. ``offsets`` are of the rest.
    """

    offsets: np.ndarray
    piles: np.ndarray | None = None

    def quantiles(self, predicted: np.ndarray, scale: LabelScale, levels: np.ndarray = LEVELS) -> np.ndarray:
        """n × levels values of the label. By default they are the equally likely ones."""
        knot, beyond = _place(levels)
        offsets = self.offsets.astype(np.float64)
        between = offsets[:, knot] + np.diff(offsets)[:, knot] * beyond
        values = scale.possible(predicted[:, None] + scale.spread * between)
        if self.piles is not None:
            rows = np.flatnonzero(self.piles.sum(axis=1) > _SLIGHT)
            values[rows] = _with_piles(offsets[rows], self.piles[rows], predicted[rows], scale, levels)
        return values

    @property
    def width(self) -> np.ndarray:
        """Half the distance between the quantiles at ±1, which for a normal distribution is its deviation."""
        return (self.offsets[:, -6] - self.offsets[:, 5]).astype(np.float64) / 2

    def moved(self, by: np.ndarray) -> "LabelValues":
        return LabelValues((self.offsets + by[:, None]).astype(np.float32), self.piles)

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "LabelValues":
        return LabelValues(change(self.offsets), None if self.piles is None else change(self.piles))

    def put(self, rows: np.ndarray | slice, part: "LabelValues") -> None:
        self.offsets[rows] = part.offsets
        if self.piles is not None:
            self.piles[rows] = part.piles

    def arrays(self) -> Arrays:
        return {"offsets": self.offsets, "piles": self.piles}

    @staticmethod
    def from_arrays(stored: Arrays) -> "LabelValues":
        return LabelValues(stored["offsets"], stored.get("piles"))


def _with_piles(
    offsets: np.ndarray, piles: np.ndarray, predicted: np.ndarray, scale: LabelScale, levels: np.ndarray
) -> np.ndarray:
    """The levels that a row's piles leave are spread over its other values. That takes several times as long."""
    floor, cap = piles.astype(np.float64).T[..., None]
    own = (levels - floor) / np.maximum(1 - floor - cap, 1e-9)
    knot, beyond = _place(own)
    between = np.take_along_axis(offsets, knot, 1) + np.take_along_axis(np.diff(offsets), knot, 1) * beyond
    values = scale.possible(predicted[:, None] + scale.spread * between)
    for pile, is_in in ((scale.floor, own <= 0), (scale.cap, own >= 1)):
        if pile is not None:
            values[is_in] = pile
    return values


def _place(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knot below each level, and how far it lies towards the next. Past the ends the line goes on."""
    scores = ndtri(np.clip(levels, 1e-6, 1 - 1e-6))
    knot = np.searchsorted(KNOTS[1:-1], scores)
    return knot, (scores - KNOTS[knot]) / np.diff(KNOTS)[knot]
