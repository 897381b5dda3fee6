"""A regression's prediction intervals: the score's own quantiles, conformalised (Romano et al. 2019)."""

import math
from typing import Any

import numpy as np

from alice_viz.bounds import checked_number
from alice_viz.data.split import numbers, scale_of
from alice_viz.data.units import one_from_each
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import rowwise
from alice_viz.pipeline.batches import rows_of_saved_point
from alice_viz.pipeline.certifying_rows import new_rows, validation_rows
from alice_viz.store.record import Record
from alice_viz.text import counted, exact_percent

DEFAULT_LEVEL = 0.9
_LEAST_FAMILIARITY = 0.1
_SLACK = 1e-9
"""Equal rows with equal labels lie exactly on an end, where rounding must not leave them all outside."""


def checked_level(record: Record, level: Any) -> float:
    if record.scale is None:
        raise InputError("An interval is for a regression, and this run's model has classes. Leave the level out.")
    return checked_number("The interval's level (such as 0.9 for 90%)", level, 0, 1, ends=False)


def interval_margin(record: Record, rows: Assessment, level: float) -> float:
    """By how many of its own widths each row's ends must move out, so that this share of new labels lies between them.

    The rows that certify decide it, one from each unit: the newly labelled ones, if the operating point rests on such.
    """
    settings, labelled = rows.settings, rows_of_saved_point(record)
    certifying = validation_rows(record, settings) if labelled is None else new_rows(record, settings, labelled)
    held_out = certifying.assessment.take(one_from_each(certifying.units, certifying.assessment.split))
    rank = math.ceil(round(level * (len(held_out) + 1), 9))
    if rank > len(held_out):
        raise InputError(
            f"A level of {exact_percent(level)} takes {math.ceil(round(level / (1 - level), 9)):,} certifying rows, "
            f"and the run has {counted(len(held_out), 'independent one')}. Ask for a lower level, or label more rows."
        )
    low, high, width = _own_ends(held_out, slice(None), level)
    true = numbers(held_out.split)[1]
    return float(np.sort(np.maximum(low - true, true - high) / width)[rank - 1]) + _SLACK


def intervals(record: Record, rows: Assessment, level: float, margin: float | None = None) -> np.ndarray:
    """n × 2: the ends, which both count as inside. An unfamiliar row's are up to ten times as far apart.

    ``margin`` is `interval_margin`'s, where it is known.
    """
    outwards, scale = interval_margin(record, rows, level) if margin is None else margin, scale_of(rows.split)

    def of_block(block: slice) -> np.ndarray:
        low, high, width = _own_ends(rows, block, level)
        moved = np.maximum(outwards * width, (low - high) / 2)
        ends = np.column_stack([low - moved, high + moved])
        if scale.step:  # inwards, to the values that labels take. That loses none of them
            steps = (ends - scale.centre) / scale.step
            first, last = np.ceil(steps[:, 0] - 1e-6), np.floor(steps[:, 1] + 1e-6)
            nearest = np.round(steps.mean(axis=1))
            ends = scale.centre + scale.step * np.where(first <= last, [first, last], nearest).T
            ends = ends.round(6 - math.floor(math.log10(scale.step)))  # 5.3, and not 5.300000000000001
        return scale.bounded(ends)

    return rowwise(of_block, len(rows), 32)


def _own_ends(rows: Assessment, block: slice, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The quantiles, moved apart as far as the row is unfamiliar, and the width that measures a miss."""
    factors, scale = rows.factors.take(block), scale_of(rows.split)
    assert factors.values is not None
    low, high = rows.label_values(block, np.array([(1 - level) / 2, (1 + level) / 2])).T
    # The published familiarity is a p-value, and says nothing of how far off a prediction is.
    stretch = 1 if factors.novelty is None else 1 / np.maximum(factors.familiarity, _LEAST_FAMILIARITY)
    width = scale.spread * (factors.values.width + 1e-9)
    added = (stretch - 1) * np.maximum((high - low) / 2, width)
    return low - added, high + added, width
