"""Rows in cells of near neighbours, by k-means within k-means. Nothing is random, and no thread changes a result."""

from collections.abc import Callable
from functools import partial

import numpy as np

from alice_viz.execution.blocks import rowwise
from alice_viz.execution.workers import in_threads, own_threads

Read = Callable[[np.ndarray], np.ndarray]
"""Gives the points of some rows, by their numbers."""

_MOST_PARTS, _SAMPLE_A_PART, _ROUNDS = 128, 96, 8


def in_content_order(values: np.ndarray, labels: np.ndarray, copies: int) -> np.ndarray:
    """Row numbers in an order that looks random, and follows from the rows' values and labels alone.

    Of equal rows with one label, only ``copies`` are kept. Rows whose label is negative are left out.
    """
    n_words = max(values.itemsize // 4, 1) * values.shape[1]
    weights = np.random.PCG64(0).random_raw(n_words + 1) | np.uint64(1)

    def digests(rows: slice) -> np.ndarray:
        """A sum of products modulo 2⁶⁴, where a call to hashlib for each row would outlast the whole search."""
        words = np.ascontiguousarray(values[rows], np.float64 if values.itemsize > 4 else np.float32).view(np.uint32)
        # Round numbers differ in their high bits only, most of which a product would lose.
        return np.einsum("ij,j->i", words ^ (words >> 16), weights[1:]) + labels[rows].astype(np.uint64) * weights[0]

    keys = rowwise(digests, *values.shape)
    order = np.argsort(keys)
    order = order[labels[order] >= 0]
    keys = keys[order]
    return np.r_[order[:copies], order[copies:][keys[copies:] != keys[:-copies]]]


def in_cells(read: Read, groups: list[np.ndarray], size: int) -> list[np.ndarray]:
    """Cut each group of rows into cells of about ``size`` rows, and at most twice that.

    A group's first rows are its sample, so they should come `in_content_order`.
    """
    cells: list[np.ndarray] = []
    with own_threads():
        while groups:
            cells += [rows for rows in groups if len(rows) <= 2 * size]
            large = [rows for rows in groups if len(rows) > 2 * size]
            groups = [part for parts in in_threads(partial(_parts, read, size), large) for part in parts]
    return cells


def _parts(read: Read, size: int, rows: np.ndarray) -> list[np.ndarray]:
    count = min(_MOST_PARTS, round(len(rows) / size))
    sample = read(rows[: count * _SAMPLE_A_PART])
    origin = np.median(sample[:_SAMPLE_A_PART], axis=0)
    centres, width = _k_means(sample - origin, count), sample.shape[1]
    nearest = rowwise(lambda some: _nearest(read(rows[some]) - origin, centres), len(rows), max(width, count))
    sizes = np.bincount(nearest)
    if sizes.max() > 0.9 * len(rows):
        # k-means would go on peeling off a few rows at a time, as it does in a long tail or among sparse rows.
        line = sample[1] - sample[0]
        along = rowwise(lambda some: read(rows[some]) @ line, len(rows), width)
        return [rows[np.sort(half)] for half in np.array_split(np.argsort(along, kind="stable"), 2)]
    return [part for part in np.split(rows[np.argsort(nearest, kind="stable")], np.cumsum(sizes)) if len(part)]


def _k_means(sample: np.ndarray, count: int) -> np.ndarray:
    """A few of Lloyd's rounds, from the first rows. scikit-learn's sums depend on its threads."""
    centres = sample[:count]
    for _ in range(_ROUNDS):
        members = (_nearest(sample, centres) == np.arange(len(centres))[:, None]).astype(sample.dtype)
        members = members[members.any(axis=1)]
        centres = members @ sample / members.sum(axis=1, keepdims=True)
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    scores = points @ centres.T
    scores -= np.einsum("ij,ij->i", centres, centres) / 2
    return scores.argmax(axis=1).astype(np.uint8)
