"""How well a model with posterior draws should predict new rows, from its training rows alone. Lower is better."""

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

    # A row on which all draws agree to the last digit has no tail to smooth, and leaving it out changes nothing.
    varies = np.ptp(log_likelihood, axis=(0, 1)) > 1e-6
    total, unreliable = log_likelihood[..., ~varies].mean(axis=(0, 1)).sum(), 0
    if varies.any():
        pointwise, shapes, _ = array_stats.loo(log_likelihood[..., varies], chain_axis=0, draw_axis=1)
        total, unreliable = total + pointwise.sum(), int((shapes > WORST_PARETO_K).sum())
    return -2 * float(total), unreliable
