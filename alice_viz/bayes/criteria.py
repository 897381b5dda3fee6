"""How well a model with posterior draws should predict new rows, from its training rows alone. Lower is better."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

WORST_PARETO_K = 0.7
"""Above this, a row's importance weights cannot be relied on (Vehtari et al. 2024)."""


@dataclass(frozen=True)
class Waic:
    """The log pointwise predictive density, and the effective number of parameters."""

    lppd: float
    penalty: float

    @property
    def value(self) -> float:
        return -2 * (self.lppd - self.penalty)


def waic(log_likelihood: np.ndarray) -> Waic:
    """Watanabe 2010, from chains × draws × rows. The variance has the divisor S − 1, as in Gelman et al. 2014."""
    draws = log_likelihood.reshape(-1, log_likelihood.shape[-1])
    return Waic(float(logsumexp(draws, axis=0, b=1 / len(draws)).sum()), float(draws.var(axis=0, ddof=1).sum()))


def psis_loo(log_likelihood: np.ndarray) -> tuple[float, int]:
    """Leave-one-out by ArviZ's Pareto-smoothed importance sampling, on WAIC's scale, and its unreliable rows."""
    from arviz_stats.base import array_stats

    def smoothed(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return array_stats.loo(log_likelihood[..., rows], chain_axis=0, draw_axis=1)[:2]
        except ValueError:  # chains that hardly moved
            return np.full(rows.sum(), np.nan), np.full(rows.sum(), np.inf)

    # Plain importance sampling stands in for a row without a tail to smooth, as when all draws are sure of it.
    draws = log_likelihood.reshape(-1, log_likelihood.shape[-1])
    pointwise, varies = -logsumexp(-draws, axis=0, b=1 / len(draws)), np.ptp(draws, axis=0) > 1e-6
    if not varies.any():
        return -2 * float(pointwise.sum()), 0
    found, shapes = smoothed(varies)
    pointwise[varies] = np.where(np.isfinite(found), found, pointwise[varies])
    return -2 * float(pointwise.sum()), int((~(shapes <= WORST_PARETO_K) | ~np.isfinite(found)).sum())
