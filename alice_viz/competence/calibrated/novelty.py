"""The calibrated method's familiarity term: from a distance to the odds that an input is unfamiliar."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, ndtri

from alice_viz.competence.arrays import Arrays

USUAL_UNCERTAINTY = 0.07
"""Where the class term's mean uncertainty is above this, the task is hard, and uncertainty is scaled down to it."""
_REGRESSION_UNCERTAINTY = 0.015
_TOP = 0.975
_MEAN_EXCESS = 0.378  # of a standard normal over its 97.5% point
_SHAPE, _SHAPE_UNTIL_RECIPE_3 = (
    np.array([1e-9, 1.25, -2.9, 1.8, 3.5, 4, 9]),
    np.array([1e-4, 1, -2.5, 1.6, 3, 1.5, 7.5]),
)
"""The constants of `Familiarity`, in the order of its formula."""


@dataclass(frozen=True)
class NormalScale:
    """Maps a distance to the standard normal score that it has among the tuning rows.

    A rank among n rows cannot pass n, so beyond the last knot the scale goes on in a straight line. Distances
    are cube roots of squared ones, on which that line is right for Gaussian rows (Wilson and Hilferty 1931).
    """

    knots: np.ndarray
    scores: np.ndarray
    slope: float

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        beyond = np.maximum(distances - self.knots[-1], 0)
        return np.interp(distances, self.knots, self.scores) + self.slope * beyond

    def arrays(self) -> Arrays:
        return {"knots": self.knots, "scores": self.scores, "slope": self.slope}

    @staticmethod
    def from_arrays(stored: Arrays) -> "NormalScale":
        return NormalScale(stored["knots"], stored["scores"], float(stored["slope"]))


@dataclass(frozen=True)
class Familiarity:
    """p(D|x) from a row's novelty z and the class term's uncertainty u = 1 − max_j p(c_j|x, D).

        odds(unfamiliar) = (u + 1e-9)^1.25 · exp(−2.9 + 1.8 min(z, 3.5)) + exp(4 (z − 9))

    The first term multiplies the odds of an error: by little for a usual row, and by up to about fifteen for an
    unusual one, so an unusual row that every probe agrees on stays trusted. The second distrusts rows far
    beyond all tuning rows, whatever the probes say. The constants were chosen on the benchmarks' development
    cases (docs/benchmarks.md).
    """

    shape: np.ndarray
    uncertainty_scale: float
    steepness: float = 1.0
    offset: float = 0.0
    tilt: float = 0.0

    def __call__(self, novelty: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return expit(-self.log_odds(novelty, classes))

    def log_odds(self, novelty: np.ndarray, classes: np.ndarray) -> np.ndarray:
        floor, power, level, slope, cap, far_slope, far = self.shape.tolist()
        uncertainty = self.uncertainty_scale * (np.maximum(1 - classes.max(axis=1), 0) + floor)
        near = power * np.log(uncertainty) + level + slope * np.minimum(novelty, cap)
        return self.steepness * np.logaddexp(near, far_slope * (novelty - far)) + self.offset + self.tilt * novelty

    def arrays(self) -> Arrays:
        return {
            "shape": self.shape,
            "uncertainty_scale": self.uncertainty_scale,
            "steepness": self.steepness,
            "offset": self.offset,
            "tilt": self.tilt,
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Familiarity":
        return Familiarity(
            stored.get("shape", _SHAPE_UNTIL_RECIPE_3),
            float(stored["uncertainty_scale"]),
            float(stored["steepness"]),
            float(stored["offset"]),
            float(stored["tilt"]),
        )


def familiarity_of_novelty(novelty: np.ndarray) -> np.ndarray:
    """For a regression, which has no class term to be uncertain: that of a row with a fixed, small uncertainty."""
    return Familiarity(_SHAPE, 1.0)(novelty, np.full((len(novelty), 1), 1 - _REGRESSION_UNCERTAINTY))


def fit_normal_scale(distances: np.ndarray) -> NormalScale:
    """Fit on rows that the Gaussians have not seen: training rows lie closer to them than new rows do."""
    edge = max(1 - _TOP, 0.5 / len(distances))
    scores = np.linspace(ndtri(edge), -ndtri(edge), 17)
    knots = np.quantile(distances, np.linspace(edge, 1 - edge, 2001))
    knots = np.interp(scores, ndtri(np.linspace(edge, 1 - edge, 2001)), knots)
    # Tied distances become one knot, or the least rounding would move a row from one end to the other.
    groups = np.r_[0, np.cumsum(np.diff(knots) > 3e-4)]
    knots, merged = (np.bincount(groups, values) / np.bincount(groups) for values in (knots, scores))
    excess = distances[distances > knots[-1] + 3e-4] - knots[-1]
    deviation = max(
        (knots[-1] - np.median(distances)) / max(scores[-1], 0.5),
        excess.mean() / _MEAN_EXCESS if len(excess) >= 5 else 0,
        0.007 + 0.3 / len(distances),
    )
    return NormalScale(knots, merged, float(1 / deviation))


def fit_familiarity(novelty: np.ndarray, classes: np.ndarray, unknown: np.ndarray) -> Familiarity:
    """Needs no unfamiliar rows. Where some tuning rows are of an unknown class, it is adjusted to them."""
    uncertainty = float(np.mean(1 - classes[~unknown].max(axis=1)))
    usual = Familiarity(_SHAPE, USUAL_UNCERTAINTY / max(uncertainty, USUAL_UNCERTAINTY))
    if not unknown.any():
        return usual
    log_odds, signs = usual.log_odds(novelty, classes), np.where(unknown, 1, -1)

    def objective(values: np.ndarray) -> float:
        fitted = np.exp(values[0]) * log_odds + values[1] + values[2] * novelty
        return float(np.square(values / (0.5, 2, 1)).sum() / 2 - log_expit(signs * fitted).sum())

    bounds = optimize.Bounds([-5, -50, 0], [5, 50, 50])
    log_steepness, offset, tilt = optimize.minimize(objective, np.zeros(3), jac="3-point", bounds=bounds).x.tolist()
    return replace(usual, steepness=float(np.exp(log_steepness)), offset=offset, tilt=tilt)
