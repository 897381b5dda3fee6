"""A probe of boosted trees. scikit-learn fits it, and it is kept as plain arrays, so that nothing is pickled."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.execution.blocks import rowwise

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

MOST_TREE_ROWS = 20_000
_MOST_TREES, _MOST_ROUNDS, _FEWEST_ROUNDS = 1000, 200, 10


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in a row. A leaf leads to itself. ``roots`` is rounds × classes, or × 1 for two."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray
    bias: np.ndarray

    def log_probabilities(self, layer: np.ndarray) -> np.ndarray:
        """n × (classes with rows)."""
        logits = rowwise(lambda rows: self._logits(layer[rows]), len(layer), 8 * self.roots.size)
        return log_softmax(np.hstack([np.zeros_like(logits), logits]) if len(self.bias) == 1 else logits, axis=1)

    def _logits(self, layer: np.ndarray) -> np.ndarray:
        nodes, rows = np.tile(self.roots.ravel(), (len(layer), 1)), np.arange(len(layer))[:, None]
        while True:
            goes_right = layer[rows, self.features[nodes]] > self.thresholds[nodes]
            nodes, before = self.children[nodes, goes_right.astype(int)], nodes
            if (nodes == before).all():
                return self.bias + self.values[nodes].reshape(len(layer), *self.roots.shape).sum(axis=1)

    def arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in _NAMES}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Trees":
        return Trees(*(stored[name] for name in _NAMES))


_NAMES = ("roots", "features", "thresholds", "children", "values", "bias")


def fit_trees(layer: np.ndarray, labels: np.ndarray) -> Trees:
    """Fit on labelled training rows of at least two classes."""
    return exported(boosting(len(np.unique(labels))).fit(layer, labels))


def boosting(n_classes: int) -> "HistGradientBoostingClassifier":
    """Each round has a tree for each class, so many classes get fewer and longer steps."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    rounds = int(np.clip(_MOST_TREES // n_classes, _FEWEST_ROUNDS, _MOST_ROUNDS))
    return HistGradientBoostingClassifier(
        learning_rate=min(10 / rounds, 0.3), max_iter=rounds, l2_regularization=1, early_stopping=False, random_state=0
    )


def exported(fitted: "HistGradientBoostingClassifier | HistGradientBoostingRegressor") -> Trees:
    trees = [tree.nodes for trees in fitted._predictors for tree in trees]
    sizes, nodes = [len(tree) for tree in trees], np.concatenate(trees)
    roots = np.cumsum(sizes) - sizes
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    children = np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children)
    features, thresholds, values = (nodes[name].copy() for name in ("feature_idx", "num_threshold", "value"))
    bias = fitted._baseline_prediction.ravel()
    return Trees(roots.reshape(-1, len(bias)), features, thresholds, children, values, bias)
