"""What share of inputs is trusted, how often the model fails there, and where it fails."""

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.execution.blocks import smallest
from alice_viz.figures.inputs import gallery
from alice_viz.figures.live import as_frames
from alice_viz.figures.regions import list_html
from alice_viz.figures.scores import distribution_figure
from alice_viz.figures.style import Figure
from alice_viz.report.story import TOP_REGIONS
from alice_viz.tables.badge import badge_data
from alice_viz.tables.regions import regions_sentence
from alice_viz.tables.rows import score_table
from alice_viz.tables.scores import distribution
from alice_viz.tables.stops import grid_table
from alice_viz.text import counted, markdown
from alice_viz.ui import components, map_panel, regions, url
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog, open_input
from alice_viz.ui.health import health_card
from alice_viz.ui.predictions import predictions_card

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


def plane_card() -> None:
    words = (
        "The share that is trusted, and the errors among those, at every pair of the two sliders. "
        "The ring is where they are now, and a green dot is the certified pair."
    )
    with components.card(
        "Click or drag to set δ and ε", "plane", lambda: grid_table(context.grid, context.stop_words), help=words
    ):
        certified = badge_data(context.record, context.settings, context.status)["certified"]
        data = {
            "grid": context.grid,
            "words": context.stop_words,
            "certified": certified if certified and certified["holds"] else None,
        }
        components.view("plane", "plane", data | context.position)


context.verdict()
found = regions.listed_regions(context)
chosen = regions.chosen_region(found)
left, right = st.columns([3, 2])
with left:
    map_panel.show_regions(context, found, chosen, key="home", height=500)
    if map_panel.usual_projection(context) != map_panel.COMPETENCE_MAP:
        st.button(
            "Draw the competence map",
            help="This run was stored without the map on which inputs that fail alike lie together.",
            on_click=url.putting(projection=map_panel.COMPETENCE_MAP),
        )
with right:
    if chosen:
        with regions.show_card(context, found, chosen, plain=True):
            st.button("All regions", icon=":material/arrow_back:", type="tertiary", on_click=url.putting(region=None))
    else:
        st.markdown(f"**{regions_sentence(found)}**")
        if found.findings:
            components.panel("top_regions", list_html(found, found.findings[:TOP_REGIONS]), regions.choose_region)
        plane_card()
context.say_sampled("The search for regions", labelled=False)

if context.record.scale:
    predictions_card(context)

deltas = context.stops[0]
stop, others = deltas.index(context.position["delta"]), range(len(deltas))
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
        "Click one to see why.",
        np.arange(len(assessment)),
        assessment.scores,
    )
with right:
    inputs_card(
        "Trusted, but the model failed",
        "trusted_failures",
        f"{counted(len(missed), 'input')} that the score missed, from the highest score down." if len(missed) else "",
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
