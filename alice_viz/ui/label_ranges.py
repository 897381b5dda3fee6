"""The Imbalance page of a regression."""

from typing import Any

import streamlit as st

from alice_viz.figures.estimators import count_figure
from alice_viz.figures.label_ranges import ranges_figure
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.imbalance import by_count
from alice_viz.tables.label_ranges import by_range, even_ranges, sparse_sentence
from alice_viz.tables.metrics import metrics_of
from alice_viz.ui import components, url
from alice_viz.ui.context import Context

BY_LABEL, BY_PREDICTION = "True value", "Prediction"
_GROUPED = {
    BY_LABEL: "Grouping by the true value shows regression to the mean: even a good model is too low on the highest "
    "labels and too high on the lowest, and a calibrated score, which sees no label, expects too much there. Group by "
    "the prediction to see a bias that could be corrected.",
    BY_PREDICTION: "Grouped by the prediction, a good model has no bias, and a calibrated score matches the competent "
    "share. The training rows are still counted by their label.",
}


def sparse_ranges(context: Context, known: RunRows, headline: Any) -> None:
    ranges = context.per_run(lambda: even_ranges(context.record), "even ranges")
    fewest, most, boundary = int(ranges.counts.min()), int(ranges.counts.max()), ranges.usual_boundary
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        by = st.radio("Group the rows by their", horizontal=True, **url.choice("ranges_of", list(_GROUPED)))
        if fewest < most:
            given = [int(number) for number in url.get_numbers("boundary") if fewest <= number <= most]
            label = "A range is well-filled from this many training rows"
            boundary = st.slider(label, fewest, most, width=480, **url.bound("boundary", [*given, boundary][0]))
    codes, sparse = ranges.codes(known.assessment, by_prediction=by == BY_PREDICTION), ranges.counts < boundary
    table = context.per_delta(lambda: by_range(known.assessment, ranges, codes, boundary), "by range", by, boundary)
    headline.header(sparse_sentence(table), anchor=False)

    st.caption(_GROUPED[by])
    caption = f"On {len(codes):,} labelled rows, with 95% intervals."
    if ranges.estimated:
        caption += f" The training rows are estimated from the {len(context.record.train):,} that the run keeps."
    about = (
        "The ranges are equally wide, but for the outer two, which take all that lies beyond. A positive bias is too "
        "high. A range needs two rows for its bias and its mean absolute error (MAE)."
    )
    components.chart("Each range of the label", "ranges", ranges_figure(table, ranges.scale), table, caption, about)
    if sparse.any():
        scores = context.per_error(lambda: by_count(known, sparse, codes), "by count", by, int(sparse.sum()))
        components.chart(
            "Well-filled against sparse ranges",
            "imbalance",
            count_figure(scores),
            scores,
            "Whether the scores still tell competent from failed on each side, with 95% intervals.",
            f"**mAP**: {metrics_of(context.record.test)['map'][1]}",
        )
