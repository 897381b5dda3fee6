"""The second models of a regression: what the training rows teach of the label, and of how far it strays.

Each is fitted twice. One predicts the label by itself, and the other corrects the model's prediction, which only
works where the model has not learnt its training rows by heart. The tuning rows tell which to believe.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.regression.boosting import Boosted, fit_boosted
from alice_viz.competence.regression.ridge import Ridge, fit_ridge, log_sizes

FEWEST_FOR_TREES = 40
_LATER_COMPONENTS = 6


@dataclass(frozen=True)
class Votes:
    """A row for each input, and a column for each member that has something to say.

    Attributes
    ----------
    offsets : where it puts the label, less the prediction.
    sizes : the logarithm of how far it usually misses such a label.
    piles : how likely it holds the label to be at the floor or the cap.
    beyond : how far the input lies outside what it has seen.
    """

    offsets: np.ndarray
    sizes: np.ndarray
    piles: np.ndarray
    beyond: np.ndarray

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(*map(np.hstack, zip(self._parts, other._parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Votes":
        return Votes(*(part[rows] for part in self._parts))

    @property
    def _parts(self) -> tuple[np.ndarray, ...]:
        return self.offsets, self.sizes, self.piles, self.beyond

    @staticmethod
    def none(n_rows: int) -> "Votes":
        return Votes(*np.empty((4, n_rows, 0)))


@dataclass(frozen=True)
class Members:
    """A ridge for each layer and, with enough rows, trees on the first layer and the main ``axes`` of the others."""

    ridges: tuple[Ridge, ...]
    axes: tuple[np.ndarray, ...]
    centres: tuple[Boosted, ...]
    sizes: tuple[Boosted, ...]
    piles: tuple[Boosted, ...]

    def votes(self, layers: Sequence[np.ndarray], predicted: np.ndarray, positions: Sequence[int]) -> list[Votes]:
        """At each position. ``layers`` are Gaussianised, and ``predicted`` is standardised."""
        last = len(layers) if len(layers) > 1 else 0
        heard = range(len(layers)) if last in positions else positions
        each = {index: _of_ridge(self.ridges[index], layers[index], predicted) for index in heard}
        if last in positions:
            each[last] = sum(each.values(), self._of_trees(layers, predicted))
        return [each[min(position, last)] for position in positions]

    def _of_trees(self, layers: Sequence[np.ndarray], predicted: np.ndarray) -> Votes:
        if not self.centres:
            return Votes.none(len(predicted))
        features = np.column_stack([_tree_features(layers, self.axes), predicted])
        own, correction = (trees(features) for trees in self.centres)
        sizes = [
            trees(np.column_stack([features[:, :-1], centre]))
            for trees, centre in zip(self.sizes, (own, predicted + correction), strict=True)
        ]
        piles = np.array([trees(features) for trees in self.piles]).reshape(-1, len(predicted)).T
        return Votes(np.column_stack([own - predicted, correction]), np.column_stack(sizes), piles, piles[:, :0])

    def arrays(self) -> Arrays:
        groups = {name: getattr(self, name) for name in ("ridges", "centres", "sizes", "piles")}
        return {name: [part.arrays() for part in parts] for name, parts in groups.items()} | {"axes": self.axes}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Members":
        trees = (tuple(map(Boosted.from_arrays, stored.get(name, ()))) for name in ("centres", "sizes", "piles"))
        return Members(tuple(map(Ridge.from_arrays, stored["ridges"])), tuple(stored.get("axes", ())), *trees)


def fit_members(layers: Sequence[np.ndarray], predicted: np.ndarray, true: np.ndarray, piled: np.ndarray) -> Members:
    """``piled`` has a column for each pile, which marks its rows. The rows are in the order of their predictions."""
    corrections = _tamed(true - predicted)
    targets = np.column_stack([_tamed(predicted + corrections), corrections])
    ridges = tuple(fit_ridge(layer, targets) for layer in layers)
    if len(true) < FEWEST_FOR_TREES:
        return Members(ridges, (), (), (), ())
    axes = tuple(linalg.eigh(layer.T @ layer, driver="evd")[1][:, -_LATER_COMPONENTS:].copy() for layer in layers[1:])
    features, centres, sizes = _tree_features(layers, axes), [], []
    with_prediction = np.column_stack([features, predicted])
    for seen, target, start in zip((features, with_prediction), targets.T, (0, predicted), strict=True):
        trees, held_out = fit_boosted(seen, target)
        centres.append(trees)
        sizes.append(fit_boosted(np.column_stack([features, start + held_out]), log_sizes(target - held_out))[0])
    piles = tuple(fit_boosted(features, rows.astype(float))[0] for rows in piled.T)
    return Members(ridges, axes, tuple(centres), tuple(sizes), piles)


def _tamed(values: np.ndarray) -> np.ndarray:
    """The members minimise squares, so one wild label, such as a −9999 for a gap, would otherwise bend them all."""
    low, high = np.quantile(values, [0.01, 0.99])
    return np.clip(values, low - (high - low) / 2, high + (high - low) / 2)


def _of_ridge(ridge: Ridge, layer: np.ndarray, predicted: np.ndarray) -> Votes:
    output = ridge(layer)
    offsets = np.column_stack([output[:, 0] - predicted, output[:, 1]])
    return Votes(offsets, output[:, 2:], output[:, :0], ridge.beyond(layer)[:, None])


def _tree_features(layers: Sequence[np.ndarray], axes: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack([layers[0], *(layer @ own for layer, own in zip(layers[1:], axes, strict=True))])
