"""Which inputs to label next."""

from collections.abc import Callable

import numpy as np

MOST_CANDIDATES = 2000
"""A longer list is simply the lowest scores."""


def worth_labelling(points_of: Callable[[np.ndarray], np.ndarray], scores: np.ndarray, count: int) -> np.ndarray:
    """Positions of doubtful rows that are unlike each other, most useful first. ``points_of`` takes positions.

    Each pick is the candidate that most shortens the doubt-weighted distance from all candidates to their
    nearest pick, so a crowd of doubtful rows gets a pick before a lone outlier does.
    """
    count = min(count, len(scores))
    ranked = np.argsort(scores, kind="stable")
    if count > MOST_CANDIDATES:
        return ranked[:count]
    candidates = ranked[: min(5 * count, MOST_CANDIDATES)]
    chosen = points_of(candidates).astype(np.float64)
    norms = np.einsum("ij,ij->i", chosen, chosen)
    distances = np.sqrt(np.maximum(norms[:, None] + norms - 2 * chosen @ chosen.T, 0)).astype(np.float32)
    weights = (1 - scores[candidates] + 1e-6).astype(np.float32)
    picks: list[int] = []
    nearest = np.full(len(candidates), np.median(distances) if count else 0, dtype=np.float32)
    for _ in range(count):
        gains = np.maximum(nearest - distances, 0) @ weights
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[picks[-1]])
    return candidates[picks]
