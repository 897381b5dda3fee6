"""UMAP (McInnes et al. 2018). Call it in a worker process: it compiles for minutes on first use."""

import warnings

import numpy as np

from alice_viz.competence.gaussians import centre_and_unit, squared_distances
from alice_viz.execution.blocks import chunks, rowwise
from alice_viz.projection.linear import SAMPLE, fit_pca

NEIGHBOURS = 15
FEWEST_ROWS = 5


def umap_layout(layer: np.ndarray) -> np.ndarray:
    """n × 2. Past SAMPLE rows, an even sample is laid out and each other row joins its nearest neighbour."""
    from umap import UMAP

    centre, unit = centre_and_unit(layer)
    rows = np.linspace(0, len(layer) - 1, min(len(layer), SAMPLE)).round().astype(int)
    sample, k = ((layer[rows] - centre) / unit).astype(np.float32), min(NEIGHBOURS, len(rows) - 1)
    start = fit_pca(sample)(sample) + np.random.default_rng(0).normal(0, 1e-4, (len(sample), 2))
    with warnings.catch_warnings():
        # It warns that a seed means one thread, and that without its own search index it cannot transform.
        warnings.simplefilter("ignore")
        layout = UMAP(
            n_neighbors=k,
            precomputed_knn=_nearest(sample, k),
            force_approximation_algorithm=True,
            init=start.astype(np.float32),
            compatibility_layout=False,
            random_state=0,
        ).fit_transform(sample)
    layout = np.nan_to_num(layout)
    if len(rows) == len(layer):
        return layout

    def placed(part: slice) -> np.ndarray:
        return layout[squared_distances(((layer[part] - centre) / unit).astype(np.float32), sample).argmin(axis=1)]

    return rowwise(placed, len(layer), len(sample))


def _nearest(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact neighbours by matrix products, which spares UMAP compiling its approximate search."""
    indices, distances = (
        np.empty((len(points), k), dtype=np.int32),
        np.empty((len(points), k), dtype=np.float32),
    )
    for rows in chunks(len(points), len(points)):
        squares = squared_distances(points[rows], points)
        squares[np.arange(len(squares)), np.arange(rows.start, rows.stop)] = -1  # a row is its own first
        nearest = np.argpartition(squares, k - 1, axis=1)[:, :k]
        nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, 1).argsort(axis=1), 1)
        indices[rows], distances[rows] = nearest, np.sqrt(np.take_along_axis(squares, nearest, 1).clip(0))
    return indices, distances
