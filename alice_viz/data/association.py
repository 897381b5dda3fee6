"""How much a single column tells about a class."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

_BINS, _FEWEST_ROWS = 8, 5
_GIVING_AWAY = 0.04
"""Sorted by such a column, the class changes this much less often than by chance."""


def explained_share(values: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    """The share of the classes' Gini impurity that the column removes beyond chance, and the p-value of that.

    This is Goodman and Kruskal's tau, with the test of Light and Margolin (1971).
    """
    groups, codes = _binned(values), pd.factorize(classes)[0]
    n_groups, n_classes, n_rows = groups.max() + 1, codes.max() + 1, len(codes)
    if min(n_groups, n_classes) < 2 or n_rows <= n_groups:
        return 0.0, 1.0
    cells, counts = np.unique(groups * n_classes + codes, return_counts=True)
    within = 1 - (np.square(counts) / np.bincount(groups)[cells // n_classes]).sum() / n_rows
    tau = 1 - within / (1 - np.square(np.bincount(codes) / n_rows).sum())
    p_value = chdtrc((n_groups - 1) * (n_classes - 1), max(tau, 0) * (n_rows - 1) * (n_classes - 1))
    return float(max(0, 1 - (1 - tau) * (n_rows - 1) / (n_rows - n_groups))), float(p_value)


def gives_away(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the column all but decides the class."""
    codes = pd.factorize(classes)[0]
    by_chance = len(codes) * (1 - np.square(np.bincount(codes) / len(codes)).sum())
    if by_chance < 15:
        return False
    order = np.random.default_rng(0).permutation(len(codes))
    ranks = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
    order = order[np.argsort(ranks[order], kind="stable")]
    changes = np.diff(codes[order]) != 0
    if values.dtype.kind in "OU":  # categories have no order, so only rows of the same one are compared
        together = np.diff(ranks[order]) == 0
        return bool(together.mean() > 0.5 and changes[together].sum() <= _GIVING_AWAY * by_chance * together.mean())
    return bool(changes.sum() - codes.max() <= _GIVING_AWAY * by_chance)


def is_measurement(values: np.ndarray) -> bool:
    """Whether a column holds numbers of many values, and not categories or a few codes."""
    return values.dtype.kind in "iuf" and len(np.unique(values)) > _BINS


def _binned(values: np.ndarray) -> np.ndarray:
    """Each row's group: a range of numbers, or a category, with all rare ones together."""
    if is_measurement(values):
        known = values[~np.isnan(values)]
        edges = np.quantile(known, np.arange(1, _BINS) / _BINS)
        return pd.factorize(np.where(np.isnan(values), -1, np.searchsorted(edges, values)))[0]
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return pd.factorize(np.where(np.bincount(codes)[codes] < _FEWEST_ROWS, -1, codes))[0]
