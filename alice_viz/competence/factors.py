"""The ALICE formula, over factors that were computed once.

    ALICE(x, δ) = p(D|x) · Σ_j 1[E(c_j, output(x)) < δ] · p(c_j|x, D)

In a regression, equally likely values of the label take the classes' place, and the formula is the same.

Rajendran and LeVine, "Accurate Layerwise Interpretable Competence Estimation", NeurIPS 2019.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.label_values import VALUES, LabelValues
from alice_viz.execution.blocks import gathered


@dataclass(frozen=True)
class Factors:
    """The two factors that do not depend on the error function or on δ.

    Attributes
    ----------
    familiarity : n values of p(D|x).
    classes : n × K values of p(c_j|x, D). In a regression they are all 1 / K, and take no memory.
    novelty : for a method with a `FeatureSpace`, n distances from the training rows as standard normal scores.
    opinion : where a second opinion has a part in them, the n × K probabilities that it gives by itself.
    without_opinion : and then the factors that the model's own pass gives.
    values : in a regression, the values of the label that the c_j are.
    """

    familiarity: np.ndarray
    classes: np.ndarray
    novelty: np.ndarray | None = None
    opinion: np.ndarray | None = None
    without_opinion: "Factors | None" = None
    values: LabelValues | None = None

    @staticmethod
    def of_values(familiarity: np.ndarray, values: LabelValues, novelty: np.ndarray | None = None) -> "Factors":
        return Factors(familiarity, np.broadcast_to(1 / VALUES, (len(familiarity), VALUES)), novelty, values=values)

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Factors":
        """With a change made to every array."""
        novelty, opinion = (None if values is None else change(values) for values in (self.novelty, self.opinion))
        if self.values:
            return Factors.of_values(change(self.familiarity), self.values.mapped(change), novelty)
        without = self.without_opinion and self.without_opinion.mapped(change)
        return Factors(change(self.familiarity), change(self.classes), novelty, opinion, without)

    def take(self, rows: np.ndarray | slice) -> "Factors":
        is_plain = isinstance(rows, slice) or rows.dtype == bool
        return self.mapped(
            lambda values: values[rows] if is_plain or values.ndim == 1 else gathered(values, np.asarray(rows))
        )

    def lowered(self, by: np.ndarray) -> "Factors":
        """With a further factor on each row's familiarity."""
        without = self.without_opinion and self.without_opinion.lowered(by)
        return replace(self, familiarity=by * self.familiarity, without_opinion=without)

    def put(self, rows: np.ndarray | slice, part: "Factors") -> None:
        """Write another's values into some rows."""
        self.familiarity[rows] = part.familiarity
        if self.values and part.values:
            self.values.put(rows, part.values)
        else:
            self.classes[rows] = part.classes
        if self.novelty is not None:
            self.novelty[rows] = part.novelty
        if self.opinion is not None and self.without_opinion and part.without_opinion:
            self.opinion[rows] = part.opinion
            self.without_opinion.put(rows, part.without_opinion)

    def arrays(self) -> Arrays:
        return {
            "familiarity": self.familiarity,
            "classes": None if self.values else self.classes,
            "values": self.values and self.values.arrays(),
            "novelty": self.novelty,
            "opinion": self.opinion,
            "without_opinion": self.without_opinion and self.without_opinion.arrays(),
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Factors":
        if "values" in stored:
            return Factors.of_values(
                stored["familiarity"], LabelValues.from_arrays(stored["values"]), stored.get("novelty")
            )
        without = Factors.from_arrays(stored["without_opinion"]) if "without_opinion" in stored else None
        return Factors(stored["familiarity"], stored["classes"], stored.get("novelty"), stored.get("opinion"), without)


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
