"""Sums over many rows, taken a chunk at a time on all cores."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from alice_viz.execution.blocks import summed

_LARGE_PRODUCTS = 1e10


def precision_for(n_rows: int, width: int) -> type:
    """float32 where the products of a layer's features would take seconds. It is twice as quick."""
    return np.float32 if n_rows * width**2 > _LARGE_PRODUCTS else np.float64


def class_sums(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """n_groups × d: the sum of each group's rows."""
    picker = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (n_groups, len(groups)))
    return picker @ values


def class_means(layer: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of groups that are numbered from 0, and all have rows."""
    counts = np.bincount(groups)
    return summed(lambda rows: class_sums(layer[rows], groups[rows], len(counts)), *layer.shape) / counts[:, None]


def scatter_axes(
    centred: Callable[[slice], np.ndarray], shape: tuple[int, ...], dtype: type = np.float64
) -> tuple[np.ndarray, np.ndarray]:
    """The variances of the rows that ``centred`` gives, from the least, and their axes as columns."""

    def scatter(rows: slice) -> np.ndarray:
        block: np.ndarray = centred(rows).astype(dtype, copy=False)
        return block.T @ block

    # Asked for a subset, eigh can fail on repeated eigenvalues, which one-hot columns have.
    variances, axes = linalg.eigh((summed(scatter, *shape) / shape[0]).astype(dtype), driver="evd")
    return variances.astype(np.float64), axes
