"""A regression's amounts as colours of the map. None depends on δ, as the colour bar stays while the slider moves."""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.errors import Error
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE, error_words
from alice_viz.data.label_scale import LabelScale, roundest
from alice_viz.data.split import numbers, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.style import COMPETENCE_SCALE, GREY, scale_colours
from alice_viz.regions.deviation import is_relative
from alice_viz.regions.row_values import RowValues

PREDICTED_VALUE, TRUE_VALUE = "Predicted value", "True value"
SIGNED_ERROR, EXPECTED_LEAN = "Too high or too low", "Expected too high or too low"

Stops = tuple[tuple[float, str], ...]
_SEQUENTIAL = ((0.0, "#6a4fb3"), (0.33, "#3b86b5"), (0.66, "#2fb08a"), (1.0, "#e0c21f"))
_DIVERGING = ((0.0, "#0b8577"), (0.25, "#56b8a9"), (0.5, "#c4c1bb"), (0.75, "#d983b8"), (1.0, "#b5237c"))
"""Neither has the competence scale's meaning, nor a colour that a light or a dark ground swallows."""


@dataclass(frozen=True, eq=False)
class Shades:
    """Each row's position from 0 to 1 on a scale of colours, or NaN, and the words at some positions."""

    positions: np.ndarray
    ticks: list[tuple[float, str]]
    scale: Stops


def amount_choices(assessment: Assessment) -> list[str]:
    return [*[SIGNED_ERROR, TRUE_VALUE] * bool(assessment.labelled.any()), PREDICTED_VALUE, EXPECTED_LEAN]


def amount_shades(assessment: Assessment, name: str) -> Shades:
    """One of `amount_choices`."""
    split = assessment.split
    (predicted, true), scale = numbers(split), scale_of(split)
    if name in (PREDICTED_VALUE, TRUE_VALUE):
        return _values(predicted if name == PREDICTED_VALUE else true, scale)
    true = true if name == SIGNED_ERROR else RowValues.of(split, assessment.factors).centre
    gaps, error = predicted - true, RELATIVE if is_relative(assessment) else ABSOLUTE
    if error == RELATIVE:
        with np.errstate(divide="ignore"):
            np.divide(gaps, np.abs(true), out=gaps, where=gaps != 0)
    reach = _reach(np.abs(gaps))
    end = error_words(error, reach, scale)
    ticks = [(0.0, f"{end} too low"), (0.5, "exact"), (1.0, f"{end} too high")]
    return Shades((0.5 + gaps / (2 * reach)).clip(0, 1), ticks, _DIVERGING)


def size_shades(sizes: np.ndarray, error: Error, scale: LabelScale) -> Shades:
    """Errors or spreads. None is blue, as a full score is."""
    reach = _reach(sizes)
    ticks = [(1 - part, error_words(error, part * reach, scale) + " or more" * (part == 1)) for part in (0, 0.5, 1)]
    return Shades((1 - sizes / reach).clip(0, 1), ticks, COMPETENCE_SCALE)


def range_colours(scale: LabelScale) -> list[str]:
    """Those at the middles of the ranges, and then grey for the rows without a label."""
    count = len(scale.names)
    return [*scale_colours((np.arange(count) + 0.5) / count, _SEQUENTIAL), GREY]


def _values(values: np.ndarray, scale: LabelScale) -> Shades:
    """Each range of the label takes an equal part of the scale, so that a skewed one uses all its colours."""
    edges = np.array(scale.edges)
    first, last = np.diff(edges)[[0, -1]] if len(edges) > 1 else (2 * scale.spread,) * 2
    knots = np.r_[edges[0] - first, edges, edges[-1] + 2 * last]
    places = np.linspace(0, 1, len(knots))
    ticks = [(float(place), scale.words(edge, 12)) for place, edge in zip(places[1:-1], scale.edges, strict=True)]
    return Shades(np.interp(values, knots, places), ticks, _SEQUENTIAL)


def _reach(sizes: np.ndarray) -> float:
    """A round size that few pass, so that those few do not leave all others one colour."""
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    usual = float(np.quantile(sizes, 0.95)) if len(sizes) else 1.0
    return roundest(0.85 * usual, 1.15 * usual)
