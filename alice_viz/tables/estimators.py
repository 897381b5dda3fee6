"""ALICE, its ablations and the baselines, side by side on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from alice_viz.competence.baselines import BASELINES, Baseline, inverse_temperature, max_softmax, tempered
from alice_viz.competence.errors import is_named
from alice_viz.competence.factors import ABLATIONS, Factors, competence
from alice_viz.competence.label_values import LEVELS
from alice_viz.competence.methods import METHODS, default_first, layer_choices
from alice_viz.competence.regression.baselines import CONFORMAL, EXPECTED_ERRORS, REGRESSION_BASELINES
from alice_viz.competence.regression.errors import RELATIVE, value_table
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.conformal import conformal_scores
from alice_viz.execution.blocks import rowwise
from alice_viz.store.record import Record
from alice_viz.tables.sampling import sampled

WITHOUT_OPINION = "no-second-opinion"
_ABLATION_TITLES = {
    WITHOUT_OPINION: "Without the second opinion",
    "no-familiarity": "Without familiarity",
    "no-indicator": "Without the indicator",
    "no-probe": "Without the probe",
}
_NO_SECOND_MODEL = "Without the second model"
REGRESSION_ESTIMATORS = {
    "no-familiarity": "The score, with every input taken as familiar.",
    "no-indicator": "Familiarity alone, whatever the tolerance.",
    "no-probe": "The second model says what the label may be. Without it, every training label is equally likely.",
    CONFORMAL: "The competent share of the validation rows that tuned the score, in the same range of the prediction.",
    "error-trees": "Boosted trees, fitted on those rows to predict the size of the error from the input.",
    "neighbour-errors": "The mean error of the nearest of those rows, as in a normalised conformal regressor.",
    "mahalanobis": "How far the input lies from the training rows.",
}
"""What a regression's ablations and baselines are."""

ScoresAt = Callable[[float], np.ndarray]


def all_baselines() -> dict[str, Baseline]:
    """Of both tasks."""
    return BASELINES | REGRESSION_BASELINES


def estimator_titles() -> dict[str, str]:
    """Every method, ablation and baseline, in the order in which they are shown."""
    methods = {f"alice-{name}": f"ALICE, {METHODS[name].title.lower()}" for name in default_first(METHODS)}
    return methods | _ABLATION_TITLES | {name: baseline.title for name, baseline in all_baselines().items()}


def estimator_title(name: str, scale: LabelScale | None = None) -> str:
    """``scale`` is a regression's, whose probe is called the second model."""
    return _NO_SECOND_MODEL if scale and name == "no-probe" else estimator_titles()[name]


def is_probability(estimator: str) -> bool:
    """Whether its scores claim to be probabilities."""
    return estimator not in all_baselines() or all_baselines()[estimator].is_probability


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

    @property
    def own_baseline(self) -> str:
        """The estimator that goes by the model's output alone, and so exists for any rows."""
        return CONFORMAL if self.record.scale else "softmax"

    @property
    def own_baseline_words(self) -> str:
        return "the conformal baseline" if self.record.scale else "softmax"

    def own_scores(self, delta: float | None = None) -> np.ndarray:
        """Those of `own_baseline`."""
        rows, delta = self.assessment, self.assessment.settings.delta if delta is None else delta
        return conformal_scores(self.record.tuning, rows, delta) if self.record.scale else rows.softmax_scores(delta)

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
        if record.scale:
            found["no-probe"] = self._without_second_model
        if assessment.factors.without_opinion:
            found[WITHOUT_OPINION] = varying(competence, assessment.factors.without_opinion)
        found[self.own_baseline] = self.own_scores if record.scale else fixed(max_softmax(assessment.split))
        for name, layers in record.results.baselines.items() if self.part == "test" else ():
            scores = layers[min(record.layer_position(settings), len(layers) - 1)][assessment.rows]
            if name in EXPECTED_ERRORS and is_named(settings.error, RELATIVE):
                scores = scores / (np.abs(numbers(assessment.split)[0]) + 1e-100)
            found[name] = fixed(scores)
        if not (record.scale or self.as_published or assessment.asks_for_the_decision):
            found["softmax"] = assessment.softmax_scores
            if "temperature" in found:
                scale = inverse_temperature(take(record.validation, ~record.results.certifying))
                found["temperature"] = partial(
                    assessment.within_tolerance, partial(tempered, assessment.split, scale=scale)
                )
        return {name: found[name] for name in estimator_titles() if name in found}

    def _without_second_model(self, delta: float) -> np.ndarray:
        """A regression without its probe: the training labels are equally likely, whatever the input."""
        rows, predicted = self.assessment, numbers(self.assessment.split)[0]
        values = np.nanquantile(numbers(self.record.train)[1], LEVELS, method="inverted_cdf")

        def of_block(block: slice) -> np.ndarray:
            own = predicted[block]
            return (value_table(rows.settings.error, np.tile(values, (len(own), 1)), own) < delta).mean(axis=1)

        return rows.factors.familiarity * rowwise(of_block, len(rows), len(values))
