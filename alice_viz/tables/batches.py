"""Monitored batches: the timeline, and what moved in one of them."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from alice_viz.evaluation.estimate import Z
from alice_viz.evaluation.shift import BatchReport
from alice_viz.pipeline.monitoring import BatchSummary


def timeline(summaries: Sequence[BatchSummary]) -> pd.DataFrame:
    """A row for each batch."""
    table = pd.DataFrame([asdict(summary) for summary in summaries]).drop(columns=["settings", "warning"])
    return table.assign(
        moved_classes=table["moved_classes"].map(", ".join), moved_layer=table["moved_layer"].fillna("")
    )


def layer_shift(report: BatchReport) -> pd.DataFrame:
    """The unfamiliar share as each layer alone sees it."""
    shares, errors = np.array([(found.share, found.error) for found in report.layers.values()]).T
    bounds = {
        "low": np.clip(shares - Z * errors, 0, 1),
        "high": np.clip(shares + Z * errors * (1 - shares), 0, 1),
    }
    return pd.DataFrame({"layer": list(report.layers), "unfamiliar_share": shares, **bounds, "rows": report.rows})


def class_shift(report: BatchReport, classes: Sequence[str]) -> pd.DataFrame:
    """Each class's share of the predictions, before and now."""
    moved = np.isin(np.arange(len(classes)), report.classes_moved)
    return pd.DataFrame(
        {"class": classes, "validation": report.classes_before, "batch": report.classes_now, "moved": moved}
    )
