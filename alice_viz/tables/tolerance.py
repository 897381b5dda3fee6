"""The stops of the δ slider, in the user's words.

δ does nothing to an error that is only 0 or 1. So the slider has one stop, None, for that error, and at every other
asks the model for some confidence in the true class, which is cross-entropy below −log of it.
A regression's stops are amounts, which `amounts` gives.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alice_viz.competence.errors import default_delta, is_named
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.store.record import Record
from alice_viz.tables.amounts import amount_stops, amount_words

Stop = float | None

DELTA_STOPS = 40
_SURER = (0.9999, 0.999, 0.998, 0.995, 0.99, 0.98, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5)
_LOOSER = (0.4, 0.3, 0.2, 0.1, 0.05, 0.01)


def by_confidence(settings: Settings) -> bool:
    return settings.binary or is_named(settings.error, "cross-entropy")


def current_stop(settings: Settings) -> Stop:
    return None if settings.binary else settings.delta


def settings_at(settings: Settings, stop: Stop) -> Settings:
    if stop is not None:
        return replace(settings, error="cross-entropy" if settings.binary else settings.error, delta=stop)
    return settings if settings.binary else replace(settings, error="zero-one", delta=default_delta("zero-one", 2))


def at_stop(assessment: Assessment, stop: Stop) -> Assessment:
    settings = settings_at(assessment.settings, stop)
    if settings.binary == assessment.settings.binary:
        return assessment.at(delta=settings.delta)
    return replace(assessment, settings=settings)


def at_stops(assessment: Assessment, stops: Sequence[Stop]) -> list[Assessment]:
    """All but None share one table of errors."""
    graded = at_stop(assessment, 1.0) if assessment.settings.binary else assessment
    return [at_stop(assessment if stop is None else graded, stop) for stop in stops]


def delta_stops(record: Record, settings: Settings) -> list[Stop]:
    """From the strictest on, with the one in use and the certified one among them."""
    point, graded = record.notes.operating_point, settings_at(settings, 1.0).error_name
    own = {current_stop(settings), point.settings.delta if point and point.settings.error_name == graded else None}
    values = {stop for stop in own if stop is not None}
    if record.scale:
        return [*sorted(values | amount_stops(record, settings, DELTA_STOPS))]
    if not by_confidence(settings):
        return [*sorted(values | _across_the_errors(record, settings))]
    values |= {float(f"{-math.log(confidence):.4g}") for confidence in (*_SURER, *_LOOSER)}
    return [*sorted(v for v in values if v <= math.log(2)), None, *sorted(v for v in values if v > math.log(2))]


def _across_the_errors(record: Record, settings: Settings) -> set[float]:
    """Round values, on a log scale where the validation errors span orders of magnitude."""
    usual, error = default_delta(settings.error, len(record.classes)), settings.error
    # Under a cost matrix, δ changes something only where it passes a cost.
    costs = np.unique(error[np.isfinite(error) & (error > 0)]) if isinstance(error, np.ndarray) else ()
    if 0 < len(costs) <= DELTA_STOPS:
        return {usual, *map(float, costs)}
    errors = record.on_validation(settings).errors
    errors = errors[np.isfinite(errors)]
    high = 1.05 * max(float(errors.max(initial=0)), usual)
    low = float(np.clip(np.quantile(errors, 0.05) if len(errors) else 0, high * 1e-5, usual))
    spaced = np.geomspace(low, high, DELTA_STOPS) if high > 30 * low else np.linspace(low, high, DELTA_STOPS)
    return {usual, *(float(f"{delta:.2g}") for delta in spaced)}


def stop_words(record: Record, settings: Settings, stop: Stop) -> str:
    """What the model must give to count as competent."""
    at = settings_at(settings, stop)
    if record.scale:
        return amount_words(record.scale, at)
    if at.binary and not 0 < at.delta <= 1:
        return "Any answer" if at.delta else "No answer at all"
    if at.binary:
        named = {"top-k": f"True class in the top {at.k}", "distributional": "Any answer to a known class"}
        return named.get(at.error_name, "Right answer")
    if not by_confidence(at):
        return f"{'A cost' if isinstance(at.error, np.ndarray) else 'An error'} under {at.delta:g}"
    confidence = math.exp(-at.delta)
    shown = f"{100 * confidence:.{3 if confidence < 0.999 else 6}g}%"
    # Over a half is the right answer only if the model says its likeliest class.
    is_right = confidence >= 0.5 and record.says_the_likeliest
    return f"Right, with at least {shown} confidence" if is_right else f"At least {shown} for the true class"
