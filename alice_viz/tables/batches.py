"""Monitored batches: the timeline, and what moved in one of them."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from alice_viz.data.split import Split
from alice_viz.data.tasks import REGRESSION
from alice_viz.evaluation.estimate import Z
from alice_viz.evaluation.shift import Shift
from alice_viz.pipeline.monitoring import BatchSummary
from alice_viz.tables.groups import group_nouns


def timeline(summaries: Sequence[BatchSummary]) -> pd.DataFrame:
    """A row for each batch."""
    table = pd.DataFrame([asdict(summary) for summary in summaries]).drop(columns=["settings", "warning", "task"])
    joined = {
        name: table[name].map("; ".join if "changes" in name else ", ".join)
        for name in ("moved_classes", "moved_columns", "column_changes")
    }
    observed = {name: table[name].astype(float) for name in table if name.startswith("observed")}
    if summaries[0].task == REGRESSION:  # a range's name may have commas
        joined["moved_classes"] = table["moved_classes"].map("; ".join)
    table = table.assign(**joined, **observed, moved_layer=table["moved_layer"].fillna(""))
    return table.rename(columns={"moved_classes": "moved_ranges"}) if summaries[0].task == REGRESSION else table


def layer_shift(shift: Shift) -> pd.DataFrame:
    """The unfamiliar share as each layer alone sees it."""
    shares, errors = np.array([(found.share, found.error) for found in shift.layers.values()]).T
    bounds = {
        "low": np.clip(shares - Z * errors, 0, 1),
        "high": np.clip(shares + Z * errors * (1 - shares), 0, 1),
    }
    return pd.DataFrame({"layer": list(shift.layers), "unfamiliar_share": shares, **bounds, "rows": shift.read})


def class_shift(shift: Shift, split: Split) -> pd.DataFrame:
    """The share of the predictions in each of a split's classes or ranges, before and now."""
    classes, (noun, _) = split.classes, group_nouns(split)
    moved = np.isin(np.arange(len(classes)), shift.classes_moved)
    return pd.DataFrame({noun: classes, "validation": shift.classes_before, "batch": shift.classes_now, "moved": moved})


def column_shift(shift: Shift) -> pd.DataFrame:
    """The columns that moved."""
    return pd.DataFrame([asdict(column) for column in shift.columns], columns=["name", "change", "is_input"])
