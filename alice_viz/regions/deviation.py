"""How far some rows' predictions are from their labels, and which way. No tolerance changes it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from alice_viz.competence.errors import is_named
from alice_viz.competence.label_values import LEVELS
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE, error_words, errors_of
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.regions.row_values import EITHER_WAY, TOO_HIGH, TOO_LOW

FEWEST_LABELS = 5
_MOST_ROWS = 20_000
_CLEAR, _OF_THE_ERROR, _LEVEL = 0.7, 0.75, 0.05
"""A direction takes this share of the rows, and this of their summed errors, and a sign test at this level."""
_EACH_SIDE = 0.3


@dataclass(frozen=True)
class Deviation:
    """Of the labelled rows or, if ``guessed``, of the values that the scores give the labels.

    Attributes
    ----------
    direction : TOO_HIGH, TOO_LOW or EITHER_WAY, or None where none of them is clear.
    size : the median error in that direction, or else the median size of those that are not 0. A share if ``relative``.
    high, low : the shares of the predictions that are above and below their labels.
    """

    direction: str | None
    size: float
    relative: bool
    high: float
    low: float
    guessed: bool

    def amount(self, scale: LabelScale) -> str:
        return error_words(RELATIVE if self.relative else ABSOLUTE, self.size, scale, 2)

    def words(self, scale: LabelScale) -> str:
        """As "too low by about $45,000"."""
        if not self.size:
            return "exactly right"
        lead = self.direction if self.direction in (TOO_HIGH, TOO_LOW) else f"off {self.direction or ''}".strip()
        return f"{lead} by about {self.amount(scale)}"

    def heading(self, scale: LabelScale) -> str:
        words = self.words(scale)
        return words[0].upper() + words[1:]


def is_relative(assessment: Assessment) -> bool:
    return is_named(assessment.settings.error, RELATIVE)


def labels_or_values(assessment: Assessment, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions among the members, and their n × 1 labels or, where too few have one, n × Q equally likely values."""
    labelled = members & assessment.labelled
    known = labelled.sum() >= min(FEWEST_LABELS, members.sum())
    rows = np.flatnonzero(labelled if known else members)
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    if known:
        return rows, numbers(assessment.split)[1][rows, None]
    return rows, assessment.take(rows).label_values(levels=LEVELS[2::5])


def tamed(errors: np.ndarray) -> np.ndarray:
    """So that a few wild ones do not decide a sum."""
    furthest = np.quantile(np.abs(errors), 0.95)
    return errors.clip(-furthest, furthest) if furthest else errors


def deviation_of(assessment: Assessment, members: np.ndarray, held_out: np.ndarray | None = None) -> Deviation:
    """There must be a member. Only the ``held_out`` rows, which did not choose the members, can show a direction."""
    rows, true = labels_or_values(assessment, members)
    predicted, guessed = numbers(assessment.split)[0][rows], true.shape[1] > 1
    gaps = predicted[:, None] - true
    gaps[np.abs(gaps) < 1e-9 * scale_of(assessment.split).spread] = 0
    high, low = float(np.mean(gaps > 0)), float(np.mean(gaps < 0))
    sign, weighed = 1 if high > low else -1, tamed(gaps)
    is_clear = max(high, low) >= _CLEAR and (sign * weighed).clip(0).sum() >= _OF_THE_ERROR * np.abs(weighed).sum()
    if is_clear and not guessed:
        tested = sign * (gaps if held_out is None else gaps[held_out[rows]])
        is_clear = bdtrc(np.count_nonzero(tested > 0) - 1, np.count_nonzero(tested), 0.5) <= _LEVEL
    direction = (TOO_HIGH if sign > 0 else TOO_LOW) if is_clear else None
    if min(high, low) >= _EACH_SIDE and min(high, low) * gaps.size > 2:
        direction = EITHER_WAY

    def typical(errors: np.ndarray) -> float:
        errors = np.where(sign * gaps > 0, errors, -errors) if is_clear else errors[gaps != 0]
        return float(np.quantile(errors, 0.5, method="higher")) if errors.size else 0.0

    # No share says how far off a label of 0 is.
    relative = is_relative(assessment) and bool(np.isfinite(share := typical(errors_of(RELATIVE, true, predicted))))
    return Deviation(direction, share if relative else typical(np.abs(gaps)), relative, high, low, guessed)
