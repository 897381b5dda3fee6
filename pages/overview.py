"""What share of inputs is trusted, and how often the model fails there."""

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.inputs import gallery
from alice_viz.figures.live import delta_frames
from alice_viz.figures.scores import distribution_figure
from alice_viz.figures.style import Figure
from alice_viz.tables.rows import score_table
from alice_viz.tables.scores import distribution
from alice_viz.text import counted, markdown
from alice_viz.ui import components
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog, open_input
from alice_viz.ui.health import health_card

context = current()
view = context.view
tiles = 12 if view.split.images is not None else 6


def draw(at: Assessment) -> Figure:
    return distribution_figure(distribution(at), at.settings.epsilon)


def inputs_card(title: str, key: str, caption: str, positions: np.ndarray, empty: str = "") -> None:
    with components.card(title, key, lambda: score_table(view.take(positions), labels=True), caption):
        if len(positions):
            components.panel(key, gallery(view, positions[:tiles]), open_input)
        else:
            st.markdown(empty)


context.verdict()
components.chart(
    "Scores of competent and failed inputs" if view.labelled.any() else "The scores",
    "distribution",
    draw(view),
    distribution(view),
    "Inputs to the right of ε are trusted. The model is competent on an input when its error is below δ.",
    **context.per_error(lambda: delta_frames(view, context.stops[0], draw), "distribution", *context.stops[0]),
    **context.position,
)

order = np.argsort(view.scores, kind="stable")
missed = order[(view.trusted & view.failed)[order]][::-1]
left, right = st.columns(2)
with left:
    inputs_card(
        "The least trusted inputs",
        "least_trusted",
        "The model's answer, the label and the score. Click one to see why.",
        order,
    )
with right:
    inputs_card(
        "Trusted, but the model failed",
        "trusted_failures",
        f"{counted(len(missed), 'input')} that the score missed, from the highest score down.",
        missed,
        "The model failed on no trusted input."
        if view.labelled.any()
        else "This needs labels. Analyse again with labelled test rows.",
    )

health_card(context)
for message in context.record.provenance.messages:
    st.caption(markdown(message))
input_dialog(context)
