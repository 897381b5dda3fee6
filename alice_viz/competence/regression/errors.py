"""A regression's error functions."""

from typing import Any

import numpy as np

from alice_viz.competence.errors import ERRORS, Error, is_named
from alice_viz.data.label_scale import LabelScale, roundest
from alice_viz.data.split import Split, numbers
from alice_viz.exceptions import InputError
from alice_viz.text import amount

ABSOLUTE, RELATIVE = REGRESSION_ERRORS = ("absolute", "relative")
USUAL_SHARE = 0.8
"""The default δ is near this quantile of the tuning rows' errors."""
_DIGITS = 10


def checked_regression_error(error: Any) -> Error:
    if callable(error) or is_named(error, *REGRESSION_ERRORS):
        return error
    what = "A table of costs is for classes"
    if isinstance(error, str):
        what = f"{error} error is for classes" if error in ERRORS else f"There is no error function called {error!r}"
    raise InputError(f"{what}, and this is a regression. Choose {ABSOLUTE} or {RELATIVE}.")


def errors_of(error: Error, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """n × Q: the error of each row's prediction, were each of these values its label.

    Under ``relative``, only a prediction of 0 is within any tolerance of a label of 0.
    """
    if callable(error):
        return _called(error, true.ravel().copy(), np.repeat(predicted, true.shape[1])).reshape(true.shape)
    errors = np.abs(true - predicted[:, None])
    if error == RELATIVE:
        with np.errstate(divide="ignore"):
            np.divide(errors, np.abs(true), out=errors, where=errors > 0)
    return errors


def value_table(error: Error, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """`errors_of` to set against δ. 4.3 − 4 is not under 0.3, whatever floating point makes of it."""
    return errors_of(error, values, predicted) * (1 + 10.0**-_DIGITS)


def observed_errors(error: Error, split: Split) -> np.ndarray:
    """Each row's error under its label, rounded for the same reason, or NaN without one."""
    predicted, true = numbers(split)
    errors, known = np.full(len(true), np.nan), ~np.isnan(true)
    if known.any():
        errors[known] = errors_of(error, true[known, None], predicted[known])[:, 0]
    sized = (errors > 1e-200) & np.isfinite(errors)
    powers = _DIGITS - 1 - np.floor(np.log10(errors[sized]))
    up, down = 10.0 ** np.maximum(powers, 0), 10.0 ** np.maximum(-powers, 0)
    errors[sized] = np.round(errors[sized] * up / down) * down / up
    return errors


def usual_delta(error: Error, tuning: Split) -> float:
    """A round number near the 80th percentile of the errors, and above the least of them."""
    errors = observed_errors(error, tuning)
    errors = errors[np.isfinite(errors)]
    if not (errors > 0).any():
        size = tuning.scale.spread if tuning.scale and is_named(error, ABSOLUTE) else 1
        return roundest(0.005 * size, 0.02 * size)
    low, high = np.quantile(errors, [USUAL_SHARE - 0.03, USUAL_SHARE + 0.03], method="lower").tolist()
    if high <= low:  # errors of few values, of which those up to this one count as small
        high = float(errors[errors > low].min(initial=2 * low if errors.max() == low else np.inf))
    return roundest(low, high)


def error_words(error: Error, value: float, scale: LabelScale, digits: int = 4) -> str:
    """An error or a δ as people say it: "$20,000", or "15%"."""
    if is_named(error, RELATIVE):
        return amount(100 * value, "%", digits)
    return scale.words(value, digits) if is_named(error, ABSOLUTE) else amount(value, "", digits)


def _called(error: Any, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    errors = np.asarray(error(true, predicted), dtype=np.float64)
    if errors.shape != true.shape or np.isnan(errors).any():
        raise InputError(
            f"The error function returned shape {errors.shape} or NaN. In a regression it is called with n true and n "
            "predicted values, and should return n numbers."
        )
    return errors
