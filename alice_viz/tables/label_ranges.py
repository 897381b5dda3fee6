"""A regression's imbalance: ranges of the label with many training rows against ranges with few.

The run's own ranges hold equally many rows by design, so these are equally wide instead.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers, residuals, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import mean, share
from alice_viz.store.record import Record
from alice_viz.tables.amounts import mean_amount
from alice_viz.text import counted, percent

MOST_RANGES = 12
_TAIL = 0.01
"""The share of the labels at each end that does not widen the ranges. The outer two take them."""
_SPARSE = 0.5
"""Of the rows that a range would have if all had as many."""


@dataclass(frozen=True)
class EvenRanges:
    """``scale`` has their edges. ``counts`` are their training rows, ``estimated`` where the run keeps a sample."""

    scale: LabelScale
    counts: np.ndarray
    estimated: bool

    @property
    def usual_boundary(self) -> int:
        """A range with fewer training rows is sparse."""
        return int(np.clip(math.ceil(_SPARSE * self.counts.mean()), self.counts.min(), self.counts.max()))

    def codes(self, assessment: Assessment, *, by_prediction: bool = False) -> np.ndarray:
        predicted, true = numbers(assessment.split)
        return self.scale.codes(predicted if by_prediction else true)


def even_ranges(record: Record) -> EvenRanges:
    """The kept training rows are even across the run's ranges, so each stands for its share of its range's count."""
    known, counts = record.train.labels >= 0, record.results.training_counts
    labels, own = numbers(record.train)[1][known], record.train.labels[known]
    weights = counts[own] / np.bincount(own)[own]
    low, high = np.quantile(labels, [_TAIL, 1 - _TAIL], weights=weights, method="inverted_cdf")
    low, high = (low, high) if high > low else (labels.min(), labels.max())
    scale = scale_of(record.train)
    scale = replace(scale, edges=_edges(float(low), float(high), scale.step) if high > low else scale.edges)
    found = np.bincount(scale.codes(labels), weights, len(scale.names))
    return EvenRanges(scale, np.rint(found).astype(int), bool(len(labels) < counts.sum()))


def _edges(low: float, high: float, step: float) -> tuple[float, ...]:
    """The multiples of the narrowest round width that lie above ``low`` and up to ``high``."""
    unit = step or 1.0
    power = math.floor(math.log10((high - low) / MOST_RANGES / unit))
    power = max(power, 0) if step else power
    for digits in (1, 2, 5, 10, 20):
        width = unit * digits * 10.0**power
        first, last = (math.floor(round(end / width, 6)) for end in (low, high))
        if last - first < MOST_RANGES:
            break
    return tuple(float(f"{width * multiple:.14g}") for multiple in range(first + 1, last + 1)) or (high,)


def by_range(assessment: Assessment, ranges: EvenRanges, codes: np.ndarray, boundary: int) -> pd.DataFrame:
    """A line for each range, on labelled rows. ``codes`` are their ranges, and a positive bias is too high."""
    gaps, rows = residuals(assessment.split), []
    for code, (name, count) in enumerate(zip(ranges.scale.names, ranges.counts, strict=True)):
        own = codes == code
        row = {"range": name, "training_rows": count, "sparse": count < boundary, "rows": int(own.sum())}
        for key, found in (
            ("bias", mean_amount(gaps[own])),
            ("mae", mean_amount(np.abs(gaps[own]))),
            ("competent", share(assessment.competent[own])),
            ("score", mean(assessment.scores[own])),
        ):
            low = found.low if key == "bias" else np.maximum(found.low, 0)
            row |= {key: found.value, f"{key}_low": low, f"{key}_high": found.high}
        rows.append(row)
    return pd.DataFrame(rows)


def sparse_sentence(table: pd.DataFrame) -> str:
    """Of a `by_range` table: the sparse ranges against the others."""
    counts, sparse = table["training_rows"], table["sparse"]
    if not sparse.any():
        spread = f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,} to {counts.max():,}"
        return f"No range of the label is sparse: each has {spread} training rows."
    ranges = f"the {counted(int(sparse.sum()), 'sparse range')}"
    sides = [table[side & (table["rows"] > 0)] for side in (sparse, ~sparse)]
    if sides[0].empty or sides[1].empty:
        return f"{'No' if sides[0].empty else 'Every'} labelled row is in {ranges}, so there is nothing to compare."
    (competent, score), (elsewhere, score_elsewhere) = (
        np.average(side[["competent", "score"]], axis=0, weights=side["rows"]) for side in sides
    )
    return (
        f"In {ranges}, the model is competent on {percent(competent)} of rows, against {percent(elsewhere)} "
        f"elsewhere; the score expects {percent(score)} and {percent(score_elsewhere)}."
    )
