"""How well the model does on new batches, and what has moved."""

from functools import partial

import streamlit as st

from alice_viz.competence.known_values import new_cells
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.evaluation.expected import usual_competence
from alice_viz.evaluation.shift import MOST_ROWS
from alice_viz.exceptions import InputError
from alice_viz.figures.batches import class_shift_figure, layer_shift_figure, timeline_figure
from alice_viz.figures.html import table_html
from alice_viz.pipeline.batches import reference
from alice_viz.pipeline.monitoring import observed_words
from alice_viz.pipeline.status import CONTRADICTED
from alice_viz.tables.batches import class_shift, column_shift, layer_shift, timeline
from alice_viz.tables.groups import group_nouns
from alice_viz.text import listed, markdown, percent
from alice_viz.ui import components, uploads
from alice_viz.ui.batches import batch_controls, current_timeline, summary_of
from alice_viz.ui.context import current

MOST_COLUMNS = 30
BLIND_SPOT = "No estimate without labels sees a change in the labels alone, so label a sample now and then."

context = current()
record, settings = context.record, context.settings
headline, alerts, figures = st.empty(), st.container(), st.container(horizontal=True)
found = current_timeline(context)
with st.container(horizontal=True, vertical_alignment="bottom"):
    batch_controls(context, found)
uploads.refusals(alerts)
for fault in found.faults.values():
    alerts.error(markdown(fault), icon=":material/error:")

summaries = []
for batch in found.batches:
    try:
        summaries.append(summary_of(context, found, batch, settings))
    except InputError as error:
        alerts.error(markdown(error), icon=":material/error:")
if (summary := next((summary for summary in summaries if summary.name == found.shown.name), None)) is None:
    st.stop()
shift, usual = found.shown.shift, usual_competence(reference(record).rows.assessment(record, settings))

expected = f"{percent(summary.estimated_competence)} of inputs ({percent(summary.low)} to {percent(summary.high)})"
seen = "" if summary.observed_competence is None else f"; its labels say {percent(summary.observed_competence)}"
headline.header(f"In {markdown(summary.name)}, expect the model to be competent on {expected}{seen}.", anchor=False)
if summary.status == CONTRADICTED:
    alerts.error(markdown(summary.warning), icon=":material/gpp_bad:")
elif summary.dropped:
    alerts.warning(markdown(summary.warning), icon=":material/trending_down:")
elif summary.shifted:
    alerts.info(markdown(summary.warning), icon=":material/swap_horiz:")
elif not summary.checked:
    alerts.info(markdown(summary.warning), icon=":material/help:")
elif summary.moved_columns:
    alerts.info(
        f"No shift shows in the model's inputs, but {markdown(listed(summary.moved_columns, 4))} moved.",
        icon=":material/info:",
    )
else:
    alerts.success(f"No shift shows in these {summary.rows:,} rows.", icon=":material/check:")
if observed := observed_words(summary):
    alerts.caption(markdown(observed))
alerts.caption(BLIND_SPOT)
if new := new_cells(record.results.scorer.known, found.shown.rows.split):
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
    ("Rows", f"{summary.rows:,}", f"{summary.labelled_rows:,} have a label. The estimate reads none of them."),
):
    figures.metric(label, value, help=words, border=True)

if summary.rows > MOST_ROWS:
    st.caption(f"Every row is scored. The shift detectors read {MOST_ROWS:,} of them, evenly spaced.")
if shift.columns:
    cells = [(c.name, c.change, "yes" if c.is_input else "no") for c in shift.columns[:MOST_COLUMNS]]
    with components.card(
        "Which columns moved", "column_shift", partial(column_shift, shift), "From the validation rows to this batch."
    ):
        components.panel("moved_columns", table_html(("Column", "Change", "Read by the model"), cells))
if len(summaries) > 1:
    table = timeline(summaries)
    caption = "Under a shift, the range is a rule of thumb that was measured on real shifts, and not a guarantee."
    components.chart("Timeline", "timeline", timeline_figure(table, usual), table, caption)

left, right = st.columns([2, 3])
with left:
    table = layer_shift(shift)
    caption = (
        f"The shift shows from {markdown(summary.moved_layer)} on."
        if summary.moved_layer
        else "No single layer stands out."
    )
    components.chart("Which layer moved", "layer_shift", layer_shift_figure(table), table, caption)
with right:
    table, (noun, nouns) = class_shift(shift, record.test), group_nouns(record.test)
    moved = "; ".join(summary.moved_classes) if record.scale else listed(summary.moved_classes, 6)
    drawn = table.loc[(table["batch"] - table["validation"]).abs().nlargest(20).index.sort_values()]
    caption = markdown(f"Moved: {moved}.") if moved else f"No {noun}'s share has clearly changed."
    components.chart(f"Which {nouns} moved", f"{noun}_shift", class_shift_figure(drawn), table, caption)
