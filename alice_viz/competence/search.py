"""Distances to neighbours among all the training rows: exact among few, and by an inverted file among many.

Each distance is that to a real row, so the inverted file's only error is a missed neighbour, which makes one too long.
How hard it looks depends on the training rows alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.cells import in_content_order
from alice_viz.competence.frames import AXES, Frame, Prepare, directions, fit_frame, floats
from alice_viz.competence.gaussians import centre_and_unit
from alice_viz.competence.inverted_file import NONE, InvertedFile, fit_inverted_file
from alice_viz.competence.neighbours import fit_neighbours
from alice_viz.execution.blocks import CHUNK_CELLS, rowwise
from alice_viz.execution.workers import in_threads, own_threads

EXACT_ROWS = 20_000
"""Among at most this many different rows, every distance is worked out."""

_SPARE_FOR_KTH, _SPARE_FOR_NEAREST = 10, 4
"""On a wide layer's axes, so many more candidates are found than wanted, and then measured on all features."""
_FEWEST_READ, _MOST_VALUES_READ = 3200, 8_000_000
_FEWEST_QUERIES, _MOST_QUERIES, _MOST_PROBES = 256, 2**14, 256


def to_kth_direction(train: np.ndarray, labels: np.ndarray, layer: np.ndarray, k: int) -> np.ndarray:
    """n distances to the k-th nearest labelled row, with all rows scaled to length 1."""
    labels = np.minimum(labels, 0)
    rows = in_content_order(train, labels, copies=k)
    if len(rows) <= EXACT_ROWS:
        known = rowwise(lambda some: directions(train[rows[some]]), len(rows), train.shape[1])
        centre = known.mean(axis=0, dtype=np.float64).astype(known.dtype)
        known -= centre
        exact = fit_neighbours(known, labels[rows])
        return rowwise(lambda some: exact.to_kth(directions(layer[some]) - centre, k), len(layer), len(rows))
    search = _fit(train, rows, labels, directions)

    def batch(some: slice) -> np.ndarray:
        queries = search.frame.queries(layer[some])
        cells = search.index.cells(queries, max(k, search.probes))
        if search.frame.axes is None:
            return search.distances(layer[some], search.index.nearest(queries, cells, k)[:, -1:])
        candidates = search.index.nearest(queries, cells, k + _SPARE_FOR_KTH)
        return np.sort(search.distances(layer[some], candidates))[:, [k - 1]]

    return search.in_batches(batch, (len(layer), 1))[:, 0] * search.frame.unit


def to_own_and_other(train: np.ndarray, labels: np.ndarray, layer: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """n × 2 distances, in a unit of moderate size: to the nearest row of each row's class, and of any other.

    Where there is none, it is infinite.
    """
    rows = in_content_order(train, labels, copies=1)
    if len(rows) <= EXACT_ROWS:
        centre, unit = centre_and_unit(train[rows])
        exact = fit_neighbours((train[rows] - centre) / unit, labels[rows])

        def block(some: slice) -> np.ndarray:
            distances, is_own = exact.to_classes((layer[some] - centre) / unit), exact.columns == classes[some, None]
            return np.column_stack([np.where(mask, distances, np.inf).min(axis=1) for mask in (is_own, ~is_own)])

        return rowwise(block, len(layer), len(rows))
    search = _fit(train, rows, labels, floats)
    index, count = search.index, 1 if search.frame.axes is None else 1 + _SPARE_FOR_NEAREST

    def batch(some: slice) -> np.ndarray:
        queries = search.frame.queries(layer[some])
        own = index.own_cells(queries, search.probes, classes[some])
        other = index.cells(queries, search.probes, without=classes[some])
        found = np.hstack([index.nearest(queries, cells, count) for cells in (own, other)])
        return search.distances(layer[some], found).reshape(-1, 2, count).min(axis=2)

    return search.in_batches(batch, (len(layer), 2))


@dataclass(frozen=True)
class _Search:
    """A query reads ``probes`` cells of the ``index``."""

    train: np.ndarray
    frame: Frame
    index: InvertedFile
    probes: int

    def distances(self, layer: np.ndarray, found: np.ndarray) -> np.ndarray:
        """From each row to the training rows ``found`` for it."""
        step = max(1, 2**17 // (found.shape[1] * layer.shape[1]))
        parts = (slice(start, start + step) for start in range(0, len(layer), step))
        distances = [self.frame.distances(layer[some], _picked(self.train, found[some])) for some in parts]
        return np.where(found == NONE, np.inf, np.concatenate(distances))

    def in_batches(self, work: Callable[[slice], np.ndarray], shape: tuple[int, int]) -> np.ndarray:
        """As `rowwise`, in slices so long that many of their queries read the same cell."""
        most = min(_MOST_QUERIES, CHUNK_CELLS // 4 // max(self.probes, self.index.points.shape[1]))
        with own_threads() as threads:
            step = max(_FEWEST_QUERIES, min(most, math.ceil(shape[0] / threads)))
            whole, batches = np.empty(shape), [slice(start, start + step) for start in range(0, shape[0], step)]
            for some, found in zip(batches, in_threads(work, batches), strict=True):
                whole[some] = found
        return whole


def _fit(train: np.ndarray, rows: np.ndarray, labels: np.ndarray, prepare: Prepare) -> _Search:
    """Index these rows, which come `in_content_order`."""
    with own_threads():
        frame, width = fit_frame(train, rows, prepare), train.shape[1]
        wanted = _rows_to_read(len(rows), width, width if frame.axes is None else AXES)
        size = round(4 * np.sqrt(wanted)) + 1
        if frame.axes is None:
            index = fit_inverted_file(lambda some: frame.points(_picked(train, some)), rows, labels, size)
        else:
            reduced = rowwise(lambda some: frame.reduced(train[rows[some]]), len(rows), width)
            index = fit_inverted_file(reduced.__getitem__, np.arange(len(rows)), labels[rows], size)
            index = replace(index, rows=rows[index.rows])
    sizes = np.diff(index.ends)
    # Large cells are read more often than small ones.
    return _Search(train, frame, index, min(_MOST_PROBES, round(wanted / np.average(sizes, weights=sizes))))


def _picked(train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``train[rows]``. `take` is twice as fast, but would first copy an array that is not contiguous."""
    return train.take(rows, axis=0) if train.flags.c_contiguous else train[rows]


def _rows_to_read(n_rows: int, width: int, indexed_width: int) -> float:
    """How many rows a query reads: a thirtieth of 100,000, and about a seventieth of a million.

    The wider a layer, the less a cell's centre says about its rows. So more are read, as far as time allows.
    """
    for_width = min(_FEWEST_READ * max(1, width / 64), _MOST_VALUES_READ / indexed_width)
    return max(for_width, 1.5 * n_rows ** (2 / 3))
