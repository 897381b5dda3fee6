"""Distances to the nearest training rows, by matrix products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from alice_viz.arrays import chunks

MOST_ROWS = 20_000
"""Searches run over at most this many training rows, so that scoring stays linear in the rows scored."""


@dataclass(frozen=True)
class Neighbours:
    """Reference points in order of class: ``columns[i]`` begins at ``starts[i]``."""

    points: np.ndarray
    norms: np.ndarray
    columns: np.ndarray
    starts: np.ndarray

    def to_classes(self, queries: np.ndarray) -> np.ndarray:
        """n × len(columns): the distance to each class's nearest point."""
        nearest = np.empty((len(queries), len(self.columns)))
        ends = [*self.starts[1:], len(self.points)]
        for rows, partial, own in self._blocks(queries):
            if self.points.shape[1] * len(self.columns) > len(self.points):
                nearest[rows] = np.minimum.reduceat(partial, self.starts, axis=1) + own[:, None]
                continue
            # The product's rounding is of the size of the norms, which would swamp a distance near 0.
            for index, (start, end) in enumerate(zip(self.starts, ends, strict=True)):
                gaps = queries[rows] - self.points[start + partial[:, start:end].argmin(axis=1)]
                nearest[rows, index] = np.einsum("ij,ij->i", gaps, gaps)
        return np.sqrt(np.maximum(nearest, 0))

    def to_kth(self, queries: np.ndarray, k: int) -> np.ndarray:
        """n distances to the k-th nearest point of any class."""
        k = min(k, len(self.points))
        squares = np.empty(len(queries))
        for rows, partial, own in self._blocks(queries):
            partial.partition(k - 1, axis=1)
            squares[rows] = partial[:, k - 1] + own
        return np.sqrt(np.maximum(squares, 0))

    def _blocks(self, queries: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """|b|² − 2 a·b for a chunk of queries a, and |a|², which changes no order and is added last."""
        for rows in chunks(len(queries), len(self.points)):
            block = np.clip(queries[rows], -1e12, 1e12).astype(self.points.dtype)
            partial = (-2 * block) @ self.points.T
            partial += self.norms
            yield rows, partial, np.einsum("ij,ij->i", block, block)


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
