"""The Imbalance page of a classification."""

from typing import Any

import numpy as np
import streamlit as st

from alice_viz.figures.estimators import class_figure, count_figure
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.imbalance import LOW, by_class, by_count, is_balanced, natural_boundary
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import Context

MOST_CLASSES = 30


def rare_classes(context: Context, known: RunRows, headline: Any) -> None:
    record, settings = context.record, context.settings
    counts = record.results.training_counts
    fewest, most = int(counts.min()), int(counts.max())
    spread = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    answer = f"The training data is balanced: every class has {spread} rows."
    if fewest < most:
        given = [int(number) for number in url.get_numbers("boundary") if fewest <= number <= most]
        label = "A class is high-count from this many training rows"
        boundary = st.slider(
            label, fewest, most, width=480, **url.bound("boundary", [*given, natural_boundary(counts)][0])
        )
        low = np.array(record.classes)[counts < boundary]
        table = context.per_error(lambda: by_count(known, counts < boundary), "by count", len(low))
        found = table[(table["group"] == LOW) & (table["error"] == "zero-one")].set_index("estimator")
        ours = found.loc[f"alice-{settings.method}"]
        if not is_balanced(counts) and ours["reason"]:
            answer = f"Classes have {spread} training rows. On the low-count ones mAP is not defined: {ours['reason']}."
        elif not is_balanced(counts):
            answer = (
                f"On the {counted(len(low), 'low-count class')}, ALICE has an mAP of "
                f"{ours['value']:.3f} under zero-one error; "
                f"softmax has {found.loc['softmax', 'value']:.3f}, and chance {ours['chance']:.3f}."
            ) + (" ALICE does no better than chance there." if ours["value"] <= ours["chance"] else "")
        caption = markdown(
            f"Low-count: {listed(low) or 'none'}. Rows are grouped by their true class; bars have 95% intervals."
        )
        components.chart("High-count against low-count classes", "imbalance", count_figure(table), table, caption)
    headline.header(answer, anchor=False)

    classes = context.per_error(lambda: by_class(known), "by class")
    names = list(dict.fromkeys(classes["class"]))
    ends = names[: MOST_CLASSES // 2] + names[-MOST_CLASSES // 2 :]
    cut = f" The {MOST_CLASSES} largest and smallest classes are drawn." if len(names) > MOST_CLASSES else ""
    with components.card(
        "Each class", "classes", lambda: classes, f"Under {settings.error_name} error, with 95% intervals.{cut}"
    ):
        components.plot("classes", class_figure(classes[classes["class"].isin(ends)]))
        own = classes[classes["estimator"] != "softmax"]
        shown = {
            "Class": own["class"],
            "Training rows": own["training_rows"],
            "Labelled rows": own["rows"],
            "Accuracy": own["accuracy"],
            "ALICE's mAP": own["value"],
            "Chance": own["chance"],
        }
        three = {name: st.column_config.NumberColumn(format="%.3f") for name in list(shown)[3:]}
        st.dataframe(shown, hide_index=True, column_config=three, placeholder="not defined")
