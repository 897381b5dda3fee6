"""A regression's δ: round amounts in the label's units, and how they are said and typed."""

import math
from typing import Any

import numpy as np

from alice_viz.competence.errors import is_named
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE, error_words, usual_delta
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import Split, numbers, scale_of
from alice_viz.evaluation.estimate import Estimate, Z
from alice_viz.store.record import Record
from alice_viz.text import counted

_SERIES = (
    tuple(range(10, 100)),
    (*range(10, 20), *range(20, 50, 2), *range(50, 100, 5)),
    (10, 12, 15, 18, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90),
    (10, 12, 15, 20, 25, 30, 40, 50, 60, 80),
    (10, 15, 20, 30, 50, 70),
    (10, 20, 50),
    (10,),
)
"""The round numbers of a decade, from the finest on."""
_COVERED = (0.05, 0.995)
_MOST_DECADES = 3
"""How far the stops go to either side of the usual δ."""


def round_amounts(low: float, high: float, most: int) -> list[float]:
    """The finest series of round numbers that covers two positive ones in ``most`` steps."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    for series in _SERIES:
        values = np.array([float(f"{digits}e{power}") for power in powers for digits in series])
        found = values[max(np.searchsorted(values, low, side="right") - 1, 0) : np.searchsorted(values, high) + 1]
        if len(found) <= most:
            break
    return found.tolist()


def amount_stops(record: Record, settings: Settings, most: int) -> set[float]:
    """From where few validation rows are competent to where nearly all are."""
    usual, errors = usual_delta(settings.error, record.tuning), record.on_validation(settings).errors
    errors = errors[np.isfinite(errors) & (errors > 0)]
    low, high = np.quantile(errors, _COVERED) if len(errors) else (usual, usual)
    reach = 10.0**_MOST_DECADES
    stops = round_amounts(np.clip(low, usual / reach, usual / 2), np.clip(high, 2 * usual, usual * reach), most)
    step = scale_of(record.test).step
    if step and is_named(settings.error, ABSOLUTE) and np.allclose(errors / step, np.round(errors / step)):
        # Between two whole steps, δ changes nothing.
        stops = [float(f"{step * math.ceil(round(stop / step, 6)):.10g}") for stop in stops]
    return {usual, *stops}


def amount_words(scale: LabelScale, settings: Settings) -> str:
    """What a prediction must be to count as competent."""
    if not settings.delta:
        return "No prediction at all"
    amount = error_words(settings.error, settings.delta, scale, 10)
    if callable(settings.error):
        return f"An error under {amount}"
    # Whole numbers are often off by exactly δ, which fails.
    return f"Off by less than {amount}" if scale.step and settings.error == ABSOLUTE else f"Within {amount}"


def typed_as(scale: LabelScale | None, settings: Settings) -> dict[str, Any] | None:
    """For assets/sliders.js: the box beside the slider holds δ times ``factor``, and takes the ``unit`` with it."""
    if scale is None:
        return None
    if is_named(settings.error, RELATIVE):
        return {"factor": 100, "unit": "%"}
    return {"factor": 1, "unit": scale.unit if is_named(settings.error, ABSOLUTE) else ""}


def mean_amount(values: np.ndarray) -> Estimate:
    """The mean of values of any size, with a normal interval."""
    if len(values) < 2:
        return Estimate.undefined(len(values), "there is only one row" if len(values) else "there are no rows")
    value, reach = float(values.mean()), Z * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(value, value - reach, value + reach, len(values))


def zero_labels(split: Split, settings: Settings, role: str) -> str | None:
    """What relative error makes of the labels that are 0, if there are any."""
    if not is_named(settings.error, RELATIVE) or not (zeros := int((numbers(split)[1] == 0).sum())):
        return None
    return (
        f"{counted(zeros, f'{role} row')} {'has' if zeros == 1 else 'have'} a label of 0. Relative error is infinite "
        "there unless the prediction is exactly 0, so any other fails at every δ. "
        "Choose absolute error to judge such rows."
    )
