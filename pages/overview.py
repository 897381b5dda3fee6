"""What share of inputs is trusted, and how often the model fails there."""

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.execution.blocks import smallest
from alice_viz.figures.inputs import gallery
from alice_viz.figures.live import as_frames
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
assessment = context.assessment
tiles = 12 if assessment.split.images is not None else 6


def draw(stop: int) -> Figure:
    return distribution_figure(distribution(context.stop_counts, stop), assessment.settings.epsilon)


def inputs_card(title: str, key: str, caption: str, rows: np.ndarray, ranks: np.ndarray, empty: str = "") -> None:
    """Some rows from the least rank up. Only a download sorts them all."""

    def table() -> pd.DataFrame:
        return score_table(assessment.take(rows[np.argsort(ranks, kind="stable")]), labels=True)

    with components.card(title, key, table, caption):
        if len(rows):
            components.panel(key, gallery(assessment, rows[smallest(ranks, tiles)]), open_input)
        else:
            st.markdown(empty)


context.verdict()
deltas = context.stops[0]
stop, others = deltas.index(assessment.settings.delta), range(len(deltas) if len(deltas) > 1 else 0)
trusted = "Inputs to the right of ε are trusted"
if assessment.settings.groups:
    trusted = "Each group has its own threshold, and the line is the lowest"
components.chart(
    "Scores of competent and failed inputs" if assessment.labelled.any() else "The scores",
    "distribution",
    draw(stop),
    distribution(context.stop_counts, stop),
    f"{trusted}. The model is competent on an input when its error is below δ.",
    **context.per_error(lambda: as_frames(deltas, [draw(other) for other in others]), "distribution", *deltas),
    **context.position,
)

missed = np.flatnonzero(assessment.trusted & assessment.failed)
left, right = st.columns(2)
with left:
    inputs_card(
        "The least trusted inputs",
        "least_trusted",
        "The model's answer, the label and the score. Click one to see why.",
        np.arange(len(assessment)),
        assessment.scores,
    )
with right:
    inputs_card(
        "Trusted, but the model failed",
        "trusted_failures",
        f"{counted(len(missed), 'input')} that the score missed, from the highest score down.",
        missed,
        -assessment.scores[missed],
        "The model failed on no trusted input."
        if assessment.labelled.any()
        else "This needs labels. Analyse again with labelled test rows.",
    )

health_card(context)
for message in context.record.provenance.messages:
    st.caption(markdown(message))
input_dialog(context)
