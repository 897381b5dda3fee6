"""A map's points, scaled into the square that is drawn."""

import numpy as np

EDGE = 1.0


def framed(points: np.ndarray) -> np.ndarray:
    """The points in a square from −1 to 1. Rows so far out that they would shrink the rest lie on its edge."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    reach = 0.35 * (high - low)
    low, high = np.maximum(points.min(axis=0), low - reach), np.minimum(points.max(axis=0), high + reach)
    return np.clip((2 * points - low - high) / np.where(high > low, high - low, 1), -EDGE, EDGE).astype(np.float32)
