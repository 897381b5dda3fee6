"""Distances to the nearest training rows, by matrix products."""

import math
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.execution.blocks import rowwise

MOST_ROWS = 20_000
"""A stored search keeps at most this many training rows, so that scoring stays linear in the rows scored."""

_FEWEST_FOLDS = 16


@dataclass(frozen=True)
class Neighbours:
    """Reference points in order of class: ``columns[i]`` begins at ``starts[i]``."""

    points: np.ndarray
    norms: np.ndarray
    columns: np.ndarray
    starts: np.ndarray

    def to_classes(self, queries: np.ndarray) -> np.ndarray:
        """n × len(columns): the distance to each class's nearest point."""
        spans = [slice(*ends) for ends in zip(self.starts, [*self.starts[1:], len(self.points)], strict=True)]

        def block(rows: slice) -> np.ndarray:
            doubled, own = self._prepared(queries[rows])
            if self.points.shape[1] * len(self.columns) > len(self.points):
                least = np.minimum.reduceat(self._partial(doubled, slice(None)), self.starts, axis=1)
                return (least + own[:, None]).astype(np.float64)
            # A class at a time, which stays in the cache. The product's rounding is of the size of the norms, and
            # would swamp a distance near 0, so the nearest point's is worked out again. A single row takes one
            # product for all classes, which is long enough to use every core.
            whole = self._partial(doubled, slice(None)) if len(doubled) == 1 else None
            parts = (self._partial(doubled, span) if whole is None else whole[:, span] for span in spans)
            found = [span.start + part.argmin(axis=1) for span, part in zip(spans, parts, strict=True)]
            gaps = queries[rows] - self.points[np.array(found)]
            return np.einsum("kij,kij->ik", gaps, gaps).astype(np.float64)

        return np.sqrt(np.maximum(rowwise(block, len(queries), len(self.points)), 0))

    def to_kth(self, queries: np.ndarray, k: int) -> np.ndarray:
        """n distances to the k-th nearest point of any class."""
        k = min(k, len(self.points))

        def block(rows: slice) -> np.ndarray:
            doubled, own = self._prepared(queries[rows])
            partial = self._partial(doubled, slice(None))
            if partial.shape[1] >= k * _FEWEST_FOLDS**2:
                partial = _candidates(partial, k)
            partial.partition(k - 1, axis=1)
            return (partial[:, k - 1] + own).astype(np.float64)

        return np.sqrt(np.maximum(rowwise(block, len(queries), len(self.points)), 0))

    def _prepared(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """−2 a for queries a, and |a|², which changes no order and is added last."""
        block = np.clip(queries, -1e12, 1e12).astype(self.points.dtype)
        return -2 * block, np.einsum("ij,ij->i", block, block)

    def _partial(self, doubled: np.ndarray, span: slice) -> np.ndarray:
        """|b|² − 2 a·b for some points b."""
        partial = doubled @ self.points[span].T
        partial += self.norms[span]
        return partial

    def arrays(self) -> Arrays:
        return {"points": self.points, "norms": self.norms, "columns": self.columns, "starts": self.starts}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Neighbours":
        return Neighbours(stored["points"], stored["norms"], stored["columns"], stored["starts"])


def _candidates(values: np.ndarray, k: int) -> np.ndarray:
    """A few of each row's values, among which are its k least: those of the k groups with the least minima.

    Taking minima is several times quicker than partitioning. There are as many groups as values that are kept.
    """
    folds = math.isqrt(values.shape[1] // k)
    n_groups = values.shape[1] // folds
    folded = values[:, : folds * n_groups].reshape(len(values), folds, n_groups)
    groups = np.argpartition(folded.min(axis=1), k - 1, axis=1)[:, :k]
    kept = folded[np.arange(len(values))[:, None], :, groups].reshape(len(values), k * folds)
    return np.hstack([kept, values[:, folds * n_groups :]])


def fit_neighbours(points: np.ndarray, labels: np.ndarray) -> Neighbours:
    """Keep the points, which should be centred and of moderate size. Small sets stay in float64."""
    order = np.argsort(labels, kind="stable")
    kept: np.ndarray = points[order].astype(np.float32 if points.size > 2**18 else np.float64)
    return Neighbours(kept, np.einsum("ij,ij->i", kept, kept), *np.unique(labels[order], return_index=True))


def spread_sample(keys: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """About ``size`` rows: all of a small class, and of the others equally many at even ranks of ``keys``.

    Unlike a seeded draw, this picks the same rows in whatever order they come.
    """
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.unique(labels, return_counts=True)[1]
    ascending = np.sort(counts)
    shares = (size - np.cumsum(ascending) + ascending) / np.arange(len(counts), 0, -1)
    quota = max(1, int(shares[np.argmax(shares < ascending)]))
    classes = np.split(np.lexsort((keys, labels)), np.cumsum(counts)[:-1])
    ranks = (np.arange(quota) + 0.5) / quota
    return np.concatenate([rows if len(rows) <= quota else rows[(ranks * len(rows)).astype(int)] for rows in classes])
