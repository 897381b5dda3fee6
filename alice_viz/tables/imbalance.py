"""Classes with many training rows against classes with few (the paper's Figure 1)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alice_viz.evaluation.ranking import mean_average_precision
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.metrics import as_row, deltas_of, sweeps

COMPARED = ("alice-calibrated", "alice-paper", "no-indicator", "softmax", "trust-score")
ERRORS = ("cross-entropy", "zero-one")
HIGH, LOW = "High-count classes", "Low-count classes"
BALANCED_RATIO = 1.5


def is_balanced(counts: np.ndarray) -> bool:
    return bool(counts.max() <= BALANCED_RATIO * counts.min())


def natural_boundary(counts: np.ndarray) -> int:
    """The middle of the widest gap between the classes' counts, as a ratio. The counts must differ."""
    distinct = np.unique(counts)
    below = np.diff(np.log(distinct + 5)).argmax()
    return int(distinct[below] + distinct[below + 1] + 1) // 2


def by_count(evidence: Evidence, boundary: int) -> pd.DataFrame:
    """mAP for each error, estimator and side of the boundary. A row's side is that of its true class."""
    counts, rows = evidence.record.results.training_counts, []
    for error in ERRORS:
        under = evidence.under(replace(evidence.view.settings, error=error))
        for side, classes in ((HIGH, counts >= boundary), (LOW, counts < boundary)):
            part = under.take(np.isin(under.view.split.labels, np.flatnonzero(classes)))
            for name, sweep in sweeps(part, COMPARED).items():
                rows.append(as_row(sweep.mean, sweep.chance, error=error, group=side, estimator=name))
    return pd.DataFrame(rows)


def by_class(evidence: Evidence) -> pd.DataFrame:
    """Each class's own mAP under the error in use, from the most training rows to the fewest."""
    record, deltas, rows = evidence.record, deltas_of(evidence), []
    counts, compared = record.results.training_counts, (f"alice-{evidence.view.settings.method}", "softmax")
    for column in np.argsort(-counts, kind="stable"):
        part = evidence.take(np.flatnonzero(evidence.view.split.labels == column))
        right = part.view.split.predictions == column
        described = {"class": record.classes[column], "training_rows": counts[column]}
        described["accuracy"] = right.mean() if len(right) else np.nan
        estimators = part.estimators()
        for name in compared:
            sweep = mean_average_precision(estimators[name], part.view.errors, deltas)
            rows.append(as_row(sweep.mean, sweep.chance, **described, estimator=name))
    return pd.DataFrame(rows)
