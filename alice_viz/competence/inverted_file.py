"""Neighbours among many rows: a query reads only the cells whose centres are nearest (Sivic and Zisserman 2003).

The queries that read a cell do so together, in one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.cells import Read, in_cells
from alice_viz.execution import scratch
from alice_viz.execution.blocks import blocks
from alice_viz.execution.workers import in_threads

NONE = -1
"""In place of a row or a cell."""

_CELLS_A_TASK = 16
_HIDDEN = 1e300


@dataclass(frozen=True)
class InvertedFile:
    """Cell i holds ``points[ends[i] : ends[i + 1]]``, which are of the class ``labels[i]``.

    Each of the ``points`` and ``centres`` b has |b|² as a last column, so that its product with (−2 a, 1) is the
    squared distance from a, less |a|². ``rows`` are the points' row numbers.
    """

    points: np.ndarray
    rows: np.ndarray
    ends: np.ndarray
    centres: np.ndarray
    labels: np.ndarray

    def cells(self, queries: np.ndarray, count: int, without: np.ndarray | None = None) -> np.ndarray:
        """n × count: each query's nearest cells in order, but for those of its class in ``without``."""

        def block(some: slice) -> np.ndarray:
            scores = _doubled(queries[some]) @ self.centres.T
            if without is not None:
                scores[without[some, None] == self.labels] = _HIDDEN
            return _first(scores, count)

        return np.concatenate([block(some) for some in blocks(len(queries), 4 * len(self.centres))])

    def own_cells(self, queries: np.ndarray, count: int, classes: np.ndarray) -> np.ndarray:
        """The same, of each query's class alone. A class with no more cells than that gives them in any order."""
        found = np.full((len(queries), min(count, np.bincount(self.labels).max())), NONE)
        for label, readers in _grouped(np.maximum(classes, NONE)):
            own = np.flatnonzero(self.labels == label)
            if len(own) <= count:
                found[readers, : len(own)] = own
                continue
            for asking in (readers[some] for some in blocks(len(readers), 4 * len(own))):
                found[asking] = own[_first(_doubled(queries[asking]) @ self.centres[own].T, count)]
        return found

    def nearest(self, queries: np.ndarray, cells: np.ndarray, k: int) -> np.ndarray:
        """n × k row numbers: each query's nearest points in its ``cells``, in order."""
        doubled = _doubled(queries.astype(np.float32))
        least, places = np.full((len(queries), k), np.inf, np.float32), np.full((len(queries), k), NONE)
        # The k-th distance so far rules out nearly all points of further cells, far quicker than sorting would.
        for chosen in np.hsplit(cells, [1 + cells.shape[1] // 24, 1 + cells.shape[1] // 4] if k > 1 else 1):
            bounds, found = (
                least[:, -1].copy(),
                [(np.repeat(np.arange(len(queries)), k), places.ravel(), least.ravel())],
            )
            for cell, readers in _grouped(chosen):
                start, end = self.ends[cell : cell + 2]
                for some in blocks(len(readers), 2 * (end - start)):
                    asking = readers[some]
                    scores = doubled.take(asking, axis=0) @ self.points[start:end].T
                    owners, columns = _below(scores, bounds[asking], k)
                    found.append((asking[owners], start + columns, scores[owners, columns]))
            owners, places, least = map(np.concatenate, zip(*found, strict=True))
            kept = _least(owners, least, k)
            places, least = places[kept], least[kept]
        return np.where(places == NONE, NONE, self.rows[places])


def fit_inverted_file(read: Read, rows: np.ndarray, labels: np.ndarray, size: int) -> InvertedFile:
    """Index these rows, which come `in_content_order`, in cells of about ``size``.

    Their points are float32, centred and of moderate size.
    """
    cells = in_cells(read, [rows[own] for _, own in _grouped(labels[rows])], size)
    ends = np.cumsum([0, *map(len, cells)])
    points = scratch.empty((len(rows), read(rows[:1]).shape[1] + 1), np.float32)

    def fill(first: int) -> list[np.ndarray]:
        centres = []
        for cell, own in enumerate(map(read, cells[first : first + _CELLS_A_TASK]), first):
            points[ends[cell] : ends[cell + 1]] = kept = _with_squares(own)
            # One wild row would drag the centre to where no query finds the cell.
            usual = (kept[:, -1] <= 25 * np.sort(kept[:, -1])[len(own) // 2]).astype(np.float32)
            centres.append(usual @ own / usual.sum())
        scratch.release_pages()
        return centres

    centres = np.concatenate(list(in_threads(fill, range(0, len(cells), _CELLS_A_TASK))), dtype=np.float64)
    return InvertedFile(points, np.concatenate(cells), ends, _with_squares(centres), labels[[own[0] for own in cells]])


def _with_squares(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.einsum("ij,ij->i", points, points)])


def _doubled(queries: np.ndarray) -> np.ndarray:
    return np.column_stack([-2 * queries, np.ones(len(queries), queries.dtype)])


def _grouped(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each key from 0 up, and the rows that have it."""
    counts = np.bincount(keys.ravel() - NONE, minlength=1)
    # Up to sixteen bits are sorted by their digits, in a fraction of the time.
    order = np.argsort(keys.astype(np.min_scalar_type(-len(counts))), axis=None, kind="stable")
    rows, ends = order // max(1, keys[:1].size), np.cumsum(counts)
    return ((key, rows[ends[key] : ends[key + 1]]) for key in np.flatnonzero(counts[1:]).tolist())


def _first(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's least scores, in order, but for hidden ones. The scores are used up."""
    # Values are partitioned three times as fast as their places, so each float64 carries its column in its last bits.
    bits, last = scores.view(np.int64), (1 << scores.shape[1].bit_length()) - 1
    bits &= ~last
    bits |= np.arange(scores.shape[1])
    scores.partition(min(count, scores.shape[1]) - 1, axis=1)
    least = np.sort(scores[:, :count], axis=1)
    return np.where(least < _HIDDEN / 2, least.view(np.int64) & last, NONE)


def _below(scores: np.ndarray, bounds: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """At most 2 k places a row on average, among which are those of each row's k least that lie below its bound."""
    if k == 1:
        columns = scores.argmin(axis=1)
        rows = np.flatnonzero(scores[np.arange(len(scores)), columns] < bounds)
        return rows, columns[rows]
    below = scores < bounds[:, None]
    if np.count_nonzero(below) > 2 * k * len(scores):
        below &= scores <= np.partition(scores, k - 1, axis=1)[:, k - 1 : k]
    if np.count_nonzero(below) > 2 * k * len(scores):  # many tie
        return np.repeat(np.arange(len(scores)), k), np.argpartition(scores, k - 1, axis=1)[:, :k].ravel()
    return np.divmod(np.flatnonzero(below), scores.shape[1])


def _least(owners: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    """The places of each owner's k least scores, in order. Every owner has as many."""
    # One sort of integers does it: a float32 sorts as its bits do, once those of a negative one are turned round.
    bits = scores.view(np.int32)
    order = np.argsort((owners << 32) + np.where(bits < 0, bits ^ 0x7FFFFFFF, bits))
    counts = np.bincount(owners)
    return order[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
