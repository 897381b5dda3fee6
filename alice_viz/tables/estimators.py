"""ALICE, its ablations and the baselines, side by side on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from alice_viz.competence.baselines import BASELINES, inverse_temperature, max_softmax, tempered
from alice_viz.competence.factors import ABLATIONS, Factors, competence
from alice_viz.competence.methods import METHODS, default_first, layer_choices
from alice_viz.competence.settings import Settings
from alice_viz.data.split import take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.store.record import Record
from alice_viz.tables.sampling import sampled

WITHOUT_OPINION = "no-second-opinion"
_ABLATION_TITLES = {
    WITHOUT_OPINION: "Without the second opinion",
    "no-familiarity": "Without familiarity",
    "no-indicator": "Without the indicator",
    "no-probe": "Without the probe",
}

ScoresAt = Callable[[float], np.ndarray]


def estimator_titles() -> dict[str, str]:
    """Every method, ablation and baseline, in the order in which they are shown."""
    methods = {f"alice-{name}": f"ALICE, {METHODS[name].title.lower()}" for name in default_first(METHODS)}
    return methods | _ABLATION_TITLES | {name: baseline.title for name, baseline in BASELINES.items()}


def estimator_title(name: str) -> str:
    return estimator_titles()[name]


def is_probability(estimator: str) -> bool:
    """Whether its scores claim to be probabilities."""
    return estimator not in BASELINES or BASELINES[estimator].is_probability


@dataclass(frozen=True, eq=False)
class RunRows:
    """Rows of a run to measure on. ``part`` is "test" or "validation", or None for rows from elsewhere.

    With ``as_published``, softmax is the greatest probability under every error, as in the paper.
    """

    record: Record
    assessment: Assessment
    part: str | None
    as_published: bool = False

    @staticmethod
    def labelled(record: Record, assessment: Assessment) -> "RunRows":
        """The labelled test rows or, if the test split has no label, the validation rows that tuned nothing."""
        if assessment.labelled.any() or record.on_test(assessment.settings).labelled.any():
            return RunRows(record, assessment.take(assessment.labelled), "test")
        validation = record.on_validation(assessment.settings)
        return RunRows(record, validation.take(record.results.certifying & validation.labelled), "validation")

    def under(self, settings: Settings) -> "RunRows":
        """The same rows under other settings."""
        if self.part is None:
            return replace(self, assessment=self.record.on(self.assessment.split, settings))
        stored = self.record.results.test if self.part == "test" else self.record.results.validation
        factors = stored[settings.method][self.record.choice(settings)]
        factors = (
            factors if self.assessment.split is getattr(self.record, self.part) else factors.take(self.assessment.rows)
        )
        return replace(self, assessment=replace(self.assessment, factors=factors, settings=settings))

    def take(self, chosen: np.ndarray) -> "RunRows":
        return replace(self, assessment=self.assessment.take(chosen))

    def sample(self) -> "RunRows":
        """These rows or, where they are many, the sample that stands in for them."""
        return self.take(sampled(len(self.assessment)))

    def estimators(self) -> dict[str, ScoresAt]:
        """Each estimator's scores as a function of δ. The baselines past softmax exist for the test rows only."""
        record, assessment, settings = self.record, self.assessment, self.assessment.settings

        def varying(formula: Callable[[Factors, np.ndarray], np.ndarray], factors: Factors) -> ScoresAt:
            return lambda delta: assessment.by_blocks(lambda rows, table: formula(factors.take(rows), table < delta))

        def fixed(scores: np.ndarray) -> ScoresAt:
            return lambda delta: scores

        found = {}
        # One method's default layer stands for another's: all layers together, or the last.
        is_default = settings.layer == layer_choices(record.layers, settings.method)[-1]
        for method in record.methods:
            usual = layer_choices(record.layers, method)[-1]
            other = replace(settings, method=method, layer=usual if is_default else settings.layer)
            factors = assessment.factors if method == settings.method else self.under(other).assessment.factors
            found[f"alice-{method}"] = varying(competence, factors)
        found |= {name: varying(formula, assessment.factors) for name, formula in ABLATIONS.items()}
        if assessment.factors.without_opinion:
            found[WITHOUT_OPINION] = varying(competence, assessment.factors.without_opinion)
        found["softmax"] = fixed(max_softmax(assessment.split))
        for name, layers in record.results.baselines.items() if self.part == "test" else ():
            found[name] = fixed(layers[min(record.layer_position(settings), len(layers) - 1)][assessment.rows])
        if not (self.as_published or assessment.asks_for_the_decision):
            found["softmax"] = assessment.softmax_scores
            if "temperature" in found:
                scale = inverse_temperature(take(record.validation, ~record.results.certifying))
                found["temperature"] = partial(
                    assessment.within_tolerance, partial(tempered, assessment.split, scale=scale)
                )
        return {name: found[name] for name in estimator_titles() if name in found}
