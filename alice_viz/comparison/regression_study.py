"""Regressors on the same repeated splits. Each also gets a score and a certificate of its own on every split."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from alice_viz.bounds import checked_number
from alice_viz.comparison.candidates import Candidate
from alice_viz.comparison.outcome import Comparison
from alice_viz.comparison.stored_runs import USUAL_RISK
from alice_viz.comparison.study import SPLITS, Form, Study
from alice_viz.competence.methods import DEFAULT_METHOD, methods_for
from alice_viz.competence.regression.errors import ABSOLUTE, checked_regression_error, error_words, usual_delta
from alice_viz.competence.scorer import Scorer
from alice_viz.competence.settings import DEFAULT_CONFIDENCE, DEFAULT_EPSILON, Settings
from alice_viz.competence.training import Training
from alice_viz.data.holdout import joined_groups, nth_seed
from alice_viz.data.label_scale import LabelScale, fit_label_scale
from alice_viz.data.split import Split, on_scale, residuals
from alice_viz.data.tasks import REGRESSION
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.promise import Promise, checked_promise
from alice_viz.execution import progress
from alice_viz.io.amounts import label_amounts
from alice_viz.models.matching import amounts_to_learn
from alice_viz.pipeline.certifying_rows import CertifyingRows
from alice_viz.pipeline.given_settings import typed_delta
from alice_viz.pipeline.leaks import label_leak
from alice_viz.pipeline.thresholds import find_thresholds
from alice_viz.store.operating_point import ROW

_LAYER = "input"
_TRAIN, _TUNING, _CERTIFYING = 0.6, 0.15, 0.25
"""The shares of the rows that do not test."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Fold:
    """The positions of the training, tuning, certifying and test rows, their encoded columns, and the first's scale."""

    seed: int
    rows: list[np.ndarray]
    encoded: list[np.ndarray]
    scale: LabelScale


@dataclass(frozen=True, eq=False)
class RegressionStudy(Study):
    """Without a ``delta``, all models are judged at the first one's default on the first split's tuning rows."""

    error: Any = None
    delta: Any = None
    risk: float = USUAL_RISK
    confidence: float = DEFAULT_CONFIDENCE

    @cached_property
    def values(self) -> np.ndarray:
        values = amounts_to_learn(self.rows)
        if leak := label_leak(self.rows.take(~np.isnan(values)), values[~np.isnan(values)]):
            logger.warning("%s", leak)
        return values

    @cached_property
    def codes(self) -> np.ndarray:
        """The ranges of the label, by which the splits are stratified."""
        return self._scale.codes(self.values)

    @cached_property
    def _scale(self) -> LabelScale:
        return fit_label_scale(self.values, label_amounts(self.rows)[1])

    @cached_property
    def _units(self) -> np.ndarray:
        return joined_groups(self._copies, self.rows.columns.get(self.group or ""))

    def run(self, splits: int = SPLITS, seed: int = 0, *, resumable: bool = True) -> Comparison:
        promise = checked_promise((), self.risk, self.confidence)
        settings = self._settings(seed)
        deciding = (self.values, repr(settings), promise.risk, promise.confidence) if resumable else None
        done = self._each_split(splits, seed, lambda own, _: self._split(own, settings, promise), deciding)
        content = self._about(done, seed, ("train_rows", "validation_rows", "test_rows")) | {
            "task": REGRESSION,
            "unit": self._scale.unit,
            "error": settings.error_name,
            "delta": settings.delta,
            "tolerance": error_words(settings.error, settings.delta, self._scale, 10),
            "delta_given": self.delta is not None,
            "risk": promise.risk,
            "confidence": promise.confidence,
        }
        models = {m.name: {"splits": [split["models"][m.name] for split in done]} for m in self.models}
        return Comparison(content | {"models": models})

    def _settings(self, seed: int) -> Settings:
        """They are fixed before any model is measured."""
        error = checked_regression_error(ABSOLUTE if self.error is None else self.error)
        delta = typed_delta(self.delta, error, self._scale)
        if delta is None:
            progress.report("Choosing δ")
            (_, tuning, *_), _ = self._fitted(self.models[0], self._fold(nth_seed(seed, 0)))
            delta = usual_delta(error, tuning)
        delta = checked_number("The error tolerance (delta)", delta, 0, math.inf)
        return Settings(DEFAULT_METHOD, _LAYER, error, delta, k=1, epsilon=DEFAULT_EPSILON)

    def _fold(self, seed: int) -> _Fold:
        rest = 1 - self.test_share
        known, parts = self._parts(seed, (rest * _TRAIN, rest * _TUNING, rest * _CERTIFYING, self.test_share))
        rows = [known[parts == part] for part in range(4)]
        return _Fold(seed, rows, self._encoded(rows)[1], fit_label_scale(self.values[rows[0]]))

    def _split(self, seed: int, settings: Settings, promise: Promise) -> dict[str, Any]:
        fold, found = self._fold(seed), {}
        for model in self.models:
            parts, seconds = self._fitted(model, fold)
            errors = residuals(parts[-1])
            found[model.name] = {
                "mae": float(np.abs(errors).mean()),
                "rmse": float(np.sqrt(np.square(errors).mean())),
                "coverage": _certified_coverage(parts, self._units[fold.rows[2]], settings, promise),
                "seconds": seconds,
            }
        train, tuning, certifying, test = map(len, fold.rows)
        return {"train_rows": train, "validation_rows": tuning + certifying, "test_rows": test, "models": found}

    def _fitted(self, model: Candidate, fold: _Fold) -> tuple[list[Split], float]:
        """Each part as the model sees it, and the seconds that it took to train.

        A `fit:` model learns the standardised label, as in `analyze`.
        """
        scale, true = fold.scale, self.values[fold.rows[0]]

        def in_form(form: Form) -> tuple[list[np.ndarray], float]:
            data = fold.encoded if form[0] == "encoded" else [self._as_given(rows, form[0]) for rows in fold.rows]
            targets = true if model.own else scale.standardised(true)
            estimator, seconds = model.fitted(data[0], targets, fold.seed, REGRESSION)
            said = [model.values(estimator, part, len(rows)) for part, rows in zip(data, fold.rows, strict=True)]
            return said if model.own else [scale.centre + scale.spread * values for values in said], seconds

        predictions, seconds = self._in_a_form_that_suits(model, in_form)
        parts = (
            Split.from_arrays(predictions=said, labels=self.values[rows], layers={_LAYER: encoded}, task=REGRESSION)
            for said, rows, encoded in zip(predictions, fold.rows, fold.encoded, strict=True)
        )
        return [on_scale(part, scale) for part in parts], seconds


def _certified_coverage(parts: list[Split], units: np.ndarray, settings: Settings, promise: Promise) -> float:
    """By the default score on the encoded columns. ``units`` are those of the certifying rows."""
    train, tuning, certifying, test = parts
    method = methods_for(REGRESSION)[settings.method]
    with progress.reporting(False):
        scorer = Scorer({method.name: method.fit(Training(train, tuning))})

    def assessed(rows: Split) -> Assessment:
        return Assessment.of(rows, scorer.factors(rows, method.name, [0])[0], settings)

    certified = find_thresholds(CertifyingRows(assessed(certifying), units, ROW), promise).settings
    return float(np.mean(assessed(test).scores > certified.epsilon)) if certified else 0.0
