"""Classes with many training rows against classes with few (the paper's Figure 1), and ranges likewise."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from alice_viz.competence.regression.baselines import CONFORMAL
from alice_viz.data.split import is_right
from alice_viz.evaluation.estimate import mean, share
from alice_viz.evaluation.ranking import mean_average_precision
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.groups import group_nouns
from alice_viz.tables.metrics import as_row, deltas_of, sweeps

BESIDE_THE_METHODS = ("no-indicator", "softmax", "trust-score")
ERRORS = ("cross-entropy", "zero-one")
HIGH, LOW = "High-count classes", "Low-count classes"
BESIDE_IN_A_REGRESSION = ("no-indicator", CONFORMAL, "error-trees")
FILLED, SPARSE = "Well-filled ranges", "Sparse ranges"
BALANCED_RATIO, _MANY_CLASSES = 1.5, 10


def is_balanced(counts: np.ndarray) -> bool:
    """Among many classes, chance alone sets the largest far from the smallest."""
    if counts.max() <= BALANCED_RATIO * counts.min():
        return True
    spread = np.square(counts - counts.mean()).sum() / counts.mean()
    return bool(len(counts) >= _MANY_CLASSES and counts.min() > 0 and chdtrc(len(counts) - 1, spread) > 1e-3)


def natural_boundary(counts: np.ndarray) -> int:
    """The middle of the widest gap between the classes' counts, as a ratio. The counts must differ.

    Among many balanced classes that gap is chance, and they are cut at their median.
    """
    distinct = np.unique(counts)
    if len(counts) >= _MANY_CLASSES and is_balanced(counts):
        return max(int(np.median(counts)), int(distinct[1]))
    below = np.diff(np.log(distinct + 5)).argmax()
    return int(distinct[below] + distinct[below + 1] + 1) // 2


def by_count(run_rows: RunRows, low: np.ndarray, codes: np.ndarray | None = None) -> pd.DataFrame:
    """mAP for each error, estimator and side. A regression is measured under the error in use.

    ``low`` marks groups, and ``codes`` has each row's: by default its true class or range.
    """
    record, settings, rows = run_rows.record, run_rows.assessment.settings, []
    codes = run_rows.assessment.split.labels if codes is None else codes
    beside, sides = (BESIDE_IN_A_REGRESSION, (FILLED, SPARSE)) if record.scale else (BESIDE_THE_METHODS, (HIGH, LOW))
    compared = (*(f"alice-{method}" for method in record.methods), *beside)
    for at in [settings] if record.scale else [replace(settings, error=error) for error in ERRORS]:
        under = run_rows.under(at)
        for side, groups in zip(sides, (~low, low), strict=True):
            for name, sweep in sweeps(under.take(np.isin(codes, np.flatnonzero(groups))), compared).items():
                rows.append(as_row(sweep.mean, sweep.chance, error=at.error_name, group=side, estimator=name))
    return pd.DataFrame(rows)


def by_class(run_rows: RunRows) -> pd.DataFrame:
    """Each class's own mAP under the error in use, from the most training rows to the fewest."""
    record, deltas, rows = run_rows.record, deltas_of(run_rows), []
    counts, compared = record.results.training_counts, (f"alice-{run_rows.assessment.settings.method}", "softmax")
    for column in np.argsort(-counts, kind="stable"):
        part = run_rows.take(np.flatnonzero(run_rows.assessment.split.labels == column))
        right = is_right(part.assessment.split)
        described = {"class": record.classes[column], "training_rows": counts[column]}
        described["accuracy"] = right.mean() if len(right) else np.nan
        estimators = part.estimators()
        for name in compared:
            sweep = mean_average_precision(estimators[name], part.assessment.errors, deltas)
            rows.append(as_row(sweep.mean, sweep.chance, **described, estimator=name))
    return pd.DataFrame(rows)


def before_and_after(before: RunRows, after: RunRows) -> pd.DataFrame:
    """Each class's or range's competent share and mean score, for a run and for its what-if."""
    rows, (noun, _) = [], group_nouns(before.record.test)
    for model, run_rows in (("Before", before), ("After", after)):
        assessment, counts = run_rows.assessment, run_rows.record.results.training_counts
        for column, name in enumerate(run_rows.record.classes):
            own = assessment.split.labels == column
            row = {"model": model, noun: name, "training_rows": counts[column], "rows": int(own.sum())}
            for key, found in (
                ("competent", share(assessment.competent[own])),
                ("score", mean(assessment.scores[own])),
            ):
                row |= {key: found.value, f"{key}_low": found.low, f"{key}_high": found.high}
            rows.append(row)
    return pd.DataFrame(rows)
