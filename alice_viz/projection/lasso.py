"""An outline on the map, and the points that it holds."""

import numpy as np

MOST_CORNERS = 200


def inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Which points the polygon holds, by counting crossings. A lasso that crosses itself leaves holes."""
    near = np.flatnonzero(((points >= outline.min(axis=0)) & (points <= outline.max(axis=0))).all(axis=1))
    # In order of height, the points that an edge can cross lie side by side.
    near = near[np.argsort(points[near, 1])]
    x, y = points[near].T.astype(np.float64, order="C")
    odd = np.zeros(len(near), dtype=bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y0 != y1:
            beside = slice(*np.searchsorted(y, sorted((y0, y1))))
            odd[beside] ^= x[beside] < x0 + (y[beside] - y0) * (x1 - x0) / (y1 - y0)
    held = np.zeros(len(points), dtype=bool)
    held[near] = odd
    return held


def simplified(outline: np.ndarray) -> np.ndarray:
    """Few enough corners for a URL, by dropping those that enclose the least area (Visvalingam and Whyatt)."""
    while len(outline) > MOST_CORNERS:
        before, after = np.roll(outline, 1, axis=0) - outline, np.roll(outline, -1, axis=0) - outline
        outline = np.delete(outline, np.abs(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]).argmin(), axis=0)
    return outline
