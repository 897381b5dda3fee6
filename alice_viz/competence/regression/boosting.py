"""Boosted regression trees. scikit-learn fits them, and they are kept as plain arrays and applied in NumPy."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated.trees import Trees, exported
from alice_viz.execution.blocks import rowwise
from alice_viz.lazy import lazy

MOST_ROWS = 40_000
_MOST_ROUNDS = 250
_MOST_BINS = 4000
"""Over all features. The search for each split goes through them all."""
_LEAVES = 32
"""The bits of a mask."""
_EVERY_LEAF = np.uint32(2**_LEAVES - 1)


@dataclass(frozen=True)
class Boosted:
    """The sum of the trees, by QuickScorer (Lucchese et al. 2015), which is some ten times as fast as walking them.

    A split at which a row goes right rules out the leaves to its left. The row ends in the first leaf that is left.
    """

    trees: Trees

    def __call__(self, features: np.ndarray) -> np.ndarray:
        masks, leaves = self._tables

        def block(rows: slice) -> np.ndarray:
            possible = np.full((rows.stop - rows.start, len(leaves)), _EVERY_LEAF)
            for feature, (thresholds, kept) in masks.items():
                possible &= kept[np.searchsorted(thresholds, features[rows, feature])]
            first = np.bitwise_count(~possible & (possible - np.uint32(1)))
            return leaves.ravel()[first + _LEAVES * np.arange(len(leaves))].sum(axis=1) + self.trees.bias[0]

        return rowwise(block, len(features), 2 * len(leaves))

    @lazy
    def _tables(self) -> tuple[dict[int, tuple[np.ndarray, np.ndarray]], np.ndarray]:
        """For each feature its thresholds and the leaves that are possible between them, and the leaves' values."""
        trees, splits = self.trees, list[tuple[int, int, int]]()
        children, leaves = trees.children.tolist(), np.zeros((trees.roots.size, _LEAVES))

        def numbered(tree: int, node: int, first: int) -> int:
            """Numbers the leaves under a node from ``first`` on, and returns the next number."""
            left, right = children[node]
            if left == node:
                leaves[tree, first] = trees.values[node]
                return first + 1
            middle = numbered(tree, left, first)
            splits.append((tree, node, int(_EVERY_LEAF) - (1 << middle) + (1 << first)))
            return numbered(tree, right, middle)

        for tree, root in enumerate(trees.roots.ravel().tolist()):
            numbered(tree, root, 0)
        found, masks = np.array(splits, dtype=np.int64).reshape(-1, 3), {}
        for feature in np.unique(trees.features[found[:, 1]]).tolist():
            own = found[trees.features[found[:, 1]] == feature]
            thresholds, places = np.unique(trees.thresholds[own[:, 1]], return_inverse=True)
            kept = np.full((len(thresholds) + 1, len(leaves)), _EVERY_LEAF)
            np.bitwise_and.at(kept, (places + 1, own[:, 0]), own[:, 2].astype(np.uint32))
            masks[feature] = thresholds, np.bitwise_and.accumulate(kept, axis=0)
        return masks, leaves

    def arrays(self) -> Arrays:
        return self.trees.arrays()

    @staticmethod
    def from_arrays(stored: Arrays) -> "Boosted":
        return Boosted(Trees.from_arrays(stored))


def fit_boosted(features: np.ndarray, target: np.ndarray) -> tuple[Boosted, np.ndarray]:
    """The trees, and each row's prediction by trees that have not seen it.

    Every other row makes a half. Each half's trees grow until they stop helping on the other, which also sets how many
    the trees of all rows get.
    """
    from sklearn.ensemble import HistGradientBoostingRegressor

    estimator = partial(
        HistGradientBoostingRegressor,
        max_leaf_nodes=int(np.clip(len(target) // 100, 8, _LEAVES)),
        min_samples_leaf=int(np.clip(len(target) // 200, 5, 20)),
        max_bins=int(np.clip(_MOST_BINS // features.shape[1], 32, 255)),
        max_features=0.5,
        l2_regularization=1,
        random_state=0,
    )
    held_out, rounds = np.empty(len(target)), 0
    with threadpool_limits(1, "openmp"):  # such short steps gain little from threads, and stall on a busy machine
        for half in (np.arange(len(target)) % 2 == parity for parity in (0, 1)):
            trees = estimator(max_iter=_MOST_ROUNDS, early_stopping=True, tol=0)
            trees.fit(features[half], target[half], X_val=features[~half], y_val=target[~half])
            held_out[~half] = trees.predict(features[~half])
            rounds += int(np.argmax(trees.validation_score_))
        whole = estimator(max_iter=max(1, round(0.6 * rounds)), early_stopping=False).fit(features, target)
    return Boosted(exported(whole)), held_out
