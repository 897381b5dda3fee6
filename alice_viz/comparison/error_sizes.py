"""How far off regressions are on the same rows and how many can be trusted, and which differences are beyond chance."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from alice_viz.comparison.measures import REGRESSION_MEASURES
from alice_viz.comparison.paired import LEVEL, TIE, holm
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.risk import Outcomes
from alice_viz.evaluation.risk_control import passing
from alice_viz.pipeline.certificate import Certificate

SIZES = ("mae", "rmse")
_RESAMPLES = 100
_ROUNDING = 1e-6
"""A gap under this share of the measure is what floating point makes of one model."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A measure, and how much each unit moves it (the infinitesimal jackknife).

    ``other_variance`` is what it owes to other rows than these.
    """

    value: float
    influence: np.ndarray
    other_variance: float = 0.0

    @staticmethod
    def mean(values: np.ndarray, units: np.ndarray) -> "Measured":
        value = float(values.mean())
        return Measured(value, np.bincount(np.unique(units, return_inverse=True)[1], (values - value) / len(values)))

    @property
    def error(self) -> float:
        count = len(self.influence)
        own = np.square(self.influence).sum() * count / (count - 1) if count > 1 else np.nan
        return float(np.sqrt(own + self.other_variance))

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        return float(stdtrit(len(self.influence) - 1, 1 - LEVEL / 2)) * self.error

    @property
    def positive_ends(self) -> tuple[float, float]:
        """That interval on a logarithmic scale, which suits a size."""
        factor = float(np.exp(self.half_width / self.value)) if self.value else 1.0
        return self.value / factor, self.value * factor


def error_sizes(residuals: np.ndarray, units: np.ndarray) -> dict[str, Measured]:
    squares = Measured.mean(np.square(residuals), units)
    root = float(np.sqrt(squares.value))
    return {"mae": Measured.mean(np.abs(residuals), units), "rmse": Measured(root, squares.influence / (2 * root or 1))}


def certified_coverage(rows: Assessment, units: np.ndarray, certificate: Certificate, certifying: Outcomes) -> Measured:
    """0 without a threshold. Most of its noise is the threshold's own, which resampling the certifying rows shows."""
    assert certificate.target_risk is not None
    trusted = rows.scores > (np.inf if certificate.epsilon is None else certificate.epsilon)
    rng, count, again = np.random.default_rng(0), len(certifying.scores), []
    for _ in range(_RESAMPLES):
        drawn = certifying.take(rng.integers(count, size=count))
        passed = passing(drawn, certificate.target_risk, 1 - certificate.confidence)
        again.append(np.mean(rows.scores > passed.min(initial=np.inf)))
    return replace(Measured.mean(trusted.astype(float), units), other_variance=float(np.var(again)))


def paired_differences(measured: Mapping[str, Mapping[str, Measured]]) -> pd.DataFrame:
    """A row for each measure and two runs, by Student's test on the units, with Holm's correction over all rows."""
    rows = []
    for name in next(iter(measured.values())):
        for first, second in combinations(measured, 2):
            ours, theirs = measured[first][name], measured[second][name]
            gap = Measured(
                ours.value - theirs.value,
                ours.influence - theirs.influence,
                ours.other_variance + theirs.other_variance,
            )
            p_value = 1.0
            if len(gap.influence) > 1 and abs(gap.value) > _ROUNDING * ours.value:
                p_value = 2 * float(stdtr(len(gap.influence) - 1, -abs(gap.value) / gap.error)) if gap.error else 0.0
            leader = first if (gap.value > 0) == REGRESSION_MEASURES[name].higher_is_better else second
            ends = gap.value - gap.half_width, gap.value + gap.half_width
            rows.append((name, first, second, gap.value, *ends, p_value, leader))
    table = pd.DataFrame(rows, columns=["measure", "first", "second", "difference", "low", "high", "p_value", "better"])
    adjusted = holm(table["p_value"].to_numpy())
    return table.assign(p_value=adjusted, better=np.where(adjusted <= LEVEL, table["better"], TIE))
