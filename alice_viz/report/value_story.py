"""A regression's story. It speaks of how far off predictions are, where a classification's speaks of classes."""

import numpy as np

from alice_viz.competence.regression.errors import error_words, errors_of
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers, residuals, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.status import Status
from alice_viz.report.story import Story
from alice_viz.tables.predictions import error_sizes
from alice_viz.tables.regions import ListedRegion, RegionList, regions_sentence
from alice_viz.text import percent

_FEWEST_OF_A_RANGE = 10


class ValueStory(Story):
    _PARTS = "ranges"

    @property
    def _scale(self) -> LabelScale:
        return scale_of(self._rows.split)

    def _failure(self) -> str:
        settings = self._rows.settings
        amount = error_words(settings.error, settings.delta, self._scale, 10)
        what = f"whose error is {amount}" if callable(settings.error) else f"that is off by {amount}"
        return f"A failure is a prediction {what} or more."

    def _mean_error(self, rows: Assessment) -> str:
        return self._scale.words(float(np.nanmean(np.abs(residuals(rows.split)))), 3)

    def in_short(self) -> list[tuple[str, str]]:
        rows, words = self._rows, self._failure()
        if rows.labelled.any():
            words = f"Predictions are off by {self._mean_error(rows)} on average. {words}"
        return [("How far off", words), *super().in_short()]

    def _first_place(self, listed: ListedRegion) -> str:
        return "the first of these"

    def _places(self, regions: list[ListedRegion]) -> str:
        """Several names that each hold an amount and a rule are too much for one sentence."""
        *first, last = (str(listed.number) for listed in regions)
        return f"regions {', '.join(first)} and {last}" if first else f"region {last}, “{regions[0].name}”"

    def quality(self) -> list[str]:
        first, *rest = super().quality()
        return [f"{first} {self._failure()}", *rest]

    def _what_fails(self) -> str:
        if self._rows.labelled.any():
            return error_sizes(self._rows.split)
        return "The true values are not known, so these figures are estimates that nothing has checked."

    def _without_a_model(self) -> list[str]:
        """Under a wide tolerance, a low failure rate can be had for nothing."""
        rows, centre = self._rows, self._scale.centre
        true = numbers(rows.split)[1][rows.labelled]
        if not len(true):
            return []
        fails = errors_of(rows.settings.error, true[:, None], np.full(len(true), centre)) >= rows.settings.delta
        return [
            f"For comparison, always predicting {self._scale.words(centre)} would be off by "
            f"{self._scale.words(float(np.abs(true - centre).mean()), 3)} on average, and fail on "
            f"{percent(float(fails.mean()))}."
        ]

    def _worst_classes(self, most: int = 3) -> list[str]:
        """Ranges of the prediction. Those of the label would show any model as too low at the top."""
        rows, names = self._rows, self._rows.split.classes
        sizes, failures = (np.bincount(rows.split.predictions, of, len(names)) for of in (rows.labelled, rows.failed))
        rates = np.where(sizes >= _FEWEST_OF_A_RANGE, failures / np.maximum(sizes, 1), 0)
        average = failures.sum() / max(sizes.sum(), 1)
        each = [
            f"{failures[code]:,.0f} of the {sizes[code]:,.0f} predictions of {names[code]} ({rates[code]:.0%})"
            for code in np.argsort(-rates, kind="stable")[:most]
            if rates[code] > 1.5 * average
        ]
        return [f"The model is far worse on some predictions: it fails on {'; on '.join(each)}."] if each else []

    def _outcome(self) -> str:
        rows = self._rows
        known = rows.take(rows.trusted & rows.labelled)
        if not len(known) or rows.trusted.all():
            return super()._outcome()
        return f"{super()._outcome()} The trusted predictions are off by {self._mean_error(known)} on average."

    def _answer(self, column: int) -> str:
        return f"predicts {self._rows.split.classes[column]}"

    def where(self) -> str:
        meaning = (
            f" A region is a group of {self._inputs} on which the model often fails in the same way. The amount in its "
            "name is the typical error of all of them, whether they fail or not."
        )
        return regions_sentence(self.found) + meaning * bool(self.found.findings)


def story_of(found: RegionList, status: Status, failed_checks: int, costs: dict[str, float] | None) -> Story:
    return (ValueStory if found.record.scale else Story)(found, status, failed_checks, costs)
