"""One input of a regression: the likely values of its label, and what they say of the prediction."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.competence.errors import is_named
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE, error_words, value_table
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.pipeline.asked_intervals import interval_rule, seen_doubt
from alice_viz.pipeline.intervals import DEFAULT_LEVEL
from alice_viz.store.record import Record
from alice_viz.text import exact_percent, percent

INTERVAL = f"{exact_percent(DEFAULT_LEVEL)} interval"
TRAINED_ON = "The model was trained on the nearest rows, so its errors on them may be smaller than on new ones."


@dataclass(frozen=True, eq=False)
class LikelyValues:
    """A single row's part in the formula.

    Attributes
    ----------
    terms : the label's equally likely values, each with its ``error_if_true`` and whether that is ``within`` δ.
    label : None where it is not known.
    tolerated : the labels between which the prediction is competent, where the error function gives two such ends.
    interval : at the default level. ``doubt`` says why there is none, or why it may be too narrow.
    """

    terms: pd.DataFrame
    scale: LabelScale
    prediction: float
    label: float | None
    tolerated: tuple[float, float] | None
    interval: tuple[float, float] | None
    doubt: str | None

    @property
    def interval_words(self) -> str:
        return " to ".join(value_words(self.scale, end) for end in self.interval) if self.interval else "none"


def likely_values(record: Record, one: Assessment) -> LikelyValues:
    predicted, true = (float(values[0]) for values in numbers(one.split))
    try:
        low, high = interval_rule(record, one.settings).ends(record, one)[0].tolist()
        interval, doubt = (low, high), seen_doubt(record)
    except InputError as error:
        interval, doubt = None, f"There is no interval. {error}"
    return LikelyValues(
        terms=pd.DataFrame({"value": one.label_values()[0], "error_if_true": one.table[0], "within": one.within[0]}),
        scale=scale_of(one.split),
        prediction=predicted,
        label=None if math.isnan(true) else true,
        tolerated=_tolerated(predicted, one.settings),
        interval=interval,
        doubt=doubt,
    )


def value_words(scale: LabelScale, value: float) -> str:
    """A label or a prediction, with the digits that tell it from its neighbours, and nothing for no label."""
    if math.isnan(value):
        return ""
    return scale.words(value, min(3 + math.ceil(math.log10(max(abs(value) / scale.spread, 1))), 15))


def miss_words(scale: LabelScale, predicted: float, true: float) -> str:
    """As in "too low by $12,300", or nothing for no label."""
    if math.isnan(true):
        return ""
    if predicted == true:
        return "exact"
    return f"too {'high' if predicted > true else 'low'} by {scale.words(abs(predicted - true), 3)}"


def _tolerated(predicted: float, settings: Settings) -> tuple[float, float] | None:
    error, delta = settings.error, settings.delta
    if is_named(error, ABSOLUTE):
        return predicted - delta, predicted + delta
    if is_named(error, RELATIVE) and delta < 1:
        ends = predicted / (1 + delta), predicted / (1 - delta)
        return min(ends), max(ends)
    return None


def values_cause(one: Assessment, share: float) -> str:
    """What a familiar input's score comes from. ``share`` of the likely values are within tolerance.

    Of the rest, some would come within it had the model said their median, and the others are the labels' noise.
    """
    scale, predicted, values = scale_of(one.split), numbers(one.split)[0], one.label_values()
    error, delta = one.settings.error, one.settings.delta
    tolerance = "tolerance" if callable(error) else f"the tolerance of {error_words(error, delta, scale, 10)}"
    within = f"{percent(share)} of the label's likely values are within {tolerance}"
    if one.trusted[0] and share >= 0.5:
        return f"the input is familiar, and {within}"
    low, middle, high = np.quantile(values[0], [0.1, 0.5, 0.9], method="inverted_cdf").tolist()
    centred = value_table(error, values, np.array([middle])) < delta
    if centred.mean() - share > 1 - centred.mean() or (not low <= predicted[0] <= high and centred.mean() > share):
        miss = miss_words(scale, predicted[0], middle)
        return f"but the second model expects about {value_words(scale, middle)}, which makes it {miss}: {within}"
    if low == high:
        return f"but only {within}"
    spread = f"most lie between {value_words(scale, low)} and {value_words(scale, high)}"
    return f"but labels are too noisy here ({spread}): {within}"
