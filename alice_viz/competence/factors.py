"""The ALICE formula, over factors that were computed once.

    ALICE(x, δ) = p(D|x) · Σ_j 1[E(c_j, output(x)) < δ] · p(c_j|x, D)

Rajendran and LeVine, "Accurate Layerwise Interpretable Competence Estimation", NeurIPS 2019.
"""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.execution.blocks import gathered


@dataclass(frozen=True)
class Factors:
    """The two factors that do not depend on the error function or on δ.

    Attributes
    ----------
    familiarity : n values of p(D|x).
    classes : n × K values of p(c_j|x, D).
    novelty : for a method with a `FeatureSpace`, n distances from the training rows as standard normal scores.
    """

    familiarity: np.ndarray
    classes: np.ndarray
    novelty: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> "Factors":
        novelty = None if self.novelty is None else self.novelty[rows]
        classes = self.classes[rows] if isinstance(rows, slice) or rows.dtype == bool else gathered(self.classes, rows)
        return Factors(self.familiarity[rows], classes, novelty)

    def put(self, rows: np.ndarray | slice, part: "Factors") -> None:
        """Write another's values into some rows."""
        self.familiarity[rows], self.classes[rows] = part.familiarity, part.classes
        if self.novelty is not None:
            self.novelty[rows] = part.novelty

    def arrays(self) -> Arrays:
        return {"familiarity": self.familiarity, "classes": self.classes, "novelty": self.novelty}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Factors":
        return Factors(stored["familiarity"], stored["classes"], stored.get("novelty"))


def without_familiarity(factors: Factors, within: np.ndarray) -> np.ndarray:
    """The probe's probability of the classes that are within tolerance. ``within`` is n × K."""
    return rounded_up(np.einsum("ij,ij->i", factors.classes, within, dtype=np.float64), within.shape[1])


def rounded_up(mass: np.ndarray, n_classes: int) -> np.ndarray:
    """All classes together are exactly 1. Their rounding would otherwise rank rows that should tie."""
    mass[mass > 1 - 1e-15 * np.sqrt(n_classes)] = 1
    return mass


def competence(factors: Factors, within: np.ndarray) -> np.ndarray:
    """The whole score."""
    return factors.familiarity * without_familiarity(factors, within)


def without_indicator(factors: Factors, within: np.ndarray) -> np.ndarray:
    """With every class counted the probe sums to 1, and p(D|x) remains (the paper's Table 1)."""
    return np.asarray(factors.familiarity, dtype=np.float64)


def without_probe(factors: Factors, within: np.ndarray) -> np.ndarray:
    """Every class taken as equally likely (the paper's Table 8)."""
    return factors.familiarity * within.mean(axis=1)


ABLATIONS = {
    "no-indicator": without_indicator,
    "no-familiarity": without_familiarity,
    "no-probe": without_probe,
}
