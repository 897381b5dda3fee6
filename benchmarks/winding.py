"""Which points an outline holds, by winding numbers: the slow, obvious check of the lasso."""

import numpy as np


def wound(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Both are pairs of x and y, in rows or one after another."""
    places, corners = (np.array(pairs, dtype=float).ravel().view(complex) for pairs in (points, outline))
    edges = zip(corners, np.roll(corners, -1), strict=True)
    return np.abs(sum(np.angle((end - places) / (start - places)) for start, end in edges)) > np.pi
