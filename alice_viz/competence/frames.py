"""The coordinates in which an index compares rows: centred, of moderate size, and few."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from alice_viz.competence.gaussians import shortened
from alice_viz.execution.blocks import rowwise

WIDE, AXES = 256, 128
"""A wider layer is indexed on this many principal axes, if they hold most of its variance."""

_CENTRE_ROWS, _AXES_ROWS, _AXES_ROUNDS = 255, 4096, 2
_FARTHEST = 1e12

Prepare = Callable[[np.ndarray], np.ndarray]
"""`floats` or `directions`."""


def floats(layer: np.ndarray) -> np.ndarray:
    return layer.astype(np.result_type(layer, np.float32), copy=False)


def directions(layer: np.ndarray) -> np.ndarray:
    """The rows scaled to length 1. A row of zeros stays as it is."""
    layer = floats(layer)
    squares = np.einsum("ij,ij->i", layer, layer)
    extreme = (squares < 1e-20) | (squares > 1e20)
    scaled = layer / np.sqrt(np.where(extreme, 1, squares))[:, None]
    if extreme.any():
        rows = layer[extreme].astype(np.float64)
        rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
        scaled[extreme] = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return scaled


@dataclass(frozen=True)
class Frame:
    """x -> (prepare(x) − centre) / unit. ``axes`` are d × AXES, or None where all features are indexed."""

    prepare: Prepare
    centre: np.ndarray
    unit: float
    axes: np.ndarray | None = None

    def points(self, layer: np.ndarray) -> np.ndarray:
        """With all features, in float32."""
        with np.errstate(over="ignore"):
            points = self.prepare(layer) - self.centre
            points /= self.unit
        # Rows absurdly far from the others stay far, and stay finite when squared.
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points).astype(np.float32, copy=False)

    def distances(self, layer: np.ndarray, others: np.ndarray) -> np.ndarray:
        """n × m, from each row to its own m ``others``. Unlike a matrix product, subtraction keeps a distance of 0."""
        prepared = self.prepare(others.reshape(-1, layer.shape[1])).reshape(others.shape)
        with np.errstate(over="ignore"):
            gaps = prepared - self.prepare(layer)[:, None]
            gaps /= self.unit
        return np.minimum(np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps), dtype=np.float64), _FARTHEST)

    def reduced(self, layer: np.ndarray) -> np.ndarray:
        """Training rows on the axes, and on a last one for what those leave out, where every query lies at 0.

        That rest adds its square to the distance from an unrelated row, and nothing to that from a copy: half counts.
        """
        assert self.axes is not None
        points = self.points(layer)
        kept = points @ self.axes
        rest = np.einsum("ij,ij->i", points, points) - np.einsum("ij,ij->i", kept, kept)
        return np.column_stack([kept, np.sqrt(np.maximum(rest, 0) / 2)])

    def queries(self, layer: np.ndarray) -> np.ndarray:
        """In float64, since float32's rounding differs with the batch, and could change which cells a row reads."""
        if self.axes is None:
            return self.points(layer).astype(np.float64)
        axes = np.pad(self.axes.astype(np.float64), ((0, 0), (0, 1)))
        return rowwise(lambda some: self.points(layer[some]) @ axes, *layer.shape)


def fit_frame(train: np.ndarray, rows: np.ndarray, prepare: Prepare) -> Frame:
    """From the first of these rows, by medians, so that wild rows do not set it."""
    sample = prepare(train[rows[:_CENTRE_ROWS]])
    centre = np.median(sample, axis=0)
    frame = Frame(prepare, centre, float(np.median(np.abs(sample - centre).max(axis=1))) or 1.0)
    if train.shape[1] <= WIDE:
        return frame
    return replace(frame, axes=_principal_axes(frame.points(train[rows[:_AXES_ROWS]])))


def _principal_axes(sample: np.ndarray) -> np.ndarray | None:
    """By subspace iteration from the first rows (Halko et al. 2011), in a fraction of the time that all axes take."""
    sample = shortened(sample, 3 * np.median(np.linalg.norm(sample, axis=1)))
    axes = sample[: AXES + AXES // 4].T
    for _ in range(_AXES_ROUNDS):
        axes = linalg.qr(sample.T @ (sample @ axes), mode="economic")[0]
    along = sample @ axes
    squares, turn = linalg.eigh(along.T @ along, driver="evd")
    return axes @ turn[:, -AXES:] if squares[-AXES:].sum() > np.square(sample).sum() / 2 else None
