"""ALICE, its ablations and the baselines, side by side on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.baselines import max_softmax
from alice_viz.competence.factors import ABLATIONS, METHODS, Factors, competence
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.runs.record import Record
from alice_viz.split import ALL_LAYERS
from alice_viz.tables.sampling import sampled

NAMES = {
    "alice-calibrated": "ALICE, calibrated",
    "alice-paper": "ALICE, as published",
    "no-familiarity": "Without familiarity",
    "no-indicator": "Without the indicator",
    "no-probe": "Without the probe",
    "softmax": "Max softmax",
    "temperature": "Temperature scaling",
    "energy": "Energy",
    "trust-score": "Trust Score",
    "mahalanobis": "Mahalanobis",
    "neighbours": "Nearest neighbours",
}
PROBABILITIES = (*list(NAMES)[:5], "softmax", "temperature")
"""The estimators whose scores claim to be probabilities."""

ScoresAt = Callable[[float], np.ndarray]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows of a run to measure on. ``part`` is "test" or "validation", or None for rows from elsewhere."""

    record: Record
    view: Assessment
    part: str | None

    @staticmethod
    def labelled(record: Record, view: Assessment) -> "Evidence":
        """The view's labelled test rows or, if the test split has no label, the validation rows that tuned nothing."""
        if view.labelled.any() or record.on_test(view.settings).labelled.any():
            return Evidence(record, view.take(view.labelled), "test")
        return Evidence(record, record.on_validation(view.settings).take(record.results.certifying), "validation")

    def under(self, settings: Settings) -> "Evidence":
        """The same rows under other settings."""
        if self.part is None:
            return replace(self, view=self.record.on(self.view.split, settings))
        stored = self.record.results.test if self.part == "test" else self.record.results.validation
        factors = stored[settings.method][self.record.view(settings)]
        factors = factors if self.view.split is getattr(self.record, self.part) else factors.take(self.view.rows)
        return replace(self, view=replace(self.view, factors=factors, settings=settings))

    def take(self, chosen: np.ndarray) -> "Evidence":
        return replace(self, view=self.view.take(chosen))

    def sample(self) -> "Evidence":
        """These rows or, where they are many, the sample that stands in for them."""
        return self.take(sampled(len(self.view)))

    def estimators(self) -> dict[str, ScoresAt]:
        """Each estimator's scores as a function of δ. The baselines past softmax exist for the test rows only."""
        record, view, settings = self.record, self.view, self.view.settings

        def varying(formula: Callable[[Factors, np.ndarray], np.ndarray], factors: Factors) -> ScoresAt:
            return lambda delta: view.by_blocks(lambda rows, table: formula(factors.take(rows), table < delta))

        def fixed(scores: np.ndarray) -> ScoresAt:
            return lambda delta: scores

        found = {}
        for method in METHODS:
            last = record.layers[-1]
            # Each method's default stands for the other's: all layers together, or the last.
            usual = ALL_LAYERS if method == "calibrated" else last
            is_default = settings.layer == (ALL_LAYERS if settings.method == "calibrated" else last)
            other = replace(settings, method=method, layer=usual if is_default else settings.layer)
            factors = view.factors if method == settings.method else self.under(other).view.factors
            found[f"alice-{method}"] = varying(competence, factors)
        found |= {name: varying(formula, view.factors) for name, formula in ABLATIONS.items()}
        found["softmax"] = fixed(max_softmax(view.split))
        for name, layers in record.results.baselines.items() if self.part == "test" else ():
            found[name] = fixed(layers[min(record.layer_position(settings), len(layers) - 1)][view.rows])
        return {name: found[name] for name in NAMES if name in found}
