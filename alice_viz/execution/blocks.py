"""Arrays in bounded chunks."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from alice_viz.execution import scratch
from alice_viz.execution.workers import in_threads

CHUNK_CELLS = 2**22
"""The most cells that a kernel's temporary array holds: 32 MB of float64."""


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Consecutive slices of rows, each with at most CHUNK_CELLS cells at this width."""
    return _slices(n_rows, max(1, CHUNK_CELLS // max(1, width)))


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Smaller slices, for work on each row by itself: few enough cells to stay in a core's cache, where the width
    allows, and enough rows for a matrix product to run at full speed."""
    return _slices(n_rows, max(256, CHUNK_CELLS // 16 // max(1, width)))


def _slices(n_rows: int, step: int) -> Iterator[slice]:
    for start in range(0, n_rows, step):
        scratch.release_pages()
        yield slice(start, min(start + step, n_rows))


def rowwise(work: Callable[[slice], np.ndarray], n_rows: int, width: int) -> np.ndarray:
    """``work(slice(0, n_rows))``, put together from blocks on all cores. ``width`` is that of its widest temporary."""
    return assembled(in_threads(work, blocks(n_rows, width) if n_rows else [slice(0, 0)]), n_rows)


def summed(work: Callable[[slice], np.ndarray], n_rows: int, width: int) -> np.ndarray:
    """The sum of ``work`` over chunks of the rows, on all cores. Neither their number nor their speed changes it."""
    parts = in_threads(work, chunks(n_rows, width) if n_rows else [slice(0, 0)])
    total = next(parts).astype(np.float64)
    for part in parts:
        total += part
    return total


def assembled(parts: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Consecutive parts as one array, which lies on disk if it is large."""
    whole, start = None, 0
    for part in parts:
        if whole is None:
            whole = part if len(part) == n_rows else scratch.empty((n_rows, *part.shape[1:]), part.dtype)
        if whole is not part:
            whole[start : start + len(part)] = part
        start += len(part)
    assert whole is not None
    return whole


def gathered(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``values[rows]`` for positions, in bounded memory."""
    if scratch.is_sparing() and scratch.is_on_disk(values) and len(rows):  # each row brings its neighbours' pages
        return assembled((values[rows[part]] for part in _slices(len(rows), 256)), len(rows))
    if len(rows) * values[:1].nbytes <= scratch.in_memory_bytes():
        return values[rows]
    return assembled((values[rows[part]] for part in chunks(len(rows), values[:1].size)), len(rows))


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The start of ``argsort(values, kind="stable")``, without sorting the rest."""
    if count >= len(values):
        return np.argsort(values, kind="stable")
    # Partitioning is slow among many equal values, so every hundredth value gives a bound first.
    some = values[:: 100 if len(values) > 100 * (count + 1) else 1]
    edge = np.partition(some, count)[count]
    below = np.flatnonzero(values < edge)
    below = below[np.argsort(values[below], kind="stable")[:count]]
    return np.r_[below, np.flatnonzero(values == edge)[: count - len(below)]]
