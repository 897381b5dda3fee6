"""How well the model does on a batch that has no labels."""

from functools import partial

import streamlit as st

from alice_viz.competence.known_values import new_cells
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.evaluation.shift import MOST_ROWS, usual_competence
from alice_viz.figures.batches import class_shift_figure, layer_shift_figure, timeline_figure
from alice_viz.tables.batches import class_shift, layer_shift, timeline
from alice_viz.text import listed, markdown, percent
from alice_viz.ui import components, url
from alice_viz.ui.batches import chosen_batches
from alice_viz.ui.context import current

context = current()
record, settings = context.record, context.settings
headline, alerts, figures = st.empty(), st.container(), st.container(horizontal=True)
with st.container(horizontal=True, vertical_alignment="bottom"):
    found = chosen_batches(context)
    names = [batch.name for batch in found]
    name = st.selectbox("Batch", width=220, **url.choice("batch", names[::-1])) if len(found) > 1 else names[0]

assessed = [
    context.per_delta(partial(batch.summary_and_report, record, settings), batch.key, batch.name, settings.epsilon)
    for batch in found
]
summaries, (summary, report) = [pair[0] for pair in assessed], assessed[names.index(name)]
usual = usual_competence(record.on_validation(settings))

headline.header(
    f"In {markdown(name)}, expect the model to be competent on {percent(summary.estimated_competence)} of inputs "
    f"({percent(summary.low)} to {percent(summary.high)}).",
    anchor=False,
)
if summary.warning:
    alerts.warning(markdown(summary.warning), icon=":material/warning:")
else:
    alerts.success(f"No shift shows in these {summary.rows:,} rows.", icon=":material/check:")
if new := new_cells(record.results.scorer.known, found[names.index(name)].split):
    alerts.warning(markdown(new), icon=":material/warning:")
for label, value, words in (
    ("On the validation rows", percent(usual), "The competent share where labels are known.")
    if record.provenance.design != UNCALIBRATED
    else ("On the run's own rows", percent(usual), "What their scores expect. No label has checked it."),
    (
        "Unfamiliar share",
        percent(summary.unfamiliar_share),
        "The least share of the batch that is not drawn like the validation rows.",
    ),
    ("Trusted", percent(summary.trusted_share), "The share of the batch that scores above ε."),
    ("Rows", f"{summary.rows:,}", "No label of the batch is read."),
):
    figures.metric(label, value, help=words, border=True)

if summary.rows > MOST_ROWS:
    st.caption(f"Every row is scored. The shift detectors read {MOST_ROWS:,} of them, evenly spaced.")
if len(found) > 1:
    table = timeline(summaries)
    caption = "Under a shift, the range is a rule of thumb that was measured on corrupted images, and not a guarantee."
    components.chart("Timeline", "timeline", timeline_figure(table, usual), table, caption)

left, right = st.columns([2, 3])
with left:
    table = layer_shift(report)
    caption = (
        f"The shift shows from {markdown(summary.moved_layer)} on."
        if summary.moved_layer
        else "No single layer stands out."
    )
    components.chart("Which layer moved", "layer_shift", layer_shift_figure(table), table, caption)
with right:
    table = class_shift(report, record.classes)
    drawn = table.loc[(table["batch"] - table["validation"]).abs().nlargest(20).index.sort_values()]
    caption = (
        markdown(f"Moved: {listed(summary.moved_classes, 6)}.")
        if summary.moved_classes
        else "No class's share has clearly changed."
    )
    components.chart("Which classes moved", "class_shift", class_shift_figure(drawn), table, caption)
